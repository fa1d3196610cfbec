#include "core/relay/assignment.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "core/base/digest.hpp"
#include "core/project/graph.hpp"
#include "core/state/owner.hpp"
#include "core/time/spelling.hpp"

namespace sluice::relay {
namespace {

// dbt has no command that ends a dead run's lease, so the lease is short, and a run waits for one to run out.
constexpr int lease_seconds = 60;
constexpr std::chrono::seconds longest_wait{lease_seconds + 15};
// A scheduler may start a dbt command for each model at once, and they meet at the ledger's gate.
constexpr int retries = 8;
constexpr int first_retry_ms = 50;

Instant instant_of(const Json& seconds) { return Instant{std::chrono::seconds{seconds.get<std::int64_t>()}}; }

/// The keys of meta.sluice that the plugin passes on.
Setting as_setting(const std::string& key, const Json& value) {
  if (!value.is_object())
    return {Setting::Kind::text, key, value.is_string() ? value.get<std::string>() : value.dump()};
  Setting table{Setting::Kind::table, key};
  for (const auto& [name, item] : value.items()) table.items.push_back(as_setting(name, item));
  return table;
}

void read_table(const Json& given, Node& node) {
  node.name = given.at("name");
  const Json& relation = given.at("relation");
  node.relation = {relation.at(0), relation.at(1), relation.at(2)};
  if (const std::string column = given.at("event_time"); !column.empty()) {
    node.event_time = {unquoted(column), given.value("event_time_format", "")};
  }
}

/// A parent with `changes`. Whatever it is to dbt, it is complete by now, as a source is.
Source read_tracked(const Json& given) {
  Source source;
  read_table(given, source);
  const Setting keys = as_setting("", given.at("settings"));
  source.changes = read_changes({keys, "meta.sluice of " + source.name, {"changes", "changes_since"}}, {});
  return source;
}

void read_guards(const Json& given, Model& model) {
  const Setting settings = as_setting("", given);
  const SettingsReader keys{settings, "meta.sluice", {"max_shrink", "frozen_before", "undo_for"}};
  model.undo_for = keys.parsed("undo_for", parse_age);
  if (const Setting* share = keys.find("max_shrink")) model.audits.max_shrink = read_max_shrink(*share);
  model.batching->frozen_before =
      keys.parsed("frozen_before", [](std::string_view text) { return Horizon::parse(text, {}); });
}

/// A microbatch model, or else something that passes its parents' rows on, as a view does.
ModelDraft read_node(const Json& node) {
  ModelDraft draft;
  Model& model = draft.model;
  read_table(node, model);
  if (node.contains("batch_size")) {
    model.materialized = Materialization::incremental;
    model.strategy = Strategy::microbatch;
    model.batching = {.size = parse_span(node.at("batch_size").get<std::string>()),
                      .begin = instant_of(node.at("begin"))};
    model.definition = digest(node.at("checksum").get<std::string>());
    model.context = digest(to_string(model.batching->size));
    model.state_schema = node.at("state_schema");
  } else if (const std::string kind = node.value("materialized", "view"); kind != "view") {
    model.materialized = kind == "incremental" ? Materialization::incremental : Materialization::table;
    model.reuse = Reusing::off;
  }
  for (const Json& parent : node.at("parents")) draft.references.push_back({.name = parent, .whole = false});
  return draft;
}

/// Linking digests a model's SQL, which these lack.
void restore_definitions(Project& project, const std::vector<ModelDraft>& drafts) {
  std::map<std::string, const Model*> given;
  for (const ModelDraft& draft : drafts) given[draft.model.name] = &draft.model;
  for (Model& model : project.models)
    std::tie(model.definition, model.context) =
        std::tie(given.at(model.name)->definition, given.at(model.name)->context);
}

/// `parts` is the query, cut at each mention of the model's table.
Audits::Query read_audit(const Json& audit) {
  Audits::Query query{.name = audit.at("name")};
  for (const Json& part : audit.at("parts")) {
    if (!query.sql.parts.empty()) query.sql.parts.emplace_back(SqlTemplate::This{});
    query.sql.parts.emplace_back(SqlTemplate::Text{part});
  }
  return query;
}

}  // namespace

IntervalSet read_windows(const Json& pairs) {
  IntervalSet windows;
  for (const Json& pair : pairs) windows.add({instant_of(pair.at(0)), instant_of(pair.at(1))});
  return windows;
}

Project read_project(const std::string& name, const Json& nodes) {
  std::vector<ModelDraft> drafts;
  for (const Json& node : nodes) drafts.push_back(read_node(node));
  Project project{.name = name, .models = link_models(drafts, {})};
  restore_definitions(project, drafts);
  return project;
}

ConnectionConfig read_connection(const Json& given) {
  ConnectionConfig connection{.name = given.at("target"),
                              .adapter = given.at("adapter"),
                              .schema = given.at("ledger").at(1),
                              .threads = given.at("threads"),
                              .retries = retries,
                              .retry_delay_ms = first_retry_ms,
                              .lease_seconds = lease_seconds,
                              .expects_conflicts = true};
  // A login may wait for a person, and dbt has its own timeouts.
  connection.options.set("connect_timeout", "0");
  connection.project_options.set("database", given.at("database").get<std::string>());
  return connection;
}

Assignment read_assignment(const std::string& project, const Json& given) {
  Assignment assignment{.project = {.name = project},
                        .batches = read_windows(given.at("batches")),
                        .is_plain = given.at("is_plain"),
                        .full_refresh = given.at("full_refresh"),
                        .fills_gaps = given.at("fills_gaps")};
  std::vector<ModelDraft> drafts;
  for (const Json& node : given.at("nodes")) drafts.push_back(read_node(node));
  for (const Json& parent : given.at("tracked")) {
    const Source& source = assignment.project.sources.emplace_back(read_tracked(parent));
    drafts.back().references.push_back({.kind = Input::Kind::source, .name = source.name, .whole = false});
  }
  const std::string name = drafts.back().model.name;
  for (const Json& node : given.at("readers")) drafts.push_back(read_node(node));
  const auto& models = assignment.project.models = link_models(drafts, assignment.project.sources);
  restore_definitions(assignment.project, drafts);
  assignment.index = static_cast<std::size_t>(std::ranges::find(models, name, &Model::name) - models.begin());

  Model& model = assignment.model();
  model.delegate_inlines = given.at("inlines");
  read_guards(given.at("guards"), model);
  if (given.at("is_serial").get<bool>()) model.concurrent_batches = false;
  for (const Json& audit : given.at("audits")) model.audits.sql.push_back(read_audit(audit));
  return assignment;
}

Request request_for(Assignment& assignment, const IntervalSet& windows, int threads) {
  const std::vector<Interval> ranges = windows.intervals();
  Batching& batching = *assignment.model().batching;
  batching.begin = std::min(batching.begin, ranges.front().start);
  Request request{.id = new_id(),
                  .now = present(),
                  .windows = windows,
                  .full_refresh = assignment.full_refresh,
                  .threads = threads,
                  .wait = longest_wait};
  // dbt's full refresh replaces the whole table, whatever its batches are. So it has no range to spare the rest by.
  if (assignment.full_refresh) return request;
  // Without a range, stale windows would be added.
  request.event_time_start = ranges.front().start;
  request.event_time_end = ranges.back().end;
  return request;
}

}  // namespace sluice::relay
