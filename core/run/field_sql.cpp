#include "core/run/field_sql.hpp"

#include <sluice/sdk/text.hpp>

namespace sluice::field_sql {
namespace {

constexpr std::string_view clock_pattern = R"(([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?)";

std::string exponent(const NumberStyle& style) {
  return formatted("coalesce(TRY_CAST(split_part({}, 'e', 2) AS INTEGER), 0)", style.plain());
}

/// The time of day on a 24-hour clock, with any offset. Empty if there is none.
std::string clock_time() {
  return formatted(
      R"(CASE WHEN {0} ILIKE '%m' THEN strftime(try_strptime(upper(replace({0}, ' ', '')), ['%I:%M%p', '%I:%M:%S%p']), )"
      R"('%H:%M:%S') ELSE regexp_replace(regexp_replace({0}, ' ?(Z|UTC)$', '+00'), '^(\d+:\d\d) ?([-+])', '\1:00\2') END)",
      time_part);
}

// DuckDB takes the year 0000, which exports write for no date, as 1 BC.
std::string date_shaped(std::string_view pattern, const std::vector<std::string>& formats) {
  return formatted("CASE WHEN {} THEN list_filter([try_strptime({}, [{}])::DATE], lambda d: year(d) > 0)[1] END",
                   matches(pattern, date_part), date_part, join(formats, ", ", quoted_text));
}

std::string duckdb_type(const Column& type) {
  switch (type.kind) {
    case TypeKind::integer: return type.length == 16 ? "SMALLINT" : type.length == 32 ? "INTEGER" : "BIGINT";
    case TypeKind::decimal: return formatted("DECIMAL({},{})", type.length, type.scale);
    case TypeKind::floating: return type.length == 32 ? "REAL" : "DOUBLE";
    case TypeKind::time: return "TIME";
    case TypeKind::timestamp: return "TIMESTAMP";
    case TypeKind::timestamp_tz: return "TIMESTAMPTZ";
    default: return "DATE";
  }
}

}  // namespace

std::string matches(std::string_view pattern, std::string_view value) {
  return formatted("regexp_full_match({}, {})", value, quoted_text(pattern));
}

std::string NumberStyle::fits(bool declared) const {
  // One mark groups all of a number's digits, so the comma in 1 234,567 can only be its point.
  const std::vector<std::string> marks{std::string{thousands}, "'’", R"( \x{A0}\x{202F})"};
  const std::string groups =
      join(marks, "|", [](const std::string& mark) { return formatted(R"(([{}]\d{{3}})+)", mark); });
  const std::string whole = formatted(R"(({}|[1-9]\d{{0,2}}({})))", declared ? R"(\d+)" : R"(0|[1-9]\d*)", groups);
  return matches(formatted(R"({0}?({1}([eE][-+]{3}\d{{1,3}})?|{1}?[{2}]\d+([eE][-+]?\d{{1,3}})?))",
                           declared ? "[-−+]" : "[-−]", whole, point, declared ? "?" : ""));
}

std::string NumberStyle::plain() const {
  return formatted(R"(lower(replace(regexp_replace(replace(v, '−', '-'), '[^-+\deE{0}]', '', 'g'), '{0}', '.')))",
                   point);
}

std::string NumberStyle::scale(bool with_trailing_zeros) const {
  return formatted(R"(greatest(0, length(rtrim(regexp_extract({}, '\.(\d*)', 1), '{}')) - {}))", plain(),
                   with_trailing_zeros ? "" : "0", exponent(*this));
}

std::string NumberStyle::whole_digits() const {
  return formatted(R"(greatest(0, length(regexp_extract({}, '^[-+]?0*(\d*)', 1)) + {}))", plain(), exponent(*this));
}

std::string date_with_day_first() { return date_shaped(year_last_pattern, {"%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"}); }

std::string date_with_month_first() { return date_shaped(year_last_pattern, {"%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y"}); }

std::string unmistakable_date() {
  return date_shaped(R"(\d{4}[-/]\d\d?[-/]\d\d?|(\d\d?[ -][A-Za-z]+[ -]|[A-Za-z]+ \d\d?, )\d{4})",
                     {"%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"});
}

// DuckDB would take 24 for the year 0024.
std::string date_in_format(const std::string& format) {
  return date_shaped(format.contains("%Y") ? R"(.*\d{4}.*)" : R"(.*\d.*)", {format});
}

Reading as_text(const Column& type) {
  if (type.length == Column::unlimited) return {type, "raw"};
  return {type, formatted("CASE WHEN length(raw) <= {} THEN raw END", type.length)};
}

Reading as_boolean(const Column& type) {
  return {type,
          "CASE WHEN lower(v) IN ('true', 't', 'yes', 'y', '1') THEN true "
          "WHEN lower(v) IN ('false', 'f', 'no', 'n', '0') THEN false END"};
}

Reading as_number(const Column& type, const NumberStyle& style) {
  const std::string plain = style.plain();
  const std::string cast = formatted("TRY_CAST({} AS {})", plain, duckdb_type(type));
  if (type.kind != TypeKind::floating) {
    return {type,
            formatted("CASE WHEN {} AND {} <= {} THEN {} END", style.fits(true), style.scale(false), type.scale, cast)};
  }
  // No float holds 0.1, so it has to give the same digits back. Programs write doubles with up to 17.
  const std::string digits = formatted(R"(trim(regexp_replace({}, 'e.*|\D', '', 'g'), '0'))", plain);
  const std::string kept = type.length == 32
                               ? formatted("{}::VARCHAR::DOUBLE = TRY_CAST({} AS DOUBLE)", cast, plain)
                               : formatted(
                                     "length({}) <= 17 AND ({} = 0) = ({} = '') AND coalesce(TRY_CAST({} AS HUGEINT) "
                                     "= TRY_CAST({} AS HUGEINT) OR NOT {}, true)",
                                     digits, cast, digits, cast, plain, matches(R"([-+]?\d+)", plain));
  return {type, formatted("CASE WHEN {} AND isfinite({}) AND {} THEN {} END", style.fits(true), cast, kept, cast)};
}

Reading as_time(const Column& type, const std::string& day, bool in_utc) {
  const std::string time =
      formatted("coalesce(nullif({}, ''), CASE WHEN {} = '' THEN '00:00' END)", clock_time(), time_part);
  if (type.kind == TypeKind::date) {
    return {type, formatted("CASE WHEN {} THEN {} END", matches(R"(00?:00(:00(\.0+)?)?)", time), day)};
  }
  std::string pattern{clock_pattern};
  if (type.kind == TypeKind::timestamp_tz) pattern += formatted("({}){}", offset_pattern, in_utc ? "?" : "");
  const bool dated = type.kind != TypeKind::time;
  return {type, formatted(R"(CASE WHEN {} AND {} AND length(rtrim(regexp_extract(v, ':\d\d\.(\d+)', 1), '0')) <= {} )"
                          "THEN TRY_CAST({}replace({}, ' ', '') AS {}) END",
                          matches(pattern, time), dated ? "true" : formatted("v = {}", time_part), type.scale,
                          dated ? formatted("({})::VARCHAR || ' ' || ", day) : "", time, duckdb_type(type))};
}

Reading by_cast(const Column& type) { return {type, formatted("CAST(v AS {})", duckdb_type(type))}; }

}  // namespace sluice::field_sql
