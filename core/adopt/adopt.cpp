#include "core/adopt/adopt.hpp"

#include <algorithm>
#include <ranges>
#include <span>

#include <sluice/sdk/text.hpp>

#include "core/adopt/candidates.hpp"
#include "core/state/ownership.hpp"
#include "core/state/status.hpp"

namespace sluice {
namespace {

/// Sorts the windows into the adoption's sets, and returns their records.
Records decide(Adoption& adoption, std::span<const Candidate> windows, const ModelFacts& facts, const Request& request,
               bool include_empty) {
  const auto is_evidence = [](const Candidate& window) { return window.rows > 0 && !window.known; };
  // With a range, empty windows are adopted too. A window that a run loaded must then not stretch the range's open end.
  const auto is_held = [&](const Candidate& window) { return window.known ? !request.has_range() : window.rows > 0; };
  const auto after_last = [&](const auto& test) {
    return std::ranges::find_if(windows | std::views::reverse, test).base();
  };
  const auto first = request.event_time_start ? windows.begin() : std::ranges::find_if(windows, is_held);
  const auto end = request.event_time_end ? windows.end() : after_last(is_held);
  const auto after_newest = after_last(is_evidence);

  AdoptedWindows adopted{facts, true};
  for (auto window = windows.begin(); window != windows.end(); ++window) {
    if (window->known) add_window(adoption.known, *window);
    if (window->known || window < first || window >= end) continue;
    if (window->rows == 0 && !include_empty) {
      add_window(adoption.empty, *window);
      continue;
    }
    const bool closed = window->batch.closed && (request.event_time_end || window + 1 != after_newest);
    add_window(closed ? adoption.done : adoption.open, *window);
    adopted.add(*window, closed);
  }
  return adopted.records();
}

std::string why_not_adopted(const Project& project, const Model& model, const Table& table) {
  if (!model.refusal.empty()) return "Sluice cannot run it: " + model.refusal;
  if (load_method(project, model).accumulates()) return "it continues from the rows that its table has";
  if (!model.batching) return "it has no time windows";
  if (table.kind == TableKind::view) return "the warehouse has a view of that name";
  return table.exists() ? "" : "its table does not exist";
}

void warn_about_parents(Adoption& adoption, const ModelFacts& facts) {
  for (const UpstreamState& input : facts.upstream) {
    if (!input.upstream.by_window || !input.state->history.live.empty()) continue;
    adoption.warnings.push_back(formatted(
        "it reads {}, which has nothing in the ledger; these batches become stale when that is loaded or adopted",
        facts.project.models[input.upstream.model].name));
  }
}

void adopt_model(WriteContext& run, Adoption& adoption, bool include_empty) {
  const Model& model = *adoption.model;
  ClaimedTable table{run, model, call_options_for(run.project, model, run.owner.invocation_id)};
  const ModelFacts facts = table.claim({Claim::everything()});
  adoption.note = why_not_adopted(run.project, model, facts.table);
  if (!adoption.note.empty()) return;
  // Rows in a window that was begun and not finished do not show that it is complete.
  IntervalSet known = facts.history.live.time();
  known.add_all(facts.history.partial);

  std::vector<Candidate> windows;
  for (const Batch& batch : due_batches({run.project, model, {}, {}}, run.request, true)) {
    windows.push_back({batch, known.overlaps(batch.window.instants)});
  }
  count_rows(table, facts, windows);

  Adoption decided = adoption;
  const Records records = decide(decided, windows, facts, run.request, include_empty);
  if (records.empty()) {
    decided.note = "its table has no rows in windows that the ledger lacks";
  } else {
    table.record(records);
    run.facts.assume(model, run.facts.read_anew(model, table.call_options()));
    warn_about_parents(decided, facts);
  }
  adoption = std::move(decided);
}

void accept_model(WriteContext& run, Adoption& adoption) {
  const Model& model = *adoption.model;
  const auto is_in_doubt = [&](const ModelFacts& facts) {
    const ModelStatus status = status_of(facts, run.request.now);
    return (status.definition_changed && model.is_incremental()) || !status.doubt.empty();
  };
  adoption.note = "nothing is in doubt";
  if (!is_in_doubt(run.facts.read(model))) return;
  ClaimedTable table{run, model, call_options_for(run.project, model, run.owner.invocation_id)};
  table.claim(ClaimedTable::Want{});
  table.record({Settlement{.accepted = model.whole_definition()}});
  adoption.note.clear();
  adoption.accepted = true;
}

}  // namespace

std::vector<Adoption> accept_models(const Project& project, Warehouse& warehouse,
                                    const std::vector<std::size_t>& selected, const Request& request) {
  Catalog catalog{warehouse, project, selected};
  WriteContext run{project, request, warehouse, catalog};
  std::vector<Adoption> adoptions;
  for (const std::size_t index : selected) {
    Adoption& adoption = adoptions.emplace_back(&project.models[index]);
    try {
      accept_model(run, adoption);
    } catch (const std::exception&) {
      adoption.failure = Failure::current();
    }
  }
  return adoptions;
}

std::vector<Adoption> adopt_models(const Project& project, Warehouse& warehouse,
                                   const std::vector<std::size_t>& selected, const Request& request,
                                   bool include_empty) {
  Catalog catalog{warehouse, project, selected};
  WriteContext run{project, request, warehouse, catalog};

  std::vector<Adoption> adoptions;
  std::vector<bool> failed(project.models.size());
  for (const std::size_t index : selected) {
    const Model& model = project.models[index];
    Adoption& adoption = adoptions.emplace_back(&model);
    try {
      if (request.adopts &&
          !why_not_ours(project, warehouse, catalog, model, run.facts.state(model)->history).empty()) {
        ClaimedTable{run, model, call_options_for(project, model, run.owner.invocation_id)}.claim(
            {Claim::everything()});
        adoption.warnings.push_back(formatted("its table now belongs to target {}", warehouse.config().name));
      }
      adoption.note = why_not_adopted(project, model, catalog.listed(warehouse.relation_of(model)));
      if (!adoption.note.empty()) continue;
      for (const Upstream& upstream : upstream_of(project, model)) {
        if (!failed[upstream.model]) continue;
        throw Error{ErrorKind::fatal, formatted("{} must be adopted first", project.models[upstream.model].name)};
      }
      adopt_model(run, adoption, include_empty || request.has_range());
    } catch (const std::exception&) {
      adoption.failure = Failure::current();
      failed[index] = true;
    }
  }
  return adoptions;
}

}  // namespace sluice
