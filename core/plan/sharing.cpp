#include "core/plan/sharing.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/base/wording.hpp"
#include "core/plan/columns.hpp"
#include "core/plan/edits.hpp"

namespace sluice {
namespace {

bool is_exclusive(const ModelPlan& plan, const ModelFacts& facts) {
  return !facts.capabilities().microbatch_concurrency || !can_be_shared(facts.model, plan.method) ||
         !plan.method.moving_key.empty();
}

const OtherRunClaim* claim_in_the_way(const ModelFacts& facts, const Claim& claim) {
  const auto found = std::ranges::find_if(
      facts.other_claims, [&](const OtherRunClaim& other) { return other.alive && other.overlaps(claim); });
  return found != facts.other_claims.end() ? &*found : nullptr;
}

IntervalSet held_by_others(const std::vector<OtherRunClaim>& other_claims) {
  IntervalSet held;
  for (const OtherRunClaim& other : other_claims) {
    if (other.alive) held.add_all(other.windows);
  }
  return held;
}

/// Tells which batches read windows of a parent that are yet to be loaded by another run.
class PendingInputs {
 public:
  explicit PendingInputs(const ModelFacts& facts) : calendar_{facts.project.calendar(facts.model)} {
    for (const UpstreamState& input : facts.upstream) {
      IntervalSet pending = input.state->left;
      for (const OtherRunClaim& other : input.state->other_claims) {
        // A model that cannot be shared is claimed whole, however little of it is loaded.
        if (other.alive) pending.add_all(other.windows.covers(all_time) ? other.owed : other.windows);
      }
      if ((input.upstream.by_window || input.upstream.is_cut) && !pending.empty())
        inputs_.emplace_back(input.upstream, std::move(pending));
    }
  }

  [[nodiscard]] bool are_read_by(const Batch& batch) const {
    return std::ranges::any_of(inputs_, [&](const auto& input) {
      return input.second.overlaps(range_read(calendar_, input.first, batch.window.instants));
    });
  }
  [[nodiscard]] bool cover(const Batch& batch) const {
    return std::ranges::any_of(inputs_, [&](const auto& input) { return input.second.covers(batch.window.instants); });
  }

