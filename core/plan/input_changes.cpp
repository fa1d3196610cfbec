#include "core/plan/input_changes.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/sql_scanner.hpp>
#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"

namespace sluice {

Checksum Checksum::parse(std::span<const Cell> numbers) {
  Checksum checksum;
  for (const Cell& cell : numbers) {
    const std::string number = cell.value_or("0");
    std::uint64_t sum = 0;
    for (const char digit : number.substr(number.starts_with('-') ? 1 : 0)) {
      if (!is_digit(digit))
        throw Error{ErrorKind::fatal, formatted("the adapter gave {} as a checksum, which is no whole number", number)};
      sum = (10 * sum) + static_cast<std::uint64_t>(digit - '0');
    }
    checksum.sums_.push_back(number.starts_with('-') ? -sum : sum);
  }
  return checksum;
}

Checksum& Checksum::operator+=(const Checksum& more) {
  sums_.resize(std::max(sums_.size(), more.sums_.size()));
  for (auto [sum, other] : std::views::zip(sums_, more.sums_)) sum += other;
  return *this;
}

std::string Checksum::text() const {
  return join(sums_, " ", [](std::uint64_t sum) { return std::to_string(sum); });
}

PartitionFingerprints InputChanges::of_partitions(const std::vector<Partition>& present) const {
  std::vector<std::string> seen(present.size(), common);
  for (PartitionChecksums unclaimed : partitions) {
    for (auto [partition, text] : std::views::zip(present, seen)) {
      Checksum sum;
      for (const Partition& exact : partition.each_spelling()) {
        if (const auto group = unclaimed.extract(exact.spellings)) sum += group.mapped();
      }
      text += ";" + sum.text();
    }
    // Two inputs may write one value differently, so what is left may belong to any partition.
    Checksum rest;
    for (const Checksum& group : unclaimed | std::views::values) rest += group;
    for (std::string& text : seen) text += "," + rest.text();
  }
  PartitionFingerprints fingerprints;
  for (const auto& [partition, text] : std::views::zip(present, seen)) {
    fingerprints[partition.ledger_key()] = digest(text);
  }
  return fingerprints;
}

WindowChanges compare_windows(const InputChanges& changes, const Coverage& loaded) {
  WindowChanges result;
  for (const auto& [window, now] : changes.windows) {
    for (const auto& [interval, load] : loaded.within(window)) {
      const Fingerprint::Match match = load.fingerprint.match(now);
      if (match != Fingerprint::Match::same)
        (match == Fingerprint::Match::differs ? result.changed : result.unknown).add(interval);
    }
  }
  if (!changes.skips_unchanged) return result;
  for (const auto& stretch : loaded.within(changes.watched)) result.unchanged.add(stretch.interval);
  result.unchanged.remove_all(result.changed);
  result.unchanged.remove_all(result.unknown);
  return result;
}

bool is_unchanged(const InputChanges& changes, const History& history) {
  const auto stored = history.partition_fingerprints.find(std::string{every_partition});
  if (!changes.skips_unchanged || stored == history.partition_fingerprints.end() || stored->second.empty())
    return false;
  return changes.is_provisional || stored->second == changes.of_all;
}

std::vector<std::string> changed_partitions(const InputChanges& changes, const History& history) {
  std::set<std::vector<std::vector<std::string>>> keys;
  for (const PartitionChecksums& input : changes.partitions) {
    for (const auto& key : input | std::views::keys) keys.insert(key);
  }
  std::vector<Partition> present;
  present.reserve(keys.size());
  for (const auto& key : keys) present.push_back({key});
  const PartitionFingerprints now = changes.of_partitions(present);
  std::vector<std::string> labels;
  for (const Partition& partition : present) {
    const auto stored = history.partition_fingerprints.find(partition.ledger_key());
    if (stored == history.partition_fingerprints.end() || stored->second != now.at(stored->first))
      labels.push_back(partition.label());
  }
  return labels;
}

}  // namespace sluice
