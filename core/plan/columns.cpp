#include "core/plan/columns.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include <sluice/sdk/text.hpp>

#include "core/time/spelling.hpp"

namespace sluice {
namespace {

/// Why the column cannot serve; empty if it can.
std::string objection(const Column& column, const std::string& format, Unit finest) {
  if (epoch_ticks(format)) {
    if (column.kind == TypeKind::text) return "and text does not sort as a number; cast it to an integer in a view";
    if (column.kind == TypeKind::integer || column.kind == TypeKind::decimal || column.kind == TypeKind::floating)
      return "";
  }
  switch (column.kind) {
    case TypeKind::date:
      if (finest < Unit::day) return "which has no time of day; use whole days, or a timestamp column";
      [[fallthrough]];
    case TypeKind::timestamp:
    case TypeKind::timestamp_tz: return format.empty() ? "" : "which needs no event_time_format; remove it";
    case TypeKind::text:
    case TypeKind::integer:
    case TypeKind::decimal:
      if (format.empty())
        return R"(so say how it is written, as in event_time_format = "%Y%m%d", or "%s" for seconds since 1970)";
      if (column.kind != TypeKind::text && !parse_integer(format_time({}, format))) {
        return "so its event_time_format must give only digits";
      }
      return check_time_format(format) <= finest ? "" : "and its event_time_format is too coarse for the batches";
    default: return "which is not a date, a timestamp, text or an integer; choose another column";
  }
}

const Column& column_named(const std::string& name, const std::vector<Column>& columns, std::string_view key,
                           const std::string& table, const Location& where) {
  if (const Column* found = find_column(columns, name)) return *found;
  throw ConfigError{
      where, formatted("{} `{}` is not a column of {}{}", key, name, table, did_you_mean(name, column_names(columns)))};
}

}  // namespace

TimeColumn::TimeColumn(const std::string& table, const EventTime& event_time, const std::vector<Column>& columns,
                       Unit finest)
    : column_{column_named(event_time.column, columns, "event_time", table, event_time.where)},
      format_{event_time.format} {
  if (const std::string why = objection(column_, format_, finest); !why.empty()) {
    throw ConfigError{event_time.where,
                      formatted("event_time `{}` of {} is {}, {}", event_time.column, table, column_.type, why)};
  }
}

std::string TimeColumn::bound(Instant instant, WallClock time) const {
  if (const auto ticks = epoch_ticks(format_)) return std::to_string(instant.time_since_epoch().count() * *ticks);
  if (!format_.empty()) return format_time(time, format_);
  if (column_.kind == TypeKind::timestamp_tz) return zoned_text(instant, Zone{});
  return column_.kind == TypeKind::date ? date_text(time) : timestamp_text(time);
}

std::optional<Instant> TimeColumn::time_of(const std::string& value, const Zone& zone) const {
  if (const auto ticks = epoch_ticks(format_)) {
    double count = NAN;
    std::from_chars(value.data(), std::to_address(value.end()), count);
    const Seconds since_1970{std::floor(count / *ticks)};
    if (!(since_1970 >= all_time.start.time_since_epoch() && since_1970 < all_time.end.time_since_epoch()))
      return std::nullopt;
    return Instant{std::chrono::round<std::chrono::seconds>(since_1970)};
  }
  if (!format_.empty()) {
    const auto time = parse_formatted_time(value, format_);
    // A number with more digits is larger, wherever they begin.
    if (!time || (column_.kind != TypeKind::text && format_time(*time, format_) != value.substr(0, value.find('.'))))
      return std::nullopt;
    return zone.first_instant(*time);
  }
  const auto time = parse_formatted_time(value, column_.kind == TypeKind::date ? "%Y-%m-%d" : "%Y-%m-%d %H:%M:%S");
  // What is left is infinite, or beyond the years 1 to 9999.
  if (value.starts_with('-') || value.contains("BC")) return all_time.start;
  if (!time) return all_time.end;
  return (column_.kind == TypeKind::timestamp_tz ? Zone{} : zone).first_instant(*time);
}

Slice TimeColumn::slice(const Window& window) const {
  if (window.instants == no_time) return {{column_, Test::is_null}};
  return {{column_, Test::at_least, bound(window.instants.start, window.wall_start)},
          {column_, Test::before, bound(window.instants.end, window.wall_end)}};
}

std::int64_t TimeColumn::grain_of(const Window& window) const {
  const auto grain = [](auto start, auto end) {
    return std::gcd(std::chrono::seconds{std::chrono::days{1}}.count(),
                    std::gcd(start.time_since_epoch().count(), end.time_since_epoch().count()));
  };
  const bool has_instants = column_.kind == TypeKind::timestamp_tz || epoch_ticks(format_);
  return has_instants ? grain(window.instants.start, window.instants.end) : grain(window.wall_start, window.wall_end);
}

std::int64_t TimeColumn::step_for(std::int64_t grain) const {
  using namespace std::chrono_literals;
  if (format_.empty()) return grain;
  if (const auto ticks = epoch_ticks(format_)) return grain * *ticks;
  // Two times that differ in every field down to the grain's end alike in what is finer.
  const std::chrono::seconds step{grain};
  const std::chrono::seconds time_of_day = step == 24h ? 0s : step % 1h == 0s ? 11h : 11h + 11min;
  const std::string early = format_time(std::chrono::local_days{2000y / 1 / 1}, format_);
  const std::string late = format_time(std::chrono::local_days{2011y / 12 / 22} + time_of_day, format_);
  const auto finer = std::mismatch(early.rbegin(), early.rend(), late.rbegin(), late.rend()).first - early.rbegin();
  return column_.kind == TypeKind::text ? std::ssize(early) - finer : std::llround(std::pow(10, finer));
}

std::pair<double, std::string> TimeColumn::sort_key(const std::string& value) const {
  constexpr std::string_view to_the_second = "2024-01-31 09:30:00";
  if (format_.empty()) return {0, value.substr(0, to_the_second.size())};
  if (column_.kind == TypeKind::text) return {0, value};
  return {std::stod(value), ""};
}

BatchColumns::BatchColumns(const Model& model, const std::vector<Column>& columns) {
  if (model.batching) time_.emplace(model, columns, model.batching->size.unit);
  if (!model.read_key().empty()) key_ = columns_named(model.partition_key, columns, "partition_key", model);
}

Slice BatchColumns::slice(const Window& window, const Partition* partition) const {
  Slice slice = time_ ? time_->slice(window) : Slice{};
  if (partition != nullptr) std::ranges::move(partition->identical_in(key_), std::back_inserter(slice));
  return slice;
}

std::vector<Column> columns_named(const std::vector<std::string>& names, const std::vector<Column>& columns,
                                  std::string_view key, const Node& node) {
  std::vector<Column> found;
  found.reserve(names.size());
  for (const std::string& name : names) found.push_back(column_named(name, columns, key, node.name, node.where));
  return found;
}

std::vector<Column> as_foreign(std::vector<Column> columns, bool keeps_own_types) {
  for (Column& column : columns) {
    column.type.clear();
    if (!keeps_own_types) column.own_type.clear();
  }
  return columns;
}

}  // namespace sluice
