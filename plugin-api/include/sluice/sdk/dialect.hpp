#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <sluice/sdk/connection.hpp>
#include <sluice/sdk/types.hpp>

namespace sluice {

/// How to make a table hold what its rebuild holds.
struct Swap {
  /// Run first, each committing by itself. Each must be atomic for readers, and safe to repeat after a kill.
  std::vector<std::string> alone;
  /// Run in the transaction that records the swap.
  std::vector<std::string> in_transaction;
};

/// How a warehouse spells things: the part of an adapter that writes SQL. The defaults are standard SQL as PostgreSQL
/// and DuckDB take it. A dialect has no state that changes.
class Dialect {
 public:
  virtual ~Dialect() = default;

  // ---- Every adapter supplies these. ----

  /// Milliseconds since 1970 by the server's clock, as an integer expression.
  [[nodiscard]] virtual std::string now_ms() const = 0;
  /// Names and kinds of the tables and views in a schema.
  virtual std::vector<Table> list_tables(Connection& connection, const Relation& schema) const = 0;
  /// Kind `missing` if there is no such table or view.
  virtual Table describe_table(Connection& connection, const Relation& relation) const = 0;

  // ---- The catalog ----

  /// The default calls `describe_table` for each. Override this where that costs round trips which could be spared.
  virtual std::vector<Table> describe_tables(Connection& connection, const std::vector<Relation>& relations,
                                             Detail detail) const;
  /// The exact column names of a primary key that the warehouse enforces. The default asks the connection's driver.
  virtual std::vector<std::string> primary_key(Connection& connection, const Relation& table) const;

  // ---- Names and values ----

  /// How the catalog spells a name that was written without quotes.
  [[nodiscard]] virtual std::string fold(std::string_view plain_name) const;
  [[nodiscard]] virtual std::string quote(std::string_view exact_name) const;
  [[nodiscard]] virtual std::string relation(const Relation& relation) const;
  [[nodiscard]] virtual std::string text_literal(std::string_view text) const;
  /// A literal of the column's own type. `value` is spelled as in SluiceRows.
  [[nodiscard]] virtual std::string literal(const Column& type, std::string_view value) const;
  /// The narrowest type that holds every value of a column from another warehouse. Throws if there is none.
  [[nodiscard]] virtual std::string type_for(const Column& foreign) const;

  /// Converts an expression to `type.type`, or if that is empty to `type_for(type)`.
  [[nodiscard]] virtual std::string cast(std::string_view expression, const Column& type) const;

  // ---- Queries ----

  /// True if picking rows by the column is known to read all of the table. A recipe then reads its partitions in one
  /// query.
  virtual bool scans_whole_table(Connection& /*connection*/, const Relation& /*table*/,
                                 const std::string& /*exact_column*/) const {
    return false;
  }

  /// Is not given `Test::differs` or alternatives, which `predicate` builds from the rest.
  [[nodiscard]] virtual std::string condition(const Condition& condition) const;
  /// A number from 0 to `modulus` - 1, never NULL. The default refuses.
  [[nodiscard]] virtual std::string hash_slot(const Column& column, int modulus) const;
  [[nodiscard]] virtual std::string select(const Select& select) const;
  /// A query that yields one row of expressions.
  [[nodiscard]] virtual std::string select_row(std::string_view expressions) const;

  // ---- Finding what has changed ----

  /// The count of a group's rows, then the sums that SluiceChecksums describes. The default refuses.
  [[nodiscard]] virtual std::vector<std::string> checksum_aggregates(const std::vector<Column>& columns) const;
  /// An expression that has one value for each step of the column.
  [[nodiscard]] virtual std::string time_group(const Column& time, std::int64_t step) const;
  [[nodiscard]] virtual std::string checksums(const Checksums& checksums) const;
  virtual std::string change_stamp(Connection& /*connection*/, const Relation& /*table*/) const { return ""; }
  /// The default watches tables by their columns and a checksum, and no views.
  virtual std::vector<Watch> watch(Connection& connection, const std::vector<Relation>& relations,
                                   WatchExtras extras) const;
  /// The default has an obstacle.
  virtual SessionFacts describe_session(Connection& connection) const;

  // ---- Changes ----

