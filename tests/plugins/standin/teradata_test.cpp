#include "tests/plugins/standin/loads.hpp"

namespace sluice::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

std::unique_ptr<Session> open_teradata(const StandIn& server, const std::vector<Option>& changes = {}) {
  return open_session(server, "teradata", changes);
}

}  // namespace

TEST_CASE("Teradata is entered in ANSI mode, in UTF-8 and UTC, and encrypted") {
  const StandIn server{"teradata"};
  const auto session = open_teradata(server, {{"logmech", "LDAP"}, {"port", "1025"}});
  const std::vector<std::string> keys{"SessionMode", "CharacterSet", "UseDataEncryption", "MechanismName",
                                      "TdmstPortNumber"};
  CHECK(join(keys, " ", [&](const std::string& key) { return server.logins(key).back(); }) == "ANSI UTF8 1 LDAP 1025");
  CHECK(text_of(*session, "SELECT CAST('2024-01-01 00:00:00' AS TIMESTAMP(0) WITH TIME ZONE)") ==
        "2024-01-01 00:00:00+00:00");
}

TEST_CASE("a wrong Teradata option is named") {
  const StandIn server{"teradata"};
  const auto [key, value] = GENERATE(table<std::string, std::string>({
      {"odbc.SessionMode", "Teradata"},
      {"host", ""},
      {"password", ""},
      {"port", "0"},
      {"text_length", "32001"},
      {"query_band.team", "a;b"},
      {"query_band.ApplicationName", "mine"},
  }));
  CHECK(error_of([&] { open_teradata(server, {{"host", "a-rather-long-host-name"}, {key, value}}); }).option == key);
}

TEST_CASE("the query band changes with the model, not with the batch") {
  const StandIn server{"teradata"};
  const auto session = open_teradata(server, {{"query_band.team", "finance's"}});
  server.forget();
  for (const std::string& node : {std::string{"a;b=c"}, "x" + join(std::vector<std::string>(200, "é"), "")}) {
    for (const std::string batch : {"20240101", "20240102"}) {
      session->label({.invocation_id = "run1", .node_id = node, .batch = batch});
      CHECK(text_of(*session, "SELECT 1") == "1");
    }
  }
  const std::vector<std::string> bands = server.statements("SET QUERY_BAND");
  REQUIRE(bands.size() == 2);
  CHECK_THAT(bands[0], ContainsSubstring(
                           "'ApplicationName=sluice;sluice_invocation_id=run1;sluice_node_id=a_b_c;team=finance''s;'"));
  CHECK(server.statements(R"("batch": "20240102")").size() == 2);
}

TEST_CASE("every Teradata table is MULTISET, and states its primary index") {
  const auto [config, index] = GENERATE(table<std::string, std::string>({
      {"", "NO PRIMARY INDEX"},
      {"index='PRIMARY INDEX (edition)'", "DATA PRIMARY INDEX (edition)"},
      {"unique_key='id'", R"(DATA PRIMARY INDEX ("id"))"},
      {"unique_key='id', primary_index=['edition', 'ts']", R"(DATA PRIMARY INDEX ("edition", "ts"))"},
  }));
  Loads loads{"teradata"};
  loads.define(config);
  loads.succeed("run");
  CHECK(loads.rows() == Loads::all_of_edition(1));
  CHECK_THAT(loads.statements(R"(."m" AS)").at(0), ContainsSubstring(index));
  CHECK(loads.statements("CREATE TABLE").empty());
  for (const std::string& sql : loads.statements("CREATE MULTISET"))
    CHECK_THAT(sql, ContainsSubstring("PRIMARY INDEX"));
}

TEST_CASE("a WITH stays first, however often its query is wrapped") {
  const StandIn server{"teradata"};
  const auto session = open_teradata(server);
  const std::string model = GENERATE("WITH a AS (SELECT 1 AS n), b (n) AS (SELECT n + 1 FROM a) SELECT n FROM b",
                                     "/* with ( */ -- select\nwith \"a) select\" as (select ') select' as t, 2 as n /* "
                                     ") */)\nsel n from \"a) select\" -- end",
                                     "WITH a AS (SELECT 2 AS n) (SELECT n FROM a) UNION (SELECT n FROM a)");
  const std::string once = session->select_sql({.query = model, .columns = {"n"}});
  const std::string twice = session->select_sql({.query = once, .shape = Shape::first_row});
  CHECK(text_of(*session, twice) == "2");
  CHECK(twice.starts_with(model.substr(0, 16)));
  CHECK(session->stage({.relation = {.schema = server.schema(), .name = "t"}, .query = twice}) == 1);
}

