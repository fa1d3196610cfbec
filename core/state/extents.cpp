#include "core/state/extents.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/text.hpp>

#include "core/state/checksum_scan.hpp"
#include "core/state/window_counts.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

// Each is a branch of one UNION ALL, and warehouses limit a statement's size.
constexpr std::size_t tables_per_probe = 100;

std::vector<Relation> those_with_rows(Session& session, std::span<const Relation> tables) {
  const std::string query = join(std::views::iota(std::size_t{0}, tables.size()), " UNION ALL ", [&](std::size_t at) {
    return formatted("SELECT {} AS sluice_table FROM (SELECT 1 AS sluice_one) sluice_row WHERE EXISTS ({})", at,
                     session.select_sql({tables[at]}));
  });
  std::vector<Relation> found;
  for (const Row& row : session.fetch(query)) found.push_back(tables[static_cast<std::size_t>(to_integer(row.at(0)))]);
  return found;
}

/// The shortest time that the column tells apart, to the second.
Span resolution_of(const TimeColumn& time) {
  if (time.column().kind == TypeKind::date) return {1, Unit::day};
  if (time.format().empty() || epoch_ticks(time.format()) || time.format().contains("%S")) return {0};
  return {1, check_time_format(time.format())};
}

class ExtentReader {
 public:
  ExtentReader(Session& session, const TimedTable& table, const Zone& zone)
      : session_{session}, relation_{table.times.value_or(table.relation)}, time_{table.time}, zone_{zone} {}

  Extent read(Instant until) {
    const Row all = least_and_greatest({});
    if (!all.at(0)) return {};
    const std::string least = all.at(0).value_or("");
    const std::string greatest = all.at(1).value_or("");
    for (const std::string& value : {least, greatest}) take(value, until);
    if (is_listable(least) && is_listable(greatest)) take_each_value(until);
    if (extent_.misspelled || time_.time_of(greatest, zone_) >= until) take_those_before(until);

    if (extent_.first != all_time.end) {
      const Span step = resolution_of(time_);
      extent_.after_first = step.count == 0 ? extent_.first + std::chrono::seconds{1}
                                            : zone_.first_instant(shift(zone_.wall_clock(extent_.first), step, 1));
    }
    return extent_;
  }

 private:
  Row least_and_greatest(const Slice& where) {
    const std::string& name = time_.column().name;
    return session_
        .fetch(formatted("SELECT MIN({0}) AS sluice_first, MAX({0}) AS sluice_last FROM ({1}) sluice_times",
                         session_.relation_sql({.name = quoted_name(name)}),
                         session_.select_sql({.relation = relation_, .columns = {name}, .where = where})))
        .at(0);
  }

  void take(const std::string& value, Instant until) {
    const std::optional<Instant> time = time_.time_of(value, zone_);
    if (!time) {
      extent_.misspelled = value;
      return;
    }
    extent_.first = std::min(extent_.first, *time);
    if (*time < until) extent_.last = std::max(extent_.last, *time);
  }

  /// A misspelled value may sort between good ones. A column of days or hours has few enough values to see them all.
  [[nodiscard]] bool is_listable(const std::string& value) const {
    const Span step = resolution_of(time_);
    return !time_.format().empty() && step.count > 0 && step.unit >= Unit::hour &&
           value.size() == format_time({}, time_.format()).size();
  }

  void take_each_value(Instant until) {
    const Select values{.relation = relation_, .columns = {time_.column().name}, .shape = Shape::group_counts};
    for (const Row& row : fetch_partitions(session_, session_.select_sql(values), time_.column())) {
      if (row.at(0)) take(row.at(0).value_or(""), until);
    }
  }

  void take_those_before(Instant until) {
    Slice slice = time_.slice({{long_ago, until}, zone_.wall_clock(long_ago), zone_.wall_clock(until)});
    if (!extent_.misspelled) slice.erase(slice.begin());
    for (const Cell& cell : least_and_greatest(slice)) {
      if (cell) take(*cell, until);
    }
  }

  Session& session_;
  Relation relation_;
  const TimeColumn& time_;
  const Zone& zone_;
  Extent extent_;
};

}  // namespace

std::shared_ptr<Extents::Known> Extents::known_of(const TimedTable& table) {
  const std::scoped_lock lock{mutex_};
  auto& known = known_[{table.home, table.relation, table.time.column().name + table.time.format()}];
  if (!known) known = std::make_shared<Known>();
  return known;
}

Extent Extents::of(const TimedTable& table, const Zone& zone, Instant until, Seconds max_age,
                   const CallOptions& call_options) {
  const std::shared_ptr<Known> known = known_of(table);
  const std::scoped_lock lock{known->mutex};
  if (const auto now = std::chrono::steady_clock::now(); known->by_until.empty() || now - known->asked > max_age) {
    known->asked = now;
    known->by_until.clear();
    known->counts.clear();
  }
  if (!known->by_until.contains(until)) {
    known->by_until[until] = table.home->call(
        call_options, [&](Session& session) { return ExtentReader{session, table, zone}.read(until); });
  }
  return known->by_until[until];
}

std::int64_t Extents::count(const TimedTable& table, const Window& window, const CallOptions& call_options) {
  const std::shared_ptr<Known> known = known_of(table);
  const std::scoped_lock lock{known->mutex};
  if (!known->counts.contains(window.instants)) {
    known->counts[window.instants] = table.home->call(call_options, [&](Session& session) {
      return count_by_window(session, {table.relation}, table.time, {&window, 1}).at(0);
    });
  }
  return known->counts[window.instants];
}

void Extents::forget() {
  const std::scoped_lock lock{mutex_};
  known_.clear();
}

void Extents::probe_ahead(Warehouse& warehouse, const std::vector<Relation>& tables) {
  for (const auto some : tables | std::views::chunk(tables_per_probe)) {
    try {
      const auto found = warehouse.call({}, [&](Session& session) { return those_with_rows(session, some); });
      const std::scoped_lock lock{mutex_};
      with_rows_.insert(found.begin(), found.end());
    } catch (const Error& error) {
      // One table's error must fail only its own model, which will ask again.
      if (error.kind == ErrorKind::cancelled) throw;
    }
  }
}

bool Extents::is_empty(Warehouse& warehouse, const Relation& table, const CallOptions& call_options) {
  if (const std::scoped_lock lock{mutex_}; with_rows_.contains(table)) return false;
  return warehouse.call(call_options, [&](Session& session) { return those_with_rows(session, {&table, 1}); }).empty();
}

}  // namespace sluice
