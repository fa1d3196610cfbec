#pragma once

#include "core/ledger/state_names.hpp"
#include "core/ledger/storage.hpp"
#include "core/state/owner.hpp"
#include "tests/support/test_project.hpp"

namespace sluice::testing {

/// Leaves the ledger and a lease as a live run on another machine would, while it holds all of the model `m`.
inline void hold_elsewhere(TestProject& project) {
  const StateNames names{{.schema = "analytics", .name = "m"}};
  Session& session = project.session();
  Owner owner = Owner::this_process(new_id());
  owner.host = "elsewhere";
  const Lease seen = session.read_lease(names.tables().lease(1));
  const Lease lease{names.tables().lease(1), owner.text(), std::max(seen.now_ms, seen.epoch + 1)};
  session.take_lease(seen, lease);
  session.create_ledger(names.tables().ledger());
  Entries entries;
  add_entries(entries, {HeldClaim{Claim::everything(), lease.epoch, {1, owner.invocation_id}}},
              {names.key(), "other", lease.epoch});
  session.publish({.commit = {.lease = lease, .sequence = 1, .ledger = names.tables().ledger(), .entries = entries}});
}

}  // namespace sluice::testing
