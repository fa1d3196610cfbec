#pragma once

// SQLite stores any value in any column, and its driver rounds floats to 15 digits and ends text at a NUL. So each
// value is fetched as text that says what it is, and is checked here against the type that its column declares.

#include <string>
#include <string_view>

#include <sluice/sdk/types.hpp>

namespace sluice::generic::sqlite {

/// The type of a column that declares none, as most computed ones do. It is copied as text.
inline constexpr std::string_view no_type = "ANY";

/// By the declared type, much as SQLite finds a column's affinity.
Column declared_column(std::string name, const std::string& declared_type);

/// SQL for a column's value in the form that `decoded` reads.
std::string encoded_sql(const Column& column, const std::string& column_sql);
/// The value as SluiceRows spells it. Throws, naming the column and the value, if the column's type cannot hold it.
std::string decoded(const Column& column, std::string_view encoded);

/// SQL for a date or a timestamp in any of SQLite's spellings, as in `2024-01-31 09:30:00`, in UTC and without the
/// fraction of its second. NULL for what is no time.
std::string whole_seconds_sql(const std::string& column_sql);
/// SQL for that fraction, as in `.25`. Empty text for a whole second.
std::string fraction_sql(const std::string& column_sql);
/// SQL for exactly this double. SQLite can misread a decimal one by its last bit.
std::string exact_float_sql(double value);

}  // namespace sluice::generic::sqlite
