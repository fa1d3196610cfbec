// The manual stays true: its examples are run, its other commands are parsed, and its links lead somewhere.

#include <cstdlib>

#include <boost/program_options/parsers.hpp>

#include "core/base/files.hpp"
#include "core/cli/cli.hpp"
#include "tests/support/events.hpp"
#include "tests/support/paths.hpp"

namespace sluice::testing {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> pages() {
  std::vector<fs::path> found{source_dir() / "README.md"};
  for (const fs::directory_entry& entry : fs::directory_iterator{source_dir() / "docs"}) {
    if (entry.path().extension() == ".md") found.push_back(entry.path());
  }
  return found;
}

std::string text_of(const fs::path& page) { return read_text_file(page, page, std::size_t{1} << 20U); }

/// Each stretch of the text that lies between the two marks.
std::vector<std::string> between(const std::string& text, const std::string& open, const std::string& close) {
  std::vector<std::string> found;
  for (auto at = text.find(open); at != std::string::npos; at = text.find(open, at + 1)) {
    const auto start = at + open.size();
    found.push_back(text.substr(start, text.find(close, start) - start));
  }
  return found;
}

void copy_project(const fs::path& from, const fs::path& to) {
  for (const fs::directory_entry& entry : fs::directory_iterator{from}) {
    const std::string name = entry.path().filename();
    const bool left_by_a_run = name == "target" || name == ".sluice" || name.contains(".duckdb");
    if (!left_by_a_run) fs::copy(entry, to / name, fs::copy_options::recursive);
  }
}

}  // namespace

// An example is a shell block after `<!-- example -->`, or after `<!-- example: FOLDER -->` to run in a copy of that.
TEST_CASE("the manual's examples run") {
  int examples = 0;
  for (const fs::path& page : pages()) {
    for (const std::string& example : between(text_of(page), "<!-- example", "\n```\n")) {
      const TempDir folder;
      const std::vector<std::string> project = between(example.substr(0, example.find('\n')), ": ", " -->");
      if (!project.empty()) copy_project(source_dir() / project.front(), folder.path());
      folder.write("example.sh", between(example, "```sh\n", "\n```").at(0));
      const std::string command = formatted("cd '{}' && PATH='{}':$PATH bash -e example.sh > output.txt 2>&1",
                                            folder.path().string(), (build_dir() / "bin").string());
      const int status = std::system(command.c_str());  // NOLINT(concurrency-mt-unsafe,bugprone-command-processor)
      INFO(page << '\n' << example << '\n' << folder.read("output.txt"));
      CHECK(status == 0);
      ++examples;
    }
  }
  CHECK(examples > 0);
}

// A step is a shell block after `<!-- step: TEXT -->`, and must print that text. Each starts where the last one ended.
TEST_CASE("the tutorial works as printed, and leaves the rows that it says") {
  const TempDir folder;
  folder.write("place.txt", folder.path().string());
  for (const std::string& step : between(text_of(source_dir() / "docs/tutorial.md"), "<!-- step: ", "\n```\n")) {
    folder.write("step.sh", formatted("cd \"$(cat place.txt)\"\n{}\npwd > '{}/place.txt'",
                                      between(step, "```sh\n", "\n```").at(0), folder.path().string()));
    const std::string command = formatted("cd '{}' && PATH='{}':$PATH bash -e step.sh > output.txt 2>&1",
                                          folder.path().string(), (build_dir() / "bin").string());
    const int status = std::system(command.c_str());  // NOLINT(concurrency-mt-unsafe,bugprone-command-processor)
    const std::string output = folder.read("output.txt");
    INFO(step << '\n' << output);
    REQUIRE(status == 0);
    CHECK(output.contains(step.substr(0, step.find(" -->"))));
    CHECK(output.contains("as it should") == step.contains("as it should"));
  }
  TestProject reader;
  reader.sql(formatted("ATTACH '{}/shop/warehouse.duckdb' AS shop (READ_ONLY)", folder.path().string()));
  CHECK(reader.read("SELECT revenue FROM shop.analytics.revenue ORDER BY day") == "28.00 24.00 32.00 40.00 48.00");
}

TEST_CASE("every command that the manual shows is one that Sluice takes") {
  const std::vector<Command> commands = all_commands();
  for (const fs::path& page : pages()) {
    for (const std::string& block : between(text_of(page), "```sh\n", "```")) {
      for (const std::string& line : between("\n" + replace_all(block, "\\\n", " "), "\nsluice ", "\n")) {
        INFO(page << ": sluice " << line);
        const auto words = boost::program_options::split_unix(line.substr(0, line.find_first_of("#>|&")));
        const auto command = std::ranges::find(commands, words.at(0), &Command::name);
        REQUIRE(command != commands.end());
        CHECK_NOTHROW(parse_arguments(*command, {words.begin() + 1, words.end()}));
      }
    }
  }
  const std::string overview = text_of(source_dir() / "docs/commands.md");
  for (const Command& command : commands) CHECK(overview.contains("`" + command.name));
}

TEST_CASE("the manual's links lead to files that exist") {
  for (const fs::path& page : pages()) {
    std::string prose = text_of(page);
    for (const std::string& code : between(prose, "```cpp\n", "```")) prose = replace_all(prose, code, "");
    for (const std::string& link : between(prose, "](", ")")) {
      INFO(page << ": " << link);
      if (!link.starts_with("http")) CHECK(fs::exists(page.parent_path() / link.substr(0, link.find('#'))));
    }
  }
}

}  // namespace sluice::testing
