// From raw usage rows to the backlog.

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include "core/advisor/backlog/priority.hpp"
#include "tests/advisor/case_accounts.hpp"

namespace sluice::testing {
namespace {

using advisor::Advice;
using advisor::Signal;
using Catch::Matchers::ContainsSubstring;

Signal only(const Advice& advice, const std::string& entity, const std::string& family = "") {
  auto signals = signals_of(advice, entity);
  std::erase_if(signals, [&](const Signal& signal) { return !family.empty() && signal.family() != family; });
  INFO(entity << ": " << brief(advice, entity));
  REQUIRE(signals.size() == 1);
  return signals.front();
}

std::string change_in(const std::string& ddl) {
  return ddl.empty() ? "no DDL" : ddl.substr(ddl.find(" SET ") + 5, ddl.size() - ddl.find(" SET ") - 6);
}

void check_cases(const Advice& advice, const std::vector<WarehouseCase>& cases) {
  const nlohmann::json report = view_json(advice, "warehouse_symptoms");
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const std::string name = formatted("WH_{}", i);
    const nlohmann::json row = row_with(report, "entity", name);
    INFO(row.dump());
    if (!row.at("suppression").is_null()) {
      CHECK(row.at("suppression") == cases[i].expected);
      CHECK(signals_of(advice, name).empty());
      continue;
    }
    const Signal signal = only(advice, name);
    const std::string masked = join(row.at("masked_symptoms").get<std::vector<std::string>>(), " ");
    CHECK(formatted("{} {} {}{}", signal.id(), cents(signal.savings), change_in(signal.ddl),
                    masked.empty() ? "" : ", masking " + masked) == cases[i].expected);
    CHECK(brief(advice, name).contains(" actionable P1 "));
    CHECK(signal.undo.empty() == signal.ddl.empty());
    CHECK(signal.rule_of_thumb == signal.reason.contains("rule of thumb"));
  }
}

std::string size_up(const Signal& signal) {
  return formatted("{} {} rank {}, {}, {} h, +{}", signal.id(), to_string(signal.status), static_cast<int>(signal.rank),
                   change_in(signal.ddl), cents(signal.hours_saved), cents(signal.cost_change));
}

}  // namespace

TEST_CASE("a warehouse gets the first lever of its first symptom, or the reason why not") {
  check_cases(warehouses(), enterprise_cases);
  CHECK(only(warehouses(), "WH_0").ddl == "ALTER WAREHOUSE WH_0 SET AUTO_SUSPEND = 60;");
  CHECK(only(warehouses(), "WH_0").undo == "ALTER WAREHOUSE WH_0 SET AUTO_SUSPEND = 300;");
  CHECK(only(warehouses(), "WH_4").undo == "ALTER WAREHOUSE WH_4 SET AUTO_SUSPEND = NULL;");
  CHECK_THAT(only(warehouses(), "WH_0").reason, ContainsSubstring("idle_pct 0.5 > 0.2, auto_suspend 300 > 60"));
  const nlohmann::json backlog = view_json(warehouses(), "optimization_backlog");
  CHECK(row_with(backlog, "signal_id", "overload_switch_scaling_policy").at("hierarchy_rank") == 1);
  CHECK(row_with(backlog, "signal_id", "provisioning_gen2").at("hierarchy_rank") == 1);
}

TEST_CASE("Standard edition has no clusters to propose") { check_cases(standard_edition(), standard_cases); }

TEST_CASE("cloud services are not idle time") { CHECK(brief(warehouses(), "CLOUD_SERVICES").empty()); }

TEST_CASE("a warehouse's name stays a name in DDL and in CSV") {
  CHECK(only(warehouses(), "my \"odd\" one").ddl == R"(ALTER WAREHOUSE "my ""odd"" one" SET AUTO_SUSPEND = 60;)");
  const std::string csv = advisor::as_csv(advisor::make_view(warehouses(), "optimization_backlog"));
  CHECK_THAT(csv, ContainsSubstring("\n'=SUM(A1),idle_reduce_auto_suspend,actionable,1,"));
  CHECK_THAT(csv, !ContainsSubstring(",=") && !ContainsSubstring("\n="));
  const advisor::View cells{{"a", "b", "c", "d"},
                            {{std::string{" -1+1"}, -2.5, std::string{"x;=1"}, std::vector<std::string>{"@a"}}}};
  CHECK(advisor::as_csv(cells) == "a,b,c,d\n' -1+1,-2.5,\"x;=1\",'@a\n");
}

