#include "core/state/facts.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

namespace sluice {

void check_not_moved(const StateNames& names, const History& history) {
  if (history.moved_to.empty() || folded_name(history.moved_to) == folded_name(names.tables().schema.schema)) return;
  throw ConfigError{formatted("the ledger of {0} has moved to schema {1}; give the connection state_schema = \"{1}\"",
                              to_string(names.target()), history.moved_to)};
}

CallOptions call_options_for(const Project& project, const Model& model, const std::string& invocation_id) {
  return {.subject = {model.name},
          .label = {.invocation_id = invocation_id,
                    .node_id = formatted("model.{}.{}", project.name, model.name),
                    .options = model.adapter_options}};
}

std::vector<InputTable> named_inputs(const Project& project, const Model& model, const Warehouse& warehouse) {
  std::vector<InputTable> tables;
  tables.reserve(model.inputs.size());
  for (const Input& input : model.inputs) {
    tables.push_back({.relation = warehouse.relation_of(project.node(input)),
                      .is_query = input.kind == Input::Kind::source && !project.sources[input.index].sql.empty()});
  }
  return tables;
}

bool needs_columns(const Project& project, const Model& model, const Input& input) {
  const Node& node = project.node(input);
  return !input.whole &&
         (model.recipe || (model.batching && node.event_time) || shares_partition_key(model, input, node));
}

Warehouse& home_of(const Project& project, const Input& input, Warehouse& target) {
  return input.kind == Input::Kind::source ? target.peer(project.sources[input.index].connection) : target;
}

std::shared_ptr<const ModelState> FactReader::state(const Model& model) {
  const std::scoped_lock lock{mutex_};
  std::shared_ptr<const ModelState>& known = states_[&model];
  if (!known) {
    const StateNames names = state_names(warehouse_, model);
    const StateNames stored = catalog_.stored_as(names);
    const History& history = catalog_.history(stored);
    check_not_moved(names, history);
    known = std::make_shared<const ModelState>(history, holders_.other_claims(stored.tables(), history));
  }
  return known;
}

ModelState FactReader::read_anew(const Model& model, const CallOptions& call_options) {
  const StateNames names = state_names(warehouse_, model);
  const std::vector<LedgerEntry> entries = warehouse_.call(
      call_options, [&](Session& session) { return session.read_ledger(names.tables().ledger(), {names.key()}); });
  const StateNames stored = entries.empty() ? catalog_.stored_as(names) : names;
  ModelState state{entries.empty() ? catalog_.history(stored) : replay(entries)};
  check_not_moved(names, state.history);
  state.other_claims =
      Holders{warehouse_, call_options, warehouse_.invocation_id()}.other_claims(stored.tables(), state.history);
  return state;
}

ModelFacts FactReader::read(const Model& model) {
  const auto own = state(model);
  ModelFacts facts{.project = project_,
                   .model = model,
                   .history = own->history,
                   .relation = warehouse_.relation_of(model),
                   .other_claims = own->other_claims,
                   .declared = warehouse_.declared(),
                   .overrides = warehouse_.config().capabilities};
  const bool is_view = model.materialized == Materialization::view;
  for (const Upstream& each : is_view ? std::vector<Upstream>{} : upstream_of(project_, model)) {
    const auto via = each.via ? state(project_.models[*each.via]) : nullptr;
    facts.upstream.push_back(upstream_state(project_, each, state(project_.models[each.model]), via.get()));
  }
  facts.table = catalog_.listed(facts.relation);
  if (facts.history.rebuild) facts.rebuild_table = catalog_.listed(facts.relation_for(Destination::resumed_rebuild));
  return facts;
}

void FactReader::describe(ModelFacts& facts, Detail detail, const CallOptions& call_options) {
  if (!facts.model.is_incremental()) return;
  if (facts.table.exists()) facts.table = catalog_.described(warehouse_, facts.relation, detail, call_options);
  if (!facts.rebuild_table.exists()) return;
  facts.rebuild_table =
      catalog_.described(warehouse_, facts.relation_for(Destination::resumed_rebuild), detail, call_options);
}

std::vector<InputTable> FactReader::inputs(const Model& model, const CallOptions& call_options, Parents parents) {
  std::vector<InputTable> tables = named_inputs(project_, model, warehouse_);
  for (auto [input, table] : std::views::zip(model.inputs, tables)) {
    const bool is_source = input.kind == Input::Kind::source;
    if (const std::scoped_lock lock{mutex_}; !is_source && assumed_columns_.contains(input.index)) {
      table = {table.relation, assumed_columns_[input.index], true};
      if (!table.columns.empty()) continue;
      throw Error{ErrorKind::not_found, formatted("its input {} cannot be described yet", to_string(table.relation))};
    }
    if (!needs_columns(project_, model, input)) continue;
    Warehouse& home = home_of(project_, input, warehouse_);
    table.columns = parents == Parents::maybe_changed && !is_source && !project_.models[input.index].is_incremental()
                        ? home.call(call_options, [&](Session& session) { return columns_of(session, table.relation); })
                        : catalog_.described(home, table.relation, Detail::only_columns, call_options).columns;
    if (!table.columns.empty()) continue;
    const Table described =
        home.call(call_options, [&](Session& session) { return session.describe_table(table.relation); });
    const std::string cure = is_source ? "check the source's name and your rights"
                                       : formatted("build it with `sluice run --select +{}`", model.name);
    throw Error{ErrorKind::not_found, formatted("its input {} {}; {}", to_string(table.relation),
                                                described.exists() ? "cannot be read" : "does not exist", cure)};
  }
  return tables;
}

void FactReader::assume(const Model& model, ModelState state) {
  const std::scoped_lock lock{mutex_};
  states_[&model] = std::make_shared<const ModelState>(std::move(state));
}

void FactReader::assume(std::size_t model, std::vector<Column> columns) {
  const std::scoped_lock lock{mutex_};
  assumed_columns_[model] = std::move(columns);
}

}  // namespace sluice
