#include "core/adopt/takeover.hpp"

#include <algorithm>

#include "core/adopt/candidates.hpp"
#include "core/rows/delegated_rows.hpp"

namespace sluice {
namespace {

AdoptedEntries compare(Takeover& takeover, const History& history, std::span<const Candidate> windows) {
  AdoptedEntries stretches;
  const auto is_loaded = [&](const Candidate& each) {
    return !history.live.within(each.batch.window.instants).empty();
  };
  for (auto window = windows.begin(); window != windows.end(); ++window) {
    if (!history.owed.within(window->batch.window.instants).empty()) continue;
    if (window->rows > 0 && !is_loaded(*window)) {
      // The last window of a load may have been open at the time.
      const bool is_followed = window + 1 != windows.end() && (window[1].rows > 0 || is_loaded(window[1]));
      stretches.add(is_followed ? EntryKind::done : EntryKind::open, *window);
      add_window(takeover.adopted, *window);
    } else if (window->rows == 0 && (is_loaded(*window) || takeover.adopted.batches > 0)) {
      if (is_loaded(*window)) stretches.add(EntryKind::owed, *window);
      add_window(takeover.empty, *window);
    }
  }
  return stretches;
}

void reconcile(Takeover& takeover, ClaimedTable& table, const ModelFacts& facts, Instant now) {
  std::vector<Candidate> windows;
  for (const Batch& batch : due_batches({facts.project, facts.model, {}, {}}, {.now = now}, true)) {
    windows.push_back({batch});
  }
  count_rows(table, facts, windows);
  std::vector<LedgerEntry> entries = compare(takeover, facts.history, windows).describing(facts);
  for (LedgerEntry& entry : entries) {
    if (takeover.is_first) add_note(entry, "found");
  }
  if (!entries.empty()) table.record(entries);
}

}  // namespace

Takeover take_over(const Project& project, const Model& model, Warehouse& warehouse, Catalog& catalog,
                   const Request& request) {
  WriteContext run{project, request, warehouse, catalog, Owner::this_process(new_id())};
  const ModelFacts listed = run.facts.read(model);
  if (std::ranges::any_of(listed.rivals, &Rival::alive)) return {};
  Takeover takeover;
  bool counts = listed.table.kind == TableKind::table && (!request.full_refresh || model.batching->frozen_before);
  if (counts && !listed.history.mark.empty()) {
    counts = takeover.is_written = listed.history.mark != warehouse.call({}, [&](Session& session) {
      return read_mark(session, *model.delegate);
    });
  }
  if (!counts && !listed.history.rebuild) return {};

  ClaimedTable table{run, model, call_options_for(project, model, run.owner.invocation_id)};
  const ModelFacts facts = table.claim({Claim::everything()});
  if (facts.history.rebuild) {
    log::info({}, "a full refresh that did not finish is given up, and the table stays as it was");
    table.abandon(*facts.history.rebuild);
  }
  takeover.is_first = counts && facts.history.live.empty() && facts.history.owed.empty();
  if (counts) reconcile(takeover, table, facts, request.now);
  takeover.has_claimed = true;
  return takeover;
}

}  // namespace sluice
