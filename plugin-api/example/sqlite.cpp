// A complete Sluice adapter, for SQLite. docs/writing-an-adapter.md walks through it.

#include <filesystem>

#include <sqlite3.h>

#include <sluice/rows/builder.hpp>
#include <sluice/rows/load.hpp>
#include <sluice/rows/spelling.hpp>
#include <sluice/sdk/adapter.hpp>
#include <sluice/sdk/transaction.hpp>

namespace {

using namespace sluice;

// SQLite keeps whatever it is given, so a column's declared type is our only guide. An expression has none, and gets a
// name with BLOB in it, under which SQLite converts nothing.
Column to_column(const char* name, const char* declared) {
  Column column{.name = name, .type = declared != nullptr && *declared != '\0' ? to_upper(declared) : "ANY BLOB"};
  const std::string& type = column.type;
  if (type == "BOOLEAN") column.kind = TypeKind::boolean;
  if (type == "BLOB") column.kind = TypeKind::binary;
  if (type == "DATE") column.kind = TypeKind::date;
  if (type == "TEXT" || type.contains("CHAR")) column.kind = TypeKind::text;
  if (type == "TIME" || type == "TIMESTAMP") {
    column.kind = type == "TIME" ? TypeKind::time : TypeKind::timestamp;
    column.scale = 6;
  }
  if (type.contains("INT") || type == "REAL" || type.starts_with("DOUBLE")) {
    column.kind = type.contains("INT") ? TypeKind::integer : TypeKind::floating;
    column.length = 64;
  }
  return column;
}

class Statement {
 public:
  /// Takes the first statement off `sql`.
  Statement(sqlite3* database, const char*& sql) : database_{database} {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(database, sql, -1, &prepared, &sql) != SQLITE_OK) throw error();
    handle_.reset(prepared, sqlite3_finalize);
    for (int i = 0; i < sqlite3_column_count(prepared); ++i) {
      columns.push_back(to_column(sqlite3_column_name(prepared, i), sqlite3_column_decltype(prepared, i)));
    }
  }

  std::optional<Row> next() {
    const int status = handle_ ? sqlite3_step(handle_.get()) : SQLITE_DONE;
    if (status == SQLITE_DONE) return std::nullopt;
    if (status != SQLITE_ROW) throw error();
    Row row;
    for (int i = 0; i < std::ssize(columns); ++i) row.push_back(cell(i));
    return row;
  }

  std::vector<Column> columns;

 private:
  [[nodiscard]] Cell cell(int i) const {
    const int stored = sqlite3_column_type(handle_.get(), i);
    if (stored == SQLITE_NULL) return std::nullopt;
    if (stored == SQLITE_FLOAT) return rows::float_text(sqlite3_column_double(handle_.get(), i));
    const auto* data = static_cast<const char*>(sqlite3_column_blob(handle_.get(), i));
    const std::string_view bytes{data, static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), i))};
    return stored == SQLITE_BLOB ? rows::to_hex(bytes) : rows::canonical(columns[i], bytes);
  }

  // The kind decides whether Sluice tries again.
  [[nodiscard]] Error error() const {
    const int code = sqlite3_errcode(database_);
    const std::string message = sqlite3_errmsg(database_);
    if (code == SQLITE_BUSY || code == SQLITE_LOCKED) return {ErrorKind::lock, message, code};
    if (code == SQLITE_INTERRUPT) return {ErrorKind::cancelled, message, code};
    return {message.starts_with("no such table") ? ErrorKind::not_found : ErrorKind::fatal, message, code};
  }

  sqlite3* database_;
  std::shared_ptr<sqlite3_stmt> handle_;
};

class SqliteDialect final : public Dialect {
 public:
  [[nodiscard]] std::string now_ms() const override { return "CAST(unixepoch('subsec') * 1000 AS INTEGER)"; }
  [[nodiscard]] std::string fold(std::string_view plain_name) const override { return std::string{plain_name}; }

  // SQLite has no schemas, so the schema becomes part of the table's name: "analytics.orders".
  [[nodiscard]] std::string relation(const Relation& relation) const override { return quote(flat_name(relation)); }
  void create_schema(Connection& /*connection*/, const Relation& /*schema*/) const override {}

  std::vector<Table> list_tables(Connection& connection, const Relation& schema) const override {
    const std::string prefix = flat_name(schema.sibling(""));
    std::vector<Table> tables;
    for (const Row& row : connection.fetch("SELECT name, type FROM sqlite_schema WHERE type IN ('table', 'view')")) {
      if (!equals_ignoring_case(row[0]->substr(0, prefix.size()), prefix)) continue;
      tables.push_back({row[0]->substr(prefix.size()), row[1] == "view" ? TableKind::view : TableKind::table});
    }
    return tables;
  }

  Table describe_table(Connection& connection, const Relation& name) const override {
    for (Table& table : list_tables(connection, name)) {
      if (!equals_ignoring_case(table.name, exact(name.name))) continue;
      table.columns = connection.describe("SELECT * FROM " + relation(name));
      return table;
    }
    return {};
  }

  [[nodiscard]] std::string type_for(const Column& foreign) const override {
    const bool too_wide = foreign.kind == TypeKind::integer && (foreign.length < 0 || foreign.length > 64);
    if (too_wide || foreign.scale > 6 || foreign.kind == TypeKind::decimal || foreign.kind == TypeKind::timestamp_tz) {
      throw Error{ErrorKind::fatal, formatted("no SQLite type holds column {} exactly; cast it to text", foreign.name)};
    }
    return Dialect::type_for(foreign);
  }

