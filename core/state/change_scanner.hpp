#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "core/plan/planner.hpp"
#include "core/plan/tracking.hpp"
#include "core/state/catalog.hpp"
#include "core/state/checksum_scan.hpp"

namespace sluice {

/// Takes the fingerprints of tracked tables, each once for all the selected models that read it. They are taken before
/// the rows are read, so a change in between shows next time. Thread-safe.
class ChangeScanner {
 public:
  enum class When {
    before_run,  ///< Models are yet to be built, so only sources are looked at.
    to_show,     ///< Everything is looked at as it is.
    at_turn,     ///< The model's parents have ended.
  };

  ChangeScanner(const Project& project, Warehouse& warehouse, Catalog& catalog,
                const std::vector<std::size_t>& selected);

  /// Fills in `facts.changes`. Calls with the options then see no older rows than were fingerprinted. Throws
  /// ConfigError, and at a model's turn Error.
  void read(ModelFacts& facts, const Request& request, When when, CallOptions& call_options);

  /// What the model's fingerprints are now, after its load. Of windows, only those in `loaded` are looked at. Throws
  /// Error.
  InputChanges read_again(const ModelFacts& facts, const Request& request, const IntervalSet& loaded,
                          const CallOptions& call_options);

 private:
  /// What has been read of one table.
  struct Known {
    std::mutex mutex;
    std::vector<std::pair<const Model*, const TrackedInput*>> readers;
    ScannedTable table;
    std::vector<Column> columns;
    std::optional<std::string> stamp;
    std::deque<TimeChecksums> by_time;
    std::map<std::vector<std::string>, PartitionChecksums> by_key;
    RequiredCommits commits;
  };
  /// One reader's turn at it.
  struct Look {
    ModelFacts& facts;
    const Request& request;
    const TrackedInput& input;
    Known& known;
    CallOptions& call_options;
  };

  bool is_untouched(ModelFacts& facts, const Request& request, CallOptions& call_options);
  std::string column_list(const Model& model);
  void add_confirmation(ModelFacts& facts);
  bool has_same_stamps(const Model& model, const CallOptions& call_options);
  void describe(const Look& look);
  /// Empty if the warehouse cannot tell that a table is untouched.
  std::string stamp_of(const Look& look);
  void read_windows(const Look& look, const std::vector<Window>& windows, bool is_provisional);
  const TimeChecksums& checksums_for(const Look& look, const std::vector<Window>& windows, bool for_all_readers);
  const PartitionChecksums& checksums_by_key(const Look& look, const std::vector<std::string>& key);
  void read_partitions(const Look& look);

  const Project& project_;
  Warehouse& warehouse_;
  Catalog& catalog_;
  std::map<const Model*, Tracking> tracking_;
  std::map<const Node*, Known> known_;
};

}  // namespace sluice
