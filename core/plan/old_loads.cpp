#include "core/plan/old_loads.hpp"

#include <algorithm>
#include <ranges>

#include "core/plan/staleness.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;
using Loads = std::vector<Coverage::Stretch>;

// Readers that are under way may yet record these versions.
constexpr std::size_t newest_versions_kept = 8;

/// The newest version of the input that would have given the load the same rows as the one that it saw.
ClaimEpoch newest_equivalent(const UpstreamState& input, const Interval& read, ClaimEpoch seen) {
  const History& history = input.state->history;
  // More may yet be published under a claim that has not been released.
  ClaimEpoch newest = history.claims.empty() ? history.newest : history.claims.begin()->first - 1;
  const auto stop_before = [&](ClaimEpoch change) {
    if (change > seen) newest = std::min(newest, change - 1);
  };
  stop_before(history.restated);
  stop_before(history.replaced);
  if (input.upstream.by_window) {
    for (const auto& stretch : history.live.within(read)) stop_before(stretch.load.version);
  }
  return std::max(seen, newest);
}

void raise_input_versions(Coverage::Stretch& stretch, const Model& model, const Calendar& calendar,
                          const std::vector<UpstreamState>& upstream) {
  // An input may be read along several paths, which share one version.
  std::map<std::string, ClaimEpoch> raised;
  for (const UpstreamState& input : upstream) {
    const auto seen = version_seen(model, stretch.load, input);
    if (!seen) continue;
    const ClaimEpoch newest = newest_equivalent(input, range_read(calendar, input.upstream, stretch.interval), *seen);
    raised[input.key] = std::min(newest, raised.try_emplace(input.key, newest).first->second);
  }
  for (const auto& [input, version] : raised) stretch.load.inputs[input].version = version;
}

/// The versions that some plan compares this model's own with.
std::set<ClaimEpoch> compared_versions(const History& history, const Model& model, const Neighbourhood& neighbours) {
  std::set<ClaimEpoch> versions = neighbours.undoable;
  versions.insert({0, history.last_of_version_1});
  const auto add_read = [&](const InputsRead& read) {
    for (const std::string& key : {model.name, indirect_key(model.name)})
      versions.insert(read.of(key).version.value_or(0));
  };
  const auto add_loads = [&](const Coverage& coverage) {
    for (const auto& [interval, load] : coverage.within()) {
      add_read(load.inputs);
      // A load that recorded no version of this model is taken to have seen its own.
      if (!load.inputs.of(model.name).version && !load.inputs.of(indirect_key(model.name)).version)
        versions.insert(load.version);
    }
  };
  for (const History* reader : neighbours.readers) {
    add_read(reader->read);
    add_loads(reader->live);
    if (reader->rebuild) add_loads(reader->rebuild->coverage);
    for (const History::Landed& landed : reader->landed | std::views::values) {
      for (const auto& [piece, read] : landed.partitions) {
        if (piece.first != every_partition) add_read(read);
      }
    }
  }

  if (history.mark) versions.insert(history.mark->outside_write);
  if (history.rebuild) {
    versions.insert(history.rebuild->began - 1);
    for (const auto& built : history.rebuild->coverage.within())
      versions.insert(built.load.inputs.own_table.value_or(0));
  }
  ClaimEpoch newest_before = 0;
  for (const auto& [interval, load] : history.live.within()) {
    if (model.reads_itself && load.version < newest_before) versions.insert(load.version);
    newest_before = std::max(newest_before, load.version);
  }
  return versions;
}

/// Once an input began before all that a window reads, it no longer matters where. Only the first start, the earliest
/// and the latest tell anything about purges.
class StartMerger {
 public:
  StartMerger(const Loads& loads, const Model& model, const Calendar& calendar) : model_{model}, calendar_{calendar} {
    for (const auto& [interval, load] : loads) {
      if (load.zone != calendar.zone().name()) continue;
      for (const auto& [input, seen] : load.inputs.by_digest) note(input, seen.first);
      const auto& start = load.inputs.latest_start;
      if (!start || *start == all_time.end) continue;
      note("", start);
      latest_ = std::max(latest_, std::pair{*start, interval.start});
      first_version_ = std::min(first_version_, load.version);
    }
  }

