#include "core/plan/undo.hpp"

#include "core/plan/upstream.hpp"

namespace sluice {
namespace {

constexpr std::size_t undos_remembered = 32;

void take_within(IntervalSet& set, const IntervalSet& from, const Interval& window) {
  set.remove(window);
  for (const Interval& each : from.intervals()) set.add(each.within(window));
}

/// Whether nothing but the saving request has changed the table since, not even another undo.
bool is_last_writer(const History& history, const SavedRows& saved) {
  const auto versions_elsewhere = [&](Coverage loads) {
    for (const Interval& window : saved.windows.intervals()) loads.clear(window);
    loads.edit(all_time, [](Load& load) { load = {.version = load.version}; });
    return loads;
  };
  return saved.was_alone && history.changed <= saved.epoch &&
         versions_elsewhere(history.live) == versions_elsewhere(saved.before.live);
}

/// Keeps what does not describe the rows.
History as_before(History now, const SavedRows& saved) {
  History history = saved.before;
  for (const auto& [window, debt] : now.owed.within()) history.owed.set(window, debt);
  history.claims = std::move(now.claims);
  history.rebuild = std::move(now.rebuild);
  history.undone = std::move(now.undone);
  history.interrupted_swap.clear();
  std::tie(history.newest, history.owner, history.purged_until) = std::tie(now.newest, now.owner, now.purged_until);
  // The table is emptied and not dropped, so it must count as truncated, or the next load would be incremental.
  if (saved.scope == SavedRows::Scope::no_table) history.populated.add(all_time);
  return history;
}

}  // namespace

IntervalSet written_since(const History& history, const SavedRows& saved, const IntervalSet& later_saves) {
  IntervalSet written;
  const auto note = [&](const Interval& window, ClaimEpoch version) {
    if (version > saved.epoch && (!history.undone.contains(version) || later_saves.overlaps(window)))
      written.add(window);
  };
  for (const Interval& window : saved.windows.intervals()) {
    for (const auto& stretch : history.live.within(window)) note(stretch.interval, stretch.load.version);
  }
  if (written.empty() && saved.windows.covers(all_time)) note(all_time, history.changed);
  return written;
}

History history_after_undo(History history, const SavedRows& saved) {
  if (saved.windows.covers(all_time) || is_last_writer(history, saved)) {
    history = as_before(std::move(history), saved);
  } else {
    for (const Interval& window : saved.windows.intervals()) {
      history.live.clear(window);
      for (const auto& [interval, load] : saved.before.live.within(window)) history.live.set(interval, load);
      take_within(history.populated, saved.before.populated, window);
      take_within(history.partial, saved.before.partial, window);
    }
    history.row_counts.clear();
    history.stamps = {};
    history.redo = saved.before.redo;
  }
  history.apply(Settlement{.forgives = true}, {.request = saved.request, .epoch = history.newest});
  history.landed.erase(saved.request);
  history.mark.reset();
  return history;
}

bool may_have_read(const History& reader, const std::string& model, const SavedRows& saved) {
  const auto has_seen = [&](const InputsRead& read) {
    return std::max(read.of(model).version, read.of(indirect_key(model)).version) >= saved.epoch;
  };
  return reader.changed >= saved.epoch || reader.rebuild || has_seen(reader.read) ||
         std::ranges::any_of(reader.live.within(), [&](const auto& each) { return has_seen(each.load.inputs); });
}

void announce_undo(History& history, const SavedRows& saved, ClaimEpoch epoch) {
  for (const Interval& window : saved.windows.intervals())
    history.live.edit(window, [&](Load& load) { load.version = epoch; });
  history.changed = history.restated = epoch;
  // Only this shows readers the windows that are gone.
  if (!history.live.empty() || !saved.windows.covers(all_time) || saved.scope == SavedRows::Scope::no_table)
    history.replaced = epoch;
  history.undone[epoch] = saved.epoch;
  if (history.undone.size() > undos_remembered) history.undone.erase(history.undone.begin());
}

}  // namespace sluice
