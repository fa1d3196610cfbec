#include "core/state/change_scanner.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"
#include "core/plan/fingerprints.hpp"
#include "core/state/facts.hpp"

namespace sluice {
namespace {

using Read = TrackedInput::Read;

/// The start of the model's first window in which the input is looked at.
Instant watched_from(const Project& project, const Model& model, const TrackedInput& input, Instant now) {
  const Instant since = input.changes.since ? input.changes.since->at(now, project.zone) : all_time.start;
  return project.calendar(model)
      .window_at(std::max({since, model.batching->begin, frozen_until(project, model, now)}))
      .instants.start;
}

std::vector<Window> windows_in(const Project& project, const Model& model, const Interval& range) {
  try {
    return range.empty() ? std::vector<Window>{} : project.calendar(model).windows(range, max_batches);
  } catch (const std::length_error&) {
    throw ConfigError{model.where,
                      formatted("{} has over {} batches to look for changes in; set changes_since on its inputs",
                                model.name, max_batches)};
  }
}

/// The windows that the request may load, or must compare.
Interval time_of_interest(const ModelFacts& facts, const Request& request) {
  const TimeFacts time = facts.time_for(facts.table.exists() ? Destination::table : Destination::new_table);
  if (request.windows && request.repairs && !request.windows->empty())
    return {request.windows->intervals().front().start, request.windows->intervals().back().end};
  if (request.chooses_windows() && !facts.model.full_refresh.value_or(request.full_refresh)) {
    const std::vector<Batch> due = due_batches(time, request, false);
    return due.empty() ? Interval{} : Interval{due.front().window.instants.start, due.back().window.instants.end};
  }
  Interval life = requested_time(time, request);
  const auto loaded = time.coverage.within({all_time.start, facts.model.batching->end.value_or(all_time.end)});
  if (!loaded.empty()) life.end = std::max(life.end, loaded.back().interval.end);
  return life;
}

/// What some windows need of a scan of their input.
struct Need {
  Window range{{all_time.end, all_time.start}};
  std::int64_t grain = 0;

