#include "core/sql/reading.hpp"

#include <algorithm>
#include <ranges>

namespace sluice::sql {
namespace {

/// From the worst to the best.
enum class Apart { no, maybe, yes };

/// The finest grain at which the value has that column.
std::optional<Grain> grain_in(const std::vector<Origin>& origins, std::size_t scan, const std::string& column) {
  std::optional<Grain> finest;
  for (const Origin& origin : origins) {
    if (origin.scan == scan && origin.column == column) finest = std::min(origin.grain, finest.value_or(origin.grain));
  }
  return finest;
}

Apart kept_apart_by(const Lineage& key, std::size_t scan, const std::string& column, const Slicing& slicing) {
  const auto is_fine = [&](const Origin& origin) {
    return origin.scan == scan && origin.column == column &&
           coarser(origin.grain, slicing.coarsest) == slicing.coarsest &&
           (origin.formula == 0 || slicing.checked.formulas.contains(origin.formula));
  };
  if (std::ranges::any_of(key.origins, is_fine)) return Apart::yes;
  return std::ranges::any_of(key.mentions, is_fine) ? Apart::maybe : Apart::no;
}

Apart kept_apart_by(const Lineage& key, std::size_t scan, const Slicing& slicing) {
  return kept_apart_by(key, scan, slicing.columns.at(scan), slicing);
}

std::vector<std::size_t> sliced_among(Scans scans, const Slicing& slicing) {
  return slicing.columns | std::views::keys | std::views::filter([&](std::size_t scan) { return scans.has(scan); }) |
         std::ranges::to<std::vector>();
}

Apart kept_apart_by(const Grouping& grouping, const std::vector<Meeting>& meetings, const Slicing& slicing) {
  const auto by_keys = [&](std::size_t scan) {
    Apart best = grouping.by_every_column.contains(scan) ? Apart::yes : kept_apart_by(grouping.keys, scan, slicing);
    // This does not hold for a join, where a row that misses its partner leaves nothing to check.
    for (const Origin& other : slicing.checked.origins) {
      if (other.scan == scan) best = std::max(best, kept_apart_by(grouping.keys, scan, other.column, slicing));
    }
    return best;
  };
  const auto is_keyed = [&](std::size_t scan) { return grouping.scans.has(scan) && by_keys(scan) != Apart::no; };
  Apart worst = Apart::yes;
  for (const std::size_t scan : sliced_among(grouping.scans, slicing)) {
    // It may agree with a scan that it was joined to, and that join is judged by itself.
    const bool has_keyed_partner = std::ranges::any_of(meetings, [&](const Meeting& meeting) {
      return meeting.matches_rows && (meeting.left.has(scan) || meeting.right.has(scan)) &&
             std::ranges::any_of(sliced_among(meeting.left.has(scan) ? meeting.right : meeting.left, slicing),
                                 is_keyed);
    });
    worst = std::min(worst, std::max(by_keys(scan), has_keyed_partner ? Apart::maybe : Apart::no));
  }
  return grouping.is_unclear ? std::max(worst, Apart::maybe) : worst;
}

Apart kept_apart_by(const Meeting& meeting, const Slicing& slicing) {
  const std::vector<std::size_t> left = sliced_among(meeting.left, slicing);
  const std::vector<std::size_t> right = sliced_among(meeting.right, slicing);
  if (left.empty() && right.empty()) return Apart::yes;
  if (left.empty() || right.empty()) {
    const bool repeats_rows = left.empty() ? meeting.keeps_left : meeting.keeps_right;
    if (!repeats_rows) return Apart::yes;
    return slicing.output_is_filtered ? Apart::maybe : Apart::no;
  }
  if (!meeting.matches_rows) return Apart::yes;
  Apart best = Apart::no;
  for (const auto& [one, other] : meeting.equalities) {
    Apart worst = Apart::yes;
    for (const std::size_t scan : left) worst = std::min(worst, kept_apart_by(one, scan, slicing));
    for (const std::size_t scan : right) worst = std::min(worst, kept_apart_by(other, scan, slicing));
    best = std::max(best, worst);
  }
  return best;
}

}  // namespace

std::optional<Grain> coarser(Grain one, Grain other) {
  const auto [fine, coarse] = std::minmax(one, other);
  return fine == Grain::week && coarse != Grain::week ? std::nullopt : std::optional{coarse};
}

std::vector<Origin> Reading::aligned_with(const std::string& column) const {
  std::vector<Origin> aligned;
  for (const Origin& origin : lineage_of(column).origins) {
    std::optional<Grain> grain = origin.grain;
    for (const Grouping& grouping : groupings) {
      if (!grouping.scans.has(origin.scan) || grouping.by_every_column.contains(origin.scan)) continue;
      const auto key = grain_in(grouping.keys.origins, origin.scan, origin.column);
      grain = grain && key ? coarser(*grain, *key) : std::nullopt;
    }
    if (grain && !std::ranges::contains(aligned, origin.scan, &Origin::scan))
      aligned.push_back({origin.scan, origin.column, *grain});
  }
  return aligned;
}

std::optional<Mixing> Reading::mixing(const Slicing& slicing) const {
  if (!problem.empty()) return Mixing{"SQL that is not understood: " + problem};
  std::optional<Mixing> found;
  const auto judge = [&](const std::string& clause, Apart apart) {
    if (apart != Apart::yes && (!found || (apart == Apart::no && !found->is_seen)))
      found = {clause, apart == Apart::no};
  };
  for (const Meeting& meeting : meetings) judge(meeting.clause, kept_apart_by(meeting, slicing));
  for (const Grouping& grouping : groupings) judge(grouping.clause, kept_apart_by(grouping, meetings, slicing));
  return found;
}

}  // namespace sluice::sql
