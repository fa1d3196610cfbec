#include "core/state/view_claims.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/sleep.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

constexpr std::chrono::milliseconds wait_between_looks{500};

Publication definition_record(std::string definition) {
  return {.scope = Publication::Scope::table, .load = {.definition = std::move(definition)}};
}

}  // namespace

std::vector<const Model*> views_read_by(const Project& project, const Model& model) {
  if (!model.is_incremental() || model.delegate != nullptr) return {};
  std::vector<const Model*> found{&model};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const Input& input : found[next]->inputs) {
      const Model* parent = input.kind == Input::Kind::model ? &project.models[input.index] : nullptr;
      if (parent != nullptr && parent->materialized == Materialization::view && parent->refusal.empty() &&
          !std::ranges::contains(found, parent))
        found.push_back(parent);
    }
  }
  found.erase(found.begin());
  return found;
}

ViewClaims::ViewClaims(WriteContext& run) : run_{run} {
  for (const Model& model : run.project.models | std::views::reverse) {
    const bool is_view = model.materialized == Materialization::view;
    if (!model.is_incremental() && !(is_view && recorded_.contains(&model))) continue;
    for (const Input& input : model.inputs) {
      if (input.kind == Input::Kind::model && run.project.models[input.index].materialized == Materialization::view)
        recorded_.insert(&run.project.models[input.index]);
    }
  }
  for (const Model& model : run.project.models) {
    const std::string& schema = model.relation.schema;
    if (model.materialized == Materialization::view && !schema.empty() &&
        folded_name(schema) != folded_name(run.warehouse.config().schema))
      recorded_.insert(&model);
  }
}

ViewClaims::Held& ViewClaims::hold(const Model& view) {
  const std::scoped_lock lock{mutex_};
  if (const auto known = held_.find(&view); known != held_.end()) return known->second;
  const auto deadline = std::chrono::steady_clock::now() + run_.request.wait;
  std::vector<AskedClaim> asked{run_.ledgers.take_claim(view).value_or(AskedClaim{&view, claim_for(view)})};
  const ClaimAnswer& answer = asked.front().answer;
  for (bool is_first = true; answer.epoch == 0; is_first = false) {
    if (answer.failure) std::rethrow_exception(answer.failure);
    if (!is_first && std::chrono::steady_clock::now() >= deadline) {
      throw Error{
          ErrorKind::fenced,
          formatted("another run needs the view {} to keep another definition{}. Wait for it, as --wait does, or "
                    "if it is gone, run `sluice unlock --select {}`",
                    view.name, answer.state.other_claims.empty() ? "" : ": " + answer.state.other_claims.front().who,
                    view.name)};
    }
    if (!is_first) sleep_unless_stopped(wait_between_looks, run_.warehouse.stop_token());
    run_.ask(asked);
  }
  return held_[&view] = {asked.front().writer,
                         {state_names(run_.warehouse, view).key(), answer.epoch},
                         answer.state.history.definition};
}

void ViewClaims::make(const Model& view, const std::function<void()>& create) {
  if (!is_recorded(view)) return create();
  Held& held = hold(view);
  HeldLease& lease = held.writer->lease();
  const bool is_other = held.definition != view.whole_definition();
  // A kill must not leave the new view recorded as the old one.
  if (is_other && !held.definition.empty()) {
    held.definition = "changing";
    Commit commit;
    add_entries(commit.entries, {definition_record(held.definition)},
                {held.release.model, run_.request.id, held.release.epoch});
    lease.publish(lease.call_options(), {commit});
  }
  lease.check_held();
  create();
  held.definition = view.whole_definition();
  if (is_other) held.release.records.emplace_back(definition_record(held.definition));
}

void ViewClaims::require_current(const Model& reader) {
  for (const Model* view : views_read_by(run_.project, reader)) {
    const std::string& definition = hold(*view).definition;
    if (definition.empty() || definition == view->whole_definition()) continue;
    throw Error{ErrorKind::fatal,
                formatted("the warehouse has another definition of the view {0} than the project; make it first, with "
                          "`sluice run --select {0}`",
                          view->name)};
  }
}

void ViewClaims::release_all() {
  const std::scoped_lock lock{mutex_};
  for (Held& held : held_ | std::views::values) held.writer->release(std::move(held.release));
  held_.clear();
  for (const Model* view : recorded_) run_.ledgers.give_up_claim(*view);
}

}  // namespace sluice
