#include "core/ledger/record.hpp"

namespace sluice {

void add_publications(Records& records, const std::vector<LoadRun>& loads, Publication common) {
  for (const LoadRun& run : loads) {
    common.window = run.window;
    common.load = run.load;
    common.fingerprints = run.fingerprints;
    records.emplace_back(common);
    common.rows = 0;
  }
}

}  // namespace sluice
