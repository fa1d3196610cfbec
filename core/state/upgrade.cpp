#include "core/state/upgrade.hpp"

#include <sluice/sdk/text.hpp>

namespace sluice {

LedgerEntry upgrade_entry(const Project& project, const Model& model) {
  LedgerEntry entry = ledger_entry(EntryKind::upgraded);
  entry.definition = model.whole_definition();
  add_note(entry, "zone", project.zone.name());
  return entry;
}

std::optional<std::vector<LedgerEntry>> move_out(LedgerWriter& former_writer, Warehouse& warehouse,
                                                 const StateNames& names, CallOptions call_options) {
  const StateNames former{names.target()};
  const LedgerEntry moved = ledger_entry(EntryKind::moved, all_time, names.tables().schema.schema);
  const ClaimAnswer answer = former_writer.claim({{former, Claim::everything(), {moved}}}).front();
  if (answer.failure) std::rethrow_exception(answer.failure);
  if (answer.grant == 0) return std::nullopt;
  former_writer.release({former.key(), answer.grant});

  call_options.sees = warehouse.commits_so_far();
  std::vector<LedgerEntry> entries = warehouse.call(
      call_options, [&](Session& session) { return session.read_ledger(former.tables().ledger(), {former.key()}); });
  std::erase_if(entries, [&](const LedgerEntry& entry) { return entry.kind == moved.kind; });
  log::info(call_options.subject, formatted("its ledger entries move from {} to {}",
                                            to_string(former.tables().ledger()), to_string(names.tables().ledger())));
  return entries;
}

}  // namespace sluice
