// What `status` and the report know from the warehouse alone, and what a run does not repeat.

#include "tests/upkeep/orders.hpp"

namespace sluice::testing {
namespace {

TEST_CASE("status leads with a failure, and its command mends it") {
  Orders shop{real_warehouse()};
  shop.define("totals", Orders::whole,
              "select id, cast(case when amount < 0 then 'se' || 'cret' else '1' end as int) as n from [raw]");
  shop.run();
  shop.succeed("status --check --now 2024-01-11");
  shop.sql("UPDATE raw.orders SET amount = -1 WHERE id = 3");
  CHECK(shop.sluice("run --now 2024-01-12").says("secret"));
  const std::string request = shop.request().substr(0, 8);
  std::filesystem::remove_all(shop.folder().path() / "target");

  const std::string shown = shop.succeed("status").out;
  CHECK(shown.starts_with("totals: failed: "));
  CHECK(shown.contains("last succeeded: 2024-01-11 00:00:00\n  next: `sluice retry --request " + request));
  CHECK(shop.read("SELECT count(*) FROM analytics.sluice_ledger WHERE input_epochs LIKE '%secret%'") == "0");
  CHECK(shop.sluice("status --check").exit == 1);
  const std::filesystem::path page = shop.folder().path() / "page.html";
  shop.succeed("report --output " + page.string());
  std::stringstream text;
  text << std::ifstream{page}.rdbuf();
  CHECK(text.str().contains(formatted(R"("id": "{}")", request)));
  CHECK_FALSE(std::filesystem::exists(shop.folder().path() / "target"));

  shop.sql("UPDATE raw.orders SET amount = 1");
  shop.succeed("retry --request " + request);
  shop.succeed("status --check");
}

TEST_CASE("the check fails for an overdue model and for a stale source") {
  Orders shop{real_warehouse(), "", "freshness = \"3 days\"\n"};
  shop.define("days", Orders::by_day, "select * from [raw]");
  const auto problems = [&](const std::string& now) {
    const Outcome checked = shop.sluice("status --check --format json --now " + now);
    const nlohmann::json found = checked.json().at("problems");
    CHECK(checked.exit == (found.empty() ? 0 : 1));
    return join(found, " ", [](const nlohmann::json& each) { return each.at("kind").get<std::string>(); });
  };
  CHECK(problems("2024-01-11") == "overdue");
  shop.run();
  CHECK(problems("2024-01-12T23:00").empty());
  CHECK(problems("2024-01-13T01:00") == "overdue");
  shop.succeed("run --now 2024-01-15");
  CHECK(problems("2024-01-15") == "stale");
}

TEST_CASE("an audit that only warns lets its rows through, and names the columns") {
  Orders shop{"duckdb"};
  shop.define("checked", GENERATE(Orders::whole, Orders::by_day), "select id, ts, nullif(id, 3) as n from [raw]");
  shop.configure(GENERATE("[models.checked.audits]\nnot_null = \"n\"\nseverity = \"warn\"\n",
                          "[models.checked.audits.sql.has_n]\nquery = \"select * from {{ this }} where n is "
                          "null\"\nseverity = \"warn\"\n"));
  CHECK(shop.run().says("such as: id=3, ts=2024-01-01 18:00:00, n=NULL"));
  CHECK(shop.read("SELECT count(*) FROM analytics.checked") == "40");
}

TEST_CASE("a standing warning is given once, and stays in the plan") {
  Orders shop{"duckdb"};
  shop.define("timeless", Orders::whole, "select * from [raw]");
  shop.define("days", Orders::by_day, "select * from [timeless]");
  CHECK(shop.run().says("has no event_time"));
  CHECK_FALSE(shop.run().says("warning"));
  CHECK(shop.succeed("plan").says("has no event_time"));
}

}  // namespace
}  // namespace sluice::testing
