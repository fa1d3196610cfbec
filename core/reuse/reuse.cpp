#include "core/reuse/reuse.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/base/wording.hpp"
#include "core/reuse/inputs.hpp"

namespace sluice {
namespace {

std::string attachments_of(const Look& look, const std::string& more) {
  return digest(look.watch().attachments + "\n" + more);
}

/// Whatever its inputs are now.
std::string why_not_comparable(const Subject& subject, const BuildRecord& before, const BuildRecord& next) {
  if (!subject.forced_by.empty()) return subject.forced_by;
  if (before.definition.empty())
    return subject.table ? "there is no record of what it was built from" : "there is no record that it passed";
  if (before.definition != next.definition) return "its SQL or config has changed";
  return before.session != next.session
             ? "the session's role, zone or settings, or the database's own types, have changed"
             : "";
}

}  // namespace

Reuse::Checked Reuse::check(Subject subject, Catalog& catalog, const Place& inputs, const Place& own) {
  Progress progress{.subject = std::move(subject), .watcher = &inputs.watcher};
  Checked checked;
  const std::string failure = failure_of([&] {
    const Entries entries = catalog.entries(progress.subject.ledger, progress.subject.key);
    progress.before = newest<BuildRecord>(entries);
    progress.entries = entries.size();
    checked.verdict = judge(progress, catalog, inputs, own);
  });
  if (!failure.empty()) return {{.reason = "it could not be checked: " + failure}};

  checked.is_watched = !progress.next.definition.empty();
  for (const auto& look : progress.inputs | std::views::values) checked.must_see.add(look->commits());
  const std::scoped_lock lock{mutex_};
  const std::string key = progress.subject.key;
  subjects_.insert_or_assign(key, std::move(progress));
  return checked;
}

ReuseVerdict Reuse::judge(Progress& progress, Catalog& catalog, const Place& inputs, const Place& own) {
  const Subject& subject = progress.subject;
  const BuildRecord before = progress.before.value_or(BuildRecord{});
  BuildRecord& next = progress.next = {.took = before.took, .payoff = before.payoff};
  if (!inputs.watcher.can_watch() || !own.watcher.can_watch()) return {.reason = "the adapter cannot watch tables"};
  if (before.payoff.runs_unchecked > 0) {
    --next.payoff.runs_unchecked;
    progress.is_complete = true;
    return {.reason = formatted("checking it took longer than it saved, and is tried again after {}",
                                counted(before.payoff.runs_unchecked, "run"))};
  }

  const Reads reads = inputs.watcher.follow(subject.uses, inputs.with_session);
  if (!reads.obstacle.empty()) return {.reason = reads.obstacle};
  const auto is_large = [](const auto& each) { return each.second->watch().rows > most_rows_summed_cheaply; };
  if (subject.may_be_one_off && !progress.before && std::ranges::any_of(reads.looks, is_large)) {
    progress.is_complete = true;
    return {.reason = "a large source is watched from its second copy on"};
  }

  next.definition = digest(subject.definition);
  next.session = reads.session;
  progress.inputs = reads.looks;
  const ChangeLogs::Asker asker{catalog, subject.ledger, reads.session, inputs.with_session};
  TableSplit split{subject.split, reads, inputs, logs_, asker, before.took};
  ReuseVerdict verdict = compare(progress, reads, split, inputs, own);
  if (verdict.is_reused) return verdict;
  split.explain(verdict);
  if (purpose_ == Purpose::run) split.prepare_next_run();
  if (purpose_ == Purpose::plan && verdict.reload)
    logs_.note_reload(*progress.own, progress.reloaded, before.own.version, std::string{expected_version}, asker);
  return verdict;
}

ReuseVerdict Reuse::compare(Progress& progress, const Reads& reads, TableSplit& split, const Place& inputs,
                            const Place& own) const {
  const Subject& subject = progress.subject;
  const BuildRecord before = progress.before.value_or(BuildRecord{});
  BuildRecord& next = progress.next;
  const std::string incomparable = why_not_comparable(subject, before, next);
  if (!incomparable.empty() && purpose_ == Purpose::plan) return {.reason = incomparable};
  const InputVerdict found =
      compare_inputs(reads, inputs, split, before, next, {purpose_ == Purpose::plan, incomparable.empty()});
  if (!incomparable.empty()) return {.reason = incomparable};

  progress.outcome = CheckOutcome::changed;
  ReuseVerdict verdict{
      .reason = found.reason, .is_provisional = found.is_provisional, .whole_because = found.whole_because};
  if (found.is_by_window) verdict.whole_because = split.why_too_many();
  if (!found.reason.empty() && !found.is_provisional && (!found.is_by_window || !verdict.whole_because.empty()))
    return verdict;
  if (std::string why = why_own_differs(progress, own); !why.empty()) return {.reason = std::move(why)};
  if (found.is_by_window) progress.reloaded = split.plan_reload(*progress.own, own.with_session, verdict);
  if (verdict.reload) verdict.saves = before.took;
  if (!found.reason.empty()) return verdict;

  progress.outcome = CheckOutcome::reused;
  progress.is_complete = true;
  next.own = before.own;
  next.attachments = before.attachments;
  return {.is_reused = true,
          .reason = subject.table ? "its SQL, its inputs and the table itself are as they were at its last build"
                                  : "its SQL and its inputs are as they were when it last passed",
          .saves = before.took};
}

std::string Reuse::why_own_differs(Progress& progress, const Place& own) {
  const Subject& subject = progress.subject;
  if (!subject.table || !progress.before) return "";
  Look& look = *(progress.own = own.watcher.look(*subject.table, own.with_session));
  if (look.watch().kind != TableKind::table) return "its table is missing";
  if (!look.watch().obstacle.empty()) return "its table cannot be watched: " + look.watch().obstacle;
  if (!progress.before->attachments.contains(attachments_of(look, subject.attachments)))
    return "something else has changed its grants, indexes, columns or other properties";
  look.add_reader();
  look.note_own();
  const bool is_same = look.version(own.with_session).version == progress.before->own.version;
  return is_same ? "" : "something else has written its table";
}

std::int64_t Reuse::note_built(const std::string& key, const Built& built, Catalog& catalog, const Place& own) {
  std::unique_lock lock{mutex_};
  const auto found = subjects_.find(key);
  if (found == subjects_.end() || found->second.is_complete || found->second.next.definition.empty()) return -1;
  Progress& progress = found->second;
  lock.unlock();

  BuildRecord& next = progress.next;
  (built.reload ? progress.reload_took : next.took) = built.took;
  if (built.reload) progress.outcome = CheckOutcome::reloaded;
  if (const std::optional<Relation>& table = progress.subject.table) {
    own.watcher.note_written(*table);
    const std::int64_t rows_before = progress.before ? progress.before->own.rows : -1;
    const std::string failure = failure_of([&] {
      const WatchExtras extras{.rows = true, .checksum = progress.subject.has_readers && is_cheap_to_sum(rows_before)};
      const std::shared_ptr<Look> before =
          std::exchange(progress.own, own.watcher.look(*table, own.with_session, extras));
      Look& look = *progress.own;
      const Watch& watch = look.watch();
      if (watch.kind != TableKind::table || !watch.obstacle.empty()) return;
      if (!built.creator.empty() && built.creator != watch.creator) return;
      built.reload ? look.note_reloaded(*before, *built.reload)
                   : look.note_built(built.rows, progress.outcome == CheckOutcome::changed);
      look.add_reader();
      next.own = look.version(own.with_session);
      if (built.reload) {
        look.add_cost_of(*before);
        logs_.note_reload(look, progress.reloaded, progress.before->own.version, next.own.version,
                          {catalog, progress.subject.ledger, next.session, own.with_session});
      }
      next.attachments = {attachments_of(look, built.attachments)};
    });
    if (!failure.empty()) log::debug({}, formatted("{} will be built again: {}", to_string(*table), failure));
    if (next.own.version.empty()) return -1;
    progress.subject.attachments = built.attachments;
  }
  progress.is_complete = true;
  return next.own.rows;
}

void Reuse::accept_grants(const Place& own) {
  std::vector<Progress*> tables;
  std::vector<Relation> relations;
  for (Progress& each : subjects_ | std::views::values) {
    if (!each.is_complete || !each.own || !each.subject.table) continue;
    tables.push_back(&each);
    relations.push_back(*each.subject.table);
  }
  const auto looks = own.watcher.look_anew(relations, own.with_session);
  for (auto [table, look] : std::views::zip(tables, looks))
    table->next.attachments.insert(attachments_of(*look, table->subject.attachments));
}

// An input that changed during a build, and then back, would look as it did before the build.
void Reuse::confirm_inputs(const std::function<WithSession(Watcher&)>& session_of) {
  const auto is_settled = [](const Progress& each) {
    return !each.is_complete || (each.outcome == CheckOutcome::reused && each.next.inputs == each.before->inputs);
  };
  std::map<Watcher*, std::map<std::shared_ptr<Look>, Relation>> doubtful;
  for (const Progress& each : subjects_ | std::views::values) {
    if (is_settled(each)) continue;
    for (const auto& [spelling, look] : each.inputs) {
      if (look->needs_confirming()) doubtful[each.watcher].emplace(look, spelling);
    }
  }
  std::map<std::shared_ptr<Look>, ChangeLogs::Unsettled> changed;
  for (const auto& [watcher, looks] : doubtful) {
    const WithSession with_session = session_of(*watcher);
    const auto now = watcher->look_anew(looks | std::views::values | std::ranges::to<std::vector>(), with_session);
    for (const auto& [look, again] : std::views::zip(looks | std::views::keys, now)) {
      const bool is_same = again->watch().obstacle.empty() &&
                           again->version(with_session).version == look->version(with_session).version;
      if (!is_same) changed[look] = logs_.unsettle(*look, *again, with_session);
      look->add_cost_of(*again);
    }
  }
  for (Progress& each : subjects_ | std::views::values) {
    if (is_settled(each)) continue;
    for (const auto& [spelling, look] : each.inputs) {
      if (!changed.contains(look)) continue;
      const auto& [version, follows_look] = changed.at(look);
      TableSeen& seen = each.next.inputs[input_key(spelling)];
      // Windows that it has kept from the look's version would be taken for those of the later sums.
      const bool is_behind = !follows_look && each.outcome <= CheckOutcome::reloaded &&
                             each.before->inputs[input_key(spelling)].version == seen.version;
      seen = {.version = is_behind ? "" : version, .rows = seen.rows};
    }
  }
}

void Reuse::record_all(Ledgers& ledgers, Catalog& catalog, const std::function<WithSession(Watcher&)>& session_of) {
  confirm_inputs(session_of);
  logs_.record_all(ledgers, catalog);
  for (auto& [key, each] : subjects_) {
    if (!each.is_complete) continue;
    if (!each.inputs.empty() || each.own) {
      Seconds cost = each.reload_took + (each.own ? each.own->cost_for_each() : Seconds{});
      for (const auto& look : each.inputs | std::views::values) cost += look->cost_for_each();
      each.next.payoff = after_check(each.next.payoff, each.outcome, cost, each.next.took);
    }
    if (each.next == each.before) continue;
    ledgers.writer(each.subject.ledger, catalog).record_later(key, each.next, each.entries >= entries_tolerated);
  }
}

}  // namespace sluice
