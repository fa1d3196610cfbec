#include <algorithm>
#include <filesystem>
#include <map>
#include <ranges>

#include <sluice/rows/builder.hpp>
#include <sluice/rows/reader.hpp>
#include <sluice/sdk/text.hpp>

#include "plugins/odbc/file_connection.hpp"
#include "plugins/odbc/sqlite/source.hpp"
#include "plugins/odbc/sqlite/values.hpp"

namespace sluice::generic::sqlite {
namespace {

ErrorKind classify(const odbc::Diagnostic& diagnostic) {
  if (diagnostic.message.contains("no such table")) return ErrorKind::not_found;
  return diagnostic.message.contains("is locked") ? ErrorKind::lock : odbc::standard_kind(diagnostic);
}

odbc::Profile profile_for(Options options) {
  if (const std::string file = options.text("database"); !file.empty() && !file.starts_with("file:"))
    options.set("database", std::filesystem::path{options.text("project_dir")} / file);
  return with_login({.driver = {.names = {"SQLite3"},
                                .files = {"libsqlite3odbc.so"},
                                .advice = "install the SQLite ODBC driver, which Debian calls libsqliteodbc"},
                     .attributes = {{"DATABASE", "{database}"}},
                     // Otherwise the driver holds a whole result in memory, and makes a file that is missing.
                     .pinned = {{"StepAPI", "1"}, {"NoCreat", "1"}},
                     .wide_calls = false,
                     .classify = classify,
                     .column = [](const odbc::Described& each) { return Column{each.name, "TEXT", TypeKind::text}; }},
                    options);
}

/// Values that SQLite keeps apart, such as two spellings of one time, may be one value once they are read.
Rows with_equal_groups_added(const Rows& groups) {
  Rows added;
  std::map<Row, std::size_t> places;
  for (const Row& group : groups) {
    const auto [place, is_new] = places.try_emplace(Row{group.begin(), group.end() - 1}, added.size());
    if (is_new) {
      added.push_back(group);
    } else {
      Cell& count = added[place->second].back();
      count = std::to_string(to_integer(count) + to_integer(group.back()));
    }
  }
  return added;
}

class SqliteConnection final : public odbc::Connection {
 public:
  explicit SqliteConnection(const Options& options)
      : odbc::Connection{profile_for(options), options},
        is_utf8_{read("PRAGMA encoding").second.at(0).at(0) == "UTF-8"} {}

  // The driver reports types of its own. A view has those that were declared, and a temporary one writes to no file.
  std::vector<Column> describe(const std::string& query) override {
    execute("DROP VIEW IF EXISTS temp.sluice_described", Step::read);
    execute(formatted("CREATE TEMP VIEW sluice_described AS\n{}\n", without_terminator(query)), Step::read);
    std::vector<Column> columns = columns_of("sluice_described");
    if (!std::ranges::contains(columns, no_type, &Column::type)) return columns;
    // Only a table shows the type of a CAST.
    execute("DROP TABLE IF EXISTS temp.sluice_cast", Step::read);
    execute("CREATE TEMP TABLE sluice_cast AS SELECT * FROM sluice_described LIMIT 0", Step::read);
    for (auto&& [column, cast] : std::views::zip(columns, columns_of("sluice_cast"))) {
      if (column.type == no_type && (cast.type == "INT" || cast.type == "REAL")) column = cast;
    }
    return columns;
  }

  Rows fetch(const std::string& query) override {
    const std::vector<Column> columns = describe(query);
    Rows rows = read(encoding(query, columns)).second;
    for (Row& row : rows) decode(columns, row);
    return columns.size() > 1 && columns.back().name == "sluice_count" ? with_equal_groups_added(rows) : rows;
  }

  std::unique_ptr<RowStream> query(const std::string& query) override {
    const std::vector<Column> columns = describe(query);
    const auto reader = std::make_shared<rows::Reader>(odbc::Connection::query(encoding(query, columns)));
    return rows::stream_of(columns, [this, columns, reader]() -> std::optional<Row> {
      if (!reader->next()) return std::nullopt;
      Row row(columns.size());
      for (std::size_t i = 0; i < row.size(); ++i) row[i] = reader->text(i);
      decode(columns, row);
      return row;
    });
  }

 private:
  std::vector<Column> columns_of(std::string_view temporary) {
    std::vector<Column> columns;
    for (const Row& row : read(formatted("PRAGMA temp.table_info({})", temporary)).second)
      columns.push_back(declared_column(row.at(1).value_or(""), row.at(2).value_or("")));
    return columns;
  }

  static std::string encoding(const std::string& query, const std::vector<Column>& columns) {
    const auto value = [](const Column& column) {
      return formatted("{} AS {}", encoded_sql(column, quoted_name(column.name)), quoted_name(column.name));
    };
    return formatted("SELECT {} FROM {}", join(columns, ", ", value),
                     Dialect::derived_table(without_terminator(query)));
  }

  void decode(const std::vector<Column>& columns, Row& row) const {
    for (auto [column, cell] : std::views::zip(columns, row)) {
      if (!cell) continue;
      if (!is_utf8_ && cell->starts_with('h')) {
        throw Error{ErrorKind::fatal,
                    formatted("column {} holds text with a NUL character, which cannot be read from a "
                              "UTF-16 file; cast the column to BLOB in a view",
                              column.name)};
      }
      cell = decoded(column, *cell);
    }
  }

  bool is_utf8_;
};

}  // namespace

std::unique_ptr<Connection> connect(const Options& options) { return std::make_unique<SqliteConnection>(options); }

}  // namespace sluice::generic::sqlite
