// sluice.toml and seeds, which are read from a folder.

#include <array>
#include <memory>

#include <sluice/sdk/text.hpp>

#include "core/project/project.hpp"
#include "core/seed/column_types.hpp"
#include "core/warehouse/plugin.hpp"
#include "tests/fuzz/location.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/temp_dir.hpp"

namespace sluice::fuzz {
namespace {

const testing::TempDir& folder() {
  static const testing::TempDir project;
  [[maybe_unused]] static const bool filled = [] {
    project.write("models/a.sql", "select {{ var('n', 1) }}");
    project.write("models/b.sql", "from {{ ref('a') }}");
    project.write("seeds/s.csv", "x\n1");
    return true;
  }();
  return project;
}

/// Removing the file first is far quicker than cutting it short, on a file system that then flushes it.
void rewrite(const std::string& file, std::string_view content) {
  std::filesystem::remove(folder().path() / file);
  folder().write(file, content);
}

std::unique_ptr<Session> empty_duckdb() {
  static const Plugin plugin = Plugin::load("duckdb", {testing::plugin_dir()});
  return plugin.connect({{{"path", ":memory:"}, {"schema", "main"}}});
}

}  // namespace

void try_settings(std::string_view input) {
  rewrite("sluice.toml", input);
  try {
    const Project project = load_project(folder().path());
    for (std::size_t index = 0; index < project.models.size(); ++index) {
      for (const Input& read : project.models[index].inputs) {
        require(read.index < (read.kind == Input::Kind::model ? index : project.sources.size()), "inputs come first");
      }
    }
    require(resolve_connection(project, "").threads >= 1, "a connection has a thread");
  } catch (const ConfigError& error) {
    const std::string_view message = error.what();
    if (!message.starts_with("models/") && !message.starts_with("seeds/"))
      require_location(error, "sluice.toml", input);
  }
}

/// The first byte picks the seed's keys.
void try_csv(std::string_view input) {
  static const std::array<Options, 6> choices{{{},
                                               {{{"trim", "false"}}},
                                               {{{"encoding", "windows-1252"}}},
                                               {{{"skip_rows", "1"}}},
                                               {{{"delimiter", " "}}},
                                               {{{"delimiter", "\t"}, {"trim", "false"}}}}};
  if (input.empty()) return;
  rewrite("t.csv", input.substr(1));
  const Seed seed{"t.csv", choices.at(static_cast<unsigned char>(input.front()) % choices.size())};
  const std::unique_ptr<Session> duckdb = empty_duckdb();
  try {
    const SeedFile file = read_seed_file(*duckdb, folder().path(), seed);
    require(!file.columns.empty() && !std::ranges::contains(file.columns, ""), "every column has a name");
    require(duckdb->fetch(formatted("FROM seed_text WHERE len(fields) <> {}", file.columns.size())).empty(),
            "a record has a field for each column");
    require(duckdb->fetch("SELECT line FROM seed_text WHERE NOT is_empty GROUP BY line HAVING count(*) > 1").empty(),
            "each record has its own line, but for the empty ones, which follow theirs");
    const Rows typed = duckdb->fetch(type_columns(*duckdb, file, seed, Zone{}).query);
    const Rows blank = duckdb->fetch(
        "SELECT unnest([coalesce(trim(f), '') = '' FOR f IN fields]), line, generate_subscripts(fields, 1) FROM "
        "seed_text ORDER BY 2, is_empty, 3");
    for (std::size_t i = 0; i < blank.size(); ++i) {
      require(blank[i][0] == "true" || typed.at(i / file.columns.size()).at(i % file.columns.size()).has_value(),
              "no value becomes NULL");
    }
  } catch (const ConfigError& error) {
    require_location(error, "t.csv", input);
  }
}

}  // namespace sluice::fuzz
