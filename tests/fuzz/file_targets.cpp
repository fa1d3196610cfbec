// sluice.toml and seeds, which are read from a folder.

#include <array>
#include <optional>

#include <sluice/sdk/text.hpp>

#include "core/base/files.hpp"
#include "core/project/project.hpp"
#include "core/run/csv_layout.hpp"
#include "tests/fuzz/location.hpp"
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

/// Takes a field off the front of strict CSV, as a reader that forgives nothing would.
std::string_view take_field(std::string_view& rest, char delimiter) {
  std::size_t end = rest.find_first_of(std::string{delimiter, '\n', '\r', '"'});
  if (rest.starts_with('"')) {
    for (end = 0; rest.substr(end).starts_with('"'); ++end) {
      end = rest.find('"', end + 1);
      require(end != std::string_view::npos, "every quote is closed", rest);
    }
  }
  require(end < rest.size(), "every record is ended", rest);
  return std::exchange(rest, rest.substr(end)).substr(0, end);
}

void check_records(const CsvTable& table) {
  std::int64_t last_line = 0;
  for (std::string_view rest = table.records; !rest.empty(); rest.remove_prefix(1)) {
    const std::int64_t line = parse_integer(take_field(rest, table.delimiter)).value_or(-1);
    require(line >= std::exchange(last_line, line), "records start with their lines, in order", table.records);
    for (std::size_t column = 0; column < table.header.size(); ++column) {
      require(rest.starts_with(table.delimiter), "a record has a field for each column", table.records);
      rest.remove_prefix(1);
      take_field(rest, table.delimiter);
    }
    require(rest.starts_with('\n'), "a record ends after its last column", table.records);
  }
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
  CsvTable table;
  try {
    table = read_csv_table(folder().path(),
                           {"t.csv", choices.at(static_cast<unsigned char>(input.front()) % choices.size())});
  } catch (const ConfigError& error) {
    require_location(error, "t.csv", input);
    return;
  }
  require(!table.header.empty() && !std::ranges::contains(table.header, ""), "every column has a name");
  decode_text(table.records, "records that should be UTF-8");
  check_records(table);
}

}  // namespace sluice::fuzz
