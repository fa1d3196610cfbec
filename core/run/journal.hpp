#pragma once

#include "core/run/results.hpp"
#include "core/state/write_context.hpp"

namespace sluice {

/// Tells the ledger how a run went, in the commit that ends it. While it lives, a plain run does not repeat a warning
/// that one gave in the last week.
class Journal {
 public:
  Journal(const Project& project, const Request& request, const Warehouse& warehouse, Catalog& catalog,
          const std::vector<std::size_t>& selected);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  /// A run that holds no lease takes one only if there is news.
  void record(WriteContext& run, const RunResult& result);

 private:
  std::string place_;
  std::optional<StateTables> home_;
  Reminders reminders_;
  bool has_new_reminders_ = false;
};

/// The project's latest runs that wrote anything, newest first.
std::vector<RunNote> recent_runs(const Project& project, const Warehouse& warehouse, Catalog& catalog);

}  // namespace sluice
