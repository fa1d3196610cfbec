#include "core/rows/local_duckdb.hpp"

#include <unistd.h>

#include <sluice/sdk/text.hpp>

#include "core/plan/columns.hpp"
#include "core/state/owner.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

/// Each spill folder is named after its process, so that those of dead runs can be found and removed.
fs::path new_spill_folder(const Project& project) {
  fs::path all = project.directory / "target/spill";
  std::error_code ignored;
  fs::create_directories(all, ignored);
  if (::access(all.c_str(), W_OK) != 0) {
    all = fs::temp_directory_path(ignored) / formatted("sluice-spill-{}", ::getuid());
    if (fs::create_directories(all, ignored)) fs::permissions(all, fs::perms::owner_all, ignored);
  }
  for (const fs::directory_entry& folder : fs::directory_iterator{all, ignored}) {
    if (Owner::parse(folder.path().filename().string()).known_dead()) fs::remove_all(folder, ignored);
  }
  return all / Owner::this_process(new_id()).text();
}

ConnectionConfig private_duckdb(const Project& project, const Model& model) {
  const fs::path spill = new_spill_folder(project);
  return {.name = "for the steps of " + model.name,
          .adapter = "duckdb",
          .schema = "main",
          .retries = 0,
          .options = {{{"path", ":memory:" + spill.filename().string()},
                       {"settings.memory_limit", model.recipe.value_or(Recipe{}).memory_limit},
                       {"settings.temp_directory", spill},
                       {"settings.preserve_insertion_order", "false"}}},
          .where = model.where};
}

}  // namespace

LocalDuckDb::Table::Table(LocalDuckDb& duckdb, Relation relation)
    : relation_{new Relation{std::move(relation)}, [&duckdb](const Relation* table) {
                  duckdb.database_.drop_scratch({}, {*table});
                  delete table;
                }} {}

LocalDuckDb::LocalDuckDb(const Project& project, const Model& model, const Warehouse& target)
    : database_{project, private_duckdb(project, model), Warehouse::Access::read_write, target.stop_token()} {}

std::int64_t LocalDuckDb::use(const std::function<std::int64_t(Session&)>& work) {
  try {
    return database_.call({}, work);
  } catch (const Error& error) {
    // The caller would answer `out_of_spool` by splitting the source's query, which does not help DuckDB's own memory.
    if (error.kind != ErrorKind::out_of_spool || !std::string_view{error.what()}.starts_with("Out of Memory")) throw;
    throw Error{ErrorKind::fatal, formatted("raise the recipe's memory_limit, or lower --threads: {}", error.what())};
  }
}

LocalDuckDb::Table LocalDuckDb::new_table(const std::vector<Column>& foreign) {
  const Relation relation{.schema = "main", .name = formatted("rows_{}", ++tables_)};
  std::vector<Column> holdable = as_foreign(foreign);
  for (Column& column : holdable) {
    constexpr std::int64_t most_digits = 38;
    const bool too_wide = column.kind == TypeKind::decimal && (column.length < 0 || column.length > most_digits);
    if (column.kind == TypeKind::other || too_wide) column = {.name = column.name, .kind = TypeKind::text};
    column.family.clear();  // The steps treat a UUID or JSON as text.
    if (column.kind == TypeKind::timestamp_tz) column.scale = 0;
  }
  database_.call({}, [&](Session& session) { session.create_table({.relation = relation, .columns = holdable}); });
  return {*this, relation};
}

std::int64_t LocalDuckDb::load(const Relation& table, std::unique_ptr<RowStream> rows) {
  return use([&](Session& session) { return session.load(table, std::move(rows)); });
}

std::vector<Column> LocalDuckDb::local_columns(const std::vector<Column>& foreign) {
  const Table table = new_table(foreign);
  return database_.call({}, [&](Session& session) { return session.describe_table(table.relation()).columns; });
}

std::vector<Column> LocalDuckDb::try_out(const std::string& query) {
  return database_.call({}, [&](Session& session) {
    session.execute(formatted("SELECT * FROM ({}) LIMIT 1", query));
    return session.describe_query(query);
  });
}

}  // namespace sluice
