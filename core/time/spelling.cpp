#include "core/time/spelling.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>
#include <vector>

#include <sluice/sdk/text.hpp>

#include "core/base/config_error.hpp"

namespace sluice {
namespace {

namespace chrono = std::chrono;

constexpr std::string_view digits = "0123456789";
constexpr std::array<std::string_view, 6> unit_names{"minute", "hour", "day", "week", "month", "year"};
constexpr std::array<std::string_view, 7> weekday_names{"sunday",   "monday", "tuesday", "wednesday",
                                                        "thursday", "friday", "saturday"};
/// The letters that may follow % in a format, in the only order whose text sorts.
constexpr std::string_view format_fields = "YmdHMS";

std::size_t leading_digits(std::string_view text) { return std::min(text.find_first_not_of(digits), text.size()); }

class InstantParser {
 public:
  explicit InstantParser(std::string_view text) : text_{trim(text)}, rest_{text_} {}

  Instant parse(const Zone& zone) {
    WallClock time = date();
    if (take_one_of("Tt ")) time += time_of_day();
    const std::optional<chrono::seconds> ahead = offset();
    if (!rest_.empty()) refuse_spelling();
    const Instant instant = ahead ? Instant{time.time_since_epoch() - *ahead} : zone.first_instant(time);
    if (instant < all_time.start || instant >= all_time.end) refuse("is outside the years 1 to 9999");
    return instant;
  }

 private:
  chrono::local_days date() {
    const std::size_t lead = leading_digits(rest_);
    const bool separated = lead < rest_.size() && std::string_view{"-/."}.contains(rest_[lead]);
    if (separated && lead > 0 && lead < 4) refuse("is ambiguous; write the year first and in full, as in 2024-01-31");
    if (separated && lead > 4 && lead != 8) refuse("is outside the years 1 to 9999");
    if (lead != 8 && !separated) refuse_spelling();
    const chrono::year year{number(4, 4)};
    const auto next_field = [&] {
      if (lead != 8 && !take_one_of("-/.")) refuse_spelling();
      return static_cast<unsigned>(number(1, 2));
    };
    const chrono::month month{next_field()};
    const chrono::year_month_day day{year, month, chrono::day{next_field()}};
    if (year < chrono::year{1}) refuse("is outside the years 1 to 9999");
    if (!day.ok()) refuse("is not on the calendar; the order is year, month, day");
    return chrono::local_days{day};
  }

  chrono::seconds time_of_day() {
    rest_ = trim(rest_);
    if (leading_digits(rest_) == 0) return {};
    const chrono::seconds time = clock_reading();
    // Boundaries are whole minutes, so a fraction of a second is dropped.
    if (take_one_of(".,")) {
      if (leading_digits(rest_) == 0) refuse_spelling();
      rest_.remove_prefix(leading_digits(rest_));
    }
    return time;
  }

  std::optional<chrono::seconds> offset() {
    rest_ = trim(rest_);
    if (equals_ignoring_case(rest_, "Z") || equals_ignoring_case(rest_, "UTC")) {
      rest_ = {};
      return chrono::seconds{0};
    }
    // Without a time, 2024-01-31-05 would more likely mean an hour than an offset.
    if (!has_time_) return std::nullopt;
    if (take_one_of("+")) return clock_reading();
    if (take_one_of("-")) return -clock_reading();
    return std::nullopt;
  }

  /// 9, 09:30, 09:30:15, 0930 or 093015.
  chrono::seconds clock_reading() {
    has_time_ = true;
    const int hour = number(1, 2);
    const auto next_field = [&] { return take_one_of(":") || leading_digits(rest_) > 0 ? number(2, 2) : -1; };
    const int minute = next_field();
    const int second = next_field();
    if (hour > 23 || minute > 59 || second > 59) refuse("has a time outside 00:00:00 to 23:59:59");
    // 9.30 is half past nine to some, and ISO 8601 reads it as 9:18.
    if (second < 0 && (rest_.starts_with('.') || rest_.starts_with(','))) refuse_spelling();
    return chrono::hours{hour} + chrono::minutes{std::max(minute, 0)} + chrono::seconds{std::max(second, 0)};
  }

  int number(std::size_t fewest_digits, std::size_t most_digits) {
    const std::size_t length = std::min(leading_digits(rest_), most_digits);
    if (length < fewest_digits) refuse_spelling();
    const auto value = static_cast<int>(*parse_integer(rest_.substr(0, length)));
    rest_.remove_prefix(length);
    return value;
  }