TEST_CASE("Standard edition finds reads by whole names in the query's text") {
  const nlohmann::json read = view_json(standard_edition(), "top_queried_models");
  CHECK(read.size() == 3);
  CHECK(row_with(read, "entity", node("full")).at("attribution") == "high");
  CHECK(row_with(read, "entity", node("partial")).at("attribution") == "medium");
  CHECK(row_with(read, "entity", node("bare")).at("attribution") == "low");
  CHECK(row_with(read, "entity", node("bare")).at("reads") == 60);
  CHECK_THAT(only(standard_edition(), "bare").reason, ContainsSubstring("bare name"));
}

TEST_CASE("heavy spill earns a larger size, or on a large warehouse a rewrite") {
  CHECK(size_up(only(spill(), "remote")) ==
        "spillage_scale_up actionable rank 4, WAREHOUSE_SIZE = 'MEDIUM', 0.20 h, +0.00");
  CHECK(size_up(only(spill(), "heavy")) ==
        "spillage_scale_up actionable rank 4, WAREHOUSE_SIZE = 'LARGE', 0.35 h, +1.10");
  CHECK(brief(spill(), "heavy") == "spillage_scale_up actionable P1 null");
  CHECK(brief(spill(), "huge") == "spillage_sql_refactor actionable P1 35.69");
  CHECK(size_up(only(spill(), "huge")) == "spillage_sql_refactor actionable rank 4, no DDL, 0.56 h, +null");
}

TEST_CASE("spill on the largest size is never told to go up one") {
  for (const char* entity : {"remote_on_largest", "LARGEST"})
    CHECK(brief(spill(), entity) == "spillage_sql_refactor actionable P1 null");
  CHECK(brief(spill(), "dbt job largest").empty());
}

TEST_CASE("spill tiers change exactly at their thresholds") {
  for (const auto& [model, expected] :
       std::map<std::string, std::string>{{"new_49", "spillage_moderate_worsening monitor P1 null"},
                                          {"level", "spillage_moderate_stable monitor P1 null"},
                                          {"old", "spillage_moderate_stable monitor P1 null"},
                                          {"minor", ""},
                                          {"new_50", "spillage_moderate_worsening monitor P1 null"},
                                          {"over_on_large", "spillage_scale_up actionable P1 null"},
                                          {"over_on_xlarge", "spillage_sql_refactor actionable P1 null"},
                                          {"one", ""},
                                          {"little_remote", "spillage_scale_up actionable P1 null"},
                                          {"up_20", "spillage_moderate_stable monitor P1 null"},
                                          {"up_21", "spillage_moderate_worsening monitor P1 null"},
                                          {"written", "spillage_scale_up actionable P1 null"},
                                          {"DB.RAW.NO_MODEL", ""}}) {
    INFO(model);
    CHECK(brief(spill(), model) == expected);
  }
  const nlohmann::json top = view_json(spill(), "top_spillage_models");
  CHECK(top.at(0).at("local_gb") == 60);
  CHECK(row_with(top, "entity", node("minor")).at("spill_tier") == "local_minor");
  CHECK(row_with(top, "entity", node("old")).at("trend") == "improving");
  CHECK(row_with(top, "entity", node("remote")).at("last_job_id") == "7");
}

