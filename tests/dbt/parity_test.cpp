// Real dbt builds and compiles config/dbt, with more models added, once. Each test works on a copy of the result.

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include "tests/plugin-api/kit/shell.hpp"
#include "tests/support/python_tools.hpp"
#include "tests/support/sessions.hpp"
#include "tests/support/test_project.hpp"

namespace sluice::testing {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;

struct Addition {
  std::string name;
  std::string config;
  std::string sql;
  std::string refusal;  ///< A part of it. Both tools build the models that have none.
};

constexpr auto daily = "materialized='incremental', incremental_strategy='microbatch', event_time='day'";
constexpr auto table = "materialized='table'";

std::vector<Addition> additions() {
  const std::string days = "select day, revenue from {{ ref('station_days') }}";
  const std::string with = std::string{daily} + ", ";
  return {
      {"spellings", with + "alias='Odd Name'",
       R"(-- it's {{ ref('station_days') }}
          select a.day, '"bikes"."analytics"."rides_x"' as text, count(*) as pairs /* {{ ref('rides') }} */
          from {{ ref('station_days') }} a cross join {{ ref('station_days') }} as b group by all)"},
      {"ride_totals", "materialized='ephemeral'", "select count(*) as total from {{ ref('rides') }}"},
      {"nested_totals", "materialized='ephemeral'", "select total from {{ ref('ride_totals') }}"},
      {"shares", daily,
       "select date_trunc('day', r.started_at) as day, count(*) as rides, max(total) as total, "
       "(select count(*) from {{ ref('paid_rides') }} p) as paid, "
       "(select count(*) from {{ ref('stations').render() }}) as stations "
       "from {{ ref('rides') }} r, {{ ref('nested_totals') }} group by all"},
      {"unfiltered", daily,
       "select day, {% if model.batch %} '{{ model.batch.id }} {{ model.batch.event_time_end }}' {% else %} 0 "
       "{% endif %} as id, (select count(*) from {{ ref('rides').render() }}) as total "
       "from {{ ref('station_days') }}"},
      {"from_source", daily,
       "select date_trunc('day', started_at) as day, (select count(*) from {{ source('raw', 'trips') }}) as seen "
       "from {{ ref('rides') }}"},
      {"appended", "materialized='incremental'",
       "select ride_id from {{ ref('rides') }} {% if is_incremental() %} "
       "where ride_id > (select max(ride_id) from {{ this }}) {% endif %}"},
      {"merged", "materialized='incremental', incremental_strategy='merge', unique_key='station_id'",
       "select station_id, {{ in_euros('sum(minutes)') }} as n from {{ ref('rides') }} group by all"},
      {"delete_insert", "materialized='incremental', unique_key='day'", days},
      {"hooked", "materialized='table', post_hook='delete from {{ this }} where station_id = 1'",
       "select * from {{ ref('stations') }}"},
      {"secured", "secure=true, file_format='delta'", days},
      {"allowed", "materialized='table', meta={'sluice': {'allow': ['compile_time_values']}}",
       "select {{ run_started_at.year > 2000 }} as recent"},

      {"macro_incremental", "materialized='incremental'", days + " {{ outer_filter() }}",
       "is_incremental() in the macro inner_filter"},
      {"variable_incremental", "materialized='incremental'",
       days + " {% if is_incremental() %} limit {{ var('most', 1) }} {% endif %}", "only dbt knows var()"},
      {"tested_batch", daily, days + " {% if model.get('batch') %} where false {% endif %}", "uses model.batch"},
      {"macro_render", daily, "select day from {{ whole(ref('station_days')) }}", ".render() in the macro whole"},
      {"short_name", daily, days + " cross join {{ ref('station_days').include(database=false) }} b", ".include()"},
      {"two_ways", daily, days + R"( union all select day, 0 from "bikes"."analytics"."station_days")", "two ways"},
      {"stamped", table, "select '{{ run_started_at }}' as at", "run_started_at"},
      {"stamp", "materialized='ephemeral'", "select '{{ invocation_id }}' as id"},
      {"stamped_within", table, "select * from {{ ref('stamp') }}", "invocation_id through stamp"},
      {"asks", table, "{% set answer = run_query('select 1') %} select 1 as n", "run_query()"},
      {"external_file", "materialized='external'", days, "`external` materialization"},
      {"overwriting", "materialized='incremental', incremental_strategy='insert_overwrite'", days,
       "`insert_overwrite` strategy"},
      {"predicates", with + "incremental_predicates=['true']", days, "`incremental_predicates`"},
      {"some_columns",
       "materialized='incremental', incremental_strategy='merge', unique_key='day', merge_update_columns=['revenue']",
       days, "`merge_update_columns`"},
      {"header", "sql_header='set threads = 1;'", days, "`sql_header`"},
      {"contracted", "contract={'enforced': true}", days, "`contract`"},
      {"macro_hook", "post_hook='select {{ in_euros(1) }}'", days, "post-hook: only dbt knows in_euros()"},
      {"session_hook", "pre_hook='set threads = 1'", days, "its own session"},
      {"not_compiled", table, days, "no compiled SQL"},
      {"emptied", table, days, "--empty"},
  };
}

void add_files(const TempDir& folder) {
  for (const Addition& model : additions()) {
    folder.write(formatted("models/{}.sql", model.name),
                 formatted("{{{{ config({}{}) }}}}\n{}\n", model.config,
                           model.refusal.empty() ? "" : ", tags=['refused']", model.sql));
  }
  folder.write("models/reads_refused.sql", "{{ config(tags=['refused']) }} select * from {{ ref('stamped') }}");
  folder.write("models/in_python.py",
               "def model(dbt, session):\n    dbt.config(materialized='table', tags=['refused'])\n"
               "    return dbt.ref('rides')\n");
  folder.write("snapshots/history.sql",
               "{% snapshot history %} {{ config(unique_key='station_id', strategy='check', check_cols='all', "
               "tags=['refused']) }} select * from {{ ref('stations') }} {% endsnapshot %}");
  folder.write("models/sources.yml",
               "sources: [{name: raw, schema: analytics, tables: "
               "[{name: trips, identifier: RIDES, config: {event_time: started_at}}]}]");
  folder.write("macros/more.sql", R"(
      {% macro outer_filter() %} {{ inner_filter() }} {% endmacro %}
      {% macro inner_filter() %} {% if is_incremental() %} where false {% endif %} {% endmacro %}
      {% macro whole(relation) %} {{ relation.render() }} {% endmacro %})");
}

// One process, because dbt takes seconds to start.
constexpr auto dbt_script = R"(
import json, shutil
from dbt.cli.main import dbtRunner

def dbt(words):
    result = dbtRunner().invoke(words.split() + ["--quiet", "--log-level-file", "none"])
    assert result.success, result.exception
    with open("target/manifest.json") as file:
        return json.load(file)

dbt("build --exclude tag:refused --event-time-start 2024-01-01 --event-time-end 2024-01-04")
shutil.copy("target/manifest.json", "target/after_build.json")
emptied = dbt("compile --empty --select emptied")["nodes"]["model.bikes.emptied"]
manifest = dbt("compile --exclude not_compiled")
manifest["nodes"]["model.bikes.emptied"] = emptied
with open("target/manifest.json", "w") as file:
    json.dump(manifest, file)
)";