  void add(const Calendar& calendar, const Input& input, const TimeColumn& time, const std::vector<Window>& windows) {
    for (const Window& window : windows) {
      const Window read = calendar.widen(window, input.before, input.after);
      if (read.instants.start < range.instants.start)
        std::tie(range.instants.start, range.wall_start) = std::tie(read.instants.start, read.wall_start);
      if (read.instants.end > range.instants.end)
        std::tie(range.instants.end, range.wall_end) = std::tie(read.instants.end, read.wall_end);
      grain = std::gcd(grain, time.grain_of(read));
    }
  }
};

std::string total_of(const PartitionChecksums& partitions) {
  Checksum total;
  for (const Checksum& each : partitions | std::views::values) total += each;
  return total.text();
}

using When = ChangeScanner::When;

// Beyond these, one scan covers the ranges that were loaded and what lies between them.
constexpr std::size_t most_ranges_scanned = 8;

/// Also narrows the time that the facts have as watched.
std::vector<Window> watched_windows(const Project& project, ModelFacts& facts, const TrackedInput& input,
                                    const Interval& of_interest, Instant now) {
  if (!facts.model.batching) return {};
  const Interval watched = of_interest.within({watched_from(project, facts.model, input, now), all_time.end});
  facts.changes.watched = facts.changes.watched.within(watched);
  return windows_in(project, facts.model, watched);
}

// A hook may yet create what is missing, and otherwise the load will report it.
bool stops_the_scan(const Error& error, When when) {
  return error.kind == ErrorKind::cancelled || (when == When::at_turn && error.kind != ErrorKind::not_found);
}

bool may_pass_by_its_turn(const Error& error, When when, bool is_model) {
  return when == When::before_run || (is_model && error.kind == ErrorKind::not_found && when == When::to_show);
}

std::string_view untracked_load(const Model& model) {
  return model.batching ? "its lookback is loaded" : "all of it is loaded";
}

void lose_track(ModelFacts& facts, const Node& node, const std::string& why) {
  InputChanges& changes = facts.changes;
  changes.sees_every_change = changes.skips_unchanged = false;
  // A model without windows is then loaded whole, which misses nothing.
  if (!facts.model.batching || facts.model.delegate != nullptr) {
    return changes.notes.push_back(
        formatted("changes in {} are not looked for, so {}: {}", node.name, untracked_load(facts.model), why));
  }
  changes.failure =
      formatted("changes in {} cannot be seen, so old batches might stay wrong: {}. Mend that, or remove `changes`",
                node.name, why);
}

}  // namespace

ChangeScanner::ChangeScanner(const Project& project, Warehouse& warehouse, Catalog& catalog,
                             const std::vector<std::size_t>& selected)
    : project_{project}, warehouse_{warehouse}, catalog_{catalog} {
  for (const std::size_t index : selected) {
    const Model& model = project.models[index];
    std::optional<Tracking> tracking = tracking_of(project, model);
    if (!tracking) continue;
    for (const TrackedInput& input : tracking_.emplace(&model, std::move(*tracking)).first->second.inputs) {
      known_[&project.node(input.input)].readers.emplace_back(&model, &input);
    }
  }
}

void ChangeScanner::read(ModelFacts& facts, const Request& request, When when, CallOptions& call_options) {
  const Model& model = facts.model;
  const auto found = tracking_.find(&model);
  if (found == tracking_.end()) return;
  const Tracking& tracking = found->second;
  InputChanges& changes = facts.changes = {.sees_every_change = tracking.sees_every_change,
                                           .skips_unchanged = tracking.why_reloaded.empty(),
                                           .watched = all_time};
  if (!changes.skips_unchanged)
    changes.notes.push_back(formatted("{} in every run, because {}", untracked_load(model), tracking.why_reloaded));
  if (!model.batching && changes.skips_unchanged && is_untouched(facts, request, call_options)) return;

  const Interval of_interest =
      model.batching && !tracking.inputs.empty() ? time_of_interest(facts, request) : Interval{};
  for (const TrackedInput& input : tracking.inputs) {
    const Node& node = project_.node(input.input);
    const Look look{facts, request, input, known_.at(&node), call_options};
    const bool is_model = input.input.kind == Input::Kind::model;
    changes.waits_for_parents |= is_model;
    changes.reads_some_whole |= input.read == Read::whole;
    if (is_model && when == When::to_show)
      changes.notes.push_back(
          formatted("{} is compared as it is now, and a run compares it once it is built", node.name));
    const std::vector<Window> windows = watched_windows(project_, facts, input, of_interest, request.now);

    const auto leave_for_later = [&] {
      changes.is_provisional = true;
      read_windows(look, windows, true);
    };
    const std::scoped_lock lock{look.known.mutex};
    try {
      if (!home_of(project_, input.input, warehouse_).capabilities().checksums) {
        lose_track(facts, node, "its adapter does not declare `checksums`");
      } else if (is_model && when == When::before_run) {
        leave_for_later();
      } else {
        describe(look);
        model.batching ? read_windows(look, windows, false) : read_partitions(look);
        call_options.see(look.known.commits);
      }
    } catch (const Error& error) {
      if (stops_the_scan(error, when)) throw;
      if (may_pass_by_its_turn(error, when, is_model)) {
        leave_for_later();
      } else {
        lose_track(facts, node, error.what());
      }
    }
  }
  if (model.batching) return add_confirmation(facts);
  if (!changes.skips_unchanged || changes.is_provisional) return;
  changes.common += column_list(facts.model);
  changes.common += model.whole_definition() + join(model.read_key(), ",");
  changes.of_all = digest(changes.common + join(changes.partitions, ";", total_of));
}

/// A checksum covers values, so it would not show that a column has another name.
std::string ChangeScanner::column_list(const Model& model) {
  std::string names;
  for (const TrackedInput& input : tracking_.at(&model).inputs) {
    Known& known = known_.at(&project_.node(input.input));
    const std::scoped_lock lock{known.mutex};
    names += join(column_names(known.columns), ",") + ";";
  }
  return names;
}

void ChangeScanner::add_confirmation(ModelFacts& facts) {
  const std::string columns = column_list(facts.model);
  for (auto& [window, fingerprint] : facts.changes.windows) {
    const auto loads = facts.history.live.within(window);
    const bool is_as_loaded = facts.changes.is_provisional && loads.size() == 1 &&
                              fingerprint.add_from(loads.front().load.fingerprint, confirmation_method);
    if (!is_as_loaded) fingerprint.add(confirmation_method, columns);
  }
}

bool ChangeScanner::has_same_stamps(const Model& model, const CallOptions& call_options) {
  return std::ranges::all_of(tracking_.at(&model).inputs, [&](const TrackedInput& input) {
    Known& known = known_.at(&project_.node(input.input));
    const std::scoped_lock lock{known.mutex};
    return !known.stamp.value_or("").empty() &&
           known.stamp == known.table.home->call(call_options, [&](Session& session) {
             return session.change_stamp(known.table.relation);
           });
  });
}

InputChanges ChangeScanner::read_again(const ModelFacts& facts, const Request& request, const IntervalSet& loaded,
                                       const CallOptions& call_options) {
  const Model& model = facts.model;
  if (has_same_stamps(model, call_options)) return facts.changes;
  // With no history, no stored fingerprint stands in for a scan.
  ModelFacts fresh{.project = project_, .model = model};
  const std::vector<std::size_t> alone{static_cast<std::size_t>(&model - project_.models.data())};
  std::vector<Interval> ranges = loaded.intervals();
  if (ranges.size() > most_ranges_scanned) ranges = {{ranges.front().start, ranges.back().end}};
  ChangeScanner scanner{project_, warehouse_, catalog_, alone};
  CallOptions own = call_options;
  own.must_see.add(warehouse_.commits_so_far());
  InputChanges again;
  for (const Interval& range : ranges) {
    Request part{.now = request.now, .event_time_start = range.start, .event_time_end = range.end, .repairs = true};
    part.windows.emplace().add(range);
    scanner.read(fresh, part, When::at_turn, own);
    fresh.changes.windows.merge(again.windows);
    again = std::move(fresh.changes);
  }
  return again;
}

/// For a model without windows: whether its sources have the stamps that they had when all of it was last loaded. If
/// so, its fingerprint is the stored one.
bool ChangeScanner::is_untouched(ModelFacts& facts, const Request& request, CallOptions& call_options) {
  Fingerprint stamps;
  for (const TrackedInput& input : tracking_.at(&facts.model).inputs) {
    const Look look{facts, request, input, known_.at(&project_.node(input.input)), call_options};
    const std::scoped_lock lock{look.known.mutex};
    try {
      if (input.input.kind != Input::Kind::source ||
          !home_of(project_, input.input, warehouse_).capabilities().change_stamps)
        return false;
      describe(look);
      if (stamp_of(look).empty()) return false;
      stamps.add(input.method, stamp_of(look) + facts.model.whole_definition() + join(facts.model.read_key(), ","));
    } catch (const Error&) {
      // The scan meets it again, and reports it.
      return false;
    }
  }
  facts.changes.stamps = stamps;
  const auto stored = facts.history.partition_fingerprints.find(std::string{every_partition});
  if (stamps != facts.history.stamps || stored == facts.history.partition_fingerprints.end() ||
      stored->second.empty() || !trusts_fingerprints(facts, request))
    return false;
  facts.changes.of_all = stored->second;
  return true;
}

void ChangeScanner::describe(const Look& look) {
  Known& known = look.known;
  if (!known.columns.empty()) return;
  const Node& node = project_.node(look.input.input);
  Warehouse& home = home_of(project_, look.input.input, warehouse_);
  const Relation relation = warehouse_.relation_of(node);
  const std::vector<Column> columns =
      look.input.input.kind == Input::Kind::source
          ? catalog_.described(home, relation, Detail::only_columns, look.call_options).columns
          : home.call(look.call_options, [&](Session& session) { return columns_of(session, relation); });
  if (columns.empty()) throw Error{ErrorKind::not_found, formatted("{} does not exist", to_string(relation))};

  known.table = {&home, relation, columns};
  if (const std::string& column = look.input.changes.column; !column.empty()) {
    known.table.hashed = columns_named({column}, columns, "the column of `changes`", node);
    // The query reads these anyway, and with them a row that moves shows even if the column stays.
    std::vector<std::string> places = node.partition_key;
    if (node.event_time) places.push_back(node.event_time->column);
    for (const std::string& name : places) {
      if (const Column* place = find_column(columns, name)) known.table.hashed.push_back(*place);
    }
  }
  known.columns = columns;
}

std::string ChangeScanner::stamp_of(const Look& look) {
  Known& known = look.known;
  Warehouse& home = *known.table.home;
  // A model that is fingerprinted has just been built.
  if (!home.capabilities().change_stamps || look.input.input.kind != Input::Kind::source) return "";
  if (!known.stamp) {
    known.stamp =
        home.call(look.call_options, [&](Session& session) { return session.change_stamp(known.table.relation); });
  }
  return known.stamp->empty() ? "" : formatted("{} {}", *known.stamp, join(column_names(known.table.hashed), ","));
}

// If nothing may have changed, the loaded windows keep their tokens, and only the others are scanned.
void ChangeScanner::read_windows(const Look& look, const std::vector<Window>& windows, bool is_provisional) {
  const auto& [facts, request, input, known, call_options] = look;
  if (windows.empty()) return;
  const Batching& batching = *facts.model.batching;
  bool keeps_tokens = is_provisional;
  if (const std::string stamp = is_provisional ? "" : stamp_of(look); !stamp.empty()) {
    // It vouches only for the windows that were compared when it was recorded.
    Fingerprint now;
    const std::string seen = formatted("{} {} {} {} {}", stamp, input.changes.since.value_or(Horizon{}).text(),
                                       batching.frozen_before.value_or(Horizon{}).text(),
                                       Horizon{batching.begin}.text(), Horizon{batching.end}.text());
    now.add(input.method, seen);
    facts.changes.stamps.add(input.method, seen);
    keeps_tokens = facts.history.stamps.match(now) == Fingerprint::Match::same;
  }

  std::vector<Window> scanned;
  for (const Window& window : windows) {
    Fingerprint& fingerprint = facts.changes.windows[window.instants];
    const auto loads = keeps_tokens ? facts.history.live.within(window.instants) : std::vector<Coverage::Stretch>{};
    if (loads.size() != 1 || !fingerprint.add_from(loads.front().load.fingerprint, input.method))
      scanned.push_back(window);
  }
  if (is_provisional || scanned.empty()) return;

  const Calendar calendar = project_.calendar(facts.model);
  const TimeChecksums* const by_time = input.read == Read::by_window
                                           ? &checksums_for(look, scanned, !keeps_tokens && !request.chooses_windows())
                                           : nullptr;
  const std::string whole = by_time == nullptr ? total_of(checksums_by_key(look, {})) : "";
  for (const Window& window : scanned) {
    const Window read = calendar.widen(window, input.input.before, input.input.after);
    const Checksum checksum = by_time != nullptr ? by_time->of(read) : Checksum{};
    facts.changes.windows[window.instants].add(input.method, by_time != nullptr ? checksum.text() : whole);
    if (checksum.has_rows()) facts.changes.occupied.add(window.instants);
  }
}

const TimeChecksums& ChangeScanner::checksums_for(const Look& look, const std::vector<Window>& windows,
                                                  bool for_all_readers) {
  Known& known = look.known;
  const Model& model = look.facts.model;
  const TimeColumn time{project_.node(look.input.input), known.columns, model.batching->size.unit};
  Need need;
  need.add(project_.calendar(model), look.input.input, time, windows);
  for (const TimeChecksums& earlier : known.by_time) {
    if (earlier.serves(need.range.instants, need.grain)) return earlier;
  }
  for (const auto& [reader, input] : known.readers) {
    if (!for_all_readers || reader == &model || input->read != Read::by_window) continue;
    const Interval life{watched_from(project_, *reader, *input, look.request.now),
                        std::min(look.request.now, reader->batching->end.value_or(all_time.end))};
    need.add(project_.calendar(*reader), input->input, time, windows_in(project_, *reader, life));
  }
  known.by_time.emplace_back(known.table, time, need.range, need.grain, project_.zone, look.call_options);
  known.commits = warehouse_.commits_so_far();
  return known.by_time.back();
}

const PartitionChecksums& ChangeScanner::checksums_by_key(const Look& look, const std::vector<std::string>& key) {
  Known& known = look.known;
  if (const auto found = known.by_key.find(key); found != known.by_key.end()) return found->second;
  const std::vector<Column> columns =
      columns_named(key, known.columns, "partition_key", project_.node(look.input.input));
  PartitionChecksums checksums = partition_checksums(known.table, columns, look.call_options);
  known.commits = warehouse_.commits_so_far();
  return known.by_key[key] = std::move(checksums);
}

void ChangeScanner::read_partitions(const Look& look) {
  InputChanges& changes = look.facts.changes;
  if (look.input.read == Read::whole) {
    changes.common += total_of(checksums_by_key(look, {})) + ";";
  } else {
    changes.partitions.push_back(checksums_by_key(look, look.facts.model.read_key()));
  }
}

}  // namespace sluice
