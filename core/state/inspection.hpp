#pragma once

#include "core/state/change_scanner.hpp"
#include "core/state/facts.hpp"

namespace sluice {

/// Asks about all the models' tables at once, so that `check_truncated` costs no statement for each.
void probe_for_truncation(const Project& project, Warehouse& warehouse, Catalog& catalog, FactReader& reader,
                          const std::vector<std::size_t>& selected);

/// Nothing if the input is missing or its time column cannot serve, which the load will report.
std::optional<TimedTable> timed_table(const Project& project, Warehouse& warehouse, Catalog& catalog,
                                      const TimedInput& input, const CallOptions& call_options);

/// Looks at the rows of a model's table and of its inputs, for the facts that neither the catalog nor the ledger has:
/// whether the table was emptied, what has changed, and how far the inputs reach.
class Inspection {
 public:
  using When = ChangeScanner::When;

  Inspection(ModelFacts& facts, const Request& request, When when, Warehouse& warehouse, Catalog& catalog,
             CallOptions& call_options)
      : facts_{facts},
        request_{request},
        when_{when},
        warehouse_{warehouse},
        catalog_{catalog},
        call_options_{call_options} {}

  /// All of them, in that order. Calls with the options then see no older rows than were looked at. Throws ConfigError,
  /// and at a model's turn Error.
  void read_all(ChangeScanner& changes);
  void check_truncated();
  void read_reach();

 private:
  void check_windows_may_go();
  void check_never_loaded();
  ModelFacts& facts_;
  const Request& request_;
  When when_;
  Warehouse& warehouse_;
  Catalog& catalog_;
  CallOptions& call_options_;
};

}  // namespace sluice