  /// Rows of literals, at most a few hundred.
  [[nodiscard]] virtual std::string insert_rows(const Relation& table, const std::vector<std::string>& exact_columns,
                                                const std::vector<std::vector<std::string>>& rows) const;
  [[nodiscard]] virtual std::string insert_query(const Relation& table, const std::vector<std::string>& exact_columns,
                                                 std::string_view query) const;
  [[nodiscard]] virtual std::string delete_rows(const Relation& table, std::string_view predicate) const;
  [[nodiscard]] virtual std::string update_rows(const Relation& table, std::string_view assignments,
                                                std::string_view predicate) const;
  /// Deletes the table's rows for which some row of `stage` meets the condition. It names their columns as
  /// `relation(table).column` and `sluice_new.column`.
  [[nodiscard]] virtual std::string delete_matching(const Relation& table, const Relation& stage,
                                                    std::string_view condition) const;
  /// Gives `columns` of the stage's rows to the table's rows that meet the condition, which is spelled as for
  /// `delete_matching`. Used only with `update_by_key`.
  [[nodiscard]] virtual std::string update_matching(const Relation& table, const Relation& stage,
                                                    const std::vector<std::string>& exact_columns,
                                                    std::string_view condition) const;
  [[nodiscard]] virtual std::string alter_table(const Relation& table, Alteration alteration,
                                                const Column& column) const;
  /// The default sends `alter_table`. Override this where views or indexes must make way for it.
  virtual void alter_column(Connection& connection, const Relation& table, Alteration alteration,
                            const Column& column) const;
  /// Succeeds if the schema exists.
  virtual void create_schema(Connection& connection, const Relation& schema) const;
  /// Succeeds, changing nothing, if the table exists. With `Role::state` and a query, the table must appear with that
  /// query's rows in one step; otherwise it is empty.
  virtual void create_table(Connection& connection, const TableSpec& spec) const;
  /// Creates a new table with the rows of `spec.query`. Returns their count, or -1 to have them counted.
  virtual std::int64_t stage(Connection& connection, const TableSpec& spec) const;
  virtual void create_view(Connection& connection, const Relation& view, const std::string& query) const;
  /// Succeeds for relations that are missing.
  virtual void drop(Connection& connection, const std::vector<Relation>& relations, TableKind kind) const;
  /// `old` describes `target`, and may be missing or a view. `build` has its columns. The default drops and renames in
  /// one transaction.
  virtual Swap swap(Connection& connection, const Relation& target, const Table& old, const TableSpec& build) const;
  /// Gives a table or view the spec's grants and indexes, where it lacks them. `swap` must do the same for its target.
  virtual void configure(Connection& /*connection*/, const TableSpec& /*spec*/, TableKind /*kind*/) const {}
  /// Override this where a hook that adds a key or an index could meet the one that it added last time.
  virtual void run_post_hook(Connection& connection, const Relation& table, const std::string& sql,
                             const std::string& place) const;
  /// Called in a publish's transaction after its DELETE. Throws if rows that meet the predicate may have survived it.
  virtual void check_removed(Connection& /*connection*/, const Relation& /*table*/,
                             const std::string& /*predicate*/) const {}
  /// Deletes the rows of SluicePublish's `windows`, in its transaction. The default trusts a DELETE to keep other
  /// writers out of the table.
  virtual Published remove_windows(Connection& connection, const Relation& table, const std::string& condition) const;
  /// Ends the transactions that the dead run left open. By default the warehouse is trusted to do so.
  virtual void recover(Connection& /*connection*/, const std::string& /*invocation_id*/) const {}

  // ---- Built from the above ----

  /// How the catalog spells a part of a Relation.
  [[nodiscard]] std::string exact(std::string_view typed_name) const;
  /// A part of a Relation, as SQL.
  [[nodiscard]] std::string name(std::string_view typed_name) const { return quote(exact(typed_name)); }
  [[nodiscard]] std::string column_list(const std::vector<std::string>& exact_columns) const;
  /// `name type, ...` for CREATE TABLE.
  [[nodiscard]] std::string column_definitions(const std::vector<Column>& columns) const;
  /// A watch by checksum.
  [[nodiscard]] Watch watch_of(const Relation& relation, const Table& table) const;
  /// A Watch's `window_checksums_sql`, for these columns of a query's rows.
  [[nodiscard]] std::string window_checksums(const std::vector<Column>& columns, std::string_view query) const;
  /// The one predicate builder: it serves input filters, output filters and DELETE.
  [[nodiscard]] std::string predicate(const Slice& slice) const;
  /// The select's filter or alarm, with a blank before it. Empty if it has neither.
  [[nodiscard]] std::string where_clause(const Select& select) const;
  /// A query as a derived table. It survives a comment on the query's last line.
  [[nodiscard]] static std::string derived_table(std::string_view query);
};

}  // namespace sluice
