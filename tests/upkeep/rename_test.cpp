// Renaming a model, and pruning what is left over.

#include "tests/upkeep/orders.hpp"

namespace sluice::testing {
namespace {

TEST_CASE("a renamed model stops, and with renamed_from keeps its table, its history and its readers") {
  Orders shop{any_warehouse()};
  const std::string config = GENERATE(Orders::by_day, Orders::by_key);
  const auto define = [&](const std::string& name, const std::string& more) {
    shop.define(name, config + more, "select * from [raw]");
    shop.define("between", "event_time='ts'", formatted("select * from [{}]", name));
    shop.define("child", Orders::by_day, "select * from [between]");
  };
  define("old_name", "");
  shop.run();
  shop.sql("DELETE FROM raw.orders WHERE id < 8");
  shop.remove("old_name");
  define("new_name", "");
  const Outcome stopped = shop.sluice("run --now 2024-01-11");
  CHECK(stopped.exit == 2);
  CHECK(stopped.says("renamed_from = \"old_name\""));

  define("new_name", ", renamed_from='old_name'");
  CHECK_FALSE(shop.succeed("plan --now 2024-01-11").says("missing"));
  CHECK(shop.tables("____name") == "old_name");
  shop.run();
  CHECK(shop.result_of("child").at("batches").size() == 2);
  define("new_name", "");
  shop.run();
  CHECK(shop.tables("____name") == "new_name");
  CHECK(shop.read("SELECT count(*) FROM analytics.new_name JOIN analytics.child USING (id)") == "40");
}

TEST_CASE("prune finds only what this project built, and drops it on request") {
  Orders shop{real_warehouse()};
  shop.define("base", Orders::by_day, "select * from [raw]");
  shop.define("lower", "", "select * from [base]");
  shop.define("upper", "", "select * from [lower]");
  shop.define("paused", Orders::whole, "select * from [raw]");
  shop.run();
  shop.run("--target dev");
  shop.sql("CREATE TABLE analytics.by_hand AS SELECT 1 AS n");
  for (const char* name : {"base", "lower", "upper"}) shop.remove(name);
  shop.define("paused", "enabled=false", "select 1");
  const auto left = [&] {
    const nlohmann::json found = shop.succeed("prune --format json").json();
    return join(found.at("orphans"), " ",
                [](const nlohmann::json& each) { return each.at("relation").get<std::string>(); });
  };
  CHECK(left() == "analytics.lower analytics.upper analytics.base");
  shop.succeed("prune --drop");
  CHECK(left().empty());
  CHECK(shop.read("SELECT table_name FROM information_schema.tables WHERE table_schema = 'analytics' AND table_name "
                  "NOT LIKE 'sluice%' ORDER BY 1") == "by_hand paused");
  CHECK(shop.tables("base") == "base");
}

TEST_CASE("a view that is left over blocks no load") {
  Orders shop{"postgres"};
  shop.define("base", Orders::whole, "select * from [raw]");
  shop.define("old_view", "", "select * from [base]");
  shop.run();
  shop.remove("old_view");
  shop.define("new_view", GENERATE("", "renamed_from='old_view'"), "select * from [base]");
  shop.define("base", Orders::whole, "select id, ts from [raw]");
  shop.run();
  CHECK(shop.read("SELECT * FROM analytics.base WHERE id = 0") == "0,2024-01-01 00:00:00");
}

TEST_CASE("defaults reach the models of a project or a folder where they apply, and ls shows the lineage") {
  Orders shop{"duckdb"};
  shop.configure(
      "[defaults]\nbegin = \"2024-01-09\"\nbatch_size = \"day\"\nincremental_strategy = \"microbatch\"\n"
      "[defaults.marts]\nmaterialized = \"incremental\"\nevent_time = \"ts\"\nschema = \"marts\"\n"
      "[defaults.\"models/marts/slow\"]\nmaterialized = \"table\"\n");
  shop.define("staged", "event_time='ts'", "select * from [raw]");
  shop.define("marts/days", "", "select * from [staged]");
  shop.define("marts/slow/everything", "schema='slow'", "select * from [staged]");
  shop.run();
  CHECK(shop.read("SELECT (SELECT count(*) FROM marts.days), count(*) FROM slow.everything") == "8,40");
  CHECK(shop.succeed("ls --select +days").out == "staged\ndays\n");
  const nlohmann::json staged = shop.succeed("ls --format json").json().at("models").at(0);
  CHECK(staged.at("depends_on") == nlohmann::json{"raw.orders"});
  CHECK(staged.at("read_by") == nlohmann::json{"days", "everything"});
  shop.configure("[defaults.mart]\ntags = \"x\"\n");
  CHECK(shop.sluice("ls").says("there is no folder models/mart/"));
}

}  // namespace
}  // namespace sluice::testing
