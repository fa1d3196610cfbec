#include "plugin-api/src/sql_session.hpp"

#include "plugin-api/src/fence.hpp"
#include "plugin-api/src/ledger_table.hpp"
#include "plugin-api/src/publish.hpp"
#include "plugin-api/src/reconnecting_connection.hpp"

namespace sluice {
namespace {

/// Gives a stream's errors the same treatment as a statement's.
class WatchedStream final : public RowStream {
 public:
  WatchedStream(ReconnectingConnection& connection, std::string query)
      : connection_{connection}, query_{std::move(query)}, rows_{connection.query(query_)} {}
  ~WatchedStream() override {
    rows_.reset();
    if (failure_) connection_.react_to(*failure_);
  }

  Owned<ArrowSchema> schema() override { return watch(&RowStream::schema); }
  Owned<ArrowArray> next() override { return watch(&RowStream::next); }

 private:
  template <class Struct>
  Owned<Struct> watch(Owned<Struct> (RowStream::*read)()) {
    try {
      return (*rows_.*read)();
    } catch (Error& error) {
      error.statement = query_;
      failure_ = error;
      throw;
    }
  }

  ReconnectingConnection& connection_;
  std::string query_;
  std::unique_ptr<RowStream> rows_;
  std::optional<Error> failure_;
};

class SqlSession final : public Session {
 public:
  SqlSession(const Adapter& adapter, const Options& options)
      : declared_{adapter.capabilities},
        dialect_{adapter.dialect(options)},
        connection_{[connect = adapter.connect, options] { return connect(options); }} {}

  void cancel() noexcept override { connection_.cancel(); }
  Capabilities capabilities() override { return connection().refine(declared_); }
  void label(const Label& label) override { connection().label(label); }

  std::string relation_sql(const Relation& relation) override { return dialect_->relation(relation); }
  std::string literal_sql(const Column& type, const std::string& value) override {
    return dialect_->literal(type, value);
  }
  std::string select_sql(const Select& select) override { return dialect_->select(select); }
  std::string checksums_sql(const Checksums& checksums) override { return dialect_->checksums(checksums); }
  std::string change_stamp(const Relation& relation) override { return dialect_->change_stamp(connection(), relation); }
  std::vector<Watch> watch(const std::vector<Relation>& relations, WatchExtras extras) override {
    return dialect_->watch(connection(), relations, extras);
  }
  SessionFacts describe_session() override { return dialect_->describe_session(connection()); }
  std::string cast_sql(const std::string& expression, const Column& type) override {
    return dialect_->cast(expression, type);
  }
  std::vector<std::string> swap_sql(const Replace& replace) override {
    return plan_swap(connection(), *dialect_, replace).alone;
  }
  bool scans_whole_table(const Relation& relation, const std::string& column) override {
    return dialect_->scans_whole_table(connection(), relation, column);
  }
  std::string hold_snapshot() override { return connection().hold_snapshot(); }
  void end_snapshot() override { connection().rollback(); }

  std::vector<Table> list_tables(const Relation& schema) override {
    return dialect_->list_tables(connection(), schema);
  }
  Table describe_table(const Relation& relation) override { return dialect_->describe_table(connection(), relation); }
  std::vector<Table> describe_tables(const std::vector<Relation>& relations, Detail detail) override {
    return relations.empty() ? std::vector<Table>{} : dialect_->describe_tables(connection(), relations, detail);
  }
  std::vector<std::string> primary_key(const Relation& relation) override {
    return dialect_->primary_key(connection(), relation);
  }
  std::vector<Column> describe_query(const std::string& query) override { return connection().describe(query); }

  std::int64_t execute(const std::string& sql) override { return connection().execute(sql, Step::user); }
  Rows fetch(const std::string& query) override { return connection().fetch(query); }
  std::unique_ptr<RowStream> query(const std::string& query) override {
    return std::make_unique<WatchedStream>(connection(), query);
  }
  std::int64_t load(const Relation& relation, std::unique_ptr<RowStream> rows) override {
    return connection_.load(relation, dialect_->relation(relation), columns_of(relation), std::move(rows));
  }

