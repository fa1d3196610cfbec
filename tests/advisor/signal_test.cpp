// From raw usage rows to the backlog. Each account holds many independent cases, and is advised on once.

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include "core/advisor/priority.hpp"
#include "tests/advisor/account.hpp"

namespace sluice::testing {
namespace {

using advisor::Advice;
using advisor::Signal;
using Catch::Matchers::ContainsSubstring;
using Key = RebuiltTable::Key;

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

struct WarehouseCase {
  WarehouseSpec spec;
  std::string expected;  ///< A suppression, or a signal with its savings and its change.
};

const std::string two_clusters = "MAX_CLUSTER_COUNT = 2, MIN_CLUSTER_COUNT = 1, SCALING_POLICY = 'STANDARD'";

// clang-format off
const std::vector<WarehouseCase> enterprise_cases{
  {{.idle = 0.5, .suspends = 30}, "idle_reduce_auto_suspend 96.00 AUTO_SUSPEND = 60"},
  {{.idle = 0.20, .suspends = 30}, "stable"},
  {{.idle = 0.2001, .suspends = 30}, "idle_reduce_auto_suspend 96.00 AUTO_SUSPEND = 60"},
  {{.auto_suspend = "60", .idle = 0.2001, .suspends = 30}, "no_lever"},
  {{.auto_suspend = "", .idle = 0.5, .suspends = 30}, "idle_reduce_auto_suspend 72.00 AUTO_SUSPEND = 60"},
  {{.auto_suspend = "0", .idle = 0.5, .suspends = 30}, "idle_reduce_auto_suspend 72.00 AUTO_SUSPEND = 60"},
  {{.auto_suspend = "60", .idle = 0.5, .load = 90}, "idle_enable_mcw_bursty null " + two_clusters},
  {{.auto_suspend = "60", .economy = true, .max = 3, .idle = 0.5, .spindowns = 60},
   "idle_switch_scaling_policy 120.00 SCALING_POLICY = 'STANDARD'"},
  {{.auto_suspend = "60", .max = 3, .idle = 0.5, .spindowns = 60}, "idle_reduce_max_clusters 120.00 MAX_CLUSTER_COUNT = 2"},
  {{.auto_suspend = "60", .min = 3, .max = 3, .idle = 0.5, .spindowns = 60},
   "idle_reduce_max_clusters 120.00 MAX_CLUSTER_COUNT = 2, MIN_CLUSTER_COUNT = 2"},
  {{.auto_suspend = "60", .min = 2, .max = 2, .idle = 0.5}, "idle_reduce_min_clusters 144.00 MIN_CLUSTER_COUNT = 1"},
  {{.auto_suspend = "60", .idle = 0.5, .load = 49}, "idle_consolidate_underloaded 72.00 no DDL"},
  {{.auto_suspend = "60", .idle = 0.5, .load = 50}, "no_lever"},
  {{.auto_suspend = "60", .idle = 0.5, .load = 80}, "no_lever"},

  {{.size = "Medium", .credits = 60, .load = 100, .overload_ratio = 0.4}, "overload_enable_mcw 144.00 " + two_clusters},
  {{.size = "Medium", .max = 3, .credits = 60, .load = 100, .overload_ratio = 0.4},
   "overload_increase_clusters 144.00 MAX_CLUSTER_COUNT = 4"},
  {{.overload_ratio = 0.10, .overload_sec = 0.5}, "stable"},
  {{.overload_ratio = 0.1001, .overload_sec = 0.1}, "overload_enable_mcw 14.40 " + two_clusters},
  {{.overload_ratio = 0.02, .overload_sec = 0.51}, "overload_enable_mcw 14.40 " + two_clusters},
  {{.max = 9, .overload_ratio = 0.4}, "overload_increase_clusters 14.40 MAX_CLUSTER_COUNT = 10"},
  {{.max = 10, .overload_ratio = 0.4}, "overload_scale_up_large_mcw 14.40 WAREHOUSE_SIZE = 'MEDIUM'"},
  {{.size = "X6LARGE", .max = 10, .overload_ratio = 0.4}, "overload_scale_up_large_mcw 14.40 no DDL"},
  {{.economy = true, .max = 10, .overload_ratio = 0.4}, "overload_switch_scaling_policy 14.40 SCALING_POLICY = 'STANDARD'"},

  {{.provisioning_ms = 5000}, "provisioning_gen2 14.40 RESOURCE_CONSTRAINT = 'STANDARD_GEN_2'"},
  {{.provisioning_ms = 2000}, "stable"},
  {{.auto_suspend = "30", .auto_resume = false, .provisioning_ms = 2001}, "provisioning_enable_auto_resume 14.40 AUTO_RESUME = TRUE"},
  {{.auto_suspend = "59", .provisioning_ms = 2001}, "provisioning_increase_suspend 14.40 AUTO_SUSPEND = 60"},
  {{.auto_suspend = "60", .provisioning_ms = 2001}, "provisioning_increase_suspend_300 14.40 AUTO_SUSPEND = 300"},
  {{.auto_suspend = "299", .provisioning_ms = 2001}, "provisioning_increase_suspend_300 14.40 AUTO_SUSPEND = 300"},
  {{.min = 0, .max = 2, .provisioning_ms = 2001}, "provisioning_warm_cluster 14.40 MIN_CLUSTER_COUNT = 1"},
  {{.gen2 = true, .provisioning_ms = 2001}, "no_lever"},

  {{.size = "Large", .load = 10, .exec_sec = 0.1}, "oversized_scale_down 72.00 WAREHOUSE_SIZE = 'MEDIUM'"},
  {{.size = "X-Small", .load = 10, .exec_sec = 0.1}, "oversized_at_minimum"},
  {{.size = "Large", .max = 2, .load = 10, .exec_sec = 0.1}, "oversized_disable_mcw 72.00 MAX_CLUSTER_COUNT = 1"},
  {{.size = "Large", .min = 2, .max = 2, .load = 10, .exec_sec = 0.1},
   "oversized_disable_mcw 72.00 MAX_CLUSTER_COUNT = 1, MIN_CLUSTER_COUNT = 1"},
  {{.size = "Large", .load = 49, .exec_sec = 0.49}, "oversized_scale_down 72.00 WAREHOUSE_SIZE = 'MEDIUM'"},
  {{.size = "Large", .load = 50, .exec_sec = 0.49}, "stable"},
  {{.size = "Large", .load = 49, .exec_sec = 0.5}, "stable"},
  {{.size = "Large", .load = 49, .exec_sec = 0.49, .overload_ratio = 0.01, .overload_sec = 0.01}, "stable"},
  {{.size = "Large", .queries = 25, .dml = 5, .load = 49, .exec_sec = 0.49}, "oversized_scale_down 72.00 WAREHOUSE_SIZE = 'MEDIUM'"},
  {{.size = "Large", .queries = 100, .dml = 21, .load = 49, .exec_sec = 0.49}, "oversized_write_heavy"},
  {{.size = "Large", .max = 2, .load = 30, .exec_sec = 0.49}, "oversized_scale_down 72.00 WAREHOUSE_SIZE = 'MEDIUM'"},

  {{.idle = 0.5, .overload_ratio = 0.4, .suspends = 30}, "idle_reduce_auto_suspend 96.00 AUTO_SUSPEND = 60, masking query_overload"},
  {{.type = "ADAPTIVE", .idle = 0.5, .suspends = 30}, "stable"},
  {{.queries = 19, .idle = 0.5, .suspends = 30}, "insufficient_data"},
};

const std::vector<WarehouseCase> standard_cases{
  {{.auto_suspend = "60", .idle = 0.5, .load = 90}, "idle_consolidate_standard 36.00 no DDL"},
  {{.auto_suspend = "60", .economy = true, .min = 2, .max = 3, .idle = 0.5}, "idle_consolidate_standard 36.00 no DDL"},
  {{.size = "Medium", .credits = 60, .load = 100, .overload_ratio = 0.4}, "overload_scale_up_standard 144.00 WAREHOUSE_SIZE = 'LARGE'"},
  {{.size = "xsmall", .overload_ratio = 0.4}, "overload_scale_up_standard 14.40 WAREHOUSE_SIZE = 'SMALL'"},
  {{.size = "2X-Large", .overload_ratio = 0.4}, "overload_scale_up_standard 14.40 WAREHOUSE_SIZE = '3X-LARGE'"},
  {{.size = "6X-Large", .overload_ratio = 0.4}, "overload_at_max_standard 14.40 no DDL"},
};
// clang-format on

void add_cases(Account& account, const std::vector<WarehouseCase>& cases) {
  for (std::size_t i = 0; i < cases.size(); ++i) account.warehouse(formatted("WH_{}", i), cases[i].spec);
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

const Advice& warehouses() {
  static const Advice advice = [] {
    Account account;
    add_cases(account, enterprise_cases);
    account.warehouse("my \"odd\" one", {.idle = 0.5, .suspends = 30});
    account.warehouse("=SUM(A1)", {.idle = 0.5, .suspends = 30});
    account.warehouse("CLOUD_SERVICES", {});
    account.add("warehouse_metering_history", {{"warehouse_name", "CLOUD_SERVICES"},
                                               {"start_time", time_text(-1, 9)},
                                               {"credits_used", 50},
                                               {"credits_used_compute", 1},
                                               {"credits_attributed_compute_queries", 1}});
    return account.advise();
  }();
  return advice;
}

const Advice& standard_edition() {
  static const Advice advice = [] {
    Account account;
    account.settings.values.set("snowflake_enterprise_edition", "false");
    add_cases(account, standard_cases);
    for (const auto& [view, sql] : std::map<std::string, std::string>{
             {"full", R"(select * from "DB".analytics.full)"},
             {"partial", "select * from analytics.partial p"},
             {"bare", "select 1 from x, bare"},
             {"unread", "select 'unread', unread_too /* unread */ from other.unread -- unread"}}) {
      account.model(view, "view");
      account.query({.model = view, .type = "CREATE_VIEW"});
      account.query({.times = 60, .type = "SELECT", .app = "", .sql = sql, .seconds = 45});
    }
    return account.advise();
  }();
  return advice;
}

/// The first `spilling` of the job's models spill a little.
void add_job(Account& account, const Query& job, int models, int spilling, double spilling_s, double other_s) {
  for (int i = 0; i < models; ++i) {
    Query query = job;
    query.model = formatted("{}_{}", job.model, i);
    query.seconds = i < spilling ? spilling_s : other_s;
    query.local_gb = i < spilling ? 0.01 : 0;
    account.query(query);
  }
}

void add_jobs(Account& account) {
  const auto job = [&](const std::string& name, int models, int spilling, double spilling_s, double other_s) {
    account.show(to_upper(name), {.size = "Medium"});
    add_job(account, {.model = name, .warehouse = to_upper(name), .job = name}, models, spilling, spilling_s, other_s);
  };
  job("few", 10, 2, 800, 20);
  job("many", 8, 4, 400, 40);
  job("mild", 10, 2, 200, 60);
  job("slight", 10, 1, 20, 30);
  job("share_249", 4, 1, 747, 751);
  job("share_250", 4, 1, 250, 250);
  job("share_749", 4, 1, 2247, 251);
  job("share_750", 4, 1, 900, 100);
  job("models_251", 199, 50, 447, 50);
  add_job(account, {.model = "invoked", .warehouse = "SMALL", .invocation = "inv1"}, 4, 1, 300, 10);
  add_job(account, {.model = "sharing", .warehouse = "SMALL", .job = "sharing"}, 2, 1, 50, 50);
  add_job(account, {.model = "jobless", .warehouse = "SMALL"}, 4, 1, 300, 10);
}

const Advice& spill() {
  static const Advice advice = [] {
    Account account;
    for (const char* size : {"Small", "Medium", "Large", "X-Large", "2X-Large"})
      account.show(to_upper(size), {.size = size});
    account.query({.model = "remote", .warehouse = "SMALL", .seconds = 120, .remote_gb = 2, .job = "7"});
    account.query({.model = "heavy", .warehouse = "MEDIUM", .seconds = 250, .local_gb = 60});
    account.query({.model = "huge", .warehouse = "2X-LARGE", .day = -3, .seconds = 600, .local_gb = 30, .hash = "h"});
    account.add(
        "query_operator_stats",
        {{"query_id",
          account.query({.model = "huge", .warehouse = "2X-LARGE", .seconds = 60, .local_gb = 30, .hash = "h"})},
         {"operator_type", "Sort"},
         {"operator_statistics", R"({"spilling": {"bytes_spilled_local_storage": 9}})"},
         {"execution_time_breakdown", R"({"local_disk_io": 0.2, "remote_disk_io": 0.05, "processing": 0.7})"}});
    for (const auto& [model, prior, recent] :
         std::vector<std::tuple<std::string, double, double>>{{"new_49", 0, 49},
                                                              {"level", 2, 2},
                                                              {"old", 3, 0},
                                                              {"minor", 0, 0.5},
                                                              {"new_50", 0, 50},
                                                              {"one", 0, 1},
                                                              {"up_20", 10, 12},
                                                              {"up_21", 10, 12.1}}) {
      account.query({.model = model, .day = -20, .local_gb = prior});
      account.query({.model = model, .day = -5, .local_gb = recent});
    }
    account.query({.model = "over_on_large", .warehouse = "LARGE", .local_gb = 50.01});
    account.query({.model = "over_on_xlarge", .warehouse = "X-LARGE", .local_gb = 50.01});
    account.query({.model = "little_remote", .remote_gb = 0.01});
    account.model("written");
    account.query({.type = "INSERT", .app = "", .sql = "insert into db.analytics.written select 1", .remote_gb = 1});
    account.query({.type = "INSERT", .app = "", .sql = "insert into db.raw.no_model select 1", .remote_gb = 1});
    add_jobs(account);
    return account.advise();
  }();
  return advice;
}

std::string size_up(const Signal& signal) {
  return formatted("{} {} rank {}, {}, {} h, +{}", signal.id(), to_string(signal.status), static_cast<int>(signal.rank),
                   change_in(signal.ddl), cents(signal.hours_saved), cents(signal.cost_change));
}

void add_view(Account& account, const std::string& name, const std::string& warehouse, int reads, double seconds,
              double gb) {
  account.model(name, "view");
  account.query({.model = name, .warehouse = warehouse, .type = "CREATE_VIEW"});
  account.query({.times = reads - 1, .type = "SELECT", .app = "", .seconds = seconds, .reads = name});
  account.query({.type = "SELECT", .app = "", .seconds = seconds, .scanned_gb = gb, .reads = name});
}

void add_tables(Account& account) {
  account.rebuilt_table("merged", {.warehouse = "MEDIUM"});
  account.rebuilt_table("appended", {.warehouse = "SMALL", .key = Key::none});
  account.rebuilt_table("rare", {.rebuilds = 10});
  account.rebuilt_table("duplicated", {.key = Key::duplicated});
  account.rebuilt_table("tripling", {.rebuilds = 0});
  for (int i = 0; i < 14; ++i)
    account.query({.model = "tripling", .day = i - 14, .seconds = 400, .rows = std::pow(3, i)});
  account.rebuilt_table("twice", {.rebuilds = 2});
  account.rebuilt_table("shrinking", {.redundancy = 1.1});
  account.rebuilt_table("unprobed", {.key = Key::unprobed});
  account.rebuilt_table("timeless", {.watermark = false});
  account.rebuilt_table("deleted_from", {});
  account.query({.model = "deleted_from", .type = "DELETE"});
  account.rebuilt_table("redundancy_70", {.redundancy = 0.70});
  account.rebuilt_table("redundancy_69", {.redundancy = 0.6999});
  for (const int mean : {120, 119}) {
    const std::string name = formatted("mean_{}", mean);
    account.rebuilt_table(name, {.rebuilds = 14, .seconds = (15.0 * mean - 400) / 14});
    account.query({.model = name, .day = -2, .seconds = 400, .rows = 1e6});
  }

  account.rebuilt_table("by_sluice", {.rebuilds = 0});
  for (int day = -14; day < 0; ++day) {
    for (const auto& [type, sql] : std::vector<std::pair<std::string, std::string>>{
             {"CREATE_TABLE_AS_SELECT", formatted("CREATE TABLE analytics.sluice_build_9f_{}_0 AS select 1", -day)},
             {"CREATE_TABLE", "CREATE OR REPLACE TABLE analytics.by_sluice CLONE analytics.sluice_build_9f_1_0"},
             {"UPDATE", "UPDATE analytics.sluice_fence_9f SET sequence = 2"},
             {"DELETE", R"(DELETE FROM "ANALYTICS"."SLUICE_LEDGER" WHERE true)"},
             {"INSERT", "INSERT INTO analytics.audit_log VALUES (1)"}}) {
      const bool builds = type == "CREATE_TABLE_AS_SELECT";
      account.query({.model = "by_sluice",
                     .warehouse = "MEDIUM",
                     .day = day,
                     .type = type,
                     .app = "sluice",
                     .sql = sql,
                     .seconds = builds ? 400 : 0.1,
                     .rows = day == -14 ? 995'200 : 1e6});
    }
  }
}

const Advice& models() {
  static const Advice advice = [] {
    Account account;
    for (const char* size : {"Small", "Medium", "Large"}) account.show(to_upper(size), {.size = size});
    add_tables(account);

    add_view(account, "chained", "", 60, 45, 0);
    account.query({.model = "chained", .times = 3, .type = "CREATE_VIEW"});
    account.model("between", "ephemeral").parents = {node("chained")};
    account.model("fed").parents = {node("between")};
    account.query({.model = "fed", .times = 10});
    add_view(account, "read_50", "LARGE", 50, 10, 11);
    add_view(account, "read_51", "LARGE", 51, 10, 11);
    add_view(account, "scan_10", "LARGE", 51, 10, 10);
    add_view(account, "winner", "", 90, 100, 1);
    add_view(account, "runner_up", "", 50, 100, 1);
    account.model("fed_twice").parents = {node("winner"), node("runner_up")};
    account.query({.model = "fed_twice"});

    account.scanned_table("filter_50", {});
    account.scanned_table("filter_33", {.filtering = 0.33});
    account.scanned_table("filter_32", {.filtering = 0.32});
    account.scanned_table("unanalysed", {.filtering = -1});
    account.scanned_table("pruned", {.scan_ratio = 0.5});
    account.scanned_table("gb_99", {.gb = 99});
    account.scanned_table("good", {.reads = 10, .dml = 1});
    account.scanned_table("trivial", {.reads = 10, .seconds = 5, .dml = 1});
    return account.advise();
  }();
  return advice;
}

void add_ai_calls(Account& account, const std::string& model, int queries, double credits, int input, int output,
                  int failed = 0) {
  for (int i = 0; i < queries; ++i) {
    account.add(
        "cortex_ai_functions_usage_history",
        {{"start_time", time_text(-1)},
         {"model_name", model},
         {"function_name", "COMPLETE"},
         {"query_id", formatted("{}{}", model, i)},
         {"query_tag", ""},
         {"credits", credits / queries},
         {"is_completed", i < failed ? "false" : "true"},
         {"metrics",
          formatted(
              R"([{{"key": {{"metric": "input"}}, "value": {}}}, {{"key": {{"metric": "output"}}, "value": {}}}])",
              input, output)}});
  }
}

void add_agent(Account& account, const std::string& name, int day, int requests, int users, double credits) {
  for (int i = 0; i < requests; ++i) {
    account.add("cortex_agent_usage_history", {{"start_time", time_text(day)},
                                               {"request_id", formatted("{}{}{}", name, day, i)},
                                               {"agent_database_name", "DB"},
                                               {"agent_schema_name", "AI"},
                                               {"agent_name", name},
                                               {"user_id", i % users},
                                               {"token_credits", credits / requests}});
  }
}

const Advice& queries_and_ai() {
  static const Advice advice = [] {
    Account account;
    account.settings.values.set("include_full_platform_insights", "true");
    account.settings.values.set("expensive_query_usd", 500);
    for (int day = -6; day < 0; ++day) {
      account.query({.model = "costly", .day = day, .credits = 9.5, .hash = "costly"});
      account.query({.model = "cheaper", .day = day, .credits = 0.95, .hash = "cheaper"});
    }
    account.query({.model = "unattributed", .warehouse = "WH", .seconds = 30, .hash = "unattributed"});
    account.query({.warehouse = "WH", .type = "SELECT", .app = "", .seconds = 10});
    account.meter("WH", -1, 4, 0);
    account.add("sessions", {{"session_id", "77"}, {"client_environment", R"({"APPLICATION": "dbt"})"}});
    account.query({.type = "SELECT",
                   .app = "",
                   .sql = "/* {\"app\": broken */ select 1",
                   .credits = 2,
                   .hash = "by_session",
                   .session = "77"});
    account.query({.type = "SELECT", .app = "", .credits = 99, .hash = "not_dbt"});

    add_ai_calls(account, "terse", 9, 30, 50, 99);
    add_ai_calls(account, "wordy", 9, 30, 50, 100);
    add_ai_calls(account, "bloated", 10, 3, 10'001, 500);
    add_ai_calls(account, "busy", 101, 3, 600, 100);
    add_ai_calls(account, "failing", 10, 6, 100, 100, 3);
    add_ai_calls(account, "lopsided", 10, 3, 5100, 100);
    for (const auto& [service, prior, recent] : std::vector<std::tuple<std::string, double, double>>{
             {"AI_SERVICES", 10, 12}, {"CORTEX_AGENTS", 10, 12.1}, {"CORTEX_CODE_CLI", 0, 1}, {"PIPE", 0, 9}}) {
      account.add("metering_history",
                  {{"service_type", service}, {"start_time", time_text(-10)}, {"credits_used", prior}});
      account.add("metering_history",
                  {{"service_type", service}, {"start_time", time_text(-3)}, {"credits_used", recent}});
    }
    add_agent(account, "RUNAWAY", -10, 20, 9, 2);
    add_agent(account, "RUNAWAY", -1, 40, 9, 4);
    add_agent(account, "LONELY", -1, 5, 3, 11);
    add_agent(account, "BLOATED", -1, 12, 9, 3);
    add_agent(account, "USUAL", -1, 20, 9, 2);
    return account.advise();
  }();
  return advice;
}

const Advice& deferrals() {
  static const Advice advice = [] {
    Account account;
    account.settings.values.set("expensive_query_usd", 500);
    const auto spills = [&](const std::string& model) {
      account.query({.model = model, .type = "SELECT", .remote_gb = 1});
    };
    account.rebuilt_table("three", {});
    account.scanned_table("three", {.seconds = 800, .dml = 0});
    account.scanned_table("two", {});
    account.rebuilt_table("unsure", {.key = Key::duplicated});
    account.scanned_table("trivial", {.reads = 10, .seconds = 4.37, .dml = 1});
    account.query({.model = "costly", .credits = 57, .hash = "costly"});
    for (const char* model : {"three", "two", "unsure", "trivial", "costly"}) spills(model);

    for (const char* name : {"BLOCKED", "UNSURE", "CLUSTERED", "COSTLY", "UNQUEUED", "READ"})
      account.warehouse(name, {.overload_ratio = 0.4});
    account.rebuilt_table("queued", {.warehouse = "BLOCKED", .overload_ratio = 0.4});
    account.rebuilt_table("queued_too", {.warehouse = "BLOCKED", .overload_ratio = 0.4});
    account.rebuilt_table("queued_unsure", {.warehouse = "UNSURE", .key = Key::duplicated, .overload_ratio = 0.4});
    account.scanned_table("queued_scans", {.warehouse = "CLUSTERED", .dml = 0, .overload_ratio = 0.4});
    account.query(
        {.model = "queued_costly", .warehouse = "COSTLY", .overload_ratio = 0.4, .credits = 57, .hash = "queued"});
    account.rebuilt_table("never_queued", {.warehouse = "UNQUEUED", .rebuilds = 0});
    for (int i = 0; i < 14; ++i)
      account.query({.model = "never_queued", .warehouse = "UNQUEUED", .day = -1 - (i % 6), .seconds = 400, .rows = 9});
    account.model("read_queued", "view");
    account.query({.warehouse = "READ",
                   .times = 60,
                   .type = "SELECT",
                   .app = "",
                   .seconds = 45,
                   .overload_ratio = 0.4,
                   .reads = "read_queued"});

    account.warehouse("OVERSIZED", {.size = "Large", .queries = 120, .load = 10, .exec_sec = 0.1});
    account.warehouse("IDLE", {.idle = 0.5, .suspends = 30});
    account.warehouse("UNDERLOADED", {.auto_suspend = "60", .queries = 120, .idle = 0.5, .load = 10});
    for (const std::string name : {"OVERSIZED", "IDLE", "UNDERLOADED"}) {
      account.rebuilt_table("on_" + to_lower(name), {.warehouse = name, .key = Key::unprobed, .rebuilds = 0});
      for (int i = 0; i < 14; ++i) {
        account.query({.model = "on_" + to_lower(name),
                       .warehouse = name,
                       .day = -1 - (i % 6),
                       .seconds = 400,
                       .load = 10,
                       .rows = 9});
      }
    }

    for (const auto& [name, third] : std::map<std::string, double>{{"plain", 20}, {"fixable", 20}, {"under", 19.9}}) {
      account.show(to_upper(name), {});
      for (const auto& [suffix, gb] : std::map<std::string, double>{{"_a", 40}, {"_b", 40}, {"_c", third}}) {
        account.query({.model = name + suffix, .warehouse = to_upper(name), .type = "SELECT", .local_gb = gb});
      }
    }
    account.rebuilt_table("fixable_a", {});
    account.scanned_table("fixable_b", {});
    return account.advise();
  }();
  return advice;
}

const Advice& own_runs() {
  static const Advice advice = [] {
    Account account;
    const TempDir log;
    std::string lines;
    const auto ran = [&](const std::string& model, const std::string& strategy, int runs,
                         const nlohmann::json& figures) {
      account.model(model, strategy == "none" ? "table" : "incremental").tuning = "as now";
      for (int run = 0; run < runs; ++run) {
        nlohmann::json line{{"format_version", 1},
                            {"start_time", day_text(run - runs) + "T02:00:00Z"},
                            {"node_id", node(model)},
                            {"materialization", account.model(model).materialization},
                            {"strategy", strategy},
                            {"tuning", "as now"},
                            {"succeeded", true},
                            {"mode", "concurrent"},
                            {"workers", 8},
                            {"delete_waits", true},
                            {"row_count", 1000 + run},
                            {"batches", 40},
                            {"queries", 40},
                            {"seconds", 60},
                            {"evaluate_seconds", 100},
                            {"wait_seconds", 0},
                            {"publish_seconds", 0}};
        line.update(figures);
        lines += '\n' + line.dump();
      }
    };
    ran("static", "none", 3, nlohmann::json::object());
    ran("quick", "none", 3, {{"seconds", 29}});
    lines += "\n{\"format_version\": 1, \"node_id\": \"cut sho";
    ran("waiting", "microbatch", 1, {{"wait_seconds", 101}});
    ran("half_waiting", "microbatch", 1, {{"wait_seconds", 100}});
    ran("staged", "microbatch", 1, {{"wait_seconds", 900}, {"mode", "staged"}});
    ran("tiny", "microbatch", 1, {{"evaluate_seconds", 20}});
    ran("retuned", "microbatch", 1, {{"evaluate_seconds", 20}, {"tuning", "as it was"}});
    ran("spooling", "partition", 2, {{"spool_errors", 3}, {"out_of_spool", {"'kit'"}}});
    ran("spooled_once", "partition", 1, {{"spool_errors", 3}});
    log.write("runs.jsonl", lines);
    advisor::Inquiry inquiry = account.inquiry();
    inquiry.usage_dir.reset();
    inquiry.run_log_dir = log.path();
    return advisor::advise(inquiry);
  }();
  return advice;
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
           {"failing/COMPLETE/untagged", "ai_token_efficiency actionable P1 43.80 high_failure_rate"},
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
  CHECK(own_runs().backlog.size() == 4);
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
