// What this file says of Snowflake comes from its documentation. It was tested on a stand-in, not on Snowflake itself.

#include "plugins/snowflake/dialect.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include <sluice/odbc/connection.hpp>
#include <sluice/sdk/named_type.hpp>
#include <sluice/sdk/text.hpp>

#include "plugins/snowflake/schema_facts.hpp"

namespace sluice::snowflake {
namespace {

// What VARCHAR and BINARY hold when no length is given. Results of no stated length are described as longer still.
constexpr std::int64_t default_text_length = 16'777'216;
constexpr std::int64_t default_binary_length = 8'388'608;
constexpr std::int64_t most_digits = 38;

constexpr auto known_types = std::to_array<NamedType>({
    {"BOOLEAN", TypeKind::boolean},
    {"NUMBER", TypeKind::decimal},
    {"FLOAT", TypeKind::floating, 64},
    {"VARCHAR", TypeKind::text},
    {"CHAR", TypeKind::text},
    {"TEXT", TypeKind::text},
    {"BINARY", TypeKind::binary},
    {"VARBINARY", TypeKind::binary},
    {"DATE", TypeKind::date},
    {"TIME", TypeKind::time},
    {"TIMESTAMP_NTZ", TypeKind::timestamp},
    {"TIMESTAMP_LTZ", TypeKind::timestamp_tz},
    {"TIMESTAMP_TZ", TypeKind::timestamp_tz},
});

bool is_letter_or_digit(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'); }

std::string sized(std::string_view type, std::int64_t length, std::int64_t default_length) {
  return length == Column::unlimited || length == default_length
             ? std::string{type}
             : formatted("{}({})", type, std::max<std::int64_t>(length, 1));
}

std::int64_t digits_for_bits(std::int64_t bits) {
  constexpr double digits_per_bit = 0.30103;
  const auto digits = static_cast<std::int64_t>(static_cast<double>(bits - 1) * digits_per_bit) + 1;
  return bits == Column::unlimited ? most_digits : std::min(digits, most_digits);
}

}  // namespace

Column to_column(std::string name, std::string type) {
  Column column{.name = std::move(name), .type = std::move(type)};
  const std::string_view spelled = column.type;
  const std::size_t open = spelled.find_first_of("( ");
  const std::string_view bare_name = spelled.substr(0, open);
  if (!apply_named_type(column, known_types, bare_name)) return column;

  std::vector<std::string> sizes;
  if (spelled.contains('(')) sizes = split(spelled.substr(open + 1, spelled.find(')') - open - 1), ',');
  const auto size = [&](std::size_t index, std::int64_t fallback) {
    return index < sizes.size() ? to_integer(sizes[index]) : fallback;
  };
  // Such a column must not take a TIMESTAMP_TZ, whose offset it would lose.
  if (bare_name == "TIMESTAMP_LTZ") column.family = bare_name;
  switch (column.kind) {
    case TypeKind::decimal:
      column.length = size(0, most_digits);
      column.scale = static_cast<int>(size(1, 0));
      break;
    case TypeKind::text:
    case TypeKind::binary: {
      const std::int64_t plenty = column.kind == TypeKind::text ? default_text_length : default_binary_length;
      if (size(0, plenty) < plenty) column.length = size(0, plenty);
      break;
    }
    case TypeKind::time:
    case TypeKind::timestamp:
    case TypeKind::timestamp_tz: column.scale = static_cast<int>(size(0, 9)); break;
    default: break;
  }
  return column;
}

std::vector<Column> to_columns(const Rows& description) {
  std::vector<Column> columns;
  columns.reserve(description.size());
  for (const Row& row : description) columns.push_back(to_column(row.at(0).value_or(""), row.at(1).value_or("")));
  return columns;
}

std::string transaction_name(std::string_view invocation_id) {
  std::string name = "SLUICE_" + to_upper(invocation_id);
  std::ranges::replace_if(name, std::not_fn(is_letter_or_digit), '_');
  return name;
}

std::string SnowflakeDialect::now_ms() const { return "DATE_PART(EPOCH_MILLISECOND, CURRENT_TIMESTAMP())"; }

std::string SnowflakeDialect::fold(std::string_view plain_name) const { return to_upper(plain_name); }

// Backslash is an escape. https://docs.snowflake.com/en/sql-reference/data-types-text
std::string SnowflakeDialect::text_literal(std::string_view text) const {
  return Dialect::text_literal(replace_all(text, "\\", "\\\\"));
}

// A bound has its column's own type, as a mixed comparison would bring in a time zone.
std::string SnowflakeDialect::literal(const Column& type, std::string_view value) const {
  switch (type.kind) {
    case TypeKind::binary: return formatted("TO_BINARY({}, 'HEX')", text_literal(value));
    case TypeKind::timestamp:
    case TypeKind::timestamp_tz: {
      const std::string_view widest = type.kind == TypeKind::timestamp ? "TIMESTAMP_NTZ" : "TIMESTAMP_TZ";
      return formatted("CAST({} AS {})", text_literal(odbc::with_offset_minutes(value)),
                       type.type.empty() ? widest : std::string_view{type.type});
    }
    default: return Dialect::literal(type, value);
  }
}

std::string SnowflakeDialect::type_for(const Column& foreign) const {
  switch (foreign.kind) {
    case TypeKind::integer: return formatted("NUMBER({},0)", digits_for_bits(foreign.length));
    case TypeKind::floating: return "FLOAT";
    case TypeKind::text: return sized("VARCHAR", foreign.length, default_text_length);
    case TypeKind::binary: return sized("BINARY", foreign.length, default_binary_length);
    case TypeKind::time: return formatted("TIME({})", foreign.scale);
    case TypeKind::timestamp: return formatted("TIMESTAMP_NTZ({})", foreign.scale);
    case TypeKind::timestamp_tz: return formatted("TIMESTAMP_TZ({})", foreign.scale);
    default: return Dialect::type_for(foreign);
  }
}

// `=` follows the column's collation. Bytes have none, and the first comparison still lets Snowflake prune.
std::string SnowflakeDialect::condition(const Condition& condition) const {
  std::string sql = Dialect::condition(condition);
  if (condition.test != Test::identical || condition.column.kind != TypeKind::text) return sql;
  return formatted("{} AND TO_BINARY({}, 'UTF-8') = TO_BINARY({}, 'UTF-8')", sql, quote(condition.column.name),
                   text_literal(condition.value));
}

// HASH is never NULL. It ignores collations, so text is folded to keep values that differ by case or blanks together.
std::string SnowflakeDialect::hash_slot(const Column& column, int modulus) const {
  const std::string name = quote(column.name);
  return formatted("MOD(ABS(HASH({})), {})", column.kind == TypeKind::text ? formatted("LOWER(TRIM({}))", name) : name,
                   modulus);
}

// HASH has 64 bits, and takes every type but the two for shapes.
// https://docs.snowflake.com/en/sql-reference/functions/hash
std::vector<std::string> SnowflakeDialect::checksum_aggregates(const std::vector<Column>& columns) const {
  const auto value = [&](const Column& column) {
    // Equal instants hash alike whatever their offsets, so the local time is hashed too.
    if (column.type.starts_with("TIMESTAMP_TZ"))
      return formatted("{0}, CAST({0} AS TIMESTAMP_NTZ({1}))", quote(column.name), column.scale);
    return column.type.starts_with("GEO") ? formatted("ST_ASWKB({})", quote(column.name)) : quote(column.name);
  };
  return {"COUNT(*)", formatted("SUM(HASH({}))", join(columns, ", ", value))};
}

std::string SnowflakeDialect::time_group(const Column& time, std::int64_t step) const {
  if (time.kind != TypeKind::timestamp && time.kind != TypeKind::timestamp_tz) return Dialect::time_group(time, step);
  return formatted("FLOOR(DATE_PART(EPOCH_SECOND, {}) / {})", quote(time.name), step);
}

// It moves only with DML. What a view shows, or a table under a policy, may also change with the clock or the role.
// https://docs.snowflake.com/en/sql-reference/functions/system_last_change_commit_time
std::string SnowflakeDialect::change_stamp(Connection& connection, const Relation& table) const {
  try {
    const std::optional<Definition> definition = definition_of(connection, *this, table);
    if (!definition || definition->kind != TableKind::table || definition->is_governed()) return "";
    const Rows stamp =
        connection.fetch(formatted("SELECT SYSTEM$LAST_CHANGE_COMMIT_TIME({})", text_literal(relation(table))));
    return stamp.at(0).at(0).value_or("");
  } catch (const Error& error) {
    // Some kinds of table have none.
    if (error.kind != ErrorKind::fatal) throw;
    return "";
  }
}

// Snowflake evaluates only some shapes of correlated subquery, and a join has no such limit.
// https://docs.snowflake.com/en/sql-reference/sql/delete
std::string SnowflakeDialect::delete_matching(const Relation& table, const Relation& stage,
                                              std::string_view condition) const {
  return formatted("DELETE FROM {} USING {} sluice_new WHERE {}", relation(table), relation(stage), condition);
}

// A dead client's transaction keeps its locks for minutes. Its session is ended first, so that a run which had only
// stalled cannot carry on outside the transaction. https://docs.snowflake.com/en/sql-reference/transactions
void SnowflakeDialect::recover(Connection& connection, const std::string& invocation_id) const {
  const auto attempt = [&](const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      // The rights that these need are not documented, and the locks will end without them.
      if (error.kind != ErrorKind::fatal && error.kind != ErrorKind::not_found) throw;
      connection.warn(formatted(
          "an earlier run's transaction could not be ended, so this one may wait for its locks: {}", error.what()));
    }
  };
  Rows open;
  attempt([&] { open = connection.fetch_columns("SHOW TRANSACTIONS", {"name", "session", "id"}); });
  for (const Row& row : open) {
    if (!equals_ignoring_case(row.at(0).value_or(""), transaction_name(invocation_id))) continue;
    attempt([&] { connection.fetch(formatted("SELECT SYSTEM$ABORT_SESSION({})", to_integer(row.at(1)))); });
    attempt([&] { connection.fetch(formatted("SELECT SYSTEM$ABORT_TRANSACTION({})", to_integer(row.at(2)))); });
  }
}

}  // namespace sluice::snowflake