TEST_CASE("a job routes its few spilling models, or is sized up whole") {
  const auto of = [](const std::string& entity) { return size_up(only(spill(), entity, "job_spill")); };
  for (const char* model : {"few_0", "few_1"})
    CHECK(of(model) == "spillage_route_models actionable rank 4, no DDL, 1.13 h, +3.52");
  CHECK(of("dbt job many") == "spillage_job_scale_up actionable rank 4, WAREHOUSE_SIZE = 'LARGE', 2.49 h, +7.75");
  for (const char* model : {"mild_0", "mild_1"})
    CHECK(of(model) == "spillage_route_models monitor rank 5, no DDL, 0.28 h, +0.88");
  CHECK_THAT(only(spill(), "invoked_0").recommendation,
             ContainsSubstring("invocation:inv1") && ContainsSubstring("MEDIUM"));
  CHECK(of("dbt job sharing").starts_with("spillage_job_scale_up monitor rank 5, no DDL"));
  CHECK_THAT(only(spill(), "dbt job sharing").recommendation, ContainsSubstring("dedicated"));
  CHECK(of("share_250_0").starts_with("spillage_route_models monitor rank 5"));
  CHECK(of("share_749_0").starts_with("spillage_route_models monitor rank 5"));
  CHECK(of("share_750_0").starts_with("spillage_route_models actionable rank 4"));
  CHECK(of("dbt job models_251").starts_with("spillage_job_scale_up actionable rank 4"));
  CHECK(only(spill(), "dbt job models_251").measurements.number("model_share") == 25.1);
  for (const char* none :
       {"few_2", "dbt job few", "many_0", "slight_0", "dbt job slight", "jobless_0", "share_249_0"}) {
    CHECK(brief(spill(), none).empty());
  }
}

TEST_CASE("a table that is mostly rebuilt the same should be incremental, with a stated confidence") {
  for (const auto& [model, expected] :
       std::map<std::string, std::string>{{"merged", "apply_incremental_merge actionable P1 74.26, 70"},
                                          {"appended", "apply_incremental_append actionable P1 37.13, 70"},
                                          {"rare", "apply_incremental_merge actionable P1 13.72, 60"},
                                          {"duplicated", "convert_to_incremental monitor P1 18.57, 30"},
                                          {"unprobed", "convert_to_incremental actionable P1 18.57, 60"},
                                          {"timeless", "convert_to_incremental monitor P1 18.57, unknown"},
                                          {"deleted_from", "convert_to_incremental monitor P1 18.57, 45"},
                                          {"redundancy_70", "apply_incremental_merge actionable P1 13.06, 70"},
                                          {"mean_120", "apply_incremental_merge actionable P1 6.05, 70"}}) {
    CHECK(brief(models(), model) + ", " + only(models(), model).measurements.shown("confidence") == expected);
  }
  for (const char* none : {"tripling", "twice", "shrinking", "redundancy_69", "mean_119"})
    CHECK(brief(models(), none).empty());
  CHECK_THAT(only(models(), "merged").model_config,
             ContainsSubstring("unique_key='order_id'") &&
                 ContainsSubstring("updated_at > (select max(updated_at) from {{ this }})"));
  CHECK_THAT(only(models(), "deleted_from").model_config, ContainsSubstring("will not be deleted"));
  CHECK(only(models(), "timeless").model_config.empty());
}

TEST_CASE("the statements of one Sluice build count as one rebuild, and as no DML") {
  CHECK(brief(models(), "by_sluice") == brief(models(), "merged"));
  CHECK(only(models(), "by_sluice").measurements.number("confidence") == 70);
}

TEST_CASE("a view that is computed again and again should be a table") {
  CHECK(brief(models(), "chained") == "materialize_as_table actionable P1 43.02");
  CHECK(brief(models(), "between").empty());
  CHECK(brief(models(), "read_50").empty());
  CHECK(brief(models(), "read_51").starts_with("materialize_as_table actionable P1"));
  CHECK(brief(models(), "scan_10").empty());
  CHECK(only(models(), "winner").measurements.number("net_s") == 9000);
  CHECK(brief(models(), "winner").starts_with("materialize_as_table actionable P1"));
  CHECK(only(models(), "runner_up").measurements.number("net_s") == 5000);
  CHECK(brief(models(), "runner_up").starts_with("materialize_as_table monitor P1"));
  CHECK_THAT(only(models(), "runner_up").note, ContainsSubstring("model.shop.winner"));
}

TEST_CASE("a large table that is scanned whole gets the key that its readers filter on") {
  CHECK(brief(models(), "filter_50") == "add_clustering_key_strong actionable P1 11.44");
  CHECK(cents(only(models(), "filter_50").measurements.number("score")) == "3567.55");
  CHECK(only(models(), "filter_50").model_config == "{{ config(cluster_by=['region']) }}");
  CHECK(brief(models(), "filter_33") == "add_clustering_key_strong actionable P1 7.55");
  CHECK(brief(models(), "filter_32") == "add_clustering_key_evaluate monitor P1 null");
  CHECK(brief(models(), "unanalysed") == "add_clustering_key_evaluate actionable P1 null");
  CHECK(brief(models(), "pruned").empty());
  CHECK(brief(models(), "gb_99").empty());
  CHECK(brief(models(), "good") == "add_clustering_key_good actionable P1 1.14");
  CHECK(cents(only(models(), "good").measurements.number("score")) == "356.75");
  CHECK(brief(models(), "trivial") == "add_clustering_key_good stable P1 0.57");
}