  [[nodiscard]] ClaimEpoch first_version() const { return first_version_; }

  void merge(Coverage::Stretch& stretch) const {
    auto& [interval, load] = stretch;
    if (load.zone != calendar_.zone().name() || load.version == first_version_ || interval.start == latest_.second)
      return;
    Instant read_from = interval.start;
    for (const Input& input : model_.inputs)
      read_from = std::min(read_from, range_read(calendar_, {.before = input.before}, interval).start);
    const auto lower = [&](const std::string& input, std::optional<Instant>& start) {
      if (start && *start <= read_from) start = earliest_.at(input);
    };
    lower("", load.inputs.latest_start);
    for (auto& [input, seen] : load.inputs.by_digest) {
      lower(input, seen.first);
      // The input's end matters for a closed window only if it had not reached the window at all.
      if (load.closed && seen.last >= calendar_.window_at(interval.end - 1s).instants.start)
        std::tie(seen.last, seen.newest_rows) = std::pair{std::nullopt, std::nullopt};
    }
  }

 private:
  void note(const std::string& input, std::optional<Instant> start) {
    if (start) earliest_[input] = std::min(*start, earliest_.try_emplace(input, *start).first->second);
  }

  const Model& model_;
  const Calendar& calendar_;
  std::map<std::string, Instant> earliest_;
  std::pair<Instant, Instant> latest_{all_time.start, all_time.start};  ///< With the start of its load.
  ClaimEpoch first_version_ = std::numeric_limits<ClaimEpoch>::max();
};

/// Keeps of a load's request only what an unfinished one asks: whether it is its own, or began later.
void forget_request(Load& load, const RequestLog& requests) {
  if (!requests.is_unfinished(load.request)) load.request.clear();
  ClaimEpoch later_than = 0;
  for (const StoredRequest& request : requests.unfinished) {
    if (request.first_epoch < load.inputs.read_under) later_than = std::max(later_than, request.first_epoch + 1);
  }
  load.inputs.read_under = later_than;
}

}  // namespace

std::vector<const Model*> readers_of(const Project& project, const Model& model) {
  std::vector<const Model*> readers;
  std::set<const Model*> passes_on{&model};
  for (const Model& other : project.models) {
    const auto is_reached = [&](const Input& input) {
      return input.kind == Input::Kind::model && passes_on.contains(&project.models[input.index]);
    };
    if (std::ranges::none_of(other.inputs, is_reached)) continue;
    if (!other.batching) passes_on.insert(&other);
    if (other.materialized != Materialization::view) readers.push_back(&other);
  }
  return readers;
}

void merge_old_loads(History& history, const Project& project, const Model& model, const Neighbourhood& neighbours,
                     const RequestLog& requests, Instant now) {
  if (!model.batching) return;
  const Calendar calendar = project.calendar(model);
  Loads loads = history.live.within();
  std::set<ClaimEpoch> versions;
  for (const auto& stretch : loads) versions.insert(stretch.load.version);
  if (versions.size() <= newest_versions_kept) return;
  versions.erase(std::prev(versions.end(), newest_versions_kept), versions.end());

  const StartMerger starts{loads, model, calendar};
  std::set<ClaimEpoch> limits = compared_versions(history, model, neighbours);
  limits.insert({starts.first_version(), *versions.rbegin()});
  const std::optional<Horizon> since = model.inherited_changes ? model.inherited_changes->since : std::nullopt;
  const Instant watched_from = since ? calendar.window_at(since->at(now, project.zone)).instants.start : all_time.start;

  history.live = {};
  for (Coverage::Stretch& stretch : loads) {
    Load& load = stretch.load;
    if (versions.contains(load.version)) {
      // An earlier definition may have read other parts of the inputs.
      if (model.has_definition(load.definition)) raise_input_versions(stretch, model, calendar, neighbours.upstream);
      starts.merge(stretch);
      forget_request(load, requests);
      if (stretch.interval.end <= watched_from) load.fingerprint = {};
      load.version = *std::prev(versions.upper_bound(*limits.lower_bound(load.version)));
    }
    history.live.set(stretch.interval, load);
  }
}

}  // namespace sluice
