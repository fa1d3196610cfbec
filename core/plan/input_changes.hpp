#pragma once

// What a model's tracked inputs hold now, against what its loads read.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/ledger/history.hpp"
#include "core/plan/partition.hpp"

namespace sluice {

/// Some rows' count, and the sums of their hashes, modulo 2^64. Those of two sets of rows add up to that of both.
class Checksum {
 public:
  /// From whole numbers of any size, as the warehouse wrote them.
  static Checksum parse(std::span<const Cell> numbers);
  Checksum& operator+=(const Checksum& more);
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool has_rows() const { return !sums_.empty() && sums_.front() > 0; }

 private:
  std::vector<std::uint64_t> sums_;
};

/// A table's checksums, by each key's exact values as in Partition::spellings.
using PartitionChecksums = std::map<std::vector<std::vector<std::string>>, Checksum>;

struct InputChanges {
  bool sees_every_change = false;  ///< As in Tracking.
  bool skips_unchanged = false;
  /// Some inputs are yet to be built by this run. Until the model's turn they are taken to be as they were.
  bool is_provisional = false;
  bool waits_for_parents = false;  ///< It has such inputs, so it cannot follow a parent window by window.
  bool reads_some_whole = false;   ///< A change to such an input makes every window due, and may affect few.
  std::vector<std::string> notes;
  std::string failure;  ///< Why an input's changes cannot be seen, if they cannot.

  // For a model with windows.
  std::map<Interval, Fingerprint> windows;
  IntervalSet occupied;  ///< The windows in which a tracked input has rows.
  Interval watched;      ///< The time in which every tracked input was looked at.
  Fingerprint stamps;

  // For one without.
  std::string common;  ///< Stands for the definition and the inputs that are read whole.
  std::vector<PartitionChecksums> partitions;
  std::string of_all;  ///< Empty if it is not known.

  /// Of each partition.
  [[nodiscard]] PartitionFingerprints of_partitions(const std::vector<Partition>& present) const;
};

/// A window's fingerprint has one more token than its load records. It stands for the inputs' columns, and is recorded
/// only once the inputs are seen not to have changed during the load.
inline constexpr std::string_view confirmation_method = "confirmed";

/// How loaded windows compare with their inputs. The sets do not overlap.
struct WindowChanges {
  IntervalSet changed;
  IntervalSet unknown;    ///< They were loaded without a fingerprint, or it was not confirmed.
  IntervalSet unchanged;  ///< They need not be loaded for being recent.
};

WindowChanges compare_windows(const InputChanges& changes, const Coverage& loaded);

/// Whether a model without windows was loaded, all of it, from its inputs as they are.
bool is_unchanged(const InputChanges& changes, const History& history);
/// The labels of its partitions that were not.
std::vector<std::string> changed_partitions(const InputChanges& changes, const History& history);

}  // namespace sluice
