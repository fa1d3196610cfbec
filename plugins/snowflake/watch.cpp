// What this file says of Snowflake comes from its documentation. It was tested on a stand-in, not on Snowflake itself.
//
// A table is watched by its definition and the time of its last commit, neither of which reads a row.
// https://docs.snowflake.com/en/sql-reference/functions/system_last_change_commit_time

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "plugins/snowflake/definition.hpp"
#include "plugins/snowflake/dialect.hpp"

namespace sluice::snowflake {
namespace {

constexpr std::size_t tables_per_statement = 100;

// The connection's own settings, and those that decide how times are read, written and cut into weeks.
constexpr std::string_view session_query =
    "SELECT CURRENT_ROLE(), CURRENT_USER(), CURRENT_DATABASE(), CURRENT_SCHEMA(), "
    "TO_VARCHAR(TO_TIMESTAMP_LTZ(0)), TO_VARCHAR(TO_TIMESTAMP_LTZ(1705320000)), "
    "TO_VARCHAR(TO_TIMESTAMP_LTZ(1711022400)), "
    "TO_VARCHAR(TO_TIMESTAMP_LTZ(1721044800)), TO_VARCHAR(DATE_TRUNC('WEEK', DATE '2021-01-01')), "
    "WEEKOFYEAR(DATE '2021-01-01')";

bool is_about_the_object(const Error& error) {
  return error.kind == ErrorKind::fatal || error.kind == ErrorKind::not_found;
}

void read_definition_into(Watch& watch, const std::string& text) {
  const std::vector<Definition> found = read_definitions(text);
  watch.kind = found.empty() ? TableKind::table : found.front().kind;
  watch.shape = text;
  if (found.empty()) {
    watch.obstacle = "it is no table";
  } else if (found.front().is_governed()) {
    watch.obstacle = "it has a policy or a tag";
  } else if (!found.front().variety.empty()) {
    watch.obstacle = "it is " + found.front().variety;
  } else {
    watch.query = found.front().query;
  }
}

}  // namespace

void SnowflakeDialect::read_watches(Connection& connection, const std::vector<Relation>& relations,
                                    std::span<const std::size_t> some, WatchExtras extras,
                                    std::vector<Watch>& watches) const {
  // Equal instants hash alike whatever their offsets, and their text does not.
  constexpr std::string_view sum = "SUM(HASH(TO_JSON(ARRAY_CONSTRUCT(*))))";
  const auto ask = [&](std::size_t at) {
    const std::string table = relation(relations[at]);
    return formatted("SELECT {0}, GET_DDL('TABLE', {1}), SYSTEM$LAST_CHANGE_COMMIT_TIME({1}){2}", at,
                     text_literal(table),
                     extras.checksum ? formatted(", COUNT(*), {} FROM {}", sum, table)
                     : extras.rows   ? ", COUNT(*) FROM " + table
                                     : "");
  };
  for (const Row& row : connection.fetch(join(some, " UNION ALL ", ask))) {
    const auto at = static_cast<std::size_t>(to_integer(row.at(0)));
    Watch& watch = watches.at(at);
    read_definition_into(watch, row.at(1).value_or(""));
    if (watch.kind == TableKind::view) continue;
    watch.stamp = row.at(2).value_or("");
    watch.checksum_sql = formatted("SELECT COUNT(*), {} FROM {}", sum, relation(relations[at]));
    watch.window_checksums_sql = formatted("SELECT {}, COUNT(*), {} FROM {} GROUP BY 1 LIMIT {}", SLUICE_WINDOW_OF_ROW,
                                           sum, relation(relations[at]), SLUICE_MOST_WINDOWS + 1);
    watch.has_own_offsets = true;
    if (row.size() > 3) watch.rows = to_integer(row[3]);
    if (extras.checksum) watch.checksum = row_text({row.begin() + 3, row.end()});
  }
}

std::vector<Watch> SnowflakeDialect::watch(Connection& connection, const std::vector<Relation>& relations,
                                           WatchExtras extras) const {
  std::vector<Watch> watches;
  std::vector<std::size_t> present;
  // One missing table would fail the statement of many, so those are listed first.
  const bool lists = relations.size() > 1 && !extras.checksum &&
                     std::ranges::none_of(relations, &std::string::empty, &Relation::schema);
  const std::vector<Listed> objects = lists ? listed_by_schema(connection, relations) : std::vector<Listed>{};
  for (const auto& [at, each] : std::views::zip(std::views::iota(std::size_t{0}), relations)) {
    watches.push_back({.relation = {exact(each.catalog), exact(each.schema), exact(each.name)},
                       .rows = lists ? objects[at].rows : -1});
    if (!lists || objects[at].table.exists()) present.push_back(at);
  }

  std::vector<std::span<const std::size_t>> left;
  for (const auto some : present | std::views::chunk(tables_per_statement)) left.emplace_back(some);
  while (!left.empty()) {
    const std::span<const std::size_t> some = left.back();
    left.pop_back();
    try {
      read_watches(connection, relations, some, extras, watches);
    } catch (const Error& error) {
      if (!is_about_the_object(error)) throw;
      if (some.size() > 1) {
        left.insert(left.end(), {some.first(some.size() / 2), some.subspan(some.size() / 2)});
      } else if (error.kind == ErrorKind::fatal) {
        watches[some.front()].kind = TableKind::table;
        watches[some.front()].obstacle = "its definition or its last commit cannot be read";
      }
    }
  }
  return watches;
}

// A built-in function is called in place of a user's that has its name.
SessionFacts SnowflakeDialect::describe_session(Connection& connection) const {
  return {.settings = row_text(connection.fetch(std::string{session_query}).at(0))};
}

}  // namespace sluice::snowflake
