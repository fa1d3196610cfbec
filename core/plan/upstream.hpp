#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/ledger/history.hpp"
#include "core/project/project.hpp"

namespace sluice {

/// A model with a table of its own, whose rows another reads.
struct Upstream {
  std::size_t model = 0;
  /// The first table on the way, if the rows do not come through views alone. They arrive only when it is loaded.
  std::optional<std::size_t> via;
  bool by_window = false;  ///< A window reads the same time of it, widened by the spans below.
  bool certain = false;    ///< And nothing else of it.
  Span before;
  Span after;
  std::optional<Unit> grain;  ///< Its times are rounded down to this on the way.
  bool is_cut = false;        ///< It has no windows, but is read a window at a time.
};

/// Goes through views, and through other unbatched models where their SQL shows that rows keep their time.
std::vector<Upstream> upstream_of(const Project& project, const Model& model);

/// The coarsest unit to which a source's times are rounded down on their way to the model, where no batched model lies
/// between. A new row then changes a window that began up to that much earlier.
std::optional<Unit> source_rounding(const Project& project, const Model& model);

/// Another run's claim.
struct OtherRunClaim : HeldClaim {
  bool alive = false;  ///< If not, its lease has run out, but it may still wake and publish.
  std::string who;     ///< For messages.
  Lease lease;
};

/// What the ledger and the leases say of one model.
struct ModelState {
  History history;
  std::vector<OtherRunClaim> other_claims;
  IntervalSet left;  ///< The windows that this run has left to others.
};

struct UpstreamState {
  Upstream upstream;
  std::shared_ptr<const ModelState> state;
  /// Its name in InputsRead.
  std::string key;
  /// What was published under a later claim has not yet reached the table of `via`.
  ClaimEpoch visible_until = std::numeric_limits<ClaimEpoch>::max();
};

/// The name in InputsRead of a model that is read through another's table.
inline std::string indirect_key(const std::string& model) { return model + " via a table"; }

/// `via` is the state of the upstream's `via`, if it has one.
UpstreamState upstream_state(const Project& project, const Upstream& upstream, std::shared_ptr<const ModelState> state,
                             const ModelState* via);

}  // namespace sluice