const TempDir& built_by_dbt() {
  const fs::path python = test_python("-dbt");
  static const TempDir folder;
  [[maybe_unused]] static const std::string output = [&] {
    for (const char* part : {"dbt_project.yml", "profiles.yml", "models", "macros", "seeds"}) {
      fs::copy(source_dir() / "config/dbt" / part, folder.path() / part,
               fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    }
    add_files(folder);
    return shell(formatted("cd {} && DBT_SEND_ANONYMOUS_USAGE_STATS=false DO_NOT_TRACK=1 DBT_PROFILES_DIR=. {} -c {}",
                           word(folder.path()), word(python), word(dbt_script)));
  }();
  return folder;
}

constexpr auto same_days = "--event-time-start 2024-01-01 --event-time-end 2024-01-04";

class Copy {
 public:
  Copy() {
    fs::copy(built_by_dbt().path(), folder.path(), fs::copy_options::recursive);
    // Its table is also a source, which Sluice would not overwrite unasked.
    succeed("adopt --select rides");
  }

  [[nodiscard]] Outcome sluice(const std::string& command_line) const {
    return Process{folder,
                   formatted("{} --manifest target/manifest.json --profiles-dir {}", command_line, word(folder.path()))}
        .wait();
  }

  void succeed(const std::string& command_line) const {
    const Outcome outcome = sluice(command_line);
    INFO(outcome.all());
    REQUIRE(outcome.exit == 0);
  }

  [[nodiscard]] std::unique_ptr<Session> connect() const {
    return open_session("duckdb", {{{"path", folder.path() / "bikes.duckdb"}, {"schema", "analytics"}}});
  }

  /// Leaves the seed.
  void drop_models() const {
    const auto session = connect();
    for (const Row& row : session->fetch(std::string{user_tables} + " and table_name <> 'stations'")) {
      session->execute(formatted("drop {} {}", row.at(1).value(), row.at(0).value()));
    }
  }

  /// The kind, columns and rows of every table and view.
  [[nodiscard]] std::map<std::string, std::string> content() const {
    const auto session = connect();
    std::map<std::string, std::string> tables;
    for (const Row& row : session->fetch(user_tables)) {
      const std::string name = row.at(0).value();
      tables[name] = formatted("{} ({}) {}", row.at(1).value(),
                               text_of(*session, formatted("select column_name, column_type from (describe {})", name)),
                               text_of(*session, formatted("select count(*), md5(string_agg(t::text, '' order by "
                                                           "t::text)) from {} t",
                                                           name)));
    }
    return tables;
  }

  TempDir folder;

 private:
  static constexpr auto user_tables =
      R"(select table_schema || '."' || table_name || '"', if(table_type = 'VIEW', 'view', 'table')
         from information_schema.tables where table_name not like 'sluice%')";
};

}  // namespace

