#pragma once

// The requests that the warehouse has as begun and not finished.

#include <set>
#include <string>
#include <vector>

#include "core/state/claimed_table.hpp"

namespace sluice {

struct UnfinishedRequest : StoredRequest {
  std::string running;  ///< The process that is working on it, if one is.
};

struct ProjectRequests {
  std::vector<UnfinishedRequest> unfinished;  ///< Oldest first.
  std::set<std::string> finished;             ///< Only recent ones.

  [[nodiscard]] const UnfinishedRequest* find(const std::string& id) const;
};

std::vector<std::size_t> all_models(const Project& project);

/// Where these models' entries are, or were before they had a `state_schema`. With none, the connection's own.
std::set<StateTables> ledgers_of(const Project& project, const Warehouse& warehouse,
                                 const std::vector<std::size_t>& models);
const History& listed_history(const Warehouse& warehouse, Catalog& catalog, const Model& model);

/// From the ledgers of these models, or with none from that of the connection's schema. An unfinished rebuild that no
/// stored request explains counts as a request without flags.
ProjectRequests read_requests(const Project& project, Warehouse& warehouse, Catalog& catalog,
                              const std::vector<std::size_t>& models);

/// Records that the run's request needs no retry.
void finish_request(WriteContext& run);

/// For a run that was killed after its last commit.
void release_dead_leases(const Project& project, Warehouse& warehouse, Catalog& catalog);

/// Gives up the run's request: drops its rebuilds, and takes the batches that it had yet to redo as they are.
void abandon_request(WriteContext& run);

}  // namespace sluice