  void create_schema(const Relation& schema) override { dialect_->create_schema(connection(), schema); }
  void create_table(const TableSpec& spec) override { dialect_->create_table(connection(), spec); }
  void create_view(const Relation& relation, const std::string& query) override {
    dialect_->create_view(connection(), relation, query);
  }
  void alter_table(const Relation& table, Alteration alteration, const Column& column) override {
    dialect_->alter_column(connection(), table, alteration, column);
  }
  void drop(const std::vector<Relation>& relations, TableKind kind) override {
    if (!relations.empty()) dialect_->drop(connection(), relations, kind);
  }
  std::int64_t stage(const TableSpec& spec) override {
    const std::int64_t rows = dialect_->stage(connection(), spec);
    if (rows >= 0 || spec.is_uncounted) return rows;
    return to_integer(
        connection_.fetch(dialect_->select({.relation = spec.relation, .shape = Shape::count})).at(0).at(0));
  }
  Published publish(const Publish& publish) override {
    return watched([&] { return publish_rows(connection(), *dialect_, publish); });
  }
  std::vector<Published> publish_parts(const Parts& parts) override {
    return watched([&] { return sluice::publish_parts(connection(), *dialect_, parts, connection_.current_label()); });
  }
  Published publish_stream(const Publish& publish, std::unique_ptr<RowStream> rows) override {
    const std::vector<Column> columns = columns_of(publish.target);
    return watched([&] { return sluice::publish_stream(connection_, *dialect_, publish, columns, std::move(rows)); });
  }
  void replace(const Replace& replace) override { replace_table(connection(), *dialect_, replace); }

  Lease read_lease(const Relation& fence) override { return Fence{connection(), *dialect_, fence}.read(); }
  void take_lease(const Lease& seen, const Lease& wanted) override { fence_of(wanted).take(seen, wanted); }
  void renew_lease(const Lease& lease) override { fence_of(lease).renew(lease); }
  void release_lease(const Lease& lease) override { fence_of(lease).release(lease); }
  void recover(const std::string& invocation_id) override { dialect_->recover(connection(), invocation_id); }

  void create_ledger(const Relation& ledger) override { LedgerTable{connection(), *dialect_, ledger}.create(); }
  std::vector<LedgerEntry> read_ledger(const Relation& ledger, const std::vector<std::string>& models) override {
    return LedgerTable{connection(), *dialect_, ledger}.read(models);
  }

  void rehearse(const Publish& publish) override { rehearse_publish(connection(), *dialect_, publish); }
  void end_rehearsal() override { connection().rollback(); }

  void configure(const TableSpec& spec, TableKind kind) override { dialect_->configure(connection(), spec, kind); }
  void run_post_hook(const Relation& table, const std::string& sql, const std::string& place) override {
    dialect_->run_post_hook(connection(), table, sql, place);
  }
  std::vector<std::string> take_warnings() override { return connection_.take_warnings(); }

 private:
  /// Called once by each operation.
  ReconnectingConnection& connection() {
    connection_.start_operation();
    return connection_;
  }
  std::vector<Column> columns_of(const Relation& relation) {
    Table table = describe_table(relation);
    if (!table.exists()) throw Error{ErrorKind::not_found, formatted("there is no table {}", to_string(relation))};
    return std::move(table.columns);
  }
  /// For an operation that raises errors of its own, which the connection has not seen.
  template <class Operation>
  auto watched(const Operation& operation) -> decltype(operation()) {
    try {
      return operation();
    } catch (const Error& error) {
      connection_.react_to(error);
      throw;
    }
  }
  Fence fence_of(const Lease& lease) { return {connection(), *dialect_, lease.fence}; }

  Capabilities declared_;
  std::unique_ptr<Dialect> dialect_;
  ReconnectingConnection connection_;
};

}  // namespace

std::unique_ptr<Session> open_sql_session(const Adapter& adapter, const Options& options) {
  return std::make_unique<SqlSession>(adapter, options);
}

}  // namespace sluice