TEST_CASE("costly queries are priced from their credits, or from their share of the hour") {
  const Advice& advice = queries_and_ai();
  CHECK(brief(advice, "costly") == "expensive_query_actionable actionable P1 277.40");
  CHECK(cents(only(advice, "costly").cost) == "1387.00");
  CHECK(brief(advice, "cheaper") == "expensive_query_monitor monitor P1 27.74");
  CHECK(cents(only(advice, "cheaper").cost) == "138.70");
  const nlohmann::json top = view_json(advice, "top_expensive_queries");
  CHECK(join(top, " ", [](const nlohmann::json& row) { return row.at("query_hash").get<std::string>(); }) ==
        "costly cheaper unattributed by_session");
  CHECK(top.at(0).at("user_name") == "LOADER");
  CHECK(top.at(2).at("credits") == 3);
  CHECK(top.at(2).at("credits_estimated") == true);
}

TEST_CASE("AI spend gets the first variant that fits") {
  const Advice& advice = queries_and_ai();
  for (const auto& [entity, expected] : std::map<std::string, std::string>{
           {"terse/COMPLETE", "ai_model_cost actionable P1 365.00 model_downgrade"},
           {"bloated/COMPLETE", "ai_model_cost actionable P1 21.90 prompt_bloat"},
           {"busy/COMPLETE", "ai_model_cost actionable P1 14.60 batch_opportunity"},
           {"bloated/COMPLETE/untagged", "ai_token_efficiency actionable P1 21.90 prompt_bloat"},
           {"busy/COMPLETE/untagged", "ai_token_efficiency actionable P1 14.60 cache_candidate"},
           {"lopsided/COMPLETE/untagged", "ai_token_efficiency actionable P1 21.90 extreme_ratio"},
           {"CORTEX_AGENTS", "ai_spend_growing monitor P1 1209.98 "},
           {"CORTEX_CODE_CLI", "ai_spend_new monitor P1 null "},
           {"DB.AI.RUNAWAY", "ai_agent_optimization actionable P1 36.00 runaway_cost"},
           {"DB.AI.LONELY", "ai_agent_optimization actionable P1 211.20 low_usage_high_cost"},
           {"DB.AI.BLOATED", "ai_agent_optimization actionable P1 21.60 session_bloat"}}) {
    CHECK(brief(advice, entity) + ' ' + only(advice, entity).variant == expected);
    CHECK(only(advice, entity).rank == advisor::Rank::ai);
  }
  // A call that is not completed is still running, and has not failed.
  CHECK_FALSE(view_json(advice, "optimization_backlog").dump().contains("running/COMPLETE"));
  for (const char* service :
       {"AI_FUNCTIONS", "AI_INFERENCE", "CORTEX_SEARCH", "SNOWFLAKE_COCO_CLI", "SNOWFLAKE_COWORK"})
    CHECK(only(advice, service).id() == "ai_spend_new");
  for (const char* none : {"wordy/COMPLETE", "terse/COMPLETE/untagged", "AI_SERVICES", "PIPE", "DB.AI.USUAL"}) {
    CHECK(brief(advice, none).empty());
  }
}

TEST_CASE("scope is this project, the listed ones, or all, and only platform insights admit the rest") {
  Account account;
  account.query({.model = "mine", .credits = 3, .hash = "this"});
  account.query({.model = "model.other.theirs", .credits = 2, .hash = "other"});
  account.query({.type = "SELECT", .credits = 1, .hash = "none"});
  const auto tracked = [&](const std::vector<std::string>& projects, bool platform) {
    account.settings.monitored_projects = projects;
    account.settings.values.set("include_full_platform_insights", platform ? "true" : "false");
    return join(account.advise().findings.tracked_queries, " ", [](const auto& row) { return row.text("query_hash"); });
  };
  CHECK(tracked({}, false) == "this");
  CHECK(tracked({"other"}, false) == "other");
  CHECK(tracked({"*"}, false) == "this other");
  CHECK(tracked({"*"}, true) == "this other none");
  CHECK(tracked({}, true) == "this none");
}

