#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>

#include <sluice/rows/spelling.hpp>
#include <sluice/sdk/text.hpp>

#include "plugin-api/rows/src/parsing.hpp"

namespace sluice::rows {
namespace {

namespace chrono = std::chrono;

constexpr std::int64_t seconds_per_hour = 3600;
constexpr std::int64_t seconds_per_minute = 60;

constexpr auto powers_of_ten = [] {
  std::array<Int128, most_decimal_digits + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

std::int64_t power_of_ten(int exponent) { return static_cast<std::int64_t>(powers_of_ten.at(exponent)); }

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::int64_t divide_down(std::int64_t value, std::int64_t unit) { return (value / unit) - (value % unit < 0 ? 1 : 0); }

/// Reads a date or a time from left to right. After a mismatch it never reports `done`.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_{text} {}

  [[nodiscard]] bool done() const { return matched_ && rest_.empty(); }

  bool skip(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::int32_t date() {
    const int year = number(4, 9999);
    require(skip('-'));
    const int month = number(2, 12);
    require(skip('-'));
    const chrono::year_month_day date = chrono::year{year} / month / number(2, 31);
    require(year > 0 && date.ok());
    return matched_ ? static_cast<std::int32_t>(chrono::sys_days{date}.time_since_epoch().count()) : 0;
  }

  Moment time() {
    Moment time{.seconds = number(2, 23) * seconds_per_hour};
    require(skip(':'));
    time.seconds += number(2, 59) * seconds_per_minute;
    if (!skip(':')) return time;
    time.seconds += number(2, 59);
    if (!skip('.') && !skip(',')) return time;
    for (std::int64_t unit = power_of_ten(nanosecond_digits - 1); at_digit(); unit /= 10) {
      time.nanoseconds += unit * number(1, unit > 0 ? 9 : 0);
    }
    return time;
  }

  /// Seconds ahead of UTC.
  std::int64_t offset() {
    skip(' ');
    if (rest_.empty() || skip('Z')) return 0;
    const bool behind = skip('-');
    require(behind || skip('+'));
    std::int64_t seconds = number(2, 23) * seconds_per_hour;
    if (skip(':') || at_digit()) seconds += number(2, 59) * seconds_per_minute;
    if (skip(':')) seconds += number(2, 59);
    return behind ? -seconds : seconds;
  }

 private:
  [[nodiscard]] bool at_digit() const { return !rest_.empty() && is_digit(rest_.front()); }
  void require(bool condition) { matched_ = matched_ && condition; }

  int number(int digits, int most) {
    int value = 0;
    for (; digits > 0 && at_digit(); --digits) {
      value = (value * 10) + (rest_.front() - '0');
      rest_.remove_prefix(1);
    }
    require(digits == 0 && value <= most);
    return value;
  }

  std::string_view rest_;
  bool matched_ = true;
};

template <class Float>
std::string shortest_text(Float value) {
  if (std::isnan(value)) return "nan";
  std::array<char, 32> buffer{};
  return {buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value).ptr};
}

/// Drivers write 1,5 in some locales, and some write .5 and 5. in all.
std::string number_text(std::string_view text) {
  std::string number = replace_all(trim(text), ",", ".");
  if (number.ends_with('.')) number.pop_back();
  if (number.starts_with('.') || number.starts_with("-.")) number.insert(number.find('.'), "0");
  return number;
}

}  // namespace

Moment Moment::from_ticks(std::int64_t ticks, int digits) {
  const std::int64_t unit = power_of_ten(digits);
  return {divide_down(ticks, unit), ((ticks % unit) + unit) % unit * power_of_ten(nanosecond_digits - digits)};
}

std::optional<std::int64_t> Moment::ticks(int digits) const {
  const std::int64_t tick = power_of_ten(nanosecond_digits - digits);
  const Int128 count = (Int128{seconds} * power_of_ten(digits)) + (nanoseconds / tick);
  if (nanoseconds % tick != 0 || count < INT64_MIN || count > INT64_MAX) return std::nullopt;
  return static_cast<std::int64_t>(count);
}

std::optional<bool> parse_boolean(std::string_view text) {
  // A driver may give a BIT as its byte.
  if (text.size() == 1 && (text[0] == 0 || text[0] == 1)) return text[0] == 1;
  if (text == "1" || text == "t" || equals_ignoring_case(text, "true")) return true;
  if (text == "0" || text == "f" || equals_ignoring_case(text, "false")) return false;
  return std::nullopt;
}

template <class Float>
std::optional<Float> parse_float(std::string_view text) {
  const auto parse = [](std::string_view number) -> std::optional<Float> {
    Float value{};
    const auto [end, failure] = std::from_chars(number.begin(), number.end(), value);
    return failure == std::errc{} && end == number.end() ? std::optional{value} : std::nullopt;
  };
  return parse(text).or_else([&] { return parse(number_text(text)); });
}
template std::optional<float> parse_float(std::string_view);
template std::optional<double> parse_float(std::string_view);

std::optional<Int128> parse_scaled(std::string_view text, int digits, int scale) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (std::ranges::none_of(text, is_digit)) return std::nullopt;

