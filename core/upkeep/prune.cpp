#include "core/upkeep/prune.hpp"

#include "core/state/unfinished.hpp"

namespace sluice {
namespace {

void drop_orphan(WriteContext& run, const Orphan& orphan) {
  ClaimedTable table{run, orphan.model, call_options_for(run.project, orphan.model, run.owner.invocation_id)};
  const ModelFacts facts = table.claim({.claim = Claim::everything(), .gives_up_swap = true});
  table.call([&](Session& session) { session.drop({facts.relation}, orphan.kind); });
  if (facts.history.rebuild) table.abandon(*facts.history.rebuild);
  table.sweep(facts);
  const std::string& key = table.names().key();
  table.publish_and_release(table.call_options(), {{.compact_models = {key, outcome_key(key), build_key(key)}}});
}

}  // namespace

std::vector<Orphan> all_orphans(const Project& project, const Warehouse& warehouse, Catalog& catalog) {
  std::vector<Orphan> all;
  for (const TableKind kind : {TableKind::view, TableKind::table}) {
    std::ranges::move(find_all_orphans(project, warehouse, catalog, kind), std::back_inserter(all));
  }
  return all;
}

std::vector<std::optional<Failure>> drop_orphans(const Project& project, Warehouse& warehouse, Catalog& catalog,
                                                 const std::vector<Orphan>& orphans, const std::stop_source& stop) {
  const Request request{.id = new_id(), .now = present()};
  WriteContext run{project, request, warehouse, catalog, stop};
  std::vector<std::optional<Failure>> failures(orphans.size(), Failure{});
  // A view may have to go before one that it reads.
  for (bool has_dropped = true; std::exchange(has_dropped, false);) {
    for (auto [orphan, failure] : std::views::zip(orphans, failures)) {
      if (!failure) continue;
      try {
        drop_orphan(run, orphan);
        failure.reset();
        has_dropped = true;
      } catch (const Error& error) {
        if (error.kind == ErrorKind::cancelled) throw;
        failure = Failure::from(error);
      }
    }
  }
  return failures;
}

}  // namespace sluice
