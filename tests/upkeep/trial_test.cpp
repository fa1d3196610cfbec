#include "tests/upkeep/orders.hpp"

namespace sluice::testing {
namespace {

constexpr const char* against_main = " --target dev --defer main ";

TEST_CASE("a trial builds only what an edit touches, and diff shows its effect") {
  Orders shop{real_warehouse()};
  const std::string keyed_days = Orders::by_day + std::string{", unique_key='id'"};
  shop.configure("[recipes.copied]\nsource = \"raw.orders\"\nevent_time = \"ts\"\n");
  shop.define("staged", "event_time='ts'", "select * from [copied]");
  shop.define("days", keyed_days, "select * from [staged]");
  shop.define("daily", "materialized='table', event_time='day'",
              "select ts::date as day, sum(amount) as total from [days] group by 1");
  shop.run();
  CHECK(shop.succeed(formatted("ls{}--select state:modified+", against_main)).out.empty());
  const auto production = [&] {
    return shop.rows("days") + shop.rows("daily") + shop.read("SELECT count(*) FROM analytics.sluice_ledger");
  };
  const std::string before = production();
  shop.sql("DROP TABLE raw.orders");
  const auto trial = [&](const std::string& query) {
    shop.define("days", keyed_days, query);
    shop.run(formatted("{}--select state:modified+ --event-time-start 2024-01-03 --event-time-end 2024-01-05",
                       against_main));
    return shop.sluice(formatted("diff{}--format json", against_main));
  };

  const Outcome differing =
      trial("select id, ts, amount + (id = 9)::int as amount, 1 as extra from [staged] where id <> 13");
  CHECK(differing.exit == 1);
  CHECK(shop.read("SELECT table_name FROM information_schema.tables WHERE table_schema = 'dev' AND table_name NOT LIKE "
                  "'sluice%' ORDER BY 1") == "daily days");
  CHECK(shop.rows("dev.daily") == "2024-01-03,5 2024-01-04,3");
  const nlohmann::json models = differing.json().at("models");
  CHECK(models.at(0).at("added_columns") == nlohmann::json{"extra"});
  CHECK(formatted("{} {} {}", models.at(0).at("added").dump(), models.at(0).at("removed").dump(),
                  models.at(0).at("changed").dump()) == "0 1 1");
  CHECK(models.at(1).at("removed") == 2);
  CHECK(shop.sluice(formatted("diff{}", against_main)).says("id='9', amount: '1' -> '2'"));

  CHECK(trial("select id, ts, amount + 0 as amount from [staged]").exit == 0);
  CHECK(production() == before);
}

TEST_CASE("a trial that could write production is refused") {
  Orders shop{"duckdb"};
  shop.define("base", Orders::whole, "select * from [raw]");
  shop.define("child", Orders::whole, "select * from [base]");
  shop.run();
  shop.define("child",
              GENERATE("schema='analytics'", "post_hook='delete from analytics.base'",
                       "post_hook='delete from {{ ref(\"base\") }}'"),
              "select id from [base]");
  const Outcome refused = shop.sluice(formatted("run{}--select state:modified", against_main));
  CHECK(refused.exit == 2);
  CHECK(refused.says("production"));
  CHECK(shop.read("SELECT sum(amount) FROM analytics.base") == "40");
  CHECK(shop.sluice("run --select state:modified").says("--defer prod"));
}

}  // namespace
}  // namespace sluice::testing
