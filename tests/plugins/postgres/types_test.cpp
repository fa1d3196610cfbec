// Exact types, changes of type, and the time zone.

#include <catch2/generators/catch_generators.hpp>

#include <sluice/rows/reader.hpp>

#include "tests/plugins/postgres/database.hpp"

namespace sluice::testing {
namespace {

std::string described(const std::vector<Column>& columns) {
  return join(columns, "\n", [](const Column& column) {
    return formatted(
        "{} {} {} {} {}", column.name, column.type, std::to_underlying(column.kind), column.length,
        !column.family.empty() && column.kind != TypeKind::decimal ? "family" : std::to_string(column.scale));
  });
}

std::string appending(const std::string& policy, int id, const std::string& value) {
  return formatted(
      "{{{{ config(materialized='incremental', incremental_strategy='append', on_edit='forward', "
      "on_schema_change='{}') }}}} "
      "select {} as id, {} as v",
      policy, id, value);
}

}  // namespace

TEST_CASE("a query and a table give the same exact types") {
  OnPostgres project;
  project.sql(R"(CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('ok');
    CREATE DOMAIN code AS varchar(7); CREATE DOMAIN subcode AS code;
    CREATE TABLE t (a serial, b numeric, c numeric(38,10), d numeric(28,6), e numeric(5,-2), f varchar, g varchar(255),
      h varchar(100000), i char(3), j bpchar, k text, l bytea, m time(3), n timestamp(0), o timestamptz, p uuid, q jsonb,
      r citext, s mood, t subcode, u int[], v interval, w real, x boolean, y bit(3), z timetz))");
  const Table table = project.session().describe_table({.name = "t"});
  CHECK(described(table.columns) == R"(a integer 2 32 0
b numeric 3 -1 0
c numeric(38,10) 3 38 10
d numeric(28,6) 3 28 6
e numeric(5,-2) 3 7 0
f character varying 5 -1 0
g character varying(255) 5 255 0
h character varying(100000) 5 100000 0
i character(3) 5 3 family
j bpchar 5 -1 family
k text 5 -1 0
l bytea 6 -1 0
m time(3) without time zone 8 -1 3
n timestamp(0) without time zone 9 -1 0
o timestamp with time zone 10 -1 6
p uuid 5 -1 family
q jsonb 5 -1 family
r citext 5 -1 0
s mood 5 -1 family
t character varying(7) 5 7 0
u integer[] 0 -1 0
v interval 0 -1 family
w real 4 32 0
x boolean 1 -1 0
y bit(3) 0 0 family
z time with time zone 0 -1 family)");
  CHECK(described(project.session().describe_query("SELECT * FROM t;")) == described(table.columns));
}

TEST_CASE("every modifier is described, in a session that cannot write") {
  OnPostgres project;
  project.sql(
      R"(CREATE DOMAIN prices AS numeric(4,1)[]; CREATE DOMAIN span AS interval; CREATE DOMAIN code AS varchar(7);
    CREATE TABLE t (a numeric(5,2)[], b timestamp(0)[], c interval day, d interval minute to second(2), e timetz(1),
      f varbit(9), g char(2)[][], h prices, i span, j code[], k numeric[], l bit))");
  const auto reader = project.open({{"read_only", "true"}});
  const std::vector<Column> columns = reader->describe_table({.name = "t"}).columns;
  CHECK(join(columns, "; ", [](const Column& column) { return column.type; }) ==
        "numeric(5,2)[]; timestamp(0) without time zone[]; interval day; interval minute to second(2); "
        "time(1) with time zone; bit varying(9); character(2)[]; numeric(4,1)[]; interval; code[]; numeric[]; bit(1)");
  for (const std::string query : {"TABLE t", "SELECT * FROM t WHERE false", "SELECT * FROM t WHERE '{}'::jsonb ? 'a'",
                                  "TABLE t UNION ALL TABLE t", "SELECT DISTINCT * FROM t ORDER BY 1"}) {
    CHECK(described(reader->describe_query(query)) == described(columns));
  }
}

TEST_CASE("a value is never converted into its column's older type") {
  OnPostgres project;
  project.sql("CREATE TYPE mood AS ENUM ('ok')");
  struct Change {
    std::string before;
    std::string after;
    bool can_widen;
  };
  const std::vector<Change> changes{
      {"array[1.5]::numeric(4,1)[]", "array[1.55]::numeric(5,2)[]", false},
      {"array['2020-01-01']::timestamp(0)[]", "array['2020-01-01 23:59:59.6']::timestamp[]", true},
      {"'1 day'::interval day", "'1 day 3 hours'::interval", true},
      {"'10:00+00'::timetz(0)", "'10:00:00.6+00'::timetz", true},
      {"'abcde'::char(5)", "'ab'::varchar(3)", false},
      {"'a'::name", "repeat('a', 70)", true},
      {"'[1]'::jsonb", "'[ 1 ]'::json", false},
      {"'ok'::mood", "'other'::text", true},
      {"gen_random_uuid()", "'none'::text", true},
      {"100::numeric(5,-2)", "123::smallint", false},
  };
  const auto write = [&](const std::string& policy, int id, std::string Change::* value) {
    for (std::size_t i = 0; i < changes.size(); ++i)
      project.model(formatted("m{}", i), appending(policy, id, changes[i].*value));
  };
  const auto second_row = [&](std::size_t i) {
    return project.read(formatted("SELECT v FROM analytics.m{} WHERE id = 2", i));
  };
  write("fail", 1, &Change::before);
  project.succeed("run");
  project.succeed("run");

  write("ignore", 2, &Change::after);
  for (std::size_t i = 0; i < changes.size(); ++i) {
    CAPTURE(changes[i].after);
    CHECK_THAT(project.sluice(formatted("run --select m{}", i)).all(), ContainsSubstring("does not fit in"));
    CHECK(second_row(i).empty());
  }
  write("sync_all_columns", 2, &Change::after);
  for (std::size_t i = 0; i < changes.size(); ++i) {
    CAPTURE(changes[i].after);
    CHECK((project.sluice(formatted("run --select m{}", i)).exit == 0) == changes[i].can_widen);
    CHECK(second_row(i) == (changes[i].can_widen ? project.read("SELECT " + changes[i].after) : ""));
  }
}

TEST_CASE("a column that was added without its modifier still takes the model's values") {
  OnPostgres project;
  project.model("m", appending("fail", 1, "'1 day'::interval day as u, array[1.5]::numeric(4,1)[]"));
  project.succeed("run");
  project.sql("ALTER TABLE analytics.m ALTER u TYPE interval, ALTER v TYPE numeric[]");
  project.succeed("run");
  CHECK(project.read("SELECT u, v FROM analytics.m") == "1 day,{1.5} 1 day,{1.5}");
}

TEST_CASE("SQL sees the project's zone, and Sluice reads times as it does in UTC") {
  OnPostgres project;
  const std::string zone = GENERATE("Europe/Rome", "America/St_Johns");
  const auto zoned = project.open({{"project_timezone", zone}});
  CHECK(zoned->capabilities().session_time_zone);
  CHECK(text_of(*zoned,
                "SELECT CAST(timestamptz '2024-01-31 23:30+00' AS date), "
                "CAST(timestamptz '2024-01-31 01:30+00' AS date)") ==
        (zone == "Europe/Rome" ? "2024-02-01,2024-01-31" : "2024-01-31,2024-01-30"));

  const std::string instants =
      "unnest('{2024-01-31 23:30:00.25+00, 2024-07-01 00:00+00, 1800-01-01 00:00+00, NULL}'::timestamptz[]) t";
  const std::string query = formatted(
      "SELECT t, t AT TIME ZONE 'UTC', ARRAY[t], tstzrange(t, NULL), '[\"2024-01-31 23:30:00+01\"]' AS plain FROM "
      "(SELECT t FROM {} UNION ALL SELECT unnest('{{infinity, 0044-03-15 12:00+00 BC, 12000-01-01 "
      "00:00+00}}'::timestamptz[])) a",
      instants);
  CHECK(text_of(*zoned, query) == project.read(query));
  CHECK(rows::read_all(zoned->query("SELECT t FROM " + instants)) ==
        rows::read_all(project.session().query("SELECT t FROM " + instants)));
  CHECK(text_of(*zoned, "SELECT current_setting('TimeZone')") == zone);
}

TEST_CASE("a zone that the server lacks is named") {
  const OnPostgres project;
  CHECK_THAT(error_of([&] { (void)project.open({{"project_timezone", "Mars/O'lympus"}}); }).what(),
             ContainsSubstring("does not know the project's timezone Mars/O'lympus"));
}

}  // namespace sluice::testing
