#include <sluice/sdk/adapter.hpp>
#include <sluice/sdk/text.hpp>

#include "plugins/duckdb-mock/connection.hpp"
#include "plugins/duckdb-mock/emulation.hpp"
#include "plugins/duckdb-mock/statement.hpp"
#include "plugins/duckdb-mock/warehouse.hpp"
#include "plugins/duckdb/dialect.hpp"

namespace sluice::mock {
namespace {

/// DuckDB's SQL, with the emulated warehouse's kinds of table and its way to replace one.
class MockDialect final : public duck::DuckDialect {
 public:
  MockDialect(const Options& options, Emulation emulation)
      : DuckDialect{options}, emulation_{std::move(emulation)}, warehouse_{Warehouse::join(options)} {}

  std::vector<Table> list_tables(Connection& connection, const Relation& schema) const override {
    std::vector<Table> tables = DuckDialect::list_tables(connection, schema);
    for (Table& table : tables) table.hybrid = is_hybrid(schema.sibling(quoted_name(table.name)));
    return tables;
  }

  Table describe_table(Connection& connection, const Relation& name) const override {
    Table table = DuckDialect::describe_table(connection, name);
    if (table.kind == TableKind::table && is_hybrid(name)) {
      table.hybrid = true;
      table.delete_lock = Lock::row;
      table.insert_lock = Lock::none;
    }
    return table;
  }

  void create_table(Connection& connection, const TableSpec& spec) const override {
    if (!wants_hybrid(spec)) {
      DuckDialect::create_table(connection, spec);
      return;
    }
    const std::string shape = spec.columns.empty() ? formatted("AS FROM {} LIMIT 0", derived_table(spec.query))
                                                   : formatted("({})", column_definitions(spec.columns));
    connection.execute(formatted("CREATE HYBRID TABLE IF NOT EXISTS {} {}", relation(spec.relation), shape),
                       Step::define);
  }

  std::int64_t stage(Connection& connection, const TableSpec& spec) const override {
    if (spec.overwrites) return overwrite(connection, spec);
    if (!wants_hybrid(spec)) return DuckDialect::stage(connection, spec);
    return connection.execute(formatted("CREATE HYBRID TABLE {} AS {}", relation(spec.relation), spec.query),
                              Step::stage);
  }

  std::string change_stamp(Connection& connection, const Relation& table) const override {
    return describe_table(connection, table).kind == TableKind::table ? warehouse_->stamp_of(table_key(relation(table)))
                                                                      : "";
  }

  Swap swap(Connection& connection, const Relation& target, const Table& old, const TableSpec& build) const override {
    if (emulation_.vendor == Vendor::none) return DuckDialect::swap(connection, target, old, build);
    const duck::Attachments had =
        old.kind == TableKind::table ? attachments_of(connection, target) : duck::Attachments{};
    const auto [remake, attach] = carry_over(connection, had, target, old, build);
    const auto with_attachments = [&](const std::string& sql) {
      return attach.empty() ? sql : formatted("{};\n{}", sql, join(attach, ";\n"));
    };
    if (!remake.empty()) return {.alone = {with_attachments(join(remake, ";\n"))}};
    if (emulation_.vendor == Vendor::snowflake) {
      Swap swap = clone_over(target, old, build);
      swap.alone.back() = with_attachments(swap.alone.back());
      return swap;
    }
    const bool has_indexes = had.has_indexes() || !build.indexes.empty();
    if (!has_indexes && old.kind == TableKind::table && old.columns == build.columns) {
      return {
          .in_transaction = {"DELETE FROM " + relation(target),
                             formatted("INSERT INTO {} SELECT * FROM {}", relation(target), relation(build.relation))}};
    }
    // Teradata allows nothing after DDL in a transaction. It is one step here, so that the table cannot be lost.
    // NOLINTNEXTLINE(bugprone-parent-virtual-call): the attachments are added here
    const std::vector<std::string> drop_and_rename = Dialect::swap(connection, target, old, build).in_transaction;
    return {.alone = {with_attachments(join(drop_and_rename, ";\n"))}};
  }

 protected:
  // Real Snowflake and Teradata need no such query, so it is not counted as a round trip.
  Rows read_catalog(Connection& /*connection*/, const std::string& query) const override {
    return warehouse_->fetch_committed(query);
  }

 private:
  std::int64_t overwrite(Connection& connection, const TableSpec& spec) const {
    const auto create = [&](const Relation& table) {
      return connection.execute(formatted("CREATE OR REPLACE TABLE {} AS {}", relation(table), spec.query),
                                Step::stage);
    };
    const duck::Attachments had = attachments_of(connection, spec.relation);
    if (!had.has_rules && had.statements(*this, spec.relation).empty()) return create(spec.relation);
    // Whether the constraints, indexes and comments can be kept depends on the new rows.
    TableSpec build{.relation = spec.relation.sibling(quoted_name("sluice_aside_" + exact(spec.relation.name)))};
    const std::int64_t rows = create(build.relation);
    try {
      connection.execute(swap(connection, spec.relation, describe_table(connection, spec.relation), build).alone.back(),
                         Step::define);
    } catch (const Error&) {
      drop(connection, {build.relation}, TableKind::table);
      throw;
    }
    drop(connection, {build.relation}, TableKind::table);
    return rows;
  }

  /// Emulates CREATE OR REPLACE TABLE ... CLONE, which leaves the build in place.
  [[nodiscard]] Swap clone_over(const Relation& target, const Table& old, const TableSpec& build) const {
    const bool hybrid = build.hybrid || old.hybrid || is_hybrid(build.relation);
    Swap swap;
    if (old.kind == TableKind::view) swap.alone.push_back("DROP VIEW " + relation(target));
    swap.alone.push_back(formatted("CREATE OR REPLACE {}TABLE {} AS SELECT * FROM {}", hybrid ? "HYBRID " : "",
                                   relation(target), relation(build.relation)));
    return swap;
  }

  [[nodiscard]] bool wants_hybrid(const TableSpec& spec) const {
    return spec.hybrid && spec.role == Role::target && emulation_.vendor == Vendor::snowflake;
  }

  [[nodiscard]] bool is_hybrid(const Relation& table) const {
    const std::string key = table_key(relation(table));
    return emulation_.vendor == Vendor::snowflake &&
           (emulation_.lists_as_hybrid(key) || warehouse_->is_marked_hybrid(key));
  }

  Emulation emulation_;
  // Holding this keeps the faults and the log while the session reconnects.
  std::shared_ptr<Warehouse> warehouse_;
};

Adapter describe() {
  return {.name = "duckdb-mock",
          .summary = "DuckDB with the locks, latency and faults of Snowflake or Teradata, emulated",
          .capabilities = duck::capabilities,
          .options = {"path", "settings.", "emulate", "latency_ms", "evaluate_ms", "spool_rows", "lock_timeout_ms",
                      "hybrid_tables", "faults", "statement_log", "watch", "stale_reads"},
          .connect = connect,
          .dialect = [](const Options& options) { return std::make_unique<MockDialect>(options, Emulation{options}); },
          .sql_rules = [](const Options&) { return duck::sql_rules; }};
}

}  // namespace
}  // namespace sluice::mock

extern "C" const SluiceAdapter* sluice_adapter_entry(int32_t /*host_abi_version*/) {
  return sluice::export_adapter(sluice::mock::describe);
}
