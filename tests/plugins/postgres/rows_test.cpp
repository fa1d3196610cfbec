// Rows that move between PostgreSQL and DuckDB arrive exactly, or fail by name.

#include <clocale>
#include <cstdlib>

#include <catch2/generators/catch_generators.hpp>

#include <sluice/rows/builder.hpp>
#include <sluice/rows/reader.hpp>
#include <sluice/rows/spelling.hpp>

#include "tests/plugins/postgres/database.hpp"

namespace sluice::testing {
namespace {

std::unique_ptr<Session> open_duckdb() { return open_session("duckdb", {{{"path", ":memory:"}}}); }

/// Makes a table for the query's rows on another connection, as a recipe does, and fills it.
std::int64_t copy(Session& from, const std::string& query, Session& to, const std::string& table) {
  std::vector<Column> columns = from.describe_query(query);
  for (Column& column : columns) column.type = column.own_type = "";
  to.create_table({.relation = {.name = table}, .columns = columns});
  return to.load({.name = table}, from.query(query));
}

/// Numbers have a decimal comma in this process while it lives.
class CommaLocale {
 public:
  CommaLocale() {
    folder_.write("numbers",
                  "LC_NUMERIC\ndecimal_point \"<U002C>\"\nthousands_sep \"<U002E>\"\ngrouping 3\nEND LC_NUMERIC\n");
    folder_.write("characters",
                  "<code_set_name> ASCII\n<escape_char> /\nCHARMAP\n<U0000>..<U007F> /x00\nEND CHARMAP\n");
    // NOLINTBEGIN(concurrency-mt-unsafe,bugprone-command-processor): no other thread is running
    // Its exit code says only that the other categories are missing.
    std::ignore = std::system(
        formatted("cd '{}' && localedef --quiet -c -i ./numbers -f ./characters ./comma", folder_.path().string())
            .c_str());
    ::setenv("LOCPATH", folder_.path().c_str(), 1);
    const bool set = std::setlocale(LC_NUMERIC, "comma") != nullptr;
    ::unsetenv("LOCPATH");
    REQUIRE(set);
    REQUIRE(std::string{std::localeconv()->decimal_point} == ",");
  }
  ~CommaLocale() { std::ignore = std::setlocale(LC_NUMERIC, "C"); }
  // NOLINTEND(concurrency-mt-unsafe,bugprone-command-processor)