  bool take_one_of(std::string_view characters) {
    if (rest_.empty() || !characters.contains(rest_.front())) return false;
    rest_.remove_prefix(1);
    return true;
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    throw std::invalid_argument{formatted("`{}` {}", text_, problem)};
  }

  [[noreturn]] void refuse_spelling() const {
    refuse("is not a date or time; write it as 2024-01-31, 2024-01-31 09:30 or 2024-01-31T09:30:00+01:00");
  }

  std::string_view text_;
  std::string_view rest_;
  bool has_time_ = false;
};

void append_padded(std::string& text, std::int64_t number, std::size_t width) {
  if (number < 0) text += '-';
  const std::string figure = std::to_string(std::abs(number));
  text.append(width - std::min(width, figure.size()), '0').append(figure);
}

}  // namespace

Instant parse_instant(std::string_view text, const Zone& zone) { return InstantParser{text}.parse(zone); }

Span parse_span(std::string_view text) {
  text = trim(text);
  const std::size_t lead = leading_digits(text);
  std::string word = to_lower(trim(text.substr(lead)));
  if (word.ends_with('s')) word.pop_back();
  const auto* const name = std::ranges::find(unit_names, word);
  if (name == unit_names.end()) {
    throw std::invalid_argument{formatted(
        R"(`{}` is not a length of time; use minute, hour, day, week, month or year, or a multiple such as "5 days")",
        text)};
  }
  const auto unit = static_cast<Unit>(name - unit_names.begin());
  const std::int64_t most = unit == Unit::year ? 1'000 : 100'000;
  const std::int64_t count = lead == 0 ? 1 : parse_integer(text.substr(0, lead)).value_or(0);
  if (count < 1 || count > most) throw std::invalid_argument{formatted("`{}` must be 1 to {} {}s", text, most, *name)};
  return {static_cast<int>(count), unit};
}

namespace {

chrono::seconds parse_length(std::string_view text, chrono::days longest) {
  constexpr auto units = std::to_array<std::pair<std::string_view, std::int64_t>>({{"seconds", 1},
                                                                                   {"secs", 1},
                                                                                   {"minutes", 60},
                                                                                   {"mins", 60},
                                                                                   {"hours", 3'600},
                                                                                   {"days", 86'400},
                                                                                   {"weeks", 604'800}});
  text = trim(text);
  const std::size_t lead = leading_digits(text);
  const std::string word = to_lower(trim(text.substr(lead)));
  const auto* const unit = std::ranges::find_if(units, [&](const auto& each) { return each.first.starts_with(word); });
  const auto count = parse_integer(text.substr(0, lead));
  if (!count || unit == units.end()) {
    throw std::invalid_argument{formatted("`{}` is not a duration; write it as 90s, 10m or 2h", text)};
  }
  if (*count > chrono::seconds{longest}.count() / unit->second) {
    throw std::invalid_argument{formatted("`{}` is over the limit of {} days", text, longest.count())};
  }
  return chrono::seconds{*count * unit->second};
}

}  // namespace

chrono::seconds parse_duration(std::string_view text) { return parse_length(text, chrono::days{30}); }

chrono::seconds parse_age(std::string_view text) {
  // A bare number would be seconds, which nobody means.
  if (parse_integer(trim(text)).value_or(0) != 0)
    throw std::invalid_argument{formatted("`{0}` has no unit; write it as \"{0} days\" or \"{0} hours\"", trim(text))};
  return parse_length(text, chrono::days{1'000});
}

chrono::weekday parse_weekday(std::string_view text) {
  const std::string word = to_lower(trim(text));
  for (unsigned day = 0; day < weekday_names.size(); ++day) {
    if (word.size() >= 3 && weekday_names[day].starts_with(word)) return chrono::weekday{day};
  }
  const std::string near = did_you_mean(word, std::vector<std::string>(weekday_names.begin(), weekday_names.end()));
  throw std::invalid_argument{
      formatted("`{}` is not a day of the week{}", text, near.empty() ? "; use a name such as monday" : near)};
}

std::string to_string(Span span) {
  return formatted("{} {}{}", span.count, unit_names[static_cast<std::size_t>(span.unit)], span.count == 1 ? "" : "s");
}

std::string iso_utc(Instant instant) { return format_time(Zone{}.wall_clock(instant), "%Y-%m-%dT%H:%M:%SZ"); }

std::string date_text(WallClock time) { return format_time(time, "%Y-%m-%d"); }

std::string timestamp_text(WallClock time) { return format_time(time, "%Y-%m-%d %H:%M:%S"); }

std::string range_text(const Interval& range, const Zone& zone) {
  const auto spell = [&](Instant instant) {
    const WallClock time = zone.wall_clock(instant);
    const std::string text = timestamp_text(time);
    return text.ends_with(" 00:00:00") ? date_text(time) : text.substr(0, text.rfind(':'));
  };
  return formatted("{} to {}", spell(range.start), spell(range.end));
}

std::string zoned_text(Instant instant, const Zone& zone) {
  const WallClock wall = zone.wall_clock(instant);
  const std::int64_t ahead = (wall.time_since_epoch() - instant.time_since_epoch()).count();
  // Old local mean times are offset by odd seconds, which few warehouses can read.
  if (ahead % 60 != 0) return zoned_text(instant, Zone{});
  const std::int64_t minutes = std::abs(ahead) / 60;
  return formatted("{}{}{:02}:{:02}", timestamp_text(wall), ahead < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

std::optional<int> epoch_ticks(std::string_view format) {
  if (format == "%s") return 1;
  if (format == "%Q") return 1000;
  return std::nullopt;
}

Unit check_time_format(std::string_view format) {
  if (epoch_ticks(format)) return Unit::minute;
  std::string fields;
  for (std::size_t at = format.find('%'); at != std::string_view::npos; at = format.find('%', at + 2)) {
    const std::string_view field = format.substr(at + 1, 1);
    if (field == "%") continue;
    if (field.empty() || !format_fields.contains(field)) {
      throw std::invalid_argument{
          formatted("`{}` uses %{}; the fields are %Y, %m, %d, %H, %M and %S. By itself, %s is seconds since 1970, and "
                    "%Q is milliseconds",
                    format, field)};
    }
    fields += field;
  }
  if (fields.empty() || !format_fields.starts_with(fields)) {
    throw std::invalid_argument{formatted(
        "`{}` would not sort in time order; use %Y, then %m, %d, %H, %M and %S as far as needed, as in %Y%m%d",
        format)};
  }
  constexpr std::array finest{Unit::year, Unit::month, Unit::day, Unit::hour, Unit::minute, Unit::minute};
  return finest[fields.size() - 1];
}

std::string format_time(WallClock time, std::string_view format) {
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date{midnight};
  const chrono::hh_mm_ss clock{time - midnight};
  std::string text;
  for (std::size_t at = 0; at < format.size(); ++at) {
    if (format[at] != '%' || at + 1 == format.size()) {
      text += format[at];
      continue;
    }
    switch (format[++at]) {
      case 'Y': append_padded(text, static_cast<int>(date.year()), 4); break;
      case 'm': append_padded(text, static_cast<unsigned>(date.month()), 2); break;
      case 'd': append_padded(text, static_cast<unsigned>(date.day()), 2); break;
      case 'H': append_padded(text, clock.hours().count(), 2); break;
      case 'M': append_padded(text, clock.minutes().count(), 2); break;
      case 'S': append_padded(text, clock.seconds().count(), 2); break;
      default: text += format[at];
    }
  }
  return text;
}

std::optional<WallClock> parse_formatted_time(std::string_view text, std::string_view format) {
  std::array<int, 6> fields{0, 1, 1, 0, 0, 0};
  std::string_view rest = text;
  for (std::size_t at = 0; at < format.size(); ++at) {
    const std::size_t field = format[at] == '%' ? format_fields.find(format.substr(++at, 1)) : std::string_view::npos;
    const std::string_view digits = rest.substr(0, field == std::string_view::npos ? 1 : field == 0 ? 4 : 2);
    if (field != std::string_view::npos) fields.at(field) = static_cast<int>(parse_integer(digits).value_or(0));
    rest.remove_prefix(digits.size());
  }
  const auto [year, month, day, hour, minute, second] = fields;
  const chrono::year_month_day date = chrono::year{year} / month / day;
  if (!date.ok()) return std::nullopt;
  const WallClock time =
      chrono::local_days{date} + chrono::hours{hour} + chrono::minutes{minute} + chrono::seconds{second};
  // Text may go on, as "2024-01-31T09:30" does for "%Y-%m-%d", and still sort into the right window.
  const std::string spelled = format_time(time, format);
  return text.starts_with(spelled) ? std::optional{time} : std::nullopt;
}

}  // namespace sluice