TEST_CASE("Sluice and dbt build the same tables") {
  const Copy project;
  const auto by_dbt = project.content();
  REQUIRE(by_dbt.size() == 15);
  const std::string dbt_results = project.folder.read("target/run_results.json");
  if (GENERATE(true, false)) {
    project.drop_models();
    REQUIRE(project.content().size() == 1);
  }
  if (GENERATE(false, true)) {
    project.folder.write("sluice.toml",
                         "[connections.mock]\nadapter = 'duckdb-mock'\nemulate = 'snowflake'\n"
                         "path = 'bikes.duckdb'\nschema = 'unused'\n");
    project.succeed("adopt --select rides");
  }
  // The source is the table of a model, so the graph does not order it.
  project.succeed("run --select rides");
  project.succeed(formatted("run --exclude tag:refused rides {}", same_days));

  const auto by_sluice = project.content();
  CHECK(by_sluice.size() == by_dbt.size());
  for (const auto& [name, content] : by_dbt) {
    INFO(name);
    CHECK(by_sluice.at(name) == content);
  }
  // A day has 206 of the 2,057 rides: a parent is filtered, but not within an ephemeral model.
  CHECK(text_of(*project.connect(), "select rides, total, paid from analytics.shares order by day limit 1") ==
        "206,2057,196");
  CHECK(project.folder.read("target/run_results.json") == dbt_results);
  CHECK_THAT(project.folder.read("target/sluice/run_results.json"), ContainsSubstring("station_days"));
}

