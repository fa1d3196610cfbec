#include "core/base/secrets.hpp"
#include "core/time/spelling.hpp"
#include "tests/project/project_folder.hpp"

namespace sluice::testing {
namespace {

std::string with_connection(std::string_view more) {
  return formatted("[connections.local]\nadapter = 'duckdb'\nschema = 'analytics'\n{}", more);
}

TEST_CASE("sluice.toml gives the project, its sources and its models' keys") {
  const ProjectFolder folder{R"(
[project]
name = "shop"
target = "local"
timezone = "Europe/Rome"
week_start = "sunday"
plugin_dirs = ["plugins", "/opt/adapters"]
[connections.local]
[connections.erp]
[sources.raw.events]
event_time = "ts"
[sources.erp.parts]
connection = "erp"
database = "prod"
schema = "dbo"
identifier = "PART"
[models.weekly]
materialized = "incremental"
incremental_strategy = "microbatch"
event_time = "day"
batch_size = "week"
begin = 2024-01-03
end = 2024-06-01T12:00:00Z
)"};
  folder.model("weekly", "select 1");
  const Project project = folder.load();

  CHECK(project.name == "shop");
  CHECK(project.default_target == "local");
  CHECK(project.plugin_dirs == std::vector<std::filesystem::path>{project.directory / "plugins", "/opt/adapters"});
  REQUIRE(project.sources.size() == 2);
  CHECK(project.sources[0].relation == Relation{"", "raw", "events"});
  CHECK(project.sources[0].event_time->column == "ts");
  CHECK(project.sources[1].name == "erp.parts");
  CHECK(project.sources[1].relation == Relation{"prod", "dbo", "PART"});
  CHECK(project.sources[1].connection == "erp");
  const Model& weekly = project.models.at(0);
  CHECK(iso_utc(weekly.batching->begin) == "2024-01-02T23:00:00Z");
  CHECK(iso_utc(*weekly.batching->end) == "2024-06-01T12:00:00Z");
  CHECK(date_text(project.calendar(weekly).window_at(weekly.batching->begin).wall_start) == "2023-12-31");
}

TEST_CASE("files read the same with a byte order mark, CRLF or UTF-16") {
  const auto as_utf16 = [](std::string_view text) {
    return "\xFF\xFE" + join(text, "", [](char c) { return std::string{c, '\0'}; });
  };
  const ProjectFolder clean{"[vars]\nn = 1\n"};
  clean.model("m", "select\n'a\nb', {{ var('n') }}");
  const ProjectFolder windows{"\xEF\xBB\xBF[vars]\r\nn = 1\r\n"};
  windows.write("models/m.SQL", as_utf16("select\r\n'a\r\nb', {{ var('n') }}\r\n"));
  CHECK(windows.load().models.at(0).definition == clean.load().models.at(0).definition);
}

TEST_CASE("a mistake in sluice.toml is reported with its line") {
  const auto [toml, message] = GENERATE(pairs({
      {"\n[projcet]", "sluice.toml:2: unknown key `projcet` in sluice.toml; did you mean `project`?"},
      {"[project]\ntime_zone = 'UTC'", "sluice.toml:2: unknown key `time_zone` in [project]; did you mean `timezone`?"},
      {"[project]\ntimezone = 'Europe/Roma'", "sluice.toml:2: `timezone` is invalid: `Europe/Roma` is not a time zone"},
      {"[project]\nname = ['a']", "sluice.toml:2: `name` must be one text value"},
      {"project = 1", "sluice.toml:1: `project` must be a table"},
      {"[connections.local]\n[project]\ntarget = 'locl'", "sluice.toml:3: there is no connection `locl`; did you mean"},
      {"[connections]\nadapter = 'duckdb'", "sluice.toml:2: `adapter` belongs under a connection's name"},
      {"[sources.raw]\nevent_time = 'ts'", "sluice.toml:2: `event_time` belongs under a table's name"},
      {"[sources.raw.e]\nconnection = 'erp'", "sluice.toml:2: there is no connection `erp`"},
      {"[sources.raw.e]\nevent_time_format = '%Y'", "sluice.toml:2: `event_time_format` needs `event_time`"},
      {"[models]\nmaterialized = 'table'", "sluice.toml:2: `materialized` belongs under a model's name"},
      {"\n[models.ordrs]", "sluice.toml:2: [models.ordrs] has no file ordrs.sql under models/; did you mean `orders`?"},
      {"[models.orders]\n'+tags' = 'a'", "sluice.toml:2: unknown key `+tags` in model `orders`; did you mean `tags`?"},
      {"[vars]\na\u00A0= 1", "sluice.toml:2: invalid TOML at column 2; this line has a no-break space"},
      {"```toml\n[vars]", "sluice.toml:1: invalid TOML at column 1; remove the Markdown code fence"},
      {"[vars]\na = 1\na = 2", "sluice.toml:3: invalid TOML at column 5; this key or table is already defined"},
  }));
  const ProjectFolder folder{toml};
  folder.model("orders", "select 1");
  CHECK_THAT(folder.error(), StartsWith(message));
}

TEST_CASE("a folder without sluice.toml says what to do") {
  CHECK_THROWS_WITH(load_project(TempDir{}.path()), ContainsSubstring("--project-dir"));
}

TEST_CASE("a syntax error shows a position and none of the text") {
  const std::string line = GENERATE("password = hunter2", "password = \"hunter2", "hunter2 = 1\nhunter2 = 2",
                                    "password = true_hunter2", R"(password = "hunter2\q")");
  CHECK_THAT(ProjectFolder{with_connection(line)}.error(),
             ContainsSubstring("invalid TOML at column") && !ContainsSubstring("hunter"));
}

TEST_CASE("endless nesting is refused") {
  CHECK_THAT(ProjectFolder{replace_all(std::string(100'000, '.'), ".", "a.") + "a = 1"}.error(),
             ContainsSubstring("dots"));
  CHECK_THAT(ProjectFolder{replace_all(std::string(100, '.'), ".", "a.") + "a = 1"}.error(),
             ContainsSubstring("nested"));
  CHECK_THAT(ProjectFolder{"a = " + std::string(100'000, '[')}.error(), ContainsSubstring("nested"));
}

TEST_CASE("a connection's keys are split between the core and the adapter") {
  const ProjectFolder folder{with_connection(R"(threads = 8
path = "shop.duckdb"
hybrid = ["a", "b"]
odbc = { SSLmode = "require" }
[connections.local.capabilities]
delete_lock = "table"
max_lock_waiters = 5)")};
  const ConnectionConfig config = resolve_connection(folder.load(), "");

  CHECK(config.name == "local");
  CHECK(config.adapter == "duckdb");
  CHECK(config.schema == "analytics");
  CHECK(config.threads == 8);
  CHECK(config.options ==
        Options{{{"path", "shop.duckdb"}, {"hybrid", "a"}, {"hybrid", "b"}, {"odbc.SSLmode", "require"}}});
  CHECK(config.key_locations.at("path").line == 5);
  const Capabilities capabilities = config.capabilities.apply_to({.delete_lock = Lock::row, .insert_lock = Lock::none});
  CHECK(capabilities.delete_lock == Lock::table);
  CHECK(capabilities.insert_lock == Lock::none);
  CHECK(capabilities.max_lock_waiters == 5);
}

TEST_CASE("a bad connection value is reported with its line") {
  const auto [line, message] = GENERATE(pairs({
      {"threads = 0", "`threads` must be a whole number from 1 to 1024"},
      {"threads = [1, 2]", "`threads` must be one value"},
      {"capabilities = 1", "`capabilities` must be a table"},
      {"capabilities.delete_lock = 'none'", "`delete_lock` is invalid: `none` is not one of row, partition, table"},
      {"capabilities.delete_locks = 'row'", "unknown key `delete_locks` in [connections.local.capabilities]; did you"},
      {"password = 'hunter2${'", "`password` has a `${` that is neither"},
      {"password = 'hunter2${SLUICE_TEST_UNSET}'", "`password` needs the environment variable SLUICE_TEST_UNSET"},
  }));
  CHECK_THAT(ProjectFolder{with_connection(line)}.error("local"),
             StartsWith("sluice.toml:4: " + message) && !ContainsSubstring("hunter"));
}

TEST_CASE("a connection needs a schema, and several need a choice") {
  const ProjectFolder folder{with_connection("[connections.other]\nadapter = 'duckdb'")};
  CHECK_THAT(folder.error("other"), StartsWith("sluice.toml:4: [connections.other] needs `schema`"));
  CHECK_THROWS_WITH(resolve_connection(folder.load(), ""), ContainsSubstring("--target, with one of local, other"));
}

TEST_CASE("the environment is read only for the connection in use") {
  const ScopedVariable threads{"SLUICE_TEST_THREADS", "12"};
  const ScopedVariable tricky{"SLUICE_TEST_TRICKY", "${SLUICE_TEST_THREADS}"};
  const ProjectFolder folder{with_connection(R"(threads = "${SLUICE_TEST_THREADS}"
path = "${SLUICE_TEST_UNSET:-a}/$${b}/$c/${SLUICE_TEST_TRICKY}"
[connections.erp]
password = "${SLUICE_TEST_UNSET}"
[project]
name = "shop${SLUICE_TEST_THREADS}")")};
  const Project project = folder.load();
  const ConnectionConfig config = resolve_connection(project, "local");
  CHECK(project.name == "shop12");
  CHECK(config.threads == 12);
  CHECK(config.options.text("path") == "a/${b}/$c/${SLUICE_TEST_THREADS}");
}

TEST_CASE("secrets are masked, and paths and switches are not") {
  const ScopedVariable named{"SLUICE_SECRET_TEST", "secret-4"};
  const ScopedVariable from_dbt{"DBT_ENV_SECRET_TEST", "secret-5"};
  const ProjectFolder folder{with_connection(R"(password = "secret-1"
odbc = { PWD = "secret-2", PRIV_KEY_FILE_PWD = "secret-3" }
host = "${SLUICE_SECRET_TEST}"
dsn = "UID=etl;PWD={secret;}}6};Token=secret-7"
private_key_path = "key.p8"
cache_token = true)")};
  folder.model("m", "{{ config(materialized='table') }} select '{{ env_var('DBT_ENV_SECRET_TEST') }}'");
  resolve_connection(folder.load(), "");
  CHECK(scrub("secret-1 secret-2 secret-3 secret-4 secret-5 secret;}6 secret-7 etl key.p8 true") ==
        "***** ***** ***** ***** ***** ***** ***** etl key.p8 true");
}

TEST_CASE("--vars takes JSON, dbt's braces, or one assignment") {
  const Variables both{{"region", "eu west"}, {"days", "7"}};
  CHECK(parse_variables(R"({"region": "eu west", "days": 7})") == both);
  CHECK(parse_variables("{region: eu west, days: 7,}") == both);
  CHECK(parse_variables("region: 'eu west', days: 7") == both);
  CHECK(parse_variables("filter=a=1") == Variables{{"filter", "a=1"}});
  CHECK(parse_variables("{at: 2024-01-31 09:30, who: 'O''Neil'}") ==
        Variables{{"at", "2024-01-31 09:30"}, {"who", "O'Neil"}});
  CHECK(parse_variables(R"({"a": true, "b": null, "c": ["x", 1.5], "d": "\u00e9\ud83d\ude00\n"})") ==
        Variables{{"a", "True"}, {"b", "None"}, {"c", "['x', 1.5]"}, {"d", "\u00e9\U0001F600\n"}});
  CHECK(parse_variables("region:eu west, days:7") == both);
  CHECK(parse_variables(R"({"region":"eu west","days":7})") == both);
  CHECK(parse_variables(" ").empty());
}

TEST_CASE("a number in --vars is what JSON calls one, of any size") {
  CHECK(parse_variables("v: [1e5, -2.5E-3, 99999999999999999999, 0.12345678901234567890123]").at("v") ==
        "[1e5, -2.5E-3, 99999999999999999999, 0.12345678901234567890123]");
  CHECK(parse_variables("v: [.-5, .5, 1.2.3, -inf, 2024-01-31]").at("v") ==
        "['.-5', '.5', '1.2.3', '-inf', '2024-01-31']");
}

TEST_CASE("a stray character in sluice.toml is a syntax error, and a letter is never white space") {
  const std::string line = GENERATE("[{a]", "[[=]]", "é = 1", "a = é", "a = 1é", "a = 1、");
  CHECK_THAT(ProjectFolder{"[vars]\n" + line}.error(), StartsWith("sluice.toml:2: invalid TOML"));
  CHECK(ProjectFolder{"[project]\nname = \"\"\"\\\n  été\"\"\""}.load().name == "été");
}

TEST_CASE("sluice.toml may not hold an endless key, or a NUL") {
  CHECK_THAT(ProjectFolder{"[vars]\n" + std::string(1'025, 'k') + " = [1]"}.error(),
             StartsWith("sluice.toml:2: a key is over 1024 bytes"));
  const std::string entry = GENERATE(R"(a = "x\u0000y")", R"("x\u0000y" = 1)");
  CHECK_THAT(ProjectFolder{"[vars]\n" + entry}.error(),
             StartsWith(R"(sluice.toml:2: a \u escape gives the character NUL)"));
}

TEST_CASE("doubtful --vars are refused") {
  const std::string text =
      GENERATE(as<std::string>{}, "region", "a=1,b=2", "a=1 b=2", "=1", "{a: 1", "{a: 1 b: 2}", "{a: 1, a: 2}",
               "{a: {b: 1, b: 2}}", std::string(1'025, 'k') + ": 1", std::string(1'025, 'k') + "=1", "{a: 'x}", "[1]",
               "{a: 1} x", "days: 1,000", "{a: &a [*a]}", "{a: !b}", "{a: " + std::string(100'000, '['));
  CHECK_THROWS_WITH(parse_variables(text), StartsWith("--vars: "));
}

}  // namespace
}  // namespace sluice::testing