  [[nodiscard]] std::string literal(const Column& type, std::string_view value) const override {
    if (type.kind == TypeKind::binary) return "X" + text_literal(value);
    if (type.kind == TypeKind::other) throw Error{ErrorKind::fatal, formatted("{} has no known type", type.name)};
    const bool is_time = type.kind == TypeKind::date || type.kind == TypeKind::time || type.kind == TypeKind::timestamp;
    return is_time ? text_literal(value) : Dialect::literal(type, value);
  }

  // CREATE TABLE AS would lose the declared types, so these two spell out the columns.
  void create_table(Connection& connection, const TableSpec& spec) const override {
    in_transaction(connection, [&] {
      if (!describe_table(connection, spec.relation).exists()) create(connection, spec, spec.role == Role::state);
    });
  }
  std::int64_t stage(Connection& connection, const TableSpec& spec) const override {
    return create(connection, spec, true);
  }

  void create_view(Connection& connection, const Relation& view, const std::string& query) const override {
    in_transaction(connection, [&] {
      drop(connection, {view}, TableKind::view);
      connection.execute(formatted("CREATE VIEW {} AS {}", relation(view), query), Step::define);
    });
  }

  Swap swap(Connection& connection, const Relation& target, const Table& old, const TableSpec& build) const override {
    Swap swap = Dialect::swap(connection, target, old, build);
    swap.in_transaction.back() = formatted("ALTER TABLE {} RENAME TO {}", relation(build.relation), relation(target));
    return swap;
  }

 private:
  /// A name with no schema may be a column's, or an alias.
  [[nodiscard]] std::string flat_name(const Relation& name) const {
    return name.schema.empty() || exact(name.schema) == "main" ? exact(name.name)
                                                               : exact(name.schema) + "." + exact(name.name);
  }

  std::int64_t create(Connection& connection, const TableSpec& spec, bool with_rows) const {
    const std::vector<Column> columns = spec.query.empty() ? spec.columns : connection.describe(spec.query);
    const std::string table = relation(spec.relation);
    connection.execute(formatted("CREATE TABLE {} ({})", table, column_definitions(columns)), Step::define);
    if (!with_rows || spec.query.empty()) return 0;
    return connection.execute(formatted("INSERT INTO {} {}", table, spec.query), Step::stage);
  }
};

class SqliteConnection final : public Connection {
 public:
  explicit SqliteConnection(const Options& options) {
    const auto path = std::filesystem::path{options.text("project_dir")} / options.required("path");
    const bool read_only = options.flag("read_only");
    sqlite3* opened = nullptr;
    const int status = sqlite3_open(read_only && !exists(path) ? ":memory:" : path.c_str(), &opened);
    database_.reset(opened);
    if (status != SQLITE_OK) throw Error::bad_option("path", formatted("cannot be opened: {}", sqlite3_errstr(status)));
    sqlite3_busy_timeout(opened, 10'000);
    // Otherwise a misspelt "column" is taken for text.
    sqlite3_db_config(opened, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
    // The log lets readers pass a writer. The old ALTER lets a table be swapped under a view.
    execute(read_only ? "PRAGMA query_only = 1" : "PRAGMA journal_mode = WAL; PRAGMA legacy_alter_table = 1",
            Step::user);
  }

  std::int64_t execute(const std::string& sql, Step /*step*/) override {
    const std::int64_t before = sqlite3_total_changes64(database_.get());
    for (const char* rest = sql.c_str(); *rest != '\0';) {
      for (Statement statement{database_.get(), rest}; statement.next();) {
      }
    }
    return sqlite3_total_changes64(database_.get()) - before;
  }

  Rows fetch(const std::string& query) override {
    Rows rows;
    for (Statement statement = prepare(query); auto row = statement.next();) rows.push_back(std::move(*row));
    return rows;
  }

  std::vector<Column> describe(const std::string& query) override { return prepare(query).columns; }
  void cancel() noexcept override { sqlite3_interrupt(database_.get()); }
  // A plain BEGIN takes the write lock late, and then fails instead of waiting for it.
  void begin() override { execute("BEGIN IMMEDIATE", Step::user); }

  std::unique_ptr<RowStream> query(const std::string& query) override {
    Statement statement = prepare(query);
    return rows::stream_of(statement.columns, [statement]() mutable { return statement.next(); });
  }

  std::int64_t load(const Relation& relation, const std::string& /*table_sql*/, const std::vector<Column>& columns,
                    std::unique_ptr<RowStream> rows) override {
    return rows::load_as_literals(*this, SqliteDialect{}, relation, columns, std::move(rows));
  }

 private:
  Statement prepare(const std::string& query) {
    const char* text = query.c_str();
    return {database_.get(), text};
  }

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close_v2};
};

Adapter describe() {
  return {.name = "sqlite",
          .summary = "SQLite, in a file",
          // One writer locks the whole file, so there is nothing to gain from running batches at once.
          .capabilities = {.microbatch_concurrency = false, .delete_lock = Lock::table, .insert_lock = Lock::table},
          .options = {"path"},
          .connect = [](const Options& options) { return std::make_unique<SqliteConnection>(options); },
          .dialect = [](const Options&) { return std::make_unique<SqliteDialect>(); },
          .sql_rules =
              [](const Options&) {
                return SqlRules{
                    .flat_comments = true, .backtick_names = true, .bracket_names = true, .no_dollar_quotes = true};
              }};
}

}  // namespace

extern "C" const SluiceAdapter* sluice_adapter_entry(int32_t /*host_abi_version*/) { return export_adapter(describe); }