TEST_CASE("what Sluice cannot run as dbt would is left to dbt, by name and with the reason") {
  const Copy project;
  const Outcome plan = project.sluice("plan --exclude reads_refused --now 2024-01-04 --format json");
  INFO(plan.err);
  REQUIRE(plan.exit == 0);
  const std::vector<std::string> lines = split(plan.err, '\n');
  std::vector<Addition> models = additions();
  models.push_back({.name = "in_python", .refusal = "Python"});
  for (const Addition& model : models) {
    if (model.refusal.empty()) continue;
    INFO(model.name);
    CHECK(std::ranges::any_of(lines, [&](const std::string& line) {
      return line.contains(model.name + ": left to dbt") && line.contains(model.refusal);
    }));
    CHECK_FALSE(plan.out.contains(formatted(R"("name": "{}")", model.name)));
  }
  CHECK(plan.json().at("models").size() == 14);
}

TEST_CASE("a refused model stops a run that selects it or needs its missing table") {
  const Copy project;
  const auto before = project.content();
  for (const auto& [flags, message] : std::map<std::string, std::string>{
           {"--select rides macro_incremental", "macro_incremental cannot be run by Sluice"},
           {"--select stations", "it is a seed"},
           {"--select history", "it is a snapshot"},
           {"--now 2024-01-04", "reads_refused reads stamped, which does not exist yet"}}) {
    const Outcome outcome = project.sluice("run " + flags);
    CHECK(outcome.exit == 2);
    CHECK_THAT(outcome.err, ContainsSubstring(message));
  }
  CHECK(project.content() == before);

  project.connect()->execute("create table analytics.stamped as select 7 as n");
  project.succeed("run --select reads_refused");
  CHECK(text_of(*project.connect(), "from analytics.reads_refused") == "7");
}

TEST_CASE("a model that was edited after dbt compile is refused") {
  const Copy project;
  project.folder.write("models/paid_rides.sql", project.folder.read("models/paid_rides.sql") + " and false");
  CHECK_THAT(project.sluice("plan --select station_days").err, ContainsSubstring("paid_rides.sql has changed"));
}

TEST_CASE("the macros that dbt build adds to a manifest do not count against a model") {
  const Copy project;
  project.folder.write("target/manifest.json", project.folder.read("target/after_build.json"));
  project.succeed("plan --select rides merged best_districts");
}

TEST_CASE("a dbt project is retried, inspected and unlocked from another folder") {
  const Copy project;
  project.drop_models();
  project.connect()->execute("alter table analytics.stations rename district to area");
  CHECK(project.sluice(formatted("run --select +best_districts {}", same_days)).exit == 1);
  project.connect()->execute("alter table analytics.stations rename area to district");

  const std::string program = word(build_dir() / "bin/sluice");
  const std::string manifest = word(project.folder.path() / "target/manifest.json");
  shell(formatted("cd {} && {} retry", word(project.folder.path() / "models"), program));
  CHECK(text_of(*project.connect(), "select count(*) from analytics.ranking") == "3");
  const auto from_root = [&](std::string_view command) {
    return shell(formatted("cd / && {} {} --manifest {}", program, command, manifest));
  };
  CHECK_THAT(from_root("retry"), ContainsSubstring("Nothing to retry"));
  CHECK_THAT(from_root("status --select station_days predicates"), ContainsSubstring("2024-01-04"));
  CHECK_THAT(from_root("unlock"), ContainsSubstring("No lease was held"));
  from_root("advise");
  from_root("debug");
  from_root("conform --only quoting");
  CHECK_THAT(from_root("report"), ContainsSubstring("target/sluice/report.html"));
}

TEST_CASE("the tables that dbt built are adopted and verified") {
  const Copy project;
  project.succeed(formatted("adopt --select station_days {}", same_days));
  const Outcome plan = project.sluice("plan --select station_days --now 2024-01-05T12:00 --format json");
  CHECK(plan.json().at("models").at(0).at("batches").at(0).at("id") == "20240104");
  project.succeed(formatted("verify --select district_days shares {}", same_days));
  project.connect()->execute("update analytics.shares set total = 0 where day = '2024-01-02'");
  CHECK(project.sluice(formatted("verify --select shares {}", same_days)).exit == 1);
}

}  // namespace sluice::testing
