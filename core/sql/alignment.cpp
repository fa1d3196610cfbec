#include "core/sql/alignment.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/sql/keywords.hpp"

namespace sluice::sql {

Clock clock_of(const Column& column, bool has_own_offsets) {
  switch (column.irregular ? TypeKind::other : column.kind) {
    case TypeKind::integer: return Clock::integer;
    case TypeKind::decimal: return column.scale == 0 && column.length > 0 ? Clock::integer : Clock::none;
    case TypeKind::date: return Clock::date;
    case TypeKind::timestamp: return Clock::wall;
    case TypeKind::timestamp_tz: return has_own_offsets ? Clock::offset : Clock::zoned;
    default: return Clock::none;
  }
}

Value truncated(Value value, Grain grain) {
  const std::optional<Grain> both = coarser(value.grain, grain);
  if (!both || value.clock == Clock::integer || value.root == 0) return {};
  value.grain = *both;
  if (value.clock == Clock::date || (value.clock == Clock::wall && grain >= Grain::day)) value.clock = Clock::midnight;
  return value;
}

Value converted(Value value, std::string_view type) {
  if (value.clock == Clock::integer) return is_among(type, "bigint int int4 int8 integer") ? value : Value{};
  const bool is_day = value.clock == Clock::date || value.clock == Clock::midnight;
  if (type == "date") {
    value.grain = std::max(value.grain, Grain::day);
    value.clock = Clock::date;
  } else if (is_among(type, "datetime timestamp timestamp_ntz")) {
    value.clock = is_day ? Clock::midnight : Clock::wall;
  } else if ((type == "timestamptz" || type == "timestamp with time zone") && (is_day || value.clock == Clock::zoned)) {
    value.clock = Clock::zoned;
  } else {
    return {};
  }
  return value.root != 0 ? value : Value{};
}

Clock common_clock(const Value& one, const Value& other) {
  const auto [low, high] = std::minmax(one.clock, other.clock);
  if (low == high) return low != Clock::offset || one.type == other.type ? low : Clock::none;
  if (low <= Clock::integer || high == Clock::offset || low == Clock::wall) return Clock::none;
  return high == Clock::wall && low == Clock::midnight ? Clock::none : high;
}

std::string Obstacle::text() const {
  if (line == 0) return effect;
  return formatted("{} on line {}{} {}", clause, line, view.empty() ? "" : " of the view " + view, effect);
}

std::size_t Alignment::add_root(ByScan scans) {
  roots_.push_back({std::move(scans)});
  return roots_.size() - 1;
}

Alignment::ByScan Alignment::coarsened(const ByScan& scans, Grain grain) {
  ByScan result;
  for (const auto& [scan, follows] : scans) {
    if (const auto both = coarser(follows.grain, grain)) result[scan] = {follows.column, *both};
  }
  return result;
}

Alignment::ByScan Alignment::scans_of(const Value& value) const {
  return value.is_known() ? coarsened(roots_[value.root].scans, value.grain) : ByScan{};
}

bool Alignment::inherit(std::size_t root, const ByScan& scans) {
  bool has_gained = false;
  for (const auto& [scan, follows] : scans) {
    const auto [known, is_new] = roots_[root].scans.emplace(scan, follows);
    const bool is_finer = follows.grain < known->second.grain;
    if (is_finer) known->second = follows;
    has_gained |= is_new || is_finer;
  }
  return has_gained;
}

void Alignment::spread() {
  for (bool has_gained = true; has_gained;) {
    has_gained = false;
    for (const auto& [one, other, grain] : links_) {
      has_gained |= inherit(one, coarsened(roots_[other].scans, grain));
      has_gained |= inherit(other, coarsened(roots_[one].scans, grain));
    }
  }
}

std::optional<Alignment::Link> Alignment::link_of(const Value& one, const Value& other) {
  const std::optional<Grain> grain = coarser(one.grain, other.grain);
  if (!grain || !one.is_key() || !other.is_key() || common_clock(one, other) == Clock::none) return std::nullopt;
  return Link{one.root, other.root, *grain};
}

void Alignment::equate(const Value& one, const Value& other) {
  const std::optional<Link> link = link_of(one, other);
  if (!link) return;
  links_.push_back(*link);
  spread();
}

void Alignment::follow(const Value& own, const Value& other) {
  const std::optional<Link> link = link_of(own, other);
  if (link && inherit(own.root, coarsened(roots_[other.root].scans, link->grain))) spread();
}

// A value of which nothing is known could have any type, which the others would then be converted to.
Value Alignment::either(std::span<const Value> values) {
  Value result;
  bool has_unknown = false;
  for (const Value& value : values) {
    has_unknown |= value.clock == Clock::none;
    if (value.clock == Clock::none) continue;
    result.clock = result.clock == Clock::none ? value.clock : common_clock(result, value);
    result.type = value.type;
    if (result.clock == Clock::none) return {};
  }
  if (result.clock == Clock::none || (has_unknown && (result.clock == Clock::wall || result.clock == Clock::offset)))
    return {};
  if (has_unknown && result.clock == Clock::date) result.clock = Clock::midnight;
  result.root = add_root();
  for (const Value& value : values) {
    inherit(result.root, scans_of(value));
    if (obstacle_of(value)) roots_.back().obstacle = obstacle_of(value);
  }
  return result;
}

void Alignment::keep_only(std::span<const Value> keys, std::size_t first, const Obstacle& clause) {
  std::vector<std::pair<std::size_t, ByScan>> kept;
  for (const Value& key : keys) {
    if (key.is_key()) kept.emplace_back(key.root, scans_of(key));
  }
  std::vector<std::size_t> cleared;
  for (std::size_t root = first; root < roots_.size(); ++root) {
    if (!std::exchange(roots_[root].scans, {}).empty()) cleared.push_back(root);
  }
  for (const auto& [root, scans] : kept) inherit(root, scans);
  spread();
  for (const std::size_t root : cleared) {
    if (roots_[root].scans.empty()) roots_[root].obstacle = clause;
  }
}

}  // namespace sluice::sql
