#include "core/plan/fan_out.hpp"

#include <algorithm>
#include <bit>

#include <sluice/sdk/text.hpp>

#include "core/plan/fingerprints.hpp"
#include "core/plan/sharing.hpp"

namespace sluice {
namespace {

std::vector<std::shared_ptr<const Partition>> chosen(const std::vector<Partition>& partitions, const Request& request,
                                                     Shard shard) {
  std::vector<std::shared_ptr<const Partition>> result;
  for (const Partition& partition : partitions) {
    const auto names_it = [&](const std::string& value) { return partition.is_named(value); };
    if (!shard.is_whole() && !shard.takes(*partition.numbers().begin())) continue;
    if (request.partitions.empty() || std::ranges::any_of(request.partitions, names_it)) {
      result.push_back(std::make_shared<const Partition>(partition));
    }
  }
  std::ranges::sort(result, [](const auto& left, const auto& right) {
    return std::tie(right->rows, left->spellings) < std::tie(left->rows, right->spellings);
  });
  return result;
}

/// A model that has windows too is shared out by those.
Shard shard_of_partitions(const Work& plan, const Request& request) {
  return !plan.method.by_window() && can_be_shared(*plan.model, plan.method) ? request.shard : Shard{};
}

void check_named(const Model& model, const Request& request, const PartitionFacts& partitions) {
  for (const std::string& value : request.partitions) {
    const auto named = [&](const Partition& partition) { return partition.is_named(value); };
    if (std::ranges::any_of(partitions.present, named) || std::ranges::any_of(partitions.gone, named)) continue;
    throw ConfigError{formatted("{} has no partition `{}`; blanks and letter case count, and `sluice plan` lists them",
                                model.name, value)};
  }
}

Job cross(Job job, const std::shared_ptr<const Partition>& partition) {
  const bool timed = job.window.instants != all_time && !job.id.empty();
  job.id = (timed ? job.id + " " : "") + partition->label();
  job.partition = partition;
  return job;
}

/// Whether an earlier attempt of the request has loaded the job, from inputs that have not been published since.
bool has_landed(const Job& job, const ModelPlan& plan, const ModelFacts& facts, const Request& request) {
  const Interval& window = job.window.instants;
  const std::string key = job.partition->ledger_key();
  if (!facts.history.has_partition(request.id, key, window) || request.reloads.contains(facts.model.name)) return false;
  const Load load{.version = facts.history.landed.at(request.id).epoch,
                  .definition = facts.model.whole_definition(),
                  .inputs = facts.history.landed.at(request.id).partitions.at({key, window})};
  if (plan.method.by_window()) {
    Coverage loaded;
    loaded.set(window, load);
    return stale_time({facts.project, facts.model, loaded, facts.upstream}).empty() &&
           !is_behind_table(facts, window, load);
  }
  return std::ranges::all_of(facts.upstream, [&](const UpstreamState& input) {
    return std::min(input.state->history.changed, input.visible_until) <=
           load.inputs.of(input.key).version.value_or(load.version);
  });
}

std::int64_t declared_spool_rows(const Capabilities& reader, std::int64_t bytes_a_row) {
  if (reader.spool_rows > 0) return reader.spool_rows;
  return reader.spool_bytes > 0 ? std::max<std::int64_t>(1, reader.spool_bytes / bytes_a_row) : 0;
}

int pieces_to_fit(std::int64_t rows, std::int64_t quota) {
  if (quota == 0 || rows <= quota) return 1;
  // A hash never splits evenly, so the pieces aim for four fifths of the quota.
  const auto needed = static_cast<std::uint64_t>(std::min<std::int64_t>((rows * 5 / (quota * 4)) + 1, max_pieces));
  return static_cast<int>(std::bit_ceil(needed));
}

void split_large_jobs(ModelPlan& plan, const LearnedSpoolLimits& learned_limits, std::int64_t quota) {
  std::size_t split = 0;
  const Job* too_large = nullptr;
  for (Job& job : plan.jobs) {
    if (plan.model->split_by.empty()) {
      if (too_large == nullptr && quota > 0 && job.rows > quota) too_large = &job;
      continue;
    }
    const auto learned = learned_limits.pieces.find(job.partition ? job.partition->ledger_key() : "");
    job.pieces = std::max(pieces_to_fit(job.rows, quota), learned != learned_limits.pieces.end() ? learned->second : 1);
    split += job.pieces > 1 ? 1 : 0;
  }
  if (split > 0) {
    plan.reasons.push_back(formatted("{} of the queries would not fit in spool, and {} split by {}", split,
                                     split == 1 ? "is" : "are", plan.model->split_by));
  }
  if (too_large != nullptr) {
    plan.warnings.push_back(
        formatted("partition {} has about {} rows, and spool holds {}; set split_by, or ask for "
                  "more spool",
                  too_large->id, too_large->rows, quota));
  }
}

/// Fan-out is sized for the median query. At run time, SpoolGate lets larger ones run with fewer beside them.
std::int64_t typical_query_rows(const std::vector<Job>& jobs) {
  std::vector<std::int64_t> sizes;
  for (const Job& job : jobs) {
    if (job.rows > 0) sizes.push_back(std::max<std::int64_t>(1, job.rows / job.pieces));
  }
  if (sizes.empty()) return 0;
  const auto middle = sizes.begin() + (std::ssize(sizes) / 2);
  std::ranges::nth_element(sizes, middle);
  return *middle;
}

}  // namespace

bool needs_listing(const Work& plan, const Request& request, const Capabilities& reader) {
  if (!plan.method.by_partition() || plan.jobs.empty()) return false;
  // Without pushdown each query would scan everything.
  return reader.partition_pushdown || plan.method.partitions_need_own_jobs || !request.partitions.empty() ||
         !shard_of_partitions(plan, request).is_whole();
}

bool may_join_partitions(const Work& plan, const ModelFacts& facts, const Request& request) {
  const Model& model = facts.model;
  const bool tracks_partitions = model.inherited_changes && !model.batching && plan.method.removal != Removal::table;
  return model.recipe && model.recipe->may_join_partitions() && request.partitions.empty() &&
         shard_of_partitions(plan, request).is_whole() && plan.destination != Destination::resumed_rebuild &&
         !tracks_partitions && (model.audits.empty() || plan.method.landing == Landing::buffer);
}

bool spool_is_limited(const ModelFacts& facts, const Capabilities& reader) {
  const LearnedSpoolLimits& learned = facts.history.spool;
  return reader.shared_spool || reader.spool_rows > 0 || reader.spool_bytes > 0 || learned.rows_at_once > 0 ||
         learned.queries_at_once > 0 || !learned.pieces.empty();
}

int range_count(std::int64_t rows, const Request& request, const Capabilities& reader, std::int64_t row_bytes) {
  // A smaller range saves less time than its statements take.
  constexpr std::int64_t fewest_rows = 10'000;
  const auto for_speed = static_cast<int>(std::clamp<std::int64_t>(rows / fewest_rows, 1, request.threads));
  return std::max(for_speed, pieces_to_fit(rows, declared_spool_rows(reader, row_bytes)));
}

// The first and last are open, and NULL always has a job, since a source that shares no snapshot may gain rows.
void plan_ranges(ModelPlan& plan, const Ranges& ranges) {
  const Column& column = ranges.column;
  const Job whole = plan.jobs.front();
  plan.jobs.clear();
  for (std::size_t i = 0; i < ranges.ranges.size(); ++i) {
    Job& job = plan.jobs.emplace_back(whole);
    job.id = formatted("{} from {}", column.name, ranges.ranges[i].first);
    job.rows = ranges.ranges[i].rows;
    if (i > 0) job.range.push_back({column, Test::at_least, ranges.ranges[i].first});
    if (i + 1 < ranges.ranges.size()) job.range.push_back({column, Test::before, ranges.ranges[i + 1].first});
  }
  Job& nulls = plan.jobs.emplace_back(whole);
  nulls.id = column.name + " NULL";
  nulls.rows = ranges.nulls;
  nulls.range = {{column, Test::is_null}};
  plan.notes.push_back(
      formatted("the source is read in {} ranges of {} with about as many rows", ranges.ranges.size(), column.name));
}

void plan_partitions(ModelPlan& plan, const ModelFacts& facts, const Request& request,
                     const PartitionFacts& partitions) {
  const Model& model = *plan.model;
  check_named(model, request, partitions);
  const Shard shard = shard_of_partitions(plan, request);
  const auto present = chosen(partitions.present, request, shard);
  if (present.size() * plan.jobs.size() > max_batches) {
    throw ConfigError{model.where, formatted("{} has {} partitions in each of {} windows, which is over {} queries; "
                                             "use larger batches, or load a part at a time",
                                             model.name, present.size(), plan.jobs.size(), max_batches)};
  }
  std::vector<Job> jobs;
  for (const auto& partition : present) {
    for (const Job& window : plan.jobs) {
      jobs.push_back(cross(window, partition));
      jobs.back().rows = partition->rows / std::ssize(plan.jobs);
    }
  }
  for (const auto& partition : chosen(partitions.gone, request, shard)) {
    for (const Window& range : plan.ranges) {
      jobs.push_back(cross({.window = range, .closed_until = range.instants.end, .gone = true}, partition));
    }
  }
  if (model.reads_itself || model.concurrent_batches == false)
    std::ranges::stable_sort(jobs, {}, [](const Job& job) { return job.window.instants; });

  if (plan.destination != Destination::rebuild && plan.destination != Destination::new_table) {
    plan.continues_partitions =
        std::erase_if(jobs, [&](const Job& job) { return has_landed(job, plan, facts, request); }) > 0;
  }
  const auto has_unlike_names = [](const Job& job) { return job.partition->numbers().size() > 1; };
  if (!plan.claim.partitions.empty() && std::ranges::any_of(jobs, has_unlike_names)) plan.claim.partitions.clear();
  plan.windows = std::exchange(plan.jobs, std::move(jobs));
  plan.by_partition = true;
  skip_unchanged_partitions(plan, facts, request, partitions.present);
}

void plan_spool(ModelPlan& plan, const ModelFacts& facts, const Capabilities& reader, std::int64_t row_bytes) {
  const std::int64_t quota = declared_spool_rows(reader, row_bytes);
  // What was learned under another quota no longer holds.
  plan.spool = facts.history.spool.quota == quota ? facts.history.spool : LearnedSpoolLimits{.quota = quota};
  split_large_jobs(plan, plan.spool, quota);

  const bool learned = plan.spool.rows_at_once > 0;
  if (!learned && reader.shared_spool) plan.spool.rows_at_once = quota;
  const std::int64_t typical = typical_query_rows(plan.jobs);
  if (typical > 0 && plan.spool.rows_at_once > 0) {
    const std::int64_t fit = std::clamp<std::int64_t>(plan.spool.rows_at_once / typical, 1, plan.workers);
    plan.cap_workers(static_cast<int>(fit),
                     formatted("{} {} rows at once, and a typical query has {}",
                               learned ? "spool was found to hold" : "spool holds", plan.spool.rows_at_once, typical));
  }
  plan.cap_workers(plan.spool.queries_at_once, "more ran out of spool in an earlier run");
  plan.cap_workers(reader.max_sessions, "the source's max_sessions");
}

std::int64_t row_bytes(const std::vector<Column>& columns) {
  constexpr std::int64_t row_overhead = 16;
  constexpr std::int64_t fixed_width = 8;
  constexpr std::int64_t usual_text = 64;
  std::int64_t bytes = row_overhead;
  for (const Column& column : columns) {
    const bool varies = column.kind == TypeKind::text || column.kind == TypeKind::binary;
    bytes += !varies ? fixed_width : column.length < 0 ? usual_text : std::min(column.length, usual_text);
  }
  return bytes;
}

}  // namespace sluice
