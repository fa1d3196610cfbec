#include "tests/advisor/case_accounts.hpp"

#include <nlohmann/json.hpp>

namespace sluice::testing {
namespace {

using advisor::Advice;
using Key = RebuiltTable::Key;

void add_cases(Account& account, const std::vector<WarehouseCase>& cases) {
  for (std::size_t i = 0; i < cases.size(); ++i) account.warehouse(formatted("WH_{}", i), cases[i].spec);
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

void add_tables(Account& account) {
  account.rebuilt_table("merged", {.warehouse = "MEDIUM"});
  account.rebuilt_table("appended", {.warehouse = "SMALL", .key = Key::none});
  account.rebuilt_table("rare", {.rebuilds = 10});
  account.rebuilt_table("plain", {});
  account.model("plain").traceable = {"*"};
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

void add_ai_calls(Account& account, const std::string& model, int queries, double credits, int input, int output,
                  int running = 0) {
  for (int i = 0; i < queries; ++i) {
    account.add(
        "cortex_ai_functions_usage_history",
        {{"start_time", time_text(-1)},
         {"model_name", model},
         {"function_name", "COMPLETE"},
         {"query_id", formatted("{}{}", model, i)},
         {"query_tag", ""},
         {"credits", credits / queries},
         {"is_completed", i < running ? "false" : "true"},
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

}  // namespace

void add_view(Account& account, const std::string& name, const std::string& warehouse, int reads, double seconds,
              double gb) {
  account.model(name, "view");
  account.query({.model = name, .warehouse = warehouse, .type = "CREATE_VIEW"});
  account.query({.times = reads - 1, .type = "SELECT", .app = "", .seconds = seconds, .reads = name});
  account.query({.type = "SELECT", .app = "", .seconds = seconds, .scanned_gb = gb, .reads = name});
}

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
  {{.auto_suspend = "60", .economy = true, .max = 3, .idle = 0.5, .spindowns = 60}, "no_lever"},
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
  {{.size = "X6LARGE", .max = 10, .overload_ratio = 0.4}, "overload_at_max_mcw 14.40 no DDL"},
  {{.size = "4X-Large", .max = 10, .gen2 = true, .overload_ratio = 0.4}, "overload_at_max_mcw 14.40 no DDL"},
  {{.size = "", .max = 10, .overload_ratio = 0.4}, "settings_unknown"},
  {{.economy = true, .max = 10, .overload_ratio = 0.4}, "overload_switch_scaling_policy 14.40 SCALING_POLICY = 'STANDARD'"},

  {{.provisioning_ms = 5000}, "provisioning_gen2 14.40 GENERATION = '2'"},
  {{.provisioning_ms = 2000}, "stable"},
  {{.auto_suspend = "30", .auto_resume = false, .provisioning_ms = 2001}, "provisioning_enable_auto_resume 14.40 AUTO_RESUME = TRUE"},
  {{.auto_suspend = "59", .provisioning_ms = 2001}, "provisioning_increase_suspend 14.40 AUTO_SUSPEND = 60"},
  {{.auto_suspend = "60", .provisioning_ms = 2001}, "provisioning_increase_suspend_300 14.40 AUTO_SUSPEND = 300"},
  {{.auto_suspend = "299", .provisioning_ms = 2001}, "provisioning_increase_suspend_300 14.40 AUTO_SUSPEND = 300"},
  {{.min = 0, .max = 2, .provisioning_ms = 2001}, "provisioning_warm_cluster 14.40 MIN_CLUSTER_COUNT = 1"},
  {{.gen2 = true, .provisioning_ms = 2001}, "no_lever"},
  {{.size = "5X-Large", .provisioning_ms = 2001}, "no_lever"},
  {{.size = "Medium", .type = "SNOWPARK-OPTIMIZED", .provisioning_ms = 2001}, "no_lever"},

  {{.size = "Large", .load = 10, .exec_sec = 0.1}, "oversized_scale_down 72.00 WAREHOUSE_SIZE = 'MEDIUM'"},
  {{.size = "X-Small", .load = 10, .exec_sec = 0.1}, "oversized_at_minimum"},
  {{.size = "Medium", .type = "SNOWPARK-OPTIMIZED", .load = 10, .exec_sec = 0.1}, "oversized_at_minimum"},
  {{.size = "", .load = 10, .exec_sec = 0.1}, "settings_unknown"},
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
  {{.size = "4X-Large", .gen2 = true, .overload_ratio = 0.4}, "overload_at_max_standard 14.40 no DDL"},
};
// clang-format on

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
    account.show("LARGEST", {.size = "6X-Large"});
    account.query({.model = "remote_on_largest", .warehouse = "LARGEST", .remote_gb = 1});
    for (const char* model : {"largest_a", "largest_b", "largest_c"})
      account.query({.model = model, .warehouse = "LARGEST", .local_gb = 40, .job = "largest"});
    return account.advise();
  }();
  return advice;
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
    add_ai_calls(account, "running", 10, 6, 100, 100, 3);
    add_ai_calls(account, "lopsided", 10, 3, 5100, 100);
    for (const auto& [service, prior, recent] :
         std::vector<std::tuple<std::string, double, double>>{{"AI_SERVICES", 10, 12},
                                                              {"CORTEX_AGENTS", 10, 12.1},
                                                              {"CORTEX_CODE_CLI", 0, 1},
                                                              {"PIPE", 0, 9},
                                                              {"AI_FUNCTIONS", 0, 1},
                                                              {"AI_INFERENCE", 0, 1},
                                                              {"CORTEX_SEARCH", 0, 1},
                                                              {"SNOWFLAKE_COCO_CLI", 0, 1},
                                                              {"SNOWFLAKE_COWORK", 0, 1}}) {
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
    const nlohmann::json same_again{{"id", "a"}, {"n", 7}, {"s", 4}};
    ran("reloading", "partition", 11, {{"source", "raw.events"}, {"loaded", nlohmann::json::array({same_again})}});
    ran("seldom", "partition", 10, {{"source", "raw.events"}, {"loaded", nlohmann::json::array({same_again})}});
    ran("quick", "none", 3, {{"seconds", 29}});
    ran("split", "none", 3, {{"split", "by day on day"}});
    ran("editable", "none", 3, {{"edit", "LIMIT on line 3 compares rows of different days: move it"}});
    lines += "\n{\"format_version\": 1, \"node_id\": \"cut sho";
    ran("waiting", "microbatch", 1, {{"wait_seconds", 101}});
    ran("half_waiting", "microbatch", 1, {{"wait_seconds", 100}});
    ran("staged", "microbatch", 1, {{"wait_seconds", 900}, {"mode", "staged"}});
    ran("tiny", "microbatch", 1, {{"evaluate_seconds", 20}});
    ran("retuned", "microbatch", 1, {{"evaluate_seconds", 20}, {"tuning", "as it was"}});
    ran("spooling", "partition", 2, {{"spool_errors", 3}, {"out_of_spool", {"'kit'"}}});
    ran("spooled_once", "partition", 1, {{"spool_errors", 3}});
    log.write("runs.jsonl", lines);
    advisor::AdviceRequest request = account.request();
    request.usage_dir.reset();
    request.run_log_dirs = {log.path()};
    return advisor::advise(request);
  }();
  return advice;
}

}  // namespace sluice::testing
