#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <tools.hpp>

#include "tests/host/sessions.hpp"
#include "tests/kit/shell.hpp"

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

TEST_CASE("a C adapter works whether its structs are shorter or longer than ours") {
  const bool older = GENERATE(true, false);
  const Plugin plugin = Plugin::load(older ? "older" : "newer", {build_dir() / "tests/plain"});
  const auto session = plugin.connect({{{"schema", "s"}, {"polite", "true"}}});

  CHECK(session->capabilities().delete_lock == Lock::row);
  CHECK(session->capabilities().max_sessions == (older ? 0 : 7));
  CHECK(text_of(*session, "greet") == "good day,NULL");

  const std::vector<Column> columns = session->describe_query("any");
  REQUIRE(join(column_names(columns), " ") == "id day note");
  CHECK(columns[2].kind == TypeKind::text);
  CHECK(columns[0].length == (older ? 0 : 32));

  const Error error = error_of([&] { session->fetch("fail"); });
  CHECK(error.kind == ErrorKind::lock);
  CHECK(error.native_code == 42);
  CHECK(error.statement == (older ? "" : "the statement"));

  if (older) {
    CHECK(error_of([&] { session->end_rehearsal(); }).kind == ErrorKind::unsupported);
  } else {
    CHECK_NOTHROW(session->end_rehearsal());
  }
}

}  // namespace
}  // namespace sluice::testing