TEST_CASE("excluded schemas, targets and staging views are left out, and the best deployment is kept") {
  Account account;
  account.settings.excluded_schemas = {"scratch%"};
  account.settings.excluded_targets = {"ci"};
  account.settings.values.set("suppress_staging_materialization_recs", "true");
  account.show("WH", {});
  const auto spills_in = [&](const std::string& model, const std::string& schema, double seconds,
                             const std::string& target = "prod") {
    account.query({.model = model,
                   .warehouse = "WH",
                   .sql = formatted("create table db.{}.{} as select 1", schema, model),
                   .seconds = seconds,
                   .remote_gb = 1,
                   .target = target});
  };
  spills_in("scratch", "Scratch_jo", 10);
  spills_in("tested", "analytics", 10, "ci");
  spills_in("deployed", "dev", 10);
  spills_in("deployed", "prod", 20);
  spills_in("deployed", "scratch", 30);
  add_view(account, "stg_orders", "", 60, 45, 0);
  add_view(account, "orders", "", 60, 45, 0);
  const Advice advice = account.advise();
  CHECK(advice.backlog.size() == 2);
  CHECK(only(advice, "deployed").relation == "DB.PROD.DEPLOYED");
  CHECK(only(advice, "orders").id() == "materialize_as_table");
}

TEST_CASE("a model's own fixes come before its larger warehouse") {
  const Advice& advice = deferrals();
  CHECK(brief(advice, "three") ==
        "apply_incremental_merge actionable P1 18.57; add_clustering_key_strong actionable P2 915.40; "
        "spillage_scale_up actionable P3 deferred null");
  CHECK(brief(advice, "two") ==
        "add_clustering_key_strong actionable P1 11.44; spillage_scale_up actionable P2 deferred null");
  CHECK(brief(advice, "unsure") == "spillage_scale_up actionable P1 null; convert_to_incremental monitor P2 18.57");
  CHECK(brief(advice, "trivial") == "spillage_scale_up actionable P1 null; add_clustering_key_good stable P2 0.50");
  CHECK(brief(advice, "costly") ==
        "spillage_scale_up actionable P1 null; expensive_query_actionable actionable P2 277.40");
  const nlohmann::json insights = view_json(advice, "cross_domain_insights");
  CHECK(insights.at(0).at("entity") == node("three"));
  CHECK(insights.at(0).at("root_cause") == "the full rebuild overflows memory");
  CHECK(row_with(insights, "entity", node("two")).at("root_cause") == "wide scans overflow memory");
  CHECK(row_with(insights, "entity", node("costly")).at("root_cause") == "compound inefficiency");
}

TEST_CASE("a warehouse waits only for the fixes that could make its change needless") {
  for (const auto& [warehouse, expected] :
       std::map<std::string, std::string>{{"BLOCKED", "overload_enable_mcw actionable P2 deferred 14.40"},
                                          {"READ", "overload_enable_mcw actionable P2 deferred 14.40"},
                                          {"UNSURE", "overload_enable_mcw actionable P1 14.40"},
                                          {"CLUSTERED", "overload_enable_mcw actionable P1 14.40"},
                                          {"COSTLY", "overload_enable_mcw actionable P1 14.40"},
                                          {"UNQUEUED", "overload_enable_mcw actionable P1 14.40"},
                                          {"OVERSIZED", "oversized_scale_down actionable P2 deferred 72.00"},
                                          {"IDLE", "idle_reduce_auto_suspend actionable P1 96.00"},
                                          {"UNDERLOADED", "idle_consolidate_underloaded actionable P1 72.00"},
                                          {"PLAIN", "spillage_scale_up actionable P1 null"},
                                          {"FIXABLE", "spillage_scale_up actionable P3 deferred null"},
                                          {"UNDER", ""}}) {
    INFO(warehouse);
    CHECK(brief(deferrals(), warehouse) == expected);
  }
  for (const char* model : {"queued_scans", "queued_costly", "never_queued", "on_idle", "on_underloaded"}) {
    CHECK(brief(deferrals(), model).contains(" actionable P1"));
  }
  CHECK(join(only(deferrals(), "FIXABLE").blocked_by, ", ", [](const auto& fix) { return fix.name(); }) ==
        "apply_incremental_merge on model.shop.fixable_a, add_clustering_key_strong on model.shop.fixable_b");
}

