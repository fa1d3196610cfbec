#include <catch2/catch_test_macros.hpp>
#include <tools.hpp>

#include "tests/plugin-api/kit/shell.hpp"
#include "tests/support/sessions.hpp"
#include "tests/support/test_project.hpp"

namespace sluice::testing {
namespace {

TEST_CASE("every adapter exports one symbol") {
  const std::vector<std::string> adapters = installed_adapters({plugin_dir()});
  REQUIRE(adapters.size() >= 2);
  for (const std::string& name : adapters) {
    const auto file = plugin_dir() / formatted("libsluice_{}.so", name);
    CHECK(shell(formatted("{} -D --defined-only --format=just-symbols {}", word(tools::nm), word(file))) ==
          "sluice_adapter_entry\n");
  }
}

TEST_CASE("an adapter in plain C works, as far as it has the operations") {
  const Plugin plugin = Plugin::load("plain", {build_dir() / "tests/kit"});
  const auto session = plugin.connect({{{"schema", "s"}, {"polite", "true"}}});

  CHECK(session->capabilities().delete_lock == Lock::row);
  CHECK(session->capabilities().max_sessions == 7);
  CHECK(text_of(*session, "greet") == "good day,NULL");

  const std::vector<Column> columns = session->describe_query("any");
  REQUIRE(join(column_names(columns), " ") == "id day note");
  CHECK(columns[2].kind == TypeKind::text);
  CHECK(columns[0].length == 32);

  const Error error = error_of([&] { session->fetch("fail"); });
  CHECK(error.kind == ErrorKind::lock);
  CHECK(error.native_code == 42);
  CHECK(error.statement == "the statement");
  CHECK(error_of([&] { session->end_rehearsal(); }).kind == ErrorKind::unsupported);
}

}  // namespace
}  // namespace sluice::testing
