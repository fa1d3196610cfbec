#include "core/state/holders.hpp"

#include <ranges>

#include <sluice/sdk/text.hpp>

namespace sluice {

const Lease& Holders::read(const Relation& fence) {
  if (const auto known = leases_.find(fence); known != leases_.end()) return known->second;
  return leases_[fence] = warehouse_.call(call_options_, [&](Session& session) { return session.read_lease(fence); });
}

OtherRunClaim Holders::with_lease(HeldClaim claim, const Lease& lease) const {
  const auto silence =
      std::chrono::floor<std::chrono::seconds>(std::chrono::milliseconds{lease.now_ms - lease.renewed_ms});
  return {std::move(claim), is_held(lease, warehouse_.config()),
          formatted("{}, last heard from {} s ago", Owner::parse(lease.owner).describe(), silence.count()), lease};
}

std::optional<Lease> Holders::lease_of(const StateTables& tables, const Holder& holder) {
  const Lease& lease = read(tables.lease(holder.lease));
  return Owner::parse(lease.owner).invocation_id == holder.invocation_id ? std::optional{lease} : std::nullopt;
}

bool Holders::is_working(const StateTables& tables, const Holder& holder) {
  const auto lease = lease_of(tables, holder);
  return lease && is_held(*lease, warehouse_.config());
}

std::vector<OtherRunClaim> Holders::other_claims(const StateTables& tables, const History& history) {
  std::vector<OtherRunClaim> found;
  for (const HeldClaim& claim : history.claims | std::views::values) {
    if (claim.holder.invocation_id == own_invocation_) continue;
    if (const auto lease = lease_of(tables, claim.holder)) found.push_back(with_lease(claim, *lease));
  }
  return found;
}

}  // namespace sluice