TEST_CASE("listed values pick each row once, under either case rule") {
  const auto [rule, groups] = GENERATE(table<std::string, std::size_t>({{"NOT CASESPECIFIC", 3}, {"CASESPECIFIC", 4}}));
  const StandIn server{"teradata"};
  const auto session = open_teradata(server);
  const Relation parts{.schema = server.schema(), .name = "parts"};
  session->execute(
      formatted("CREATE MULTISET TABLE {}.parts (kind VARCHAR(9) {}) NO PRIMARY INDEX", parts.schema, rule));
  for (const std::string kind : {"kit", "KIT", "kit ", " kit", ""}) {
    session->execute(formatted("INSERT INTO {}.parts VALUES ('{}')", parts.schema, kind));
  }
  const Column kind = session->describe_table(parts).columns.at(0);
  const auto count = [&](Test test, const std::string& value) {
    return text_of(*session,
                   session->select_sql({.relation = parts, .where = {{kind, test, value}}, .shape = Shape::count}));
  };
  const Rows listed =
      session->fetch(session->select_sql({.relation = parts, .columns = {"kind"}, .shape = Shape::group_counts}));
  CHECK(listed.size() == groups);
  for (const Row& group : listed) CHECK(count(Test::equals, *group.at(0)) == group.at(1));
  for (const std::string value : {"kit", "KIT", "kit ", " kit", ""}) CHECK(count(Test::identical, value) == "1");
}

TEST_CASE("text of no stated length is a CLOB that can be picked by value, or a VARCHAR on request") {
  const StandIn server{"teradata"};
  const bool limited = GENERATE(false, true);
  const auto session = limited ? open_teradata(server, {{"text_length", "500"}}) : open_teradata(server);
  const Relation notes{.schema = server.schema(), .name = "notes"};
  session->create_table({.relation = notes, .columns = {{.name = "note", .kind = TypeKind::text}}});
  session->execute(formatted("INSERT INTO {}.notes VALUES ('a')", notes.schema));
  const Column note = session->describe_table(notes).columns.at(0);
  CHECK(note.length == (limited ? 500 : Column::unlimited));
  CHECK(text_of(*session, session->select_sql({.relation = notes, .where = {{note, Test::identical, "a"}}})) == "a");
}

