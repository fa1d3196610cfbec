#include "core/run/table_reuse.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/plan/model_sql.hpp"
#include "core/rows/render.hpp"

namespace sluice {
namespace {

/// What shapes the table or checks its rows, apart from its SQL.
std::string settings_of(const Project& project, const Model& model) {
  std::vector<std::string> parts{model.whole_definition(),
                                 project.zone.name(),
                                 join(model.cluster_by, ","),
                                 join(model.unique_key, ","),
                                 join(model.audits.not_null, ","),
                                 model.hybrid ? "hybrid" : "",
                                 std::string{to_string(model.on_schema_change)}};
  for (const std::vector<std::string>& key : model.audits.unique) parts.push_back("unique " + join(key, ","));
  for (const Index& index : model.indexes)
    parts.push_back(formatted("index {} {}", join(index.columns, ","), index.unique));
  for (const Option& option : model.adapter_options.entries) parts.push_back(option.key + "=" + option.value);
  if (model.recipe) parts.push_back(join(model.recipe->source_key, ","));
  return join(parts, "\n");
}

/// Two servers that began as one may give different rows the same versions.
std::string address_of(const ConnectionConfig& connection) {
  std::string address = connection.adapter;
  for (const Option& option : connection.options.entries) {
    if (std::ranges::contains(std::array{"account", "host", "port", "database"}, option.key))
      address += formatted(" {}={}", option.key, option.value);
  }
  return address;
}

std::string forced_by(const Model& model, const Request& request) {
  if (model.full_refresh.value_or(false) || request.full_refresh) return "this is a full refresh";
  return request.repairs || request.reloads.contains(model.name) ? "it was asked for again" : "";
}

}  // namespace

Watcher& TableReuse::watcher_of(Warehouse& home) {
  const std::scoped_lock lock{mutex_};
  if (const auto known = watchers_.find(&home); known != watchers_.end()) return known->second;
  return watchers_.try_emplace(&home, home.capabilities(), home.sql_rules(), false).first->second;
}

Place TableReuse::place_of(Warehouse& home, const CallOptions& call_options) {
  return {watcher_of(home), [this, &home, call_options](const std::function<void(Session&)>& work) {
            home.call(call_options, [&](Session& session) { work(session); });
            return &home == &warehouse_ && call_options.affinity ? call_options.affinity->commits()
                                                                 : home.commits_so_far();
          }};
}

std::string TableReuse::whole_sql(const Model& model, const CallOptions& call_options) {
  const std::vector<InputTable> inputs = named_inputs(project_, model, warehouse_);
  return warehouse_.call(call_options, [&](Session& session) {
    return render_whole(session, model.sql, inputs, warehouse_.relation_of(model));
  });
}

Relation TableReuse::spelling_of(const Node& node, const CallOptions& call_options) {
  const Relation relation = warehouse_.relation_of(node);
  const std::string name =
      warehouse_.call(call_options, [&](Session& session) { return session.relation_sql(relation); });
  const sql::Uses uses = sql::find_uses("FROM " + name, watcher_of(warehouse_).rules());
  return uses.tables.empty() ? relation : *uses.tables.begin();
}

std::string TableReuse::obstacle_of(const Model& model) const {
  if (model.reuse == Reusing::off) return "it has reuse = false";
  if (!model.pre_hooks.empty() || !model.post_hooks.empty()) return "it has a hook";
  if (!model.audits.sql.empty()) return "it has an audit in SQL, which may read anything";
  if (!model.recipe) return "";
  if (!request_.partitions.empty() || !request_.shard.is_whole() || request_.resuming)
    return "this run may copy only a part of it";
  const std::string function = unproven_function(project_, model);
  return function.empty() ? "" : "its steps have " + function;
}

const Model* TableReuse::reloaded_input(const Model& model) {
  const std::scoped_lock lock{mutex_};
  for (const Upstream& each : upstream_of(project_, model)) {
    const Model& input = project_.models[each.model];
    if (!each.via && input.batching && !input.batching->end && !input.inherited_changes && written_.contains(&input))
      return &input;
  }
  return nullptr;
}

bool TableReuse::is_read_in_order(const Model& model) {
  const std::scoped_lock lock{mutex_};
  if (read_in_order_) return read_in_order_->contains(&model);
  std::set<const Node*>& found = read_in_order_.emplace();
  for (const Model& reader : project_.models | std::views::reverse) {
    if (!found.contains(&reader) && !depends_on_order(project_, reader)) continue;
    for (const Input& input : reader.inputs) found.insert(&project_.node(input));
  }
  return found.contains(&model);
}

void TableReuse::look_ahead(const std::vector<const Model*>& models) {
  if (!warehouse_.capabilities().watches || !warehouse_.capabilities().describes_many) return;
  std::vector<const Model*> to_visit;
  std::set<const Node*> seen;
  for (const Model* model : models) {
    if (model->may_be_reused() && obstacle_of(*model).empty() && seen.insert(model).second) to_visit.push_back(model);
  }
  std::vector<Relation> relations;
  while (!to_visit.empty()) {
    const Model& model = *to_visit.back();
    to_visit.pop_back();
    if (catalog_.listed(warehouse_.relation_of(model)).exists()) relations.push_back(spelling_of(model, {}));
    for (const Input& input : model.inputs) {
      if (!seen.insert(&project_.node(input)).second) continue;
      if (input.kind == Input::Kind::source) {
        const Source& source = project_.sources[input.index];
        const bool is_here = source.connection.empty() || source.connection == warehouse_.config().name;
        if (is_here && source.sql.empty()) relations.push_back(spelling_of(source, {}));
      } else if (project_.models[input.index].materialized == Materialization::view) {
        to_visit.push_back(&project_.models[input.index]);
      }
    }
  }
  try {
    const Place place = place_of(warehouse_, {});
    place.watcher.look_ahead(relations, place.with_session);
  } catch (const Error& error) {
    log::debug({}, formatted("each table will be looked at by itself: {}", error.what()));
  }
}

Reuse::Checked TableReuse::check(const ModelPlan& work, const CallOptions& call_options) {
  const Model& model = *work.model;
  // A recipe with `changes` has its own way of leaving out what it need not copy.
  if (!model.may_be_reused() || work.destination == Destination::nowhere || !work.failure.empty() ||
      (model.recipe && model.inherited_changes) || !warehouse_.capabilities().watches)
    return {};
  if (std::string obstacle = obstacle_of(model); !obstacle.empty()) return {{.reason = std::move(obstacle)}};
  // Where a look is a statement, and any commit is a new version, it would be sent in vain in every run.
  if (const Model* input =
          warehouse_.capabilities().change_stamps && request_.is_plain() ? reloaded_input(model) : nullptr)
    return {{.reason = formatted("{} is loaded again by every run", input->name)}};

  const StateNames names = state_names(warehouse_, model);
  Warehouse& home = model.recipe ? home_of(project_, model.inputs.front(), warehouse_) : warehouse_;
  const auto reads_it = [&](const Model& other) {
    return std::ranges::any_of(other.inputs, [&](const Input& input) { return &project_.node(input) == &model; });
  };
  Subject subject{
      .ledger = names.tables(),
      .key = build_key(names.key()),
      .table = spelling_of(model, call_options),
      .definition = settings_of(project_, model),
      .forced_by = forced_by(model, request_),
      .has_readers = warehouse_.capabilities().change_stamps && std::ranges::any_of(project_.models, reads_it),
      .may_be_one_off = model.recipe.has_value()};
  if (model.recipe) {
    subject.uses.tables = {warehouse_.relation_of(project_.node(model.inputs.front()))};
    subject.uses.depends_on_order = depends_on_order(project_, model);
    subject.definition += "\n" + address_of(home.config());
  } else {
    const std::string sql = whole_sql(model, call_options);
    subject.uses = sql::find_uses(sql, watcher_of(home).rules());
    subject.definition += "\n" + sql;
    // So that a clause's line is that of the model's file.
    subject.split = {.sql = std::string(static_cast<std::size_t>(std::max(model.sql.where.line - 1, 0)), '\n') + sql,
                     .whole_because = model.reuse == Reusing::whole ? R"(it has reuse = "whole")"
                                      : model.audits.max_shrink     ? "it has max_shrink"
                                                                    : ""};
  }
  subject.uses.depends_on_order |= is_read_in_order(model);
  Reuse::Checked checked =
      reuse_.check(std::move(subject), catalog_, place_of(home, call_options), place_of(warehouse_, call_options));
  if (&home != &warehouse_) {
    home.see_all_commits();
    checked.must_see = {};
  }
  return checked;
}

std::int64_t TableReuse::note_built(const Model& model, const Built& built, const CallOptions& call_options) {
  return reuse_.note_built(build_key(state_names(warehouse_, model).key()), built, catalog_,
                           place_of(warehouse_, call_options));
}

// Another connection may lead to the same database.
void TableReuse::note_written(const Model& model, const std::string& query) {
  const std::scoped_lock lock{mutex_};
  written_.insert(&model);
  for (Watcher& watcher : watchers_ | std::views::values) watcher.note_written(warehouse_.relation_of(model), query);
}

void TableReuse::expect_written(const Model& model) {
  if (!warehouse_.capabilities().watches) return;
  const bool is_view = model.materialized == Materialization::view;
  if (const std::scoped_lock lock{mutex_}; !is_view) written_.insert(&model);
  watcher_of(warehouse_).expect_written(warehouse_.relation_of(model), is_view ? whole_sql(model, {}) : "");
}

void TableReuse::forget_all() {
  const std::scoped_lock lock{mutex_};
  for (Watcher& watcher : watchers_ | std::views::values) watcher.forget_all();
}

void TableReuse::record_all(Ledgers& ledgers) {
  const auto session_of = [&](Watcher& watcher) {
    const auto is_it = [&](const auto& each) { return &each.second == &watcher; };
    Warehouse& home = *std::ranges::find_if(watchers_, is_it)->first;
    return place_of(home, {.must_see = home.commits_so_far()}).with_session;
  };
  try {
    reuse_.record_all(ledgers, catalog_, session_of);
  } catch (const Error& error) {
    log::debug({}, formatted("the next run will build its tables again: {}", error.what()));
  }
}

}  // namespace sluice