 private:
  Calendar calendar_;
  std::vector<std::pair<Upstream, IntervalSet>> inputs_;
};

void leave_to_others(ModelPlan& plan, const ModelFacts& facts, const PendingInputs& pending) {
  const IntervalSet held = held_by_others(facts.other_claims);
  const auto is_held = [&](const Batch& batch) { return held.overlaps(batch.window.instants); };
  const auto is_backfill = [](const OtherRunClaim& other) {
    return other.alive && other.holder.backfill && !other.windows.empty();
  };
  // A run that would do only what another plain run is doing is turned away, so that the scheduler sees the overlap.
  if (std::ranges::all_of(plan.batches, is_held) && std::ranges::none_of(facts.other_claims, is_backfill)) return;

  std::size_t held_count = 0;
  std::size_t waiting_count = 0;
  std::erase_if(plan.batches, [&](const Batch& batch) {
    // The newest batches are loaded even if they read a little of a backfill. They become stale when it ends.
    const bool waits = batch.routine ? pending.cover(batch) : pending.are_read_by(batch);
    if (is_held(batch)) {
      ++held_count;
    } else if (waits || (facts.model.reads_itself && !plan.left.empty())) {
      ++waiting_count;
    } else {
      return false;
    }
    plan.left.add(batch.window.instants);
    return true;
  });
  plan.is_left = plan.batches.empty() && !plan.left.empty();
  if (held_count > 0) {
    plan.warnings.push_back(formatted("leaves {} to another run: {}", counted_batches(held_count),
                                      claim_in_the_way(facts, {.windows = plan.left})->who));
  }
  if (waiting_count > 0) {
    plan.warnings.push_back(formatted("leaves {} until another run has loaded what {}", counted_batches(waiting_count),
                                      waiting_count == 1 ? "it reads" : "they read"));
  }
}

Claim claim_of(const ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  if (plan.destination == Destination::nowhere) return {};
  if (plan.builds_aside() && plan.method.by_window() && facts.table.kind == TableKind::table &&
      facts.capabilities().microbatch_concurrency) {
    return {.rebuild = true};
  }
  if (plan.builds_aside() || !plan.method.has_jobs()) return Claim::everything();

  Claim claim;
  for (const Window& range : plan.ranges) claim.windows.add(range.instants);
  const bool some_partitions = plan.method.by_partition() && !request.partitions.empty();
  if (plan.method.by_window() && !some_partitions && !request.outdated) claim.owed = claim.windows;
  if (plan.copies_timeless_rows) claim.windows.add(no_time);
  if (is_exclusive(plan, facts)) {
    claim.windows.add(all_time);
  } else if (some_partitions && !facts.model.can_be_undone()) {
    for (const std::string& name : request.partitions) claim.partitions.insert(partition_number(name));
  } else if (!plan.method.by_window()) {
    claim.shard = request.shard;
  }
  return claim;
}

/// A run that is loading windows which an input has never had. They land in any order, and SQL that picks only the rows
/// after its newest would never come back for the earlier ones.
const OtherRunClaim* run_filling_an_input(const ModelPlan& plan, const ModelFacts& facts) {
  if (!plan.method.accumulates() || plan.jobs.empty() || merges_everything(plan, facts.model)) return nullptr;
  for (const UpstreamState& input : facts.upstream) {
    for (const OtherRunClaim& other : input.state->other_claims) {
      IntervalSet missing = other.owed;
      for (const auto& stretch : input.state->history.live.within()) missing.remove(stretch.interval);
      if (other.alive && !missing.empty()) return &other;
    }
  }
  return nullptr;
}

void leave_model(ModelPlan& plan, const OtherRunClaim& other) {
  plan.warnings.push_back("leaves the model to another run: " + other.who);
  plan.left.add_all(plan.claim.owed);
  if (!plan.method.by_window()) plan.left.add(all_time);
  plan.is_left = true;
  plan.copies_timeless_rows = false;
  plan.doubt.clear();
  plan.destination = Destination::nowhere;
  plan.claim = {};
  plan.batches.clear();
  plan.jobs.clear();
  plan.ranges.clear();
}

bool has_same_shares(const Model& child, const Model& parent, const Upstream& upstream) {
  if (!child.batching || !parent.batching) {
    const auto shares_key = [&](const Input& input) {
      return input.kind == Input::Kind::model && input.index == upstream.model &&
             shares_partition_key(child, input, parent);
    };
    return !child.batching && !parent.batching && child.partition_key == parent.partition_key &&
           std::ranges::any_of(child.inputs, shares_key);
  }
  const Batching& own = *child.batching;
  const Batching& other = *parent.batching;
  const bool same_grid = own.size == other.size && own.week_start == other.week_start &&
                         own.batches_per_query == other.batches_per_query &&
                         (own.size.count == 1 || own.begin == other.begin);
  const bool stays_in_window = upstream.before.count == 0 && upstream.after.count == 0 &&
                               upstream.grain <= std::optional{std::min(own.size.unit, Unit::day)};
  return same_grid && upstream.certain && !upstream.via && stays_in_window;
}

}  // namespace

bool can_be_shared(const Model& model, const LoadMethod& method) {
  return method.cut != Cut::none && method.removal != Removal::table && !model.reads_itself &&
         model.concurrent_batches != false && (method.by_window() || !model.can_be_undone());
}

void share_batches(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  if (!request.shard.is_whole() && can_be_shared(facts.model, plan.method) && !plan.builds_aside()) {
    const Calendar calendar = facts.project.calendar(facts.model);
    const int together = facts.model.batching->batches_per_query;
    std::erase_if(plan.batches,
                  [&](const Batch& batch) { return !request.shard.takes(calendar.ordinal(batch.window) / together); });
  }
  const PendingInputs pending{facts};
  if (request.is_plain() && !plan.builds_aside()) leave_to_others(plan, facts, pending);
  if (std::ranges::any_of(plan.batches, [&](const Batch& batch) { return pending.are_read_by(batch); })) {
    plan.warnings.emplace_back(
        "some batches read what another run is still loading; the next run after it redoes them");
  }
}

std::string blocked_message(const ModelFacts& facts, const Claim& claim) {
  const OtherRunClaim* other = claim_in_the_way(facts, claim);
  if (other == nullptr) return "";
  const bool is_whole = other->covers({.windows = Claim::everything().windows}) || other->rebuild;
  const std::string cure =
      facts.model.delegate != nullptr
          ? "Try again when it has ended"
          : formatted("Wait for it, as --wait does, or if it is gone, run `sluice unlock --select {}`",
                      facts.model.name);
  return formatted("another run holds this model{}: {}. {}", is_whole ? "" : "'s batches", other->who, cure);
}

void plan_claim(ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  if (plan.destination == Destination::view && facts.table.kind != TableKind::table) return;
  plan.claim = claim_of(plan, facts, request);
  // Built from a table that was left as it is, it lacks the newest rows too.
  const auto is_left_whole = [](const UpstreamState& input) { return input.state->left.covers(all_time); };
  if (!plan.method.by_window() && std::ranges::any_of(facts.upstream, is_left_whole)) plan.left.add(all_time);
  const bool may_leave = request.is_plain() && facts.table.exists() && plan.destination != Destination::view;
  if (const OtherRunClaim* other = claim_in_the_way(facts, plan.claim)) {
    if (may_leave && other->holder.backfill) return leave_model(plan, *other);
    plan.blocked = blocked_message(facts, plan.claim);
  } else if (const OtherRunClaim* filling = run_filling_an_input(plan, facts)) {
    if (may_leave) return leave_model(plan, *filling);
    plan.failure = formatted(
        "it would pass over rows that another run is still loading into its input: {}. Once that has ended, use "
        "`sluice retry`",
        filling->who);
  }
}

ShardSelection select_for_shard(const Project& project, const std::vector<std::size_t>& selected, Shard shard) {
  const std::vector<Model>& models = project.models;
  std::vector<bool> is_split(models.size());
  std::vector<bool> is_later(models.size());
  for (const std::size_t index : selected) {
    const Model& model = models[index];
    const bool is_shared = can_be_shared(model, load_method(project, model));
    const auto is_unfinished = [&](const Upstream& upstream) {
      return is_split[upstream.model] && !(is_shared && has_same_shares(model, models[upstream.model], upstream));
    };
    const auto comes_later = [&](const Input& input) {
      return input.kind == Input::Kind::model && is_later[input.index];
    };
    is_later[index] = std::ranges::any_of(model.inputs, comes_later) ||
                      (model.materialized != Materialization::view &&
                       std::ranges::any_of(upstream_of(project, model), is_unfinished));
    is_split[index] = is_shared && !is_later[index];
  }

  std::vector<bool> is_needed = is_split;
  for (std::size_t index = models.size(); index-- > 0;) {
    for (const Input& input : models[index].inputs) {
      if (is_needed[index] && input.kind == Input::Kind::model) is_needed[input.index] = true;
    }
  }

  ShardSelection selection;
  std::vector<std::string> later;
  for (const std::size_t index : selected) {
    const Model& model = models[index];
    // No shard can know whether another has built an input yet, so each builds those that are safe to build again.
    const bool repeatable =
        is_split[index] || !model.is_incremental() || load_method(project, model).removal == Removal::table;
    if (is_later[index]) {
      later.push_back(model.name);
    } else if (shard.index == 1 || (is_needed[index] && repeatable)) {
      selection.selected.push_back(index);
    } else if (is_needed[index] && !model.batching) {
      // What reads a window too early becomes stale, but nothing would show that of other rows.
      throw ConfigError{formatted(
          "only shard 1 would load {0}, so this shard might read it too early; run `sluice run --select +{0}` "
          "before the shards, and give them --exclude {0}",
          model.name)};
    }
  }
  if (!later.empty()) {
    selection.warnings.push_back(formatted(
        "no shard loads what reads the other shards' batches; when all have finished, run `sluice run --select {}`",
        join(later, " ")));
  }
  return selection;
}

}  // namespace sluice
