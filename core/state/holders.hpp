#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/plan/upstream.hpp"
#include "core/state/lease.hpp"

namespace sluice {

/// Finds out whether the runs that a ledger names are still working. It reads each lease once, so ask only about
/// entries that were read before the first question.
class Holders {
 public:
  /// This run's own claims are left out.
  Holders(Warehouse& warehouse, CallOptions call_options, std::string own_invocation = "")
      : warehouse_{warehouse}, call_options_{std::move(call_options)}, own_invocation_{std::move(own_invocation)} {}

  /// The holder's lease, if it has not ended. It may have run out.
  std::optional<Lease> lease_of(const StateTables& tables, const Holder& holder);
  bool is_working(const StateTables& tables, const Holder& holder);
  std::vector<OtherRunClaim> other_claims(const StateTables& tables, const History& history);

 private:
  const Lease& read(const Relation& fence);
  [[nodiscard]] OtherRunClaim with_lease(HeldClaim claim, const Lease& lease) const;

  Warehouse& warehouse_;
  CallOptions call_options_;
  std::string own_invocation_;
  std::map<Relation, Lease> leases_;
};

}  // namespace sluice