TEST_CASE("the spool limit is the profile's on every AMP, or unknown where that is denied") {
  const StandIn server{"teradata"};
  const auto session = open_teradata(server);
  CHECK(session->capabilities().spool_bytes == 4 * std::int64_t{250'000});
  server.fail("DiskSpaceV", 3523, 2);
  CHECK(session->capabilities().spool_bytes == 0);
}

TEST_CASE("the restricted dictionary views serve where the full ones are denied") {
  Loads loads{"teradata"};
  loads.fail(R"(DBC\.TablesV )", 3523, 100);
  CHECK(loads.session().describe_table({.schema = to_upper(loads.schema()), .name = "EVENTS"}).columns.size() == 3);
}

TEST_CASE("only a table partitioned by single days has partition locks") {
  const auto [each, column] =
      GENERATE(table<std::string, std::string>({{"'1' DAY", "sold_on"}, {"'7' DAY", ""}, {"'1' MONTH", ""}}));
  const StandIn server{"teradata"};
  const auto session = open_teradata(server);
  session->execute(
      formatted("CREATE MULTISET TABLE {}.sales (id INTEGER, sold DATE, sold_on DATE) PRIMARY INDEX (id) "
                "PARTITION BY RANGE_N(sold_on BETWEEN DATE '2020-01-01' AND DATE '2030-12-31' EACH INTERVAL {})",
                server.schema(), each));
  const Table sales = session->describe_table({.schema = server.schema(), .name = "sales"});
  CHECK(sales.day_partition_column == column);
  CHECK(sales.delete_lock == (column.empty() ? Lock::unknown : Lock::partition));
  CHECK(sales.insert_lock == Lock::unknown);
}

TEST_CASE("a rebuild that cannot be atomic is refused, and the cure works") {
  const auto [columns, reason] = GENERATE(table<std::string, std::string>({
      {"id, ts, cast(edition as bigint) as edition, id as tag", "edition changes from INTEGER to BIGINT"},
      {"id, ts, edition", "indexed on tag"},
  }));
  Loads loads{"teradata"};
  loads.define("primary_index='tag'", "select id, ts, edition, id as tag from {{ source('raw', 'events') }}");
  loads.succeed("run");
  loads.change_source();
  loads.define("", formatted("select {} from {{{{ source('raw', 'events') }}}}", columns));
  CHECK_THAT(loads.sluice("run --full-refresh").all(), ContainsSubstring(reason));
  CHECK(loads.rows() == Loads::all_of_edition(1));
  loads.sql("DROP TABLE " + loads.table("m"));
  loads.succeed("retry");
  CHECK(loads.rows() == Loads::all_of_edition(2));
}

TEST_CASE("a rebuild with other columns loses nothing when it fails half-way") {
  Loads loads{"teradata"};
  loads.succeed("run");
  loads.define("", "select id, ts, edition + 10 as later from {{ source('raw', 'events') }}");
  loads.fail(R"(^DELETE FROM \S+\."m";)", 2644);
  CHECK(loads.sluice("run --full-refresh").exit == 1);
  CHECK(loads.rows() == Loads::all_of_edition(1));
  loads.succeed("retry");
  CHECK(loads.read(formatted("SELECT * FROM {} WHERE id = 0", loads.table("m"))) == "0,2024-03-09 00:00:00,11");
}

TEST_CASE("what Teradata lacks is refused by name") {
  const StandIn server{"teradata"};
  const auto session = open_teradata(server);
  CHECK_THAT(error_of([&] { session->relation_sql({"a", "b", "c"}); }).what(), ContainsSubstring("three parts"));
  Options options = server.options();
  options.set("perm_bytes", "0");
  CHECK_THAT(error_of([&] { open_session("teradata", options)->create_schema({.schema = "nowhere"}); }).what(),
             ContainsSubstring("perm_bytes"));

  const Relation floats{.schema = server.schema(), .name = "floats"};
  session->create_table({.relation = floats, .columns = {{.name = "ratio", .kind = TypeKind::floating, .length = 64}}});
  const auto duck = open_session("duckdb", {{{"path", ":memory:"}}});
  CHECK_THAT(error_of([&] { session->load(floats, duck->query("SELECT 'nan'::DOUBLE")); }).what(),
             ContainsSubstring("ratio"));
}

TEST_CASE("the Teradata stand-in refuses what Teradata refuses") {
  Loads loads{"teradata"};
  const std::string events = loads.table("events");
  const auto code_of = [&](const std::string& sql) { return -error_of([&] { loads.sql(sql); }).native_code; };
  CHECK(code_of("DROP TABLE IF EXISTS " + events) == 3707);
  CHECK(code_of(formatted("SELECT id FROM {} LIMIT 1", events)) == 3706);
  CHECK(code_of(formatted("SELECT id AS day FROM {}", events)) == 3707);
  CHECK(code_of(formatted("INSERT INTO {} (id) VALUES (1), (2)", events)) == 3706);
  CHECK(code_of("SELECT 1 UNION ALL SELECT 2") == 3888);
  CHECK(code_of("WITH a AS (WITH b AS (SELECT 1 AS n) SELECT n FROM b) SELECT n FROM a") == 6926);
  CHECK(code_of(formatted("DELETE FROM {0}; DROP TABLE {0}", events)) == 3576);

  loads.answer("^DELETE", formatted("CREATE MULTISET TABLE {} (n INTEGER) NO PRIMARY INDEX", loads.table("other")), 1);
  const Publish after_ddl{
      .target = {.schema = loads.schema(), .name = "events"}, .remove = {{}}, .columns = {"id"}, .query = "SELECT 1"};
  CHECK(error_of([&] { loads.session().rehearse(after_ddl); }).native_code == -3722);
}

TEST_CASE("checksums and keys take LATIN text, and checksums take long XML") {
  const StandIn server{"teradata"};
  const auto session = open_session(server, "teradata");
  const Relation table{.schema = server.schema(), .name = "t"};
  const std::string name = session->relation_sql(table);
  session->execute(
      formatted("CREATE MULTISET TABLE {} (latin_text VARCHAR(9) CHARACTER SET LATIN, latin_clob CLOB "
                "CHARACTER SET LATIN, document CLOB) NO PRIMARY INDEX",
                name));
  const std::string start(5000, 'x');
  session->execute(formatted("INSERT INTO {} VALUES ('a', 'b', '{}1')", name, start));
  std::vector<Column> columns = session->describe_table(table).columns;
  columns.at(2) = {.name = columns.at(2).name, .type = "XML"};
  const std::string sums = session->checksums_sql({.relation = table, .columns = columns});
  const std::string before = text_of(*session, sums);
  session->execute(formatted("UPDATE {} SET document = '{}2'", name, start));
  CHECK(text_of(*session, sums) != before);
  const Select by_key{.relation = table, .where = {{columns.at(1), Test::equals, "b"}}, .shape = Shape::count};
  CHECK(text_of(*session, session->select_sql(by_key)) == "1");
}

}  // namespace sluice::testing
