#include "tests/upkeep/orders.hpp"

namespace sluice::testing {
namespace {

constexpr const char* keeps_a_week = "undo_for = \"7 days\"\n";
constexpr const char* third_day = "--event-time-start 2024-01-03 --event-time-end 2024-01-04";

TEST_CASE("undo puts back every kind of table, after the source has lost the rows") {
  Orders shop{any_warehouse(), keeps_a_week};
  const std::vector<std::string> names{"days", "totals", "keyed", "added", "versions"};
  shop.define("days", Orders::by_day, "select * from [raw]");
  shop.define("totals", Orders::whole, "select amount, count(*) as n from [days] group by 1");
  shop.define("keyed", Orders::by_key, "select nullif(id, 9) as id, amount from [raw]");
  shop.define("added", "materialized='incremental', incremental_strategy='append'", "select * from [raw]");
  shop.define("versions", "materialized='incremental', incremental_strategy='history', unique_key='id'",
              "select * from [raw]");
  const auto all_rows = [&] { return join(names, "\n", [&](const std::string& name) { return shop.rows(name); }); };
  shop.run();
  const std::string good = all_rows();
  const std::string plan = shop.succeed("plan --now 2024-01-11 --select days").out;
  shop.sql("UPDATE raw.orders SET amount = -1 WHERE id IN (8, 9)");
  shop.sql("INSERT INTO raw.orders VALUES (100, '2024-01-03 01:00', -1)");
  shop.run(third_day);
  const std::string bad = all_rows();
  shop.sql("CREATE TABLE raw.gone AS SELECT * FROM raw.orders");
  shop.sql("DELETE FROM raw.orders");

  CHECK(shop.succeed("undo --dry-run").says("4 rows back, in 2024-01-03 to 2024-01-04"));
  CHECK(all_rows() == bad);
  shop.succeed("undo");
  CHECK(all_rows() == good);
  shop.sql("INSERT INTO raw.orders SELECT * FROM raw.gone");
  const auto batches = [](const std::string& text) { return text.substr(0, text.find("Estimate")); };
  CHECK(batches(shop.succeed("plan --now 2024-01-11 --select days").out) == batches(plan));
  CHECK(shop.sluice("undo --request " + shop.request()).exit == 2);
  CHECK(shop.scratch_tables().empty());
}

TEST_CASE("undo refuses a window that a later request has written, and leaves other windows to theirs") {
  Orders shop{real_warehouse(), keeps_a_week};
  shop.define("days", Orders::by_day, "select * from [raw]");
  shop.run();
  const auto load = [&](int amount, const std::string& flags) {
    shop.sql(formatted("UPDATE raw.orders SET amount = {}", amount));
    shop.run(flags);
    return shop.request();
  };
  const auto amounts = [&] {
    return shop.read("SELECT amount FROM analytics.days WHERE id IN (0, 8, 12) ORDER BY id");
  };
  const std::string first = load(2, "--event-time-start 2024-01-03 --event-time-end 2024-01-05");
  const std::string second = load(3, third_day);
  load(4, "--event-time-end 2024-01-02");
  const Outcome refused = shop.sluice("undo --request " + first);
  CHECK(refused.exit == 1);
  CHECK(refused.says("a later request has written 2024-01-03 to 2024-01-04"));
  CHECK(refused.says(second.substr(0, 8)));
  CHECK(amounts() == "4 3 2");
  shop.succeed("undo --request " + second);
  shop.succeed("undo --request " + first);
  CHECK(amounts() == "4 1 1");
}

TEST_CASE("a reader that has loaded the undone rows loads again") {
  Orders shop{real_warehouse()};
  shop.define("days", Orders::by_day + std::string{", undo_for='1 day'"}, "select * from [raw]");
  shop.define("child", Orders::by_day, "select * from [days]");
  shop.run();
  shop.sql("UPDATE raw.orders SET amount = -1 WHERE id = 8");
  shop.run(third_day);
  CHECK(shop.succeed("undo").says("stays as it is"));
  shop.run();
  CHECK(shop.read("SELECT sum(amount) FROM analytics.child") == "40");
}

TEST_CASE("undo brings back columns, moved keys, and the state before a first load") {
  Orders shop{any_warehouse(), keeps_a_week};
  const std::string config =
      Orders::by_day + std::string{", unique_key='id', on_schema_change='sync_all_columns', on_edit='forward'"};
  shop.define("days", config, "select * from [raw]");
  shop.define("newer", Orders::by_key,
              "select * from [raw] {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}");
  shop.run();
  const std::string good = shop.rows("days");
  const std::string first = shop.request();
  shop.sql("UPDATE raw.orders SET ts = '2024-01-10 01:00' WHERE id = 5");
  shop.define("days", config, GENERATE("select * from [raw]", "select id, ts from [raw]"));
  shop.run(GENERATE("", "--full-refresh"));
  CHECK(shop.rows("days") != good);
  shop.succeed("undo");
  CHECK(shop.rows("days") == good);
  CHECK(shop.sluice("undo").says("sluice undo --request " + first.substr(0, 8)));
  shop.succeed("undo --request " + first);
  CHECK((shop.rows("days") + shop.rows("newer")).empty());
  shop.run();
  CHECK(shop.read("SELECT count(*) FROM analytics.days JOIN analytics.newer USING (id)") == "40");
}

TEST_CASE("a reader does not take the undoing of an input's oldest rows for a purge") {
  Orders shop{"duckdb"};
  shop.sql("DELETE FROM raw.orders WHERE id < 8");
  shop.define("days", Orders::by_day + std::string{", undo_for='1 day'"}, "select * from [raw]");
  shop.define("child", Orders::by_day, "select * from [days]");
  shop.run();
  shop.sql("INSERT INTO raw.orders VALUES (0, '2024-01-01 06:00', 999)");
  shop.run("--event-time-end 2024-01-02");
  shop.sql("DELETE FROM raw.orders WHERE id = 0");
  shop.succeed("undo");
  shop.run();
  CHECK(shop.rows("child") == shop.rows("raw.orders"));
}

TEST_CASE("undoing a merge spares the rows that refer to it") {
  Orders shop{"postgres", keeps_a_week};
  shop.define("keyed", Orders::by_key, "select * from [raw]");
  shop.run();
  shop.sql("ALTER TABLE analytics.keyed ADD PRIMARY KEY (id)");
  shop.sql(
      "CREATE TABLE raw.notes (id int REFERENCES analytics.keyed ON DELETE CASCADE); INSERT INTO raw.notes VALUES (1)");
  shop.sql("UPDATE raw.orders SET amount = 2, id = CASE id WHEN 5 THEN 500 ELSE id END");
  shop.run();
  shop.succeed("undo");
  CHECK(shop.read("SELECT sum(amount), (SELECT count(*) FROM raw.notes) FROM analytics.keyed") == "40,1");
}

TEST_CASE("undo reverts a table that was reloaded in part") {
  Orders shop{real_warehouse(), keeps_a_week};
  shop.define("plain", Orders::whole, "select * from [raw]");
  shop.run();
  shop.sql("UPDATE raw.orders SET amount = -1 WHERE id = 8");
  shop.run();
  CHECK(shop.succeed("undo").says("4 rows back"));
  CHECK(shop.read("SELECT sum(amount) FROM analytics.plain") == "40");
  shop.run();
  CHECK(shop.read("SELECT sum(amount) FROM analytics.plain") == "38");
}

TEST_CASE("kept rows are closed to other roles, and dropped when they expire") {
  Orders shop{"postgres", "undo_for = \"1 second\"\n"};
  shop.sql("ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC");
  shop.define("days", Orders::by_day, "select * from [raw]");
  shop.run();
  const std::string saved = shop.tables("sluice_saved%");
  CHECK(shop.read(formatted("SELECT has_table_privilege('public', 'analytics.{}', 'select')::int", saved)) == "0");
  shop.sql("SELECT pg_sleep(1.1)");
  CHECK(shop.sluice("undo").exit == 2);
  shop.run();
  CHECK(shop.tables(saved).empty());
  CHECK(shop.read(formatted("SELECT count(*) FROM analytics.sluice_ledger WHERE model_name = '{}'", saved)) == "0");
}

}  // namespace
}  // namespace sluice::testing