TEST_CASE("a warehouse's spill signals share one row, and model fixes have their own view") {
  const nlohmann::json row = row_with(view_json(deferrals(), "warehouse_optimizations"), "warehouse", "PLAIN");
  CHECK(row.at("category") == "spillage");
  CHECK(row.at("affected_models_count") == 3);
  CHECK(row.at("backlog_status") == "actionable");
  CHECK(row.at("effort_category") == "config_change");
  CHECK(row.at("ddl") == "ALTER WAREHOUSE PLAIN SET WAREHOUSE_SIZE = 'MEDIUM';");
  const nlohmann::json fixes = view_json(deferrals(), "dbt_model_optimizations");
  CHECK(fixes.at(0).at("entity") == node("fixable_a"));
  CHECK(std::ranges::none_of(
      fixes, [](const auto& fix) { return fix.at("domain") == "warehouse" || fix.at("model_config").is_null(); }));
}

TEST_CASE("the top recommendations are each entity's first two, by tier and then by savings") {
  Advice advice;
  const auto given = [&](const char* entity, int tier, double savings, advisor::BacklogStatus status = {}) {
    advice.backlog.push_back({.kind = advisor::find_signal_kind("spillage_scale_up"),
                              .entity = entity,
                              .status = status,
                              .savings = savings,
                              .tier = tier});
  };
  given("a", 1, 500);
  given("a", 2, 900);
  given("b", 1, 1000);
  given("b", 2, 50, advisor::BacklogStatus::monitor);
  given("x", 2, 300);
  given("e", 2, advisor::unknown);
  given("c", 3, 5000);
  given("d", 1, 5000, advisor::BacklogStatus::monitor);
  advisor::sort_backlog(advice.backlog);
  CHECK(join(view_json(advice, "top_recommendations"), ", ", [](const nlohmann::json& row) {
          return formatted("{} {} P{} of {}", row.at("priority_rank").dump(), row.at("entity").get<std::string>(),
                           row.at("priority_tier").dump(), row.at("related_signals_count").dump());
        }) == "1 b P1 of 1, 2 a P1 of 2, 3 a P2 of 2, 4 x P2 of 1, 5 e P2 of 1");
}

TEST_CASE("Sluice's own runs give advice on any warehouse") {
  CHECK(brief(own_runs(), "static") == "rebuild_barely_changes actionable P1 null");
  CHECK(only(own_runs(), "waiting").model_config == "{{ config(mode='staged') }}");
  CHECK(only(own_runs(), "tiny").model_config == "{{ config(batches_per_query=20) }}");
  CHECK_THAT(only(own_runs(), "spooling").reason, ContainsSubstring("6 times, in 'kit'"));
  CHECK(only(own_runs(), "reloading").model_config == "[sources.raw.events]\nchanges = \"checksum\"");
  CHECK_THAT(only(own_runs(), "editable").recommendation, ContainsSubstring("LIMIT on line 3"));
  CHECK(own_runs().backlog.size() == 6);
}

TEST_CASE("every signal fires from raw rows, and every view shows it with the four common columns") {
  std::set<std::string_view> fired;
  for (const Advice* advice :
       {&warehouses(), &standard_edition(), &spill(), &models(), &queries_and_ai(), &own_runs()}) {
    for (const Signal& signal : advice->backlog) {
      fired.insert(signal.kind->id);
      CHECK((signal.ddl + signal.model_config).empty() == signal.undo.empty());
    }
    for (const std::string& name : advisor::view_names()) {
      const advisor::View view = advisor::make_view(*advice, name);
      CHECK(join(view.columns, " ").starts_with("entity signal_id backlog_status priority_tier "));
      CHECK(std::ranges::all_of(view.rows, [&](const auto& row) { return row.size() == view.columns.size(); }));
      CHECK(std::cmp_equal(std::ranges::count(advisor::as_table(view), '\n'), view.rows.size() + 1));
    }
  }
  std::set<std::string_view> all;
  for (const advisor::SignalKind& kind : advisor::signal_kinds()) all.insert(kind.id);
  CHECK(fired == all);
}

}  // namespace sluice::testing
