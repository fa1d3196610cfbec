#include "core/state/claimed_table.hpp"

#include <algorithm>

#include <sluice/sdk/sleep.hpp>
#include <sluice/sdk/text.hpp>

#include "core/plan/columns.hpp"
#include "core/plan/sharing.hpp"

namespace sluice {
namespace {

// Between looks at a claim that is in the way.
constexpr std::chrono::milliseconds shortest_wait{100};
constexpr std::chrono::milliseconds longest_wait{5'000};

/// Adds the grants and indexes that the adapter applies. Indexes need the exact names of the columns of
/// `spec.relation`.
TableSpec with_grants_and_indexes(TableSpec spec, const Model& model, Warehouse& warehouse,
                                  const CallOptions& call_options) {
  if (warehouse.capabilities().grants) spec.grants = model.grants;
  if (!warehouse.capabilities().indexes || model.indexes.empty()) return spec;
  const Table table =
      warehouse.call(call_options, [&](Session& session) { return session.describe_table(spec.relation); });
  if (!table.exists()) return spec;
  spec.indexes = model.indexes;
  for (Index& index : spec.indexes)
    index.columns = column_names(columns_named(index.columns, table.columns, "the index's column", model));
  return spec;
}

}  // namespace

void configure_table(Warehouse& warehouse, const CallOptions& call_options, const Model& model) {
  const TableSpec spec =
      with_grants_and_indexes({.relation = warehouse.relation_of(model)}, model, warehouse, call_options);
  if (spec.grants.entries.empty() && spec.indexes.empty()) return;
  const TableKind kind = model.materialized == Materialization::view ? TableKind::view : TableKind::table;
  warehouse.call(call_options, [&](Session& session) { session.configure(spec, kind); });
}

ClaimedTable::ClaimedTable(WriteContext& run, const Model& model, CallOptions call_options)
    : run_{run}, model_{model}, call_options_{std::move(call_options)}, names_{state_names(run.warehouse, model)} {
  if (!call_options_.affinity) call_options_.affinity = run.warehouse.new_affinity(call_options_.must_see);
}

std::optional<ClaimAnswer> ClaimedTable::try_claim(const Claim& claim) {
  if (auto early = run_.ledgers.take_claim(model_)) {
    // Epochs tell whether a table was built before or after an input's restatement.
    const auto is_newer = [&](const Upstream& input) {
      return run_.facts.state(run_.project.models[input.model])->history.restated > early->answer.epoch;
    };
    if (early->answer.failure || std::ranges::none_of(upstream_of(run_.project, model_), is_newer)) {
      return accept(std::move(*early));
    }
    writer_ = early->writer;
  }
  std::vector<AskedClaim> asked{{&model_, claim, writer_}};
  run_.ask(asked);
  return accept(std::move(asked.front()));
}

std::optional<ClaimAnswer> ClaimedTable::accept(AskedClaim asked) {
  if (asked.answer.failure) std::rethrow_exception(asked.answer.failure);
  if (asked.writer == nullptr) return std::nullopt;
  call_options_.see(asked.answer.must_see);
  if (asked.answer.epoch != 0) {
    writer_ = asked.writer;
    claim_ = std::move(asked.claim);
    epoch_ = asked.answer.epoch;
  }
  return std::move(asked.answer);
}

void ClaimedTable::release() {
  if (epoch_ == 0) return;
  Release release = std::exchange(release_, {});
  release.model = names_.key();
  release.epoch = std::exchange(epoch_, 0);
  if (may_yet_commit_ || is_released_) return drop(release.scratch);
  writer_->release(std::move(release));
}

void ClaimedTable::drop_later(const std::vector<Relation>& scratch) {
  release_.scratch.insert(release_.scratch.end(), scratch.begin(), scratch.end());
}

ModelFacts ClaimedTable::read_facts(std::optional<ClaimAnswer> answer) {
  if (!answer) see_everything();
  run_.facts.assume(model_, answer ? std::move(answer->state) : run_.facts.read_anew(model_, call_options_));
  ModelFacts facts = run_.facts.read(model_);
  // The rows that are read must be no older than the versions that will be recorded for them, and another run may have
  // published under a claim that has ended since the ledger was listed.
  const auto was_claimed = [](const UpstreamState& input) { return !input.state->history.claims.empty(); };
  if (std::ranges::any_of(facts.upstream, was_claimed)) see_everything();
  has_met_others_ |= !answer || !answer->is_as_listed || std::ranges::any_of(facts.upstream, was_claimed);

  if (answer && answer->is_as_listed && !facts.history.rebuild) {
    run_.facts.describe(facts, Detail::all, call_options_);
    if (!model_.is_incremental() || !facts.table.columns.empty()) return facts;
  }
  forget_columns();
  const auto describe = [&](const Relation& relation) {
    return call([&](Session& session) { return session.describe_table(relation); });
  };
  facts.table = describe(facts.relation);
  if (facts.history.rebuild) facts.rebuild_table = describe(facts.relation_for(Destination::resumed_rebuild));
  return facts;
}

std::vector<InputTable> ClaimedTable::read_inputs() {
  return run_.facts.inputs(model_, call_options_, FactReader::Parents::maybe_changed);
}

ModelFacts ClaimedTable::claim(std::optional<Claim> guess, const std::function<Want(ModelFacts&)>& decide) {
  const auto deadline = std::chrono::steady_clock::now() + run_.request.wait;
  std::chrono::milliseconds pause{};
  while (true) {
    ModelFacts facts = read_facts(guess ? try_claim(*guess) : std::nullopt);
    Want want = decide(facts);
    const bool finishes_swap = !want.gives_up_swap && must_finish_swap(facts, run_.request);
    if (finishes_swap) want.claim = Claim::everything();
    const std::string blocked = blocked_message(facts, want.claim);
    guess = want.claim;
    if (blocked.empty() && holds(want.claim)) {
      if (!finishes_swap) return facts;
      finish_swap(facts);
      guess.reset();
    } else if (!blocked.empty()) {
      if (!want.waits && std::chrono::steady_clock::now() >= deadline) throw Error{ErrorKind::fenced, blocked};
      if (pause.count() == 0) log::info(call_options_.subject, "waiting for another run");
      // Two runs that each kept a part could wait for each other.
      if (!claim_.windows.empty()) release();
      run_.ledgers.stop_claiming_ahead();
      guess.reset();
      pause = std::clamp(2 * pause, shortest_wait, longest_wait);
      sleep_unless_stopped(pause, run_.warehouse.stop_token());
    }
  }
}

// Without the build, nothing shows whether it was swapped in or dropped. So the table counts as holding nothing.
void ClaimedTable::finish_swap(const ModelFacts& facts) {
  if (!facts.rebuild_table.exists()) {
    log::warn(call_options_.subject, "the table of an interrupted rebuild is gone, and may not have been swapped in");
    return abandon(*facts.history.rebuild);
  }
  log::warn(call_options_.subject,
            "finishing a rebuild that was interrupted while it replaced the table; `sluice retry --abandon` would give "
            "it up");
  swap_in(facts.relation_for(Destination::resumed_rebuild), true);
}

void ClaimedTable::commit(const std::function<void(HeldLease::Ticket&)>& attempts, std::size_t commits) {
  try {
    writer_->lease().commit(attempts, commits);
  } catch (const Error& error) {
    if (!may_be_redone(error.kind)) may_yet_commit_ = true;
    throw;
  }
}

void ClaimedTable::publish(const CallOptions& call_options, const Publish& publish) {
  commit([&](HeldLease::Ticket& ticket) {
    run_.warehouse.call(call_options, [&](Session& session) { ticket.publish(session, publish); });
  });
}

void ClaimedTable::publish_and_release(const CallOptions& call_options, Publish publish) {
  publish.commit = commit_of({Settlement{.released = {epoch_}}}, std::move(publish.commit));
  this->publish(call_options, publish);
  is_released_ = true;
}

// This drop must succeed: while the build exists, a stalled run could swap it in, over newer rows.
void ClaimedTable::drop_build(const Relation& build) {
  run_.warehouse.call(call_options_.as_cleanup(), [&](Session& session) { session.drop({build}, TableKind::table); });
}

void ClaimedTable::sweep(const ModelFacts& facts) {
  const History& history = facts.history;
  const auto is_rebuild = [&](const std::string& table) {
    return history.rebuild && equals_ignoring_case(table, history.rebuild->table);
  };
  // Listed before the claim was granted, so a run that has stalled since then cannot drop its successor's tables.
  std::vector<Relation> leftovers;
  for (const auto& [table, epoch] : run_.catalog.scratch_tables(names_)) {
    const auto is_its_maker = [&](const OtherRunClaim& other) { return other.epoch == epoch; };
    if (!is_rebuild(table.name) && std::ranges::none_of(facts.other_claims, is_its_maker)) leftovers.push_back(table);
  }
  if (!leftovers.empty()) log::info(call_options_.subject, formatted("dropping {} left-over tables", leftovers.size()));
  drop(leftovers);
  if (!history.interrupted_swap.empty() && !is_rebuild(history.interrupted_swap) && facts.other_claims.empty()) {
    drop_build(names_.target().sibling(history.interrupted_swap));
  }
}

void ClaimedTable::abandon(const History::Rebuild& rebuild) {
  drop_build(names_.target().sibling(rebuild.table));
  record({RebuildStep{RebuildStep::Step::abandoned, rebuild.table}});
}

History ClaimedTable::read_history(const CallOptions& call_options) {
  return replay(run_.warehouse.call(
      call_options, [&](Session& session) { return session.read_ledger(names_.tables().ledger(), {names_.key()}); }));
}

void ClaimedTable::drop_if_superseded(const Relation& build) {
  const History history = read_history(call_options_);
  const bool is_wanted = (history.rebuild && equals_ignoring_case(history.rebuild->table, build.name)) ||
                         equals_ignoring_case(history.interrupted_swap, build.name);
  if (!is_wanted) drop({build});
}

TableSpec ClaimedTable::spec_for(const Relation& relation) const {
  return {.relation = relation,
          .hybrid = model_.hybrid && run_.warehouse.capabilities().hybrid_tables,
          .key = model_.unique_key,
          .cluster_by = model_.cluster_by,
          .options = model_.adapter_options,
          .has_own_keys = model_.delegate != nullptr,
          .event_time = model_.batching ? model_.event_time->column : "",
          .is_build = relation != names_.target()};
}

void ClaimedTable::swap_in(const Relation& build, bool restates) {
  // An adapter takes a missing build for one that an earlier attempt has renamed.
  if (!call([&](Session& session) { return session.describe_table(build); }).exists()) {
    throw Error{ErrorKind::not_found,
                formatted("the rebuilt table {} is gone; `sluice retry` builds it again", to_string(build))};
  }
  replace(build,
          commit_of({RebuildStep{
              .step = RebuildStep::Step::swapped, .build = build.name, .effects = effects_of(model_, restates)}}));
  drop_build(build);
}

void ClaimedTable::replace(const Relation& build, const Commit& entries) {
  forget_columns();
  // Not in the braces below: if it threw there, GCC 14 would destroy the earlier members twice.
  const TableSpec spec = with_grants_and_indexes(spec_for(build), model_, run_.warehouse, call_options_);
  send({commit_of({RebuildStep{RebuildStep::Step::swapping, build.name}}), entries, names_.target(), spec});
}

void ClaimedTable::rename_from(const Relation& other, const Commit& entries) {
  send({.commit = entries, .target = names_.target(), .build = spec_for(other)});
  // Some swaps copy their build.
  drop_build(other);
}

void ClaimedTable::send(const Replace& replace) {
  // Two slots, so that each commit can still be recognised after the other has gone through.
  commit([&](HeldLease::Ticket& ticket) { call([&](Session& session) { ticket.replace(session, replace); }); }, 2);
}

}  // namespace sluice
