#include "plugins/odbc/sqlite/values.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <sluice/rows/spelling.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice::generic::sqlite {
namespace {

constexpr int microsecond_digits = 6;

bool is_dated(const Column& column) { return column.kind == TypeKind::date || column.kind == TypeKind::timestamp; }

/// SQLite's own rule for a number: a Julian day up to the year 9999, and otherwise seconds since 1970.
std::string number_as_time_sql(const std::string& column) {
  return formatted(
      "CASE WHEN {0} BETWEEN 0 AND 5373484.499999 THEN strftime('%Y-%m-%d %H:%M:%f', {0}) "
      "ELSE strftime('%Y-%m-%d %H:%M:%f', {0}, 'unixepoch') END",
      column);
}

double read_double(std::string_view text) {
  double value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

std::string without_exponent(double value) {
  std::array<char, 400> buffer{};
  return {buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::fixed).ptr};
}

Error misfit(const Column& column, std::string_view value) {
  return rows::inexact(column, value, formatted("is not a value of its type, {}", column.type));
}

std::string from_number(const Column& column, bool is_integer, std::string_view digits) {
  const double value = read_double(digits);
  std::string text = is_integer ? std::string{digits} : rows::float_text(value);
  switch (column.kind) {
    case TypeKind::floating:
      if (is_integer && formatted("{:.0f}", value) != digits) throw misfit(column, text);
      return text;
    case TypeKind::integer:
    case TypeKind::decimal:
      if (!std::isfinite(value)) throw misfit(column, text);
      return is_integer ? text : without_exponent(value);
    // SQLite marks a whole float so, and it then differs from the integer.
    case TypeKind::text: return !is_integer && parse_integer(text) ? text + ".0" : text;
    case TypeKind::boolean: return rows::canonical(column, text);
    default: throw misfit(column, text);
  }
}

std::string from_text(const Column& column, std::string_view text) {
  switch (column.kind) {
    case TypeKind::text: return std::string{text};
    case TypeKind::binary: return rows::to_hex(text);
    case TypeKind::boolean:
    case TypeKind::time: return rows::canonical(column, text);
    case TypeKind::date:
    case TypeKind::timestamp: {
      const std::string utc = rows::canonical({.kind = TypeKind::timestamp_tz}, text);
      const std::string_view ending = column.kind == TypeKind::date ? " 00:00:00+00:00" : "+00:00";
      if (!utc.ends_with(ending)) throw misfit(column, text);
      return utc.substr(0, utc.size() - ending.size());
    }
    // SQLite would have stored a number if the text were one.
    default: throw misfit(column, text);
  }
}

}  // namespace

Column declared_column(std::string name, const std::string& declared_type) {
  const std::string type = to_lower(declared_type);
  const auto has = [&](auto... parts) { return (type.contains(parts) || ...); };
  const auto column = [&](TypeKind kind, std::int64_t length = Column::unlimited, int scale = 0) {
    return Column{.name = std::move(name),
                  .type = declared_type.empty() ? std::string{no_type} : declared_type,
                  .kind = kind,
                  .length = length,
                  .scale = scale,
                  .compares_exactly = true,
                  .irregular = kind != TypeKind::binary};
  };
  if (has("char", "clob", "text", "interval", "point")) return column(TypeKind::text);
  if (has("int")) return column(TypeKind::integer, 64);
  if (has("blob", "binary", "bytea", "image")) return column(TypeKind::binary);
  if (has("bool") || type == "bit") return column(TypeKind::boolean);
  if (has("datetime", "timestamp")) return column(TypeKind::timestamp, Column::unlimited, microsecond_digits);
  if (has("date")) return column(TypeKind::date);
  if (has("time")) return column(TypeKind::time, Column::unlimited, microsecond_digits);
  const bool is_decimal = has("dec", "numeric", "number");
  if (const std::size_t open = type.find('('); is_decimal && open != std::string::npos) {
    const std::vector<std::string> sizes = split(type.substr(open + 1, type.find(')') - open - 1), ',');
    const std::int64_t digits = parse_integer(trim(sizes.at(0))).value_or(0);
    const std::int64_t scale = sizes.size() > 1 ? parse_integer(trim(sizes[1])).value_or(-1) : 0;
    if (digits > 0 && scale >= 0 && scale <= digits) return column(TypeKind::decimal, digits, static_cast<int>(scale));
  }
  if (is_decimal || type == "num" || has("real", "floa", "doub", "money")) return column(TypeKind::floating, 64);
  return column(TypeKind::text);
}

