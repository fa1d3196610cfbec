#include "core/advisor/measure/metrics.hpp"

#include <sluice/sdk/text.hpp>

#include "core/advisor/usage/store.hpp"
#include "core/time/spelling.hpp"

namespace sluice::advisor {
namespace {

using Texts = std::vector<std::vector<std::string>>;

std::string plain(const std::string& name) { return to_upper(replace_all(name, "\"", "")); }

void fill_graph(Store& store, const ModelGraph& graph) {
  Texts models;
  Texts edges;
  for (const GraphModel& model : graph.models) {
    models.push_back({model.node_id, plain(model.relation.catalog), plain(model.relation.schema),
                      plain(model.relation.name), model.materialization, model.strategy, model.warehouse,
                      model.cluster_by, model.checksum, model.tuning, model.reads_itself ? "true" : "false",
                      join(model.traceable, "\n")});
    for (const std::string& parent : model.parents) edges.push_back({parent, model.node_id});
  }
  store.fill("graph_models",
             "node_id VARCHAR, catalog VARCHAR, schema_name VARCHAR, name VARCHAR, materialization VARCHAR, "
             "strategy VARCHAR, warehouse VARCHAR, cluster_by VARCHAR, checksum VARCHAR, tuning VARCHAR, reads_itself "
             "BOOLEAN, "
             "traceable VARCHAR",
             models);
  store.fill("graph_edges", "parent VARCHAR, child VARCHAR", edges);
}

}  // namespace

void link_facts_to_models(Store& store, const ModelGraph& graph, const Settings& settings, Date as_of) {
  Record parameters = settings.values;
  parameters.set("as_of", "DATE " + quoted_text(iso_date(as_of)));
  store.bind(std::move(parameters));
  const std::vector<std::string> own_project{graph.project.empty() ? "*" : graph.project};
  store.execute(
      formatted("SET VARIABLE projects = {}; SET VARIABLE excluded_schemas = {}; SET VARIABLE excluded_targets = {}",
                sql_list(settings.monitored_projects.empty() ? own_project : settings.monitored_projects),
                sql_list(settings.excluded_schemas), sql_list(settings.excluded_targets)));
  fill_graph(store, graph);
  store.run("conventions");
  store.run("entities");
}

std::map<std::string, EntityState> read_entities(Store& store) {
  std::map<std::string, EntityState> entities;
  for (const char* view : {"warehouse_states", "model_states", "job_states"}) {
    for (const Record& row : store.read(formatted("FROM {}", view))) {
      Record::Values fingerprint = row.values();
      for (const char* other : {"entity", "listed", "in_scope", "last_change"}) fingerprint.erase(other);
      entities[row.text("entity")] = {Record{std::move(fingerprint)}, row.flag("listed"), row.flag("in_scope"),
                                      row.time("last_change").value_or(Instant{})};
    }
  }
  return entities;
}

std::map<std::string, Activity> read_activity(Store& store, const std::map<std::string, Date>& since) {
  std::map<std::string, Activity> traces;
  if (since.empty()) return traces;
  Texts traced;
  for (const auto& [entity, date] : since) traced.push_back({entity, iso_date(date)});
  store.fill("traced", "entity VARCHAR, since TIMESTAMP", traced);
  store.run("traces");
  for (const Record& row : store.read("FROM traced_days ORDER BY entity, day")) {
    traces[row.text("entity")].days.push_back({date_of(*row.time("day")), row.number("queries"), row.number("reads"),
                                               row.number("usd"), row.number("covered")});
  }
  for (const Record& row : store.read("FROM traced_events ORDER BY entity, start_time, shows")) {
    traces[row.text("entity")].events.push_back({*row.time("start_time"), row.text("shows"), row.number("size_step")});
  }
  return traces;
}

Metrics measure(Store& store, const Settings& settings, const std::map<std::string, Instant>& window_starts) {
  Texts starts;
  for (const auto& [name, since] : window_starts) starts.push_back({name, timestamp_text(Zone{}.wall_clock(since))});
  store.fill("window_starts", "name VARCHAR, since TIMESTAMP", starts);

  Metrics metrics;
  if (store.value("SELECT count(*) > 0 FROM model_runs") == "true") {
    store.run("runs");
    metrics.runs = store.read("FROM run_metrics ORDER BY node_id");
  }
  if (settings.values.flag("include_full_platform_insights")) {
    store.run("ai");
    metrics.ai_services = store.read("FROM ai_service_metrics ORDER BY entity");
    metrics.ai_functions = store.read("FROM ai_function_metrics ORDER BY entity");
    metrics.ai_agents = store.read("FROM ai_agent_metrics ORDER BY entity");
  }
  for (const char* script : {"warehouses", "spill", "materialization", "clustering", "queries"}) store.run(script);
  metrics.warehouses = store.read("FROM warehouse_metrics ORDER BY warehouse");
  metrics.model_spill = store.read("FROM spill_metrics ORDER BY entity, relation");
  metrics.warehouse_spill = store.read("FROM warehouse_spill_metrics ORDER BY warehouse");
  metrics.jobs = store.read("FROM job_metrics ORDER BY time_share DESC, job, node_id");
  metrics.rebuilt_tables = store.read("FROM incremental_metrics ORDER BY node_id, relation");
  metrics.views = store.read("FROM view_metrics ORDER BY node_id, relation");
  metrics.scanned_tables = store.read("FROM clustering_metrics ORDER BY node_id, relation");
  metrics.clustering_columns = store.read("FROM clustering_columns ORDER BY column_score DESC, ordinal, second_choice");
  metrics.queries = store.read("FROM query_metrics ORDER BY round(credits, 9) DESC, query_hash");
  metrics.most_read = store.read("FROM most_read ORDER BY reads DESC, node_id, relation");
  return metrics;
}

}  // namespace sluice::advisor