  const Int128 too_large_to_grow = powers_of_ten.at(digits - 1);
  Int128 value = 0;
  int places_left = scale;
  bool after_point = false;
  for (const char c : text) {
    if ((c == '.' || c == ',') && !after_point) {
      after_point = true;
    } else if (after_point && places_left == 0) {
      if (c != '0') return std::nullopt;
    } else {
      if (!is_digit(c) || value >= too_large_to_grow) return std::nullopt;
      value = (value * 10) + (c - '0');
      if (after_point) --places_left;
    }
  }
  for (; places_left > 0; --places_left) {
    if (value >= too_large_to_grow) return std::nullopt;
    value *= 10;
  }
  return negative ? -value : value;
}

std::optional<std::int32_t> parse_date(std::string_view text) {
  Scanner scanner{text};
  const std::int32_t days = scanner.date();
  return scanner.done() ? std::optional{days} : std::nullopt;
}

std::optional<Moment> parse_time(std::string_view text) {
  Scanner scanner{text};
  const Moment time = scanner.time();
  return scanner.done() ? std::optional{time} : std::nullopt;
}

std::optional<Moment> parse_timestamp(std::string_view text, bool zoned) {
  Scanner scanner{text};
  const std::int64_t days = scanner.date();
  Moment moment = scanner.skip(' ') || scanner.skip('T') ? scanner.time() : Moment{};
  moment.seconds += (days * seconds_per_day) - (zoned ? scanner.offset() : 0);
  return scanner.done() ? std::optional{moment} : std::nullopt;
}

std::optional<std::string> date_text(std::int64_t days) {
  constexpr chrono::sys_days first{chrono::year{1} / 1 / 1};
  constexpr chrono::sys_days last{chrono::year{9999} / 12 / 31};
  if (days < first.time_since_epoch().count() || days > last.time_since_epoch().count()) return std::nullopt;
  const chrono::year_month_day date{chrono::sys_days{chrono::days{days}}};
  return formatted("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()}, unsigned{date.day()});
}

std::optional<std::string> time_text(Moment time) {
  if (time.seconds < 0 || time.seconds >= seconds_per_day) return std::nullopt;
  std::string text = formatted("{:02}:{:02}:{:02}", time.seconds / seconds_per_hour,
                               time.seconds % seconds_per_hour / seconds_per_minute, time.seconds % seconds_per_minute);
  if (time.nanoseconds == 0) return text;
  text += formatted(".{:09}", time.nanoseconds);
  return text.erase(text.find_last_not_of('0') + 1);
}

std::optional<std::string> timestamp_text(Moment moment, bool zoned) {
  const std::int64_t days = divide_down(moment.seconds, seconds_per_day);
  const auto date = date_text(days);
  if (!date) return std::nullopt;
  moment.seconds -= days * seconds_per_day;
  return formatted("{} {}{}", *date, *time_text(moment), zoned ? "+00:00" : "");
}

std::string scaled_text(std::string integer, int scale) {
  if (scale <= 0) return integer == "0" ? integer : integer.append(static_cast<std::size_t>(-scale), '0');
  const std::size_t sign = integer.starts_with('-') ? 1 : 0;
  const auto places = static_cast<std::size_t>(scale);
  if (const std::size_t digits = integer.size() - sign; digits <= places)
    integer.insert(sign, places + 1 - digits, '0');
  return integer.insert(integer.size() - places, ".");
}

std::string canonical(const Column& column, std::string_view text) {
  const bool zoned = column.kind == TypeKind::timestamp_tz;
  std::optional<std::string> spelled;
  switch (column.kind) {
    case TypeKind::boolean:
      if (const auto truth = parse_boolean(text)) spelled = *truth ? "true" : "false";
      break;
    case TypeKind::integer:
    case TypeKind::decimal:
    case TypeKind::floating: return number_text(text);
    case TypeKind::time: spelled = parse_time(text).and_then(time_text); break;
    case TypeKind::timestamp:
    case TypeKind::timestamp_tz:
      if (const auto moment = parse_timestamp(text, zoned)) spelled = timestamp_text(*moment, zoned);
      break;
    default: break;
  }
  return spelled ? std::move(*spelled) : std::string{text};
}

std::string float_text(double value) { return shortest_text(value); }
std::string float_text(float value) { return shortest_text(value); }

std::string widened_float_text(std::string_view text) {
  const auto value = parse_float<float>(text);
  return value ? float_text(double{*value}) : std::string{text};
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  hex.reserve(bytes.size() * 2);
  for (const char byte : bytes) {
    hex += digits[static_cast<unsigned char>(byte) / 16];
    hex += digits[static_cast<unsigned char>(byte) % 16];
  }
  return hex;
}

std::optional<std::string> from_hex(std::string_view hex) {
  if (hex.size() % 2 != 0) return std::nullopt;
  std::string bytes(hex.size() / 2, '\0');
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const std::string_view pair = hex.substr(i * 2, 2);
    unsigned char byte = 0;
    if (std::from_chars(pair.begin(), pair.end(), byte, 16).ptr != pair.end()) return std::nullopt;
    bytes[i] = static_cast<char>(byte);
  }
  return bytes;
}

Error inexact(const Column& column, std::string_view value, std::string_view problem) {
  constexpr std::size_t longest_shown = 64;
  const bool showable =
      value.size() <= longest_shown && std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~'; });
  const std::string shown = showable ? formatted("'{}'", value) : formatted("a value of {} bytes", value.size());
  return {ErrorKind::fatal,
          formatted(R"(column {0} holds {1}, which {2}; start the recipe's steps with )"
                    R"({{ cast = {{ "{0}" = "VARCHAR" }} }}, or with a `filter` that leaves the row out)",
                    column.name, shown, problem)};
}

}  // namespace sluice::rows
