#include <ranges>

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/support/events.hpp"

namespace sluice::testing {
namespace {

using Catch::Matchers::ContainsSubstring;
using namespace std::string_literals;

/// A project with one seed, `s`.
class Seeded : public TestProject {
 public:
  explicit Seeded(const std::string& csv, const std::string& keys = "", const std::string& warehouse = "duckdb")
      : TestProject{embedded(warehouse), "[seeds.s]\n" + keys} {
    save(csv);
    session();  // Keeps the database open between commands.
  }

  void save(const std::string& csv) const { folder().write("seeds/s.csv", csv); }
  std::string rows() { return read("SELECT * FROM analytics.s"); }

  /// The columns and their types, then the rows.
  std::string load() {
    succeed("seed");
    const Table table = session().describe_table({.schema = "analytics", .name = "s"});
    return join(table.columns, ", ", [](const Column& each) { return each.name + " " + each.type; }) + ": " + rows();
  }

  std::string refusal() {
    const Outcome outcome = sluice("seed");
    CHECK(outcome.exit != 0);
    CHECK(scratch_tables().empty());
    return outcome.all();
  }
};

struct Case {
  std::string csv;
  std::string expected;
  std::string keys;
};

TEST_CASE("a seed's types are decided from all its values, and change none of them") {
  const auto [csv, expected, keys] = GENERATE(values<Case>({
      {"a,b\n00123,+4917\n90210,12\n", "a VARCHAR, b VARCHAR: 00123,+4917 90210,12"},
      {",a\n0,x\n1,y\n", "column0 BIGINT, a VARCHAR: 0,x 1,y"},
      {"\"\",\"a\"\n\"r\",1\n", "column0 VARCHAR, a BIGINT: r,1"},
      {"a,b\nx,\"4,10\"\n", "a VARCHAR, b VARCHAR: x,4,10", "column_types.b = 'text'"},
      {"a,b\nx,\"4,10\"\n", "a VARCHAR, b DECIMAL(18,2): x,4.10", "decimal_separator = ','"},
      {"a\n1\n\n3\n\n", "a BIGINT: 1 NULL 3"},
      {"a,b,c\n\"\",1,2024-01-31\n,\"\",\nx,3,2024-02-01\n",
       "a VARCHAR, b BIGINT, c DATE: ,1,2024-01-31 NULL,NULL,NULL x,3,2024-02-01"},
      {"a,b\n0.1,12345678901234567890.123456789\n-2.50,1\n",
       "a DECIMAL(18,2), b DECIMAL(38,9): 0.10,12345678901234567890.123456789 -2.50,1.000000000"},
      {"a,b,c\n1.5e-3,12E3,192.168.100.200\n1.25E+2,7E1,172.168.100.201\n",
       "a DECIMAL(18,4), b VARCHAR, c VARCHAR: 0.0015,12E3,192.168.100.200 125.0000,7E1,172.168.100.201"},
      {"a;b\n1,5;1.234,50\n2;17\n", "a DECIMAL(18,1), b DECIMAL(18,2): 1.5,1234.50 2.0,17.00"},
      {"a,b\n\"1,234.5\",1.234\n", "a DECIMAL(18,1), b DECIMAL(18,3): 1234.5,1.234"},
      {"a;b\n1,234;1.234\n", "a DECIMAL(18,3), b BIGINT: 1.234,1234", "decimal_separator = ','"},
      {"a,b\nTrue,yes\nFALSE,no\n", "a BOOLEAN, b VARCHAR: true,yes false,no"},
      {"a,b,c\n01/02/2024,1/2/2024 9:30 PM,31 Jan 2024\n31/01/2024,1/31/2024 0:05,2024/2/1\n",
       "a DATE, b TIMESTAMP, c DATE: 2024-02-01,2024-01-02 21:30:00,2024-01-31 2024-01-31,2024-01-31 "
       "00:05:00,2024-02-01"},
      {"a,b\n01/02/24,2024-03-04\n", "a DATE, b DATE: 2024-01-02,2024-03-04", "date_format = '%m/%d/%y'"},
      {"a,b\n2024-01-31T09:30:00.25+02:00,2024-01-31 09:30:00.123456789\n2024-01-31 09:30Z,\n",
       "a TIMESTAMP WITH TIME ZONE, b VARCHAR: 2024-01-31 07:30:00.25+00,2024-01-31 09:30:00.123456789 2024-01-31 "
       "09:30:00+00,NULL"},
      {"a,b\n1,\nn/a,\n", "a BIGINT, b VARCHAR: 1,NULL NULL,NULL", "null_values = 'n/a'"},
      {"a,b,c\n00123,True,12\n", "a VARCHAR, b VARCHAR, c VARCHAR: 00123,True,12",
       "column_types = {a = 'text', b = 'varchar(4)', C = 'string'}"},
      {"a,b,c,d,e\n007,1.50,0.1,y,09:30\n",
       "a SMALLINT, b DECIMAL(3,1), c DOUBLE, d BOOLEAN, e TIME: 7,1.5,0.1,true,09:30:00",
       "column_types = {a = 'smallint', b = 'NUMERIC(3, 1)', c = 'float', d = 'bool', e = 'time'}"},
      {"a,b\n x ,5\" disk\n", "a VARCHAR, b VARCHAR:  x ,5\" disk", "trim = false"},
      {"it's,order\n\"one\ntwo \"\"2\"\"\",x\n", "it's VARCHAR, order VARCHAR: one\ntwo \"2\",x"},
      {"a,b\n2024-02-30,2024-01-31T09:30:00\n2024-01-31,2024-02-01\n",
       "a VARCHAR, b TIMESTAMP: 2024-02-30,2024-01-31 09:30:00 2024-01-31,2024-02-01 00:00:00"},
      {"a;b\n1 234,567;1,234 567\n2;2\n", "a DECIMAL(18,3), b VARCHAR: 1234.567,1,234 567 2.000,2"},
      {"a,b,c\n0000-01-01,1 Jan 0000,2024-01-31 09:30+25:99\n",
       "a VARCHAR, b VARCHAR, c VARCHAR: 0000-01-01,1 Jan 0000,2024-01-31 09:30+25:99"},
      {"\"a|b\"\n1|2\n", "a|b VARCHAR: 1|2", "delimiter = ';'"},
      {"a\n1|2\n3|4\n", "a VARCHAR: 1|2 3|4", "delimiter = ';'"},
      {"a,b\n\" x \", y \n\"1\r2,\n3,  \"\"\",z\n", "a VARCHAR, b VARCHAR:  x ,y 1\r2,\n3,  \",z"},
      {"a\n\x9F\n", "a VARCHAR: Ÿ", "encoding = 'windows-1252'"},
      {"a\n\t\u00A0x \n", "a VARCHAR: \u00A0x"},
      {"a;b\n\"x\";é,\"\n\"y\";5\"é\n", "a VARCHAR, b VARCHAR: x,é,\" y,5\"é"},
      {"a,b\n", "a VARCHAR, b VARCHAR: "},
  }));
  CAPTURE(csv);
  CHECK(Seeded{csv, keys}.load() == expected);
}

TEST_CASE("one late value decides a seed's column, and is pointed out") {
  std::string csv = "a\n";
  for (int row = 0; row < 30'000; ++row) csv += "1\n";
  Seeded project{csv + "none\n"};
  CHECK_THAT(project.succeed("seed").err, ContainsSubstring("seeds/s.csv:30002: column `a` has `none`"));
  CHECK(project.read("SELECT count(*), max(a) FROM analytics.s") == "30001,none");
}

TEST_CASE("a seed may have 2,000 columns, each with its own type, and no more") {
  const auto file_of = [](int columns) {
    const auto all = std::views::iota(0, columns);
    return join(all, ",", [](int column) { return formatted("c{}", column); }) + '\n' +
           join(all, ",", [](int column) { return column == 1'998 ? "31 Jan 2024" : std::to_string(column); });
  };
  Seeded project{file_of(2'000)};
  project.succeed("seed");
  CHECK(project.read("SELECT c0, c1998, c1999 + 1 FROM analytics.s") == "0,2024-01-31,2000");
  project.save(file_of(2'001));
  CHECK_THAT(project.refusal(), ContainsSubstring("s.csv:1: has over 2000 columns"));
}

TEST_CASE("amounts with a unit stay text, and are pointed out") {
  Seeded project{"a,b\n$1.50,12 kg\n"};
  const Outcome outcome = project.succeed("seed");
  CHECK(outcome.says("`$1.50`, which is a number with a unit"));
  CHECK(outcome.says("`12 kg`, which is a number with a unit"));
  CHECK(project.rows() == "$1.50,12 kg");
}

TEST_CASE("a seed gives the same table however it was saved") {
  const auto [csv, keys] = GENERATE(table<std::string, std::string>({
      {"\xEF\xBB\xBFid,name\r\n1,é€\r\n2,\"a,b\"\r\n", ""},
      {"\xFF\xFEi\0d\0\t\0n\0a\0m\0e\0\n\0001\0\t\0\xE9\0\xAC\x20\n\0002\0\t\0a\0,\0b\0"s, ""},
      {"id;name\r1;\xE9\x80\r2;a,b\r", "encoding = 'Latin-1'"},
      {"sep=;\nid;name\n1;é€\r\n\n2;a,b\n;\n;\n", ""},
      {"id , name,\n1, é€,\n   \n2, \"a,b\" ,\n", ""},
      {"Customers\n\nid|name\n1|é€\n2|a,b\n", "skip_rows = 2"},
      {"\xFE\xFF\0i\0d\0,\0n\0a\0m\0e\0\n\0001\0,\0\xE9\x20\xAC\0\n\0002\0,\0\"\0a\0,\0b\0\""s, ""},
      {formatted("id,name{0}\n1,é€{0}\n2,\"a,b\"{0}\n", std::string(16'382, ',')), ""},
      {"id:name\n1:é€\n2:a,b\n", "delimiter = ':'"},
  }));
  CAPTURE(csv);
  CHECK(Seeded{csv, keys}.load() == "id BIGINT, name VARCHAR: 1,é€ 2,a,b");
}

TEST_CASE("a title above a seed's header is left out, with a warning that skip_rows ends") {
  const std::string csv =
      GENERATE("Customers\n\nid;name\n1;x\n2;y\n", "Customers,\n,\nid,name\n1,x\n2,y\n",
               "Customers\nof 2024\nid,name\n1,x\n2,y\n", "Customers, north\n\nid\tname\n1\tx\n2\ty\n");
  CAPTURE(csv);
  Seeded project{csv};
  CHECK(project.succeed("seed").says(
      "s.csv:3: this line is read as the header, and what is above it as a title; set skip_rows = 2"));
  CHECK(project.load() == "id BIGINT, name VARCHAR: 1,x 2,y");
  project.configure("skip_rows = 2");
  CHECK_FALSE(project.succeed("seed").says("title"));
  CHECK(project.rows() == "1,x 2,y");
}

TEST_CASE("years may name a seed's columns") {
  CHECK(Seeded{"region,2023\nnorth,2\n"}.load() == "region VARCHAR, 2023 BIGINT: north,2");
}

TEST_CASE("a seed that is ambiguous or broken is refused with its line and the cure") {
  const auto [csv, expected, keys] = GENERATE(values<Case>({
      {"a,b\n\"x\ny\",5\nz,\"1,234\"\n",
       "s.csv:4: column `b` has `1,234`, which could have decimals or thousands; set decimal_separator"},
      {"a,b\nx,2\ny,\"4,10\"\n", "s.csv:3: column `b` has `4,10`, which could be a list or a number"},
      {"a;b\n1;1.234\n", "s.csv:2: column `b` has `1.234`, which could have decimals or thousands"},
      {"a;b\n1;1.5\n2;2,5\n", "s.csv:3: column `b` has `2,5`, but line 2 has `1.5`"},
      {"a\n01/01/2024\n01/02/2024\n",
       "s.csv:3: column `a` has `01/02/2024`, which could have the day or the month first; set date_format"},
      {"a\n31/01/2024\n01/31/2024\n", "with the month first, but line 2 has `31/01/2024`"},
      {"a\n31/01/24\n", "whose year has two digits; set date_format"},
      {"a\n1\n1.5\n", "s.csv:3: column `a` has `1.5`, which integer cannot hold exactly", "column_types.a = 'integer'"},
      {"a\n40000\n", "which smallint cannot", "column_types.a = 'smallint'"},
      {"a\n1.005\n", "which decimal(9,2) cannot", "column_types.a = 'decimal(9,2)'"},
      {"a\n16777217\n", "which real cannot", "column_types.a = 'real'"},
      {"a\n9007199254740993\n", "which double cannot", "column_types.a = 'double'"},
      {"a\nabc\n", "which varchar(2) cannot", "column_types.a = 'varchar(2)'"},
      {"a\n2024-01-31 09:30\n", "which date cannot", "column_types.a = 'date'"},
      {"a\n2024-01-31 09:30:00+02:00\n", "which timestamp cannot", "column_types.a = 'timestamp'"},
      {"amount\n1\n", "did you mean `amount`?", "column_types.amuont = 'text'"},
      {"a\n1\n", "`money` is none of", "column_types.a = 'money'"},
      {"a\n1\n", "unknown key `+column_types`", "'+column_types' = {a = 'text'}"},
      {"a,b\n1,\xE9\n", "s.csv:2: this line is not UTF-8 text; save the file as UTF-8, or set encoding"},
      {"Customers\n\na;b\n1;2\n", "if the header is line 3, set skip_rows = 2", "skip_rows = 0"},
      {"Sales,,\n,,\nregion,2023,2024\nnorth,2,3\n", "if the header is line 3, set skip_rows = 2"},
      {"name\nSmith, Ann\nJones, Bo\n", R"(s.csv:1: this line has no ",", but most others do)"},
      {"a,b\nx,y,z\nu,v,w\n", "s.csv:2: the header, on line 1, ends at field 2"},
      {"a,b\n1,2\n\"x\"y,3\n", "s.csv:3: text follows a closing quote"},
      {"a,b\n1,\0\n"s, "s.csv:2: this line has a NUL character"},
      {"a,b\n1,2\n3\n", "s.csv:3: the header, on line 1, ends at field 2, and this row at field 1"},
      {"a,b\n1,2,3\n", "and this row at field 3"},
      {"a,A\n1,2\n", "two columns are named `A`"},
      {"a,,b\n1,2,3\n", "column 2 has no name"},
      {"a,b\n1,\"x\n2,y\n", "s.csv:2: a quote is opened and never closed"},
      {"a,b;c\n1,2;3\n", "set `delimiter`"},
      {"a|b\n1|2\n", R"(s.csv:1: the header has no ";", but it and most rows have "|"; set delimiter = "|")",
       "delimiter = ';'"},
      {"\"a\",\"b\"\n1,2\n3,4,5\n", R"(set delimiter = ",")", R"(delimiter = "\t")"},
      {"sep=;\na,b\n1,2\n", R"(set delimiter = ",")"},
      {"\"a,b\n1,2\n", "s.csv:1: a quote is opened and never closed"},
      {"\"a\"é,b\nx,y\n1,2\n", "s.csv:1: text follows a closing quote"},
      {"", "has no header"},
      {"2024-01-01,10.5\n2024-01-02,11.5\n", "s.csv:1: this line looks like values"},
      {"Ann,1984\nBo,1990\n", "s.csv:1: this line looks like values"},
      {"Exported by,Bob\n\ncode,name\nIT,Italy\n", "s.csv:1: this line could be the header or a title"},
      {"\xFF\xFE\x61\0\n\0\x31\0\x32"s, "s.csv:2: this line is not UTF-16 text"},
      {"a\0\n\0001\0"s, "s.csv:1: this line has a NUL character; remove it, or save the file as UTF-8"},
      {"a\n\x81\n", "s.csv:2: this line is not CP1252 text", "encoding = 'windows-1252'"},
      {"a,b\n1,2\r3,4\n", "s.csv: mixes two kinds of line end"},
      {"a,b\n1,   \"x\"\n", "s.csv:2: blanks come before a quote"},
      {"a,b\n\n\"x\n\n,\ny\",1\n,\n\nz,1.5\n", "s.csv:9: column `b` has `1.5`", "column_types.b = 'integer'"},
  }));
  CAPTURE(csv);
  const TestProject project{embedded("duckdb"), "[seeds.s]\n" + keys};
  project.folder().write("seeds/s.csv", csv);
  const Outcome outcome = project.sluice("seed");
  CHECK(outcome.exit != 0);
  CHECK_THAT(outcome.all(), ContainsSubstring(expected));
}

TEST_CASE("a refused seed leaves its table as it was") {
  Seeded project{"a,b\n1,2\n", "", GENERATE("duckdb", "snowflake", "teradata")};
  project.succeed("seed");
  project.save("a,b\n3,4\n5\n");
  CHECK_THAT(project.refusal(), ContainsSubstring("s.csv:3"));
  CHECK(project.rows() == "1,2");
}

TEST_CASE("run loads a seed only when it is missing or has changed, and seed always does") {
  Seeded project{"a\n1\n"};
  project.model("m", "{{ config(materialized='table') }} select a from {{ ref('s') }}");
  const auto run_after_tampering = [&](const std::string& command) {
    project.sql("UPDATE analytics.s SET a = 9");
    project.succeed(command);
    return project.rows();
  };
  project.succeed("run");
  CHECK(project.read("FROM analytics.m") == "1");
  project.save("a\n1\n");
  CHECK(run_after_tampering("run") == "9");
  project.sql("DELETE FROM analytics.s");
  project.succeed("run");
  CHECK(project.rows() == "1");
  CHECK(run_after_tampering("seed") == "1");
  CHECK(project.results().at("models").size() == 1);
  project.save("a\n2\n");
  CHECK(run_after_tampering("run") == "2");
  project.configure("column_types.a = 'decimal(2,1)'");
  CHECK(run_after_tampering("run") == "2.0");
  project.sql("DROP TABLE analytics.s");
  project.succeed("run");
  CHECK(project.read("FROM analytics.m") == "2.0");
}

TEST_CASE("a microbatch model reads a seed that the same run loads") {
  Seeded project{"id,ts\n1,2024-01-01 10:00\n2,2024-01-02 10:00\n", "event_time = 'ts'"};
  project.model("m", daily_config() + "select * from {{ ref('s') }}");
  project.succeed("plan --sql --now 2024-01-03");
  project.succeed("run --now 2024-01-03");
  CHECK(project.read("SELECT id FROM analytics.m ORDER BY id") == "1 2");
}

TEST_CASE("a seed's file name is no pattern") {
  TestProject project{embedded("duckdb"), "[seeds.'a[1]*']\nalias = 'odd'"};
  project.folder().write("seeds/more/a[1]*.CSV", "n\n1\n");
  project.folder().write("seeds/more/a1.csv", "n\n2\n");
  project.succeed("seed");
  CHECK(project.read("FROM analytics.odd") == "1");
}

}  // namespace
}  // namespace sluice::testing