// The first letter says what follows: an integer, a real, a blob in hexadecimal, text, or text in hexadecimal.
std::string encoded_sql(const Column& column, const std::string& column_sql) {
  const std::string as_time =
      is_dated(column) ? formatted("WHEN typeof({0}) IN ('integer', 'real') AND {1} >= '0001' THEN 't' || {1} ",
                                   column_sql, number_as_time_sql(column_sql))
                       : "";
  return formatted(
      "CASE {1}WHEN typeof({0}) = 'text' THEN CASE WHEN instr({0}, char(0)) THEN 'h' || hex({0}) ELSE 't' || {0} END "
      "WHEN typeof({0}) = 'integer' THEN 'i' || {0} WHEN typeof({0}) = 'real' THEN 'r' || printf('%!.20e', {0}) "
      "WHEN typeof({0}) = 'blob' THEN 'b' || hex({0}) END",
      column_sql, as_time);
}

std::string decoded(const Column& column, std::string_view encoded) {
  const std::string_view value = encoded.substr(1);
  switch (encoded.front()) {
    case 'i':
    case 'r': return from_number(column, encoded.front() == 'i', value);
    case 't': return from_text(column, value);
    case 'h': return from_text(column, rows::from_hex(value).value_or(""));
    default:
      if (column.kind != TypeKind::binary) throw misfit(column, formatted("x'{}'", value));
      return to_lower(value);
  }
}

// SQLite rounds to milliseconds, which could carry a time into the next window.
std::string whole_seconds_sql(const std::string& column_sql) {
  return formatted(
      "CASE typeof({0}) WHEN 'text' THEN CASE WHEN {0} GLOB '[0-9][0-9][0-9][0-9]-*' THEN datetime(CASE "
      "WHEN substr({0}, 20, 1) = '.' THEN substr({0}, 1, 19) || ltrim(substr({0}, 21), '0123456789') ELSE {0} END) END "
      "ELSE CASE WHEN {1} >= '0001' THEN substr({1}, 1, 19) END END",
      column_sql, number_as_time_sql(column_sql));
}

std::string fraction_sql(const std::string& column_sql) {
  return formatted(
      "rtrim(rtrim(CASE WHEN typeof({0}) <> 'text' THEN substr({1}, 20) WHEN substr({0}, 20, 1) = '.' THEN "
      "substr({0}, 20, length({0}) - 19 - length(ltrim(substr({0}, 21), '0123456789'))) ELSE '' END, '0'), '.')",
      column_sql, number_as_time_sql(column_sql));
}

std::string exact_float_sql(double value) {
  if (std::isinf(value)) return value > 0 ? "9e999" : "-9e999";
  constexpr int mantissa_bits = 53;
  constexpr int widest_step = 62;
  int exponent = 0;
  const auto mantissa = static_cast<std::int64_t>(std::ldexp(std::frexp(value, &exponent), mantissa_bits));
  std::string sql = formatted("CAST({} AS REAL)", mantissa);
  for (exponent -= mantissa_bits; exponent != 0;) {
    const int step = std::clamp(exponent, -widest_step, widest_step);
    sql += formatted(" {} {}", step > 0 ? '*' : '/', std::int64_t{1} << std::abs(step));
    exponent -= step;
  }
  return formatted("({})", sql);
}

}  // namespace sluice::generic::sqlite
