// What this file says of Teradata comes from its manuals, SQL Data Types and Literals and SQL Data Manipulation
// Language, at https://docs.teradata.com. It was tested on a stand-in, not on Teradata itself.

#include "plugins/teradata/dialect.hpp"

#include <algorithm>

#include <sluice/odbc/connection.hpp>
#include <sluice/sdk/text.hpp>

#include "plugins/ddl/tokens.hpp"

namespace sluice::teradata {
namespace {

constexpr std::int64_t longest_varbyte = 64'000;
constexpr int most_second_digits = 6;

/// Where the query proper starts, after its WITH clause. 0 if it has none.
std::size_t end_of_with(std::string_view query) {
  // In Teradata `$` is part of a name, and never starts a quoted text.
  const std::vector<ddl::Token> tokens = ddl::tokenize(replace_all(query, "$", "_"));
  if (tokens.empty() || !tokens.front().is("with")) return 0;
  const auto last = std::ranges::adjacent_find(tokens, [](const ddl::Token& token, const ddl::Token& next) {
    return token.is(")") && next.depth == 0 && ddl::is_any(next, {"select", "sel", "("});
  });
  return last == tokens.end() ? 0 : std::next(last)->begin;
}

}  // namespace

// A WITH inside a derived table needs release 16, and is known to fail even there when its parts share an alias.
std::string select_from(std::string_view query, std::string_view columns, std::string_view clauses) {
  // Each derived table in a statement needs a name of its own.
  std::string alias = "sluice_rows";
  for (int number = 2; query.contains(alias); ++number) alias = formatted("sluice_rows_{}", number);
  const std::size_t body = end_of_with(query);
  return formatted("{}SELECT {} FROM (\n{}\n) {}{}", query.substr(0, body), columns, query.substr(body), alias,
                   clauses);
}

TeradataDialect::TeradataDialect(const Options& options)
    : perm_bytes_{options.integer("perm_bytes", 0, 0, INT64_MAX)},
      text_length_{options.integer("text_length", Column::unlimited, 1, longest_varchar)} {}

// The session's zone is UTC. Arithmetic on intervals would overflow at 9,999 days.
std::string TeradataDialect::now_ms() const {
  return "((CAST(CAST(CURRENT_TIMESTAMP AS DATE) - DATE '1970-01-01' AS BIGINT) * 1440 + "
         "EXTRACT(HOUR FROM CURRENT_TIMESTAMP) * 60 + EXTRACT(MINUTE FROM CURRENT_TIMESTAMP)) * 60000 + "
         "CAST(EXTRACT(SECOND FROM CURRENT_TIMESTAMP) * 1000 AS BIGINT))";
}

// Teradata keeps the letter case of a name, and ignores it when it looks one up.
std::string TeradataDialect::fold(std::string_view plain_name) const { return std::string{plain_name}; }

std::string TeradataDialect::relation(const Relation& relation) const {
  if (relation.catalog.empty()) return Dialect::relation(relation);
  throw Error{ErrorKind::fatal, formatted("{} has three parts, and Teradata's names have two; give the database as the "
                                          "`schema`, and remove `database`",
                                          to_string(relation))};
}

std::string TeradataDialect::literal(const Column& type, std::string_view value) const {
  switch (type.kind) {
    case TypeKind::boolean:
    case TypeKind::integer:
      if (value == "true" || value == "false") return value == "true" ? "1" : "0";
      break;
    case TypeKind::binary: return text_literal(value) + "XB";
    case TypeKind::time: return "TIME " + text_literal(value);
    case TypeKind::timestamp_tz: return "TIMESTAMP " + text_literal(odbc::with_offset_minutes(value));
    default: break;
  }
  return Dialect::literal(type, value);
}

std::string TeradataDialect::type_for(const Column& foreign) const {
  const auto fits = [](std::int64_t length, std::int64_t most) {
    return length != Column::unlimited && length <= most;
  };
  const auto timed = [&](std::string_view type, std::string_view zone = "") {
    if (foreign.scale <= most_second_digits) return formatted("{}({}){}", type, foreign.scale, zone);
    throw Error{ErrorKind::fatal, formatted("column {} has {} digits of seconds, and Teradata keeps 6; cast it to "
                                            "microseconds or to text",
                                            foreign.name, foreign.scale)};
  };
  switch (foreign.kind) {
    case TypeKind::boolean: return "BYTEINT";
    case TypeKind::integer: return fits(foreign.length, 8) ? "BYTEINT" : Dialect::type_for(foreign);
    case TypeKind::floating: return "FLOAT";
    case TypeKind::text: {
      // A site's default character set is often LATIN.
      const std::int64_t length = fits(foreign.length, longest_varchar) ? foreign.length : text_length_;
      if (length == Column::unlimited) return "CLOB CHARACTER SET UNICODE";
      return formatted("VARCHAR({}) CHARACTER SET UNICODE", std::max<std::int64_t>(length, 1));
    }
    case TypeKind::binary:
      return fits(foreign.length, longest_varbyte) ? formatted("VARBYTE({})", foreign.length) : "BLOB";
    case TypeKind::time: return timed("TIME");
    case TypeKind::timestamp: return timed("TIMESTAMP");
    case TypeKind::timestamp_tz: return timed("TIMESTAMP", " WITH TIME ZONE");
    default: return Dialect::type_for(foreign);
  }
}

/// A CLOB can be neither compared nor hashed. The cast keeps its character set.
std::string TeradataDialect::comparable(const Column& column) const {
  if (!column.type.starts_with("CLOB")) return quote(column.name);
  return formatted("CAST({} AS VARCHAR({}))", quote(column.name), longest_varchar);
}

// Text is compared with regard to case if either side is CASESPECIFIC, as a literal is in ANSI mode. With a NOT
// CASESPECIFIC literal the column's own setting decides, as in GROUP BY. Trailing blanks are always ignored.
std::string TeradataDialect::condition(const Condition& condition) const {
  const Column& column = condition.column;
  const bool by_value = condition.test == Test::equals || condition.test == Test::identical;
  if (!by_value || column.kind != TypeKind::text) return Dialect::condition(condition);

  const std::string value = text_literal(condition.value);
  if (condition.test == Test::equals) return formatted("{} = ({} (NOT CASESPECIFIC))", comparable(column), value);
  std::string same_letters = formatted("{} = ({} (CASESPECIFIC))", comparable(column), value);
  if (column.type.starts_with("CHAR")) return same_letters;  // Its blanks are only padding.
  return formatted("{} AND CHARACTER_LENGTH({}) = CHARACTER_LENGTH({})", same_letters, quote(column.name), value);
}

// NULL hashes to 0. HASHAMP would send each slot to a few AMPs, and so save no spool on those.
std::string TeradataDialect::hash_slot(const Column& column, int modulus) const {
  return formatted("(HASHBUCKET(HASHROW({})) MOD {})", comparable(column), modulus);
}

std::string TeradataDialect::select(const Select& select) const {
  std::string columns = select.columns.empty() ? "*" : column_list(select.columns);
  std::string clauses = where_clause(select);
  // In ANSI mode a bare count is a DECIMAL, or an INTEGER that can overflow, as the site has chosen.
  constexpr std::string_view count = "CAST(COUNT(*) AS BIGINT) AS sluice_count";
  switch (select.shape) {
    case Shape::rows: break;
    case Shape::first_row: columns = "TOP 1 " + columns; break;
    case Shape::count: columns = count; break;
    case Shape::group_counts:
      clauses += " GROUP BY " + columns;
      columns = formatted("{}, {}", columns, count);
      break;
    default: return Dialect::select(select);
  }
  if (!select.query.empty()) return select_from(select.query, columns, clauses);
  return formatted("SELECT {} FROM {}{}", columns, relation(select.relation), clauses);
}

// The rights of a role show in the checksums, which are read through them. DATE and TIME by themselves are the clock.
SessionFacts TeradataDialect::describe_session(Connection& connection) const {
  const Rows session = connection.fetch(
      "SELECT CURRENT_USER, EXTRACT(TIMEZONE_HOUR FROM CURRENT_TIMESTAMP), EXTRACT(TIMEZONE_MINUTE FROM "
      "CURRENT_TIMESTAMP)");
  return {.settings = row_text(session.at(0)), .names = {"date", "time", "user", "role", "session", "database"}};
}

// Each branch of a UNION must have a FROM.
std::string TeradataDialect::select_row(std::string_view expressions) const {
  return formatted("SELECT {} FROM (SELECT 1 AS sluice_one) sluice_row", expressions);
}

// VALUES takes one row, and a UNION would cut every row to the types of its first. So this is one request of many
// statements.
std::string TeradataDialect::insert_rows(const Relation& table, const std::vector<std::string>& exact_columns,
                                         const std::vector<std::vector<std::string>>& rows) const {
  return join(rows, ";\n", [&](const auto& row) { return Dialect::insert_rows(table, exact_columns, {row}); });
}

// FROM comes before SET.
std::string TeradataDialect::update_matching(const Relation& table, const Relation& stage,
                                             const std::vector<std::string>& exact_columns,
                                             std::string_view condition) const {
  const auto assignment = [&](const std::string& column) { return formatted("{0} = sluice_new.{0}", quote(column)); };
  return formatted("UPDATE {} FROM {} sluice_new SET {} WHERE {}", relation(table), relation(stage),
                   join(exact_columns, ", ", assignment), condition);
}

// ADD also changes a column that exists, where no row has to be rewritten, and is refused otherwise.
std::string TeradataDialect::alter_table(const Relation& table, Alteration alteration, const Column& column) const {
  return formatted(
      "ALTER TABLE {} {}", relation(table),
      alteration == Alteration::drop ? "DROP " + quote(column.name) : "ADD " + column_definitions({column}));
}

}  // namespace sluice::teradata
