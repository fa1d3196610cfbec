#include <algorithm>
#include <cmath>

#include <sluice/rows/load.hpp>
#include <sluice/rows/spelling.hpp>
#include <sluice/sdk/text.hpp>
#include <sluice/sdk/transaction.hpp>

#include "plugin-api/rows/src/parsing.hpp"

namespace sluice::rows {
namespace {

constexpr std::size_t rows_per_insert = 200;
constexpr std::size_t bytes_per_insert = 500'000;

/// Digits after the point, up to the last that is not zero.
std::int64_t places_of(std::string_view text) {
  const std::size_t exponent_at = text.find_first_of("eE");
  std::string_view exponent = exponent_at == std::string_view::npos ? "" : text.substr(exponent_at + 1);
  if (exponent.starts_with('+')) exponent.remove_prefix(1);
  std::string_view fraction = text.contains('.') ? text.substr(text.find('.') + 1) : "";
  fraction = fraction.substr(0, fraction.find_first_not_of("0123456789"));
  return static_cast<std::int64_t>(fraction.find_last_not_of('0') + 1) - parse_integer(exponent).value_or(0);
}

std::int64_t characters_in(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; });
}

bool keeps_as_float(const Column& target, const Column& source, std::string_view text) {
  if (source.kind == TypeKind::floating && (source.length == 32 || target.length != 32)) return true;
  const auto wide = parse_float<double>(text);
  if (!wide || std::isnan(*wide)) return true;
  if (target.length == 32 && static_cast<float>(*wide) != *wide) return false;
  return source.kind != TypeKind::integer || formatted("{:.0f}", *wide) == text;
}

bool keeps(const Column& target, const Column& source, std::string_view text) {
  const bool unlimited = target.length == Column::unlimited;
  switch (target.kind) {
    case TypeKind::integer: return places_of(text) <= 0;
    case TypeKind::decimal: return unlimited || places_of(text) <= target.scale;
    case TypeKind::floating: return keeps_as_float(target, source, text);
    case TypeKind::text: return unlimited || std::ssize(text) <= target.length || characters_in(text) <= target.length;
    case TypeKind::binary:
      return source.kind == TypeKind::binary && (unlimited || std::ssize(text) / 2 <= target.length);
    case TypeKind::boolean: return parse_boolean(text).has_value();
    case TypeKind::date: {
      const auto moment = parse_timestamp(text, true);
      return !moment || (moment->seconds % seconds_per_day == 0 && moment->nanoseconds == 0);
    }
    case TypeKind::time:
    case TypeKind::timestamp:
    case TypeKind::timestamp_tz: return places_of(text) <= target.scale;
    case TypeKind::other: break;
  }
  return true;
}

std::int64_t insert_all(Connection& connection, const Dialect& dialect, const Relation& table,
                        const std::vector<Column>& columns, Reader& reader) {
  std::int64_t loaded = 0;
  std::vector<std::vector<std::string>> pending;
  std::size_t bytes = 0;
  const auto flush = [&] {
    if (pending.empty()) return;
    loaded += connection.execute(dialect.insert_rows(table, column_names(columns), pending), Step::insert);
    pending.clear();
    bytes = 0;
  };
  while (reader.next()) {
    std::vector<std::string>& literals = pending.emplace_back();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Cell cell = text_for(columns[i], reader, i);
      if (cell && cell->contains('\0')) throw inexact(columns[i], *cell, "has a NUL character");
      bytes += literals.emplace_back(cell ? dialect.literal(columns[i], *cell) : "NULL").size();
    }
    if (pending.size() >= rows_per_insert || bytes >= bytes_per_insert) flush();
  }
  flush();
  return loaded;
}

}  // namespace

void check_column_count(const Reader& reader, const std::string& table, const std::vector<Column>& columns) {
  if (reader.columns().size() == columns.size()) return;
  throw Error{ErrorKind::fatal, formatted("{} has {} columns, and the rows for it have {}", table, columns.size(),
                                          reader.columns().size())};
}

Cell text_for(const Column& target, const Reader& reader, std::size_t index) {
  const Column& source = reader.columns().at(index);
  Cell cell = reader.text(index);
  if (!cell) return cell;
  const bool is_number = target.kind == TypeKind::integer || target.kind == TypeKind::decimal;
  if (source.kind == TypeKind::boolean && is_number) return cell == "true" ? "1" : "0";
  if (!keeps(target, source, *cell)) throw inexact(target, *cell, formatted("does not fit {} exactly", target.type));
  if (target.kind == TypeKind::boolean) return canonical(target, *cell);
  // A float's shortest spelling is another number when it is read as a double.
  if (target.kind == TypeKind::floating && source.kind == TypeKind::floating && target.length > source.length) {
    return float_text(std::get<double>(reader.value(index)));
  }
  return cell;
}

std::int64_t load_as_literals(Connection& connection, const Dialect& dialect, const Relation& table,
                              const std::vector<Column>& columns, std::unique_ptr<RowStream> rows) {
  Reader reader{std::move(rows)};
  check_column_count(reader, to_string(table), columns);
  std::int64_t loaded = 0;
  in_transaction(connection, [&] { loaded = insert_all(connection, dialect, table, columns, reader); });
  return loaded;
}

}  // namespace sluice::rows