 private:
  TempDir folder_;
};

constexpr std::string_view every_type = R"(
CREATE TABLE t (id int, b boolean, i2 smallint, i8 bigint, d numeric(38,10), whole numeric(38,0), f4 real,
                f8 double precision, s text, v varchar(5), c char(3), bytes bytea, day date, clock time, ts timestamp,
                tz timestamptz);
INSERT INTO t VALUES
  (1, true, 32767, 9223372036854775807, 9999999999999999999999999999.9999999999, 99999999999999999999999999999999999999,
   3.4028235e38, 1.7976931348623157e308, E'é€😀 ''"\\ ? {x}\r\n', '😀😀😀😀😀', 'a', '\x00ff275c00', '9999-12-31',
   '23:59:59.999999', '9999-12-31 23:59:59.999999', '2024-03-10 02:30:00.5-05:30'),
  (2, false, -32768, -9223372036854775808, -0.0000000001, -1, 7.038531e-26, 5e-324, '', ' ', '', '', '0001-01-01',
   '00:00:00', '1969-12-31 23:59:59.000001', '0001-01-01 00:00:00+00'),
  (3, NULL, NULL, NULL, 1.5, 0, 'NaN', '-Infinity', 'NULL', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (4, NULL, NULL, NULL, NULL, NULL, 1.5, '-0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL))";

}  // namespace

TEST_CASE("every type goes to DuckDB and comes back the same, in any locale") {
  OnPostgres project;
  std::optional<CommaLocale> locale;
  if (GENERATE(false, true)) locale.emplace();
  project.sql(std::string{every_type});
  const auto duckdb = open_duckdb();

  CHECK(copy(project.session(), "SELECT * FROM t", *duckdb, "there") == 4);
  CHECK(text_of(*duckdb, "SELECT d, f4, hex(bytes), length(v), c, epoch_us(tz) FROM there WHERE id = 1") ==
        "9999999999999999999999999999.9999999999,3.4028235e+38,00FF275C00,5,a  ,1710057600500000");
  CHECK(text_of(*duckdb, "SELECT d, f4, f8 FROM there WHERE id = 3") == "1.5000000000,nan,-inf");
  CHECK(copy(*duckdb, "FROM there", project.session(), "back") == 4);
  CHECK(project.session().fetch("SELECT * FROM back ORDER BY id") ==
        project.session().fetch("SELECT * FROM t ORDER BY id"));
}

TEST_CASE("recipes take every type to DuckDB and back, with and without a stop for their steps") {
  const std::string steps = GENERATE("steps = []", "steps = [{ filter = 'id > 0' }]");
  OnPostgres project{PostgresServer::Locks::rows,
                     formatted("[connections.duck]\nschema = 'copy'\n{0}"
                               "[sources.public.t]\nconnection = 'main'\npartition_key = ['d', 'c', 'tz']\n"
                               "[sources.copy.there]\nconnection = 'duck'\npartition_key = ['d', 'c', 'tz']\n"
                               "[recipes.there]\nsource = 'public.t'\n{1}\n"
                               "[recipes.back]\nsource = 'copy.there'\n{1}\n",
                               embedded("duckdb"), steps)};
  project.sql(std::string{every_type});
  for (int run = 0; run < 2; ++run) {
    project.succeed("run --select there --target duck");
    project.succeed("run --select back");
    CHECK(project.session().fetch("SELECT * FROM analytics.back ORDER BY id") ==
          project.session().fetch("SELECT * FROM t ORDER BY id"));
  }
}

TEST_CASE("merge, audits, partitions and schema changes work on PostgreSQL") {
  OnPostgres project{PostgresServer::Locks::rows, "[sources.public.t]\npartition_key = 'k'"};
  project.sql(
      "CREATE TABLE t AS SELECT nullif(n, 0) AS id, chr(97 + n % 2)::varchar(3) AS k FROM generate_series(0, 3) n");
  const std::string config = GENERATE("'merge', unique_key='id'", "'partition', partition_key='k'");
  project.model("m",
                "{{ config(materialized='incremental', on_schema_change='sync_all_columns', audits={'unique': 'id'}, "
                "incremental_strategy=" +
                    config + ") }} select * from {{ source('public', 't') }}");
  project.succeed("run");
  project.sql("ALTER TABLE t ALTER k TYPE text, ADD extra int DEFAULT 7");
  project.sql("UPDATE t SET k = 'longer' WHERE k = 'a'");
  project.succeed("run");
  CHECK(project.read("SELECT * FROM analytics.m ORDER BY id") == "1,b,7 2,longer,7 3,b,7 NULL,longer,7");
}

TEST_CASE("types that Arrow lacks travel as text, and load back") {
  OnPostgres project;
  project.sql(R"(CREATE TYPE mood AS ENUM ('ok');
    CREATE TABLE t AS SELECT 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid, '{"a":  1}'::json, 'ok'::mood, 1e40 + 0.5 AS big,
                             'NaN'::numeric AS nan, ARRAY[1, 2] AS list, interval '1 day 2 s';
    CREATE TABLE back (LIKE t))");
  const Rows expected{{"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", R"({"a":  1})", "ok",
                       "10000000000000000000000000000000000000000.5", "NaN", "{1,2}", "1 day 00:00:02"}};
  CHECK(rows::read_all(project.session().query("TABLE t")) == expected);
  project.open()->load({.name = "back"}, project.session().query("TABLE t"));
  CHECK(project.session().fetch("TABLE back") == expected);
  const auto duckdb = open_duckdb();
  copy(project.session(), "SELECT big FROM t", *duckdb, "t");
  CHECK(duckdb->fetch("FROM t") == Rows{{expected[0][3]}});
}

TEST_CASE("each of DuckDB's Arrow layouts loads") {
  OnPostgres project;
  const auto duckdb = open_duckdb();
  CHECK(rows::read_all(duckdb->query("SELECT unnest(['b', NULL])::ENUM('a', 'b')")) == Rows{{"b"}, Row(1)});
  duckdb->execute(GENERATE("SELECT 1", "SET arrow_large_buffer_size = true",
                           "SET arrow_output_version = '1.5'; SET produce_arrow_string_view = true"));
  project.sql(
      "CREATE TABLE t (a text, b bytea, d smallint, e numeric(20), f numeric(4,2), g timestamp, "
      "h timestamp, i timestamp, j float8, k numeric(39), l text)");
  project.session().load({.name = "t"}, duckdb->query(R"(
    SELECT 'longer than twelve bytes', '\x00\xff'::BLOB, 255::UTINYINT, 18446744073709551615::UBIGINT,
           -0.05::DECIMAL(4,2), TIMESTAMP_S '1969-12-31 23:59:59', TIMESTAMP_MS '1969-12-31 23:59:59.5',
           TIMESTAMP_NS '1969-12-31 23:59:59.000001', 0.1::FLOAT, 170141183460469231731687303715884105727::HUGEINT, NULL)"));
  CHECK(project.read("TABLE t") ==
        "longer than twelve bytes,00ff,255,18446744073709551615,-0.05,1969-12-31 23:59:59,1969-12-31 23:59:59.5,"
        "1969-12-31 23:59:59.000001,0.10000000149011612,170141183460469231731687303715884105727,NULL");
}

TEST_CASE("values of any length arrive whole, wherever they fall among short ones") {
  OnPostgres project;
  // Lengths on both sides of each buffer size, then megabytes.
  project.sql(R"(CREATE TABLE t AS SELECT n, s, convert_to(s, 'UTF8') || '\x00' AS bytes FROM (
    SELECT n, CASE WHEN n % 1500 = 0 THEN repeat('é€😀a', 110000) || n WHEN n < 600 THEN repeat('x', n)
                   WHEN n BETWEEN 700 AND 704 THEN repeat('y', 64834 + n) ELSE n::text END AS s
    FROM generate_series(0, 12000) n) numbers)");
  const auto duckdb = open_duckdb();
  copy(project.session(), "TABLE t", *duckdb, "there");
  copy(*duckdb, "FROM there", project.session(), "back");
  CHECK(project.read("SELECT count(*) FROM back") == "12001");
  CHECK(project.read("SELECT count(*) FROM (TABLE t EXCEPT TABLE back) differing") == "0");
  CHECK(project.session().fetch("SELECT s FROM t WHERE n = 0").at(0).at(0)->size() == 1'100'001);
}

TEST_CASE("text that looks like the syntax of a row arrives as it is") {
  OnPostgres project;
  const std::string query = R"sql(
      WITH marks AS (SELECT unnest(ARRAY['', '"', '\', ',', '(', ')', ' ', 'a']) AS m)
      SELECT a.m || b.m || c.m AS marked, NULL::text AS absent, c.m || a.m AS last,
             convert_to(a.m || b.m || c.m || '|' || c.m || a.m, 'UTF8') AS proof
      FROM marks a, marks b, marks c)sql";
  const Rows rows =
      GENERATE(true, false) ? rows::read_all(project.session().query(query)) : project.session().fetch(query);
  CHECK(rows.size() == 512);
  for (const Row& row : rows) {
    REQUIRE(row.at(3) == rows::to_hex(row.at(0).value() + '|' + row.at(2).value()));
    REQUIRE_FALSE(row.at(1));
  }
}

TEST_CASE("a stream reads only a little ahead, and can be abandoned") {
  OnPostgres project;
  project.sql("CREATE SEQUENCE made");
  const std::int64_t width = GENERATE(1, 100'000);
  auto stream = project.session().query(
      formatted("SELECT nextval('made'), repeat('x', {}) FROM (SELECT generate_series(1, 1000000000)) endless", width));
  CHECK(stream->next()->length > 0);
  stream.reset();
  const std::int64_t made = to_integer(project.read("SELECT last_value FROM made"));
  CHECK(made < 100'000);
  CHECK(made * width < 32'000'000);
}

TEST_CASE("a stream has its columns with no rows, and all its rows when they fill a page exactly") {
  OnPostgres project;
  const int count = GENERATE(0, 16, 32);
  const auto duckdb = open_duckdb();
  CHECK(copy(project.session(), formatted("SELECT generate_series(1, {}) AS n", count), *duckdb, "t") == count);
  CHECK(text_of(*duckdb, "SELECT count(DISTINCT n) FROM t") == std::to_string(count));
}

TEST_CASE("a value that Arrow cannot hold fails by name") {
  OnPostgres project;
  for (const std::string value : {"'infinity'::timestamp", "'-infinity'::date", "'0044-03-15 BC'::date",
                                  "'10000-01-01'::timestamptz", "'24:00'::time", "'NaN'::numeric(9,2)"}) {
    CAPTURE(value);
    const Error error =
        error_of([&] { rows::read_all(project.session().query(formatted("SELECT {} AS odd", value))); });
    CHECK_THAT(error.what(), ContainsSubstring("column odd holds"));
  }
  CHECK(project.read("SELECT 1") == "1");
}

TEST_CASE("a value that the table would cut or round fails by name, and nothing is loaded") {
  OnPostgres project;
  const auto duckdb = open_duckdb();
  const std::vector<std::pair<std::string, std::string>> cases{
      {"numeric(9,2)", "1.005"},
      {"numeric(9,2)", "1e-7::DOUBLE"},
      {"integer", "1.5"},
      {"real", "0.1::DOUBLE"},
      {"float8", "9007199254740993"},
      {"varchar(3)", "'abc '"},
      {"text", "'a' || chr(0)"},
      {"bytea", "'text'"},
      {"date", "TIMESTAMP '2024-01-01 09:30:00'"},
      {"timestamp", "TIMESTAMP_NS '2024-01-01 00:00:00.000000001'"},
      {"timestamp(0)", "TIMESTAMP '2024-01-01 00:00:00.5'"},
      {"text", "[1, 2]"},
  };
  for (const auto& [type, value] : cases) {
    CAPTURE(type, value);
    project.sql(formatted("DROP TABLE IF EXISTS t; CREATE TABLE t (odd {})", type));
    const std::string query = formatted("SELECT NULL AS odd UNION ALL SELECT {}", value);
    CHECK_THAT(error_of([&] { project.session().load({.name = "t"}, duckdb->query(query)); }).what(),
               ContainsSubstring("column odd"));
    CHECK(project.read("SELECT count(*) FROM t") == "0");
  }
}

TEST_CASE("a load that fails late leaves nothing, whether the source or the table is at fault") {
  OnPostgres project;
  project.sql("CREATE TABLE t (n int CHECK (n <> 1500))");
  const auto source = project.open();
  const auto [query, words] = GENERATE(table<std::string, std::string>({
      {"SELECT generate_series(1, 3000)", "violates check constraint"},
      {"SELECT -1 / (40000 - generate_series(1, 40000))", "division by zero"},
      {"SELECT 1, 2", "has 1 columns"},
  }));
  CHECK_THAT(error_of([&] { project.session().load({.name = "t"}, source->query(query)); }).what(),
             ContainsSubstring(words));
  CHECK(project.read("SELECT count(*) FROM t") == "0");
}

TEST_CASE("a builder reads the ways in which drivers spell a value, and nothing inexact") {
  const auto through = [](const Column& column, const std::string& text) {
    const auto next_row = [row = std::optional<Row>{Row{text}}]() mutable { return std::exchange(row, std::nullopt); };
    try {
      return *rows::read_all(rows::stream_of({column}, next_row)).at(0).at(0);
    } catch (const Error& error) {
      return std::string{std::string_view{error.what()}.starts_with("column c ") ? "refused" : error.what()};
    }
  };
  const Column money{"c", "", TypeKind::decimal, 4, 2};
  const Column zoned{"c", "", TypeKind::timestamp_tz, Column::unlimited, 6};
  const Column nanos{"c", "", TypeKind::timestamp, Column::unlimited, 9};
  const std::vector<std::tuple<Column, std::string, std::string>> cases{
      {money, "-.5", "-0.50"},
      {money, "0012,300", "12.30"},
      {money, "100", "refused"},
      {money, "1.001", "refused"},
      {money, "1,000.00", "refused"},
      {money, "", "refused"},
      {{"c", "", TypeKind::integer, 8}, "-128.", "-128"},
      {{"c", "", TypeKind::integer, 8}, "128", "refused"},
      {{"c", "", TypeKind::floating, 64}, "1,5", "1.5"},
      {{"c", "", TypeKind::floating, 32}, "1e39", "refused"},
      {{"c", "", TypeKind::boolean}, "2", "refused"},
      {{"c", "", TypeKind::binary}, "00Ff", "00ff"},
      {{"c", "", TypeKind::binary}, "0g", "refused"},
      {{"c", "", TypeKind::text}, "\xff", "refused"},
      {{"c", "", TypeKind::date}, "2023-02-29", "refused"},
      {zoned, "2024-01-01T00:00:00.250000000 -0530", "2024-01-01 05:30:00.25+00:00"},
      {zoned, "2024-01-01 00:00:00", "2024-01-01 00:00:00+00:00"},
      {zoned, "2024-01-01 00:00:00.0000001Z", "refused"},
      {nanos, "1969-12-31 23:59:59.999999999", "1969-12-31 23:59:59.999999999"},
      {nanos, "2024-01-01 00:00:00+01", "refused"},
      {nanos, "9999-12-31 00:00:00", "refused"},
  };
  for (const auto& [column, text, expected] : cases) {
    CAPTURE(text);
    CHECK(through(column, text) == expected);
  }
}

}  // namespace sluice::testing
