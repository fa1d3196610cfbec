#include "tests/upkeep/orders.hpp"

namespace sluice::testing {
namespace {

/// The keys are in TOML.
void keep_history(Orders& shop, bool is_recipe, const std::string& keys) {
  const std::string common = "incremental_strategy = \"history\"\nunique_key = \"id\"\n" + keys;
  if (is_recipe) return shop.configure("[recipes.versions]\nsource = \"raw.orders\"\n" + common);
  shop.model("versions", "select * from {{ source('raw', 'orders') }}");
  shop.configure("[models.versions]\nmaterialized = \"incremental\"\n" + common);
}

std::string versions_of(Orders& shop, int id) {
  return shop.read(
      formatted("SELECT amount, valid_from::date, valid_to::date FROM analytics.versions WHERE id = {} "
                "ORDER BY valid_from, valid_to",
                id));
}

TEST_CASE("a history keeps each version of a key, and closes those that are deleted") {
  Orders shop{any_warehouse()};
  keep_history(shop, GENERATE(false, true), "");
  shop.succeed("run --now 2024-02-01");
  shop.sql("UPDATE raw.orders SET amount = NULL WHERE id = 1");
  shop.sql("DELETE FROM raw.orders WHERE id = 2");
  shop.succeed("run --now 2024-02-02");
  shop.succeed("run --now 2024-02-03 --full-refresh");
  shop.sql("INSERT INTO raw.orders VALUES (2, '2024-01-01', 7)");
  shop.succeed("run --now 2024-02-04");
  CHECK(versions_of(shop, 0) == "1,2024-02-01,NULL");
  CHECK(versions_of(shop, 1) == "1,2024-02-01,2024-02-02 NULL,2024-02-02,NULL");
  CHECK(versions_of(shop, 2) == "1,2024-02-01,2024-02-02 7,2024-02-04,NULL");
  shop.sql("UPDATE raw.orders SET amount = 8 WHERE id = 2");
  shop.succeed("run --now 2024-01-15");
  CHECK(versions_of(shop, 2) == "1,2024-02-01,2024-02-02 7,2024-02-04,2024-02-04 8,2024-02-04,NULL");
  CHECK(shop.read("SELECT count(*) FROM analytics.versions") == "43");
  CHECK_FALSE(shop.succeed("plan").says("fail"));
  CHECK(shop.scratch_tables().empty());
}

TEST_CASE("a history goes by an update time, or by some columns") {
  Orders shop{real_warehouse()};
  const bool by_time = GENERATE(true, false);
  keep_history(shop, GENERATE(false, true), by_time ? "updated_at = \"ts\"\n" : "check_cols = [\"ts\"]\n");
  shop.succeed("run --now 2024-02-01");
  shop.sql("UPDATE raw.orders SET amount = 2");
  shop.sql("UPDATE raw.orders SET ts = '2024-01-20' WHERE id = 1");
  shop.succeed("run --now 2024-02-02");
  CHECK(versions_of(shop, 0) == (by_time ? "1,2024-01-01,NULL" : "1,2024-02-01,NULL"));
  CHECK(versions_of(shop, 1) ==
        (by_time ? "1,2024-01-01,2024-01-20 2,2024-01-20,NULL" : "1,2024-02-01,2024-02-02 2,2024-02-02,NULL"));
}

TEST_CASE("no change of keys loses a history unasked") {
  Orders shop{"duckdb"};
  const std::string history = "materialized='incremental', incremental_strategy='history', unique_key='id'";
  shop.configure("[defaults]\nfull_refresh = true\n");
  shop.define("versions", history, "select * from [raw]");
  shop.run();
  shop.sql("UPDATE raw.orders SET amount = 2");
  shop.run();
  for (const std::string& config :
       {std::string{Orders::whole}, history + ", schema='other'", history + ", alias='other'"}) {
    shop.define("versions", config, "select * from [raw]");
    CHECK(shop.sluice("run").exit == 2);
  }
  shop.define("versions", history + ", alias='other', renamed_from='versions'", "select * from [raw]");
  shop.run();
  shop.sql("CREATE TABLE analytics.by_hand AS SELECT 1 AS n");
  shop.define("thief", formatted("materialized='table', renamed_from='{}'", GENERATE("other", "by_hand")),
              "select 2 as n");
  CHECK(shop.sluice("run").exit == 2);
  CHECK(shop.read("SELECT count(*) FROM analytics.other, analytics.by_hand") == "80");
}

TEST_CASE("a history refuses a key that comes twice, and its retry adds each version once") {
  Orders shop{real_warehouse()};
  keep_history(shop, false, "");
  shop.succeed("run --now 2024-02-01");
  shop.sql("INSERT INTO raw.orders VALUES (1, '2024-01-05', 5)");
  CHECK(shop.sluice("run --now 2024-02-02").says("such as: id=1"));
  shop.sql("DELETE FROM raw.orders WHERE id = 1 AND amount = 1");
  shop.succeed("retry");
  shop.succeed("retry");
  CHECK(versions_of(shop, 1) == "1,2024-02-01,2024-02-02 5,2024-02-02,NULL");
}

}  // namespace
}  // namespace sluice::testing
