#pragma once

// DuckDB expressions that read a seed's field as a number, a date or another type. In them, `raw` is the field as it
// was written, and `v` the same without surrounding blanks.

#include <string>
#include <string_view>

#include <sluice/sdk/types.hpp>

namespace sluice::field_sql {

/// Whether the regular expression matches all of the value.
std::string matches(std::string_view pattern, std::string_view value = "v");

/// One way to write numbers.
struct NumberStyle {
  char point;
  char thousands;

  /// Unless it is `declared` a number, a column of 007, +4917 or 12E3 is a column of codes.
  [[nodiscard]] std::string fits(bool declared) const;
  /// The number as SQL spells it.
  [[nodiscard]] std::string plain() const;
  [[nodiscard]] std::string scale(bool with_trailing_zeros) const;
  [[nodiscard]] std::string whole_digits() const;
};

inline constexpr NumberStyle decimal_point{'.', ','};
inline constexpr NumberStyle decimal_comma{',', '.'};

inline constexpr std::string_view date_part = R"(regexp_replace(v, ',?[T ]+\d\d?:\d\d.*$', ''))";
inline constexpr std::string_view time_part = R"(regexp_extract(v, '(^|[T ])(\d\d?:\d\d.*)$', 2))";
inline constexpr std::string_view offset_pattern = R"( ?(Z|UTC|[-+](0\d|1[0-5])(:?[0-5]\d)?))";
inline constexpr std::string_view year_last_pattern = R"(\d\d?[-/.]\d\d?[-/.]\d{4})";

// Each gives a DATE, or NULL for a field that is written another way.
std::string date_with_day_first();
std::string date_with_month_first();
std::string unmistakable_date();
std::string date_in_format(const std::string& format);

/// A type, and how to get it from a field.
struct Reading {
  Column type;
  std::string value;  ///< NULL for a field that does not fit exactly.
};

Reading as_text(const Column& type);
Reading as_boolean(const Column& type);
Reading as_number(const Column& type, const NumberStyle& style);
/// `day` is one of the dates above. `in_utc` lets a time with no offset stand for an instant.
Reading as_time(const Column& type, const std::string& day, bool in_utc);
/// Only for fields that are known to be spelled as in SQL, and to fit.
Reading by_cast(const Column& type);

}  // namespace sluice::field_sql
