// What this file says of Teradata comes from its manual SQL Functions, Expressions, and Predicates. It was tested on a
// stand-in, not on Teradata itself.
//
// HASHROW has four bytes. It hashes NULL, 0 and '' alike, ignores letter case and trailing blanks, and gives the same
// for its arguments in any order. So each value is hashed twice, in forms that keep those apart, and the hashes are
// written in order as one text, which is hashed twice in turn.

#include <sluice/sdk/text.hpp>

#include "plugins/teradata/dialect.hpp"

namespace sluice::teradata {
namespace {

// CHAR2HEXINT writes four digits for each, and its result must fit in a VARCHAR.
constexpr std::int64_t characters_per_hash = 3'900;

std::string hash_digits(const std::string& value) {
  return formatted("CAST(FROM_BYTES(HASHROW({}), 'base10') AS VARCHAR(11))", value);
}

std::vector<std::string> forms_to_hash(const Column& column, const std::string& name) {
  if (column.kind == TypeKind::binary) {
    const std::string bytes =
        column.length == Column::unlimited ? formatted("CAST(SUBSTR({}, 1, 32000) AS VARBYTE(32000))", name) : name;
    return {bytes + " || '01'XB", "'01'XB || " + bytes};
  }
  if (column.type.starts_with("XML") || column.type.starts_with("JSON"))
    return forms_to_hash({.kind = TypeKind::text}, formatted("CAST({} AS CLOB)", name));
  if (column.kind == TypeKind::other)
    return {formatted("CHAR2HEXINT(CAST({} AS VARCHAR({}) CHARACTER SET UNICODE))", name, characters_per_hash)};
  if (column.kind != TypeKind::text) return {name, formatted("CAST({} AS VARCHAR(64))", name)};

  // Text keeps its own character set, as CAST cannot change that.
  std::vector<std::string> forms{formatted("CHARACTER_LENGTH({})", name)};
  const std::int64_t length = column.length == Column::unlimited ? longest_varchar : column.length;
  for (std::int64_t start = 1; start <= length; start += characters_per_hash) {
    const std::string digits = formatted("CHAR2HEXINT(CAST(SUBSTR({0}, {1}, {2}) AS VARCHAR({2})))", name, start,
                                         std::min(length, characters_per_hash));
    forms.insert(forms.end(), {digits, formatted("REVERSE({})", digits)});
  }
  return forms;
}

}  // namespace

std::vector<std::string> TeradataDialect::checksum_aggregates(const std::vector<Column>& columns) const {
  const std::string row = join(columns, " || ';' || ", [&](const Column& column) {
    const std::string name = quote(column.name);
    return formatted("(CASE WHEN {} IS NULL THEN 'n' ELSE {} END)", name,
                     join(forms_to_hash(column, name), " || ',' || ", hash_digits));
  });
  const auto sum = [](const std::string& text) {
    return formatted("SUM(CAST({} AS DECIMAL(38,0)))", hash_digits(text));
  };
  return {"CAST(COUNT(*) AS BIGINT)", sum(row), sum(formatted("REVERSE({})", row))};
}

std::string TeradataDialect::time_group(const Column& time, std::int64_t step) const {
  const std::string name = quote(time.name);
  if (time.kind == TypeKind::integer || time.kind == TypeKind::decimal)
    return formatted("{0} - ({0} MOD {1})", name, step);
  if (time.kind != TypeKind::timestamp && time.kind != TypeKind::timestamp_tz) return Dialect::time_group(time, step);
  // A zoned value would be cast in its own zone.
  const std::string utc = time.kind == TypeKind::timestamp_tz ? formatted("({} AT TIME ZONE 'GMT')", name) : name;
  const std::string second = formatted("(EXTRACT(HOUR FROM {0}) * 3600 + EXTRACT(MINUTE FROM {0}) * 60)", utc);
  return formatted("CAST({0} AS DATE), {1} - ({1} MOD {2})", utc, second, step);
}

std::vector<Watch> TeradataDialect::watch(Connection& connection, const std::vector<Relation>& relations,
                                          WatchExtras extras) const {
  std::vector<Watch> watches = Dialect::watch(connection, relations, extras);
  for (std::size_t i = 0; i < watches.size(); ++i) {
    if (watches[i].checksum_sql.empty()) continue;
    watches[i].window_checksums_sql = window_checksums(watches[i].columns, select({.relation = relations[i]}));
    watches[i].has_own_offsets = true;
  }
  return watches;
}

}  // namespace sluice::teradata
