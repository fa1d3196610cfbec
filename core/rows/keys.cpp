#include "core/rows/keys.hpp"

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

std::string rows_by_key(Session& session, const std::string& rows, std::string_view test, const std::string& others,
                        const std::vector<std::string>& key) {
  const std::string same_key = join(key, " AND ", [&](const std::string& column) {
    return formatted("sluice_these.{0} = sluice_others.{0}", session.relation_sql({.name = quoted_name(column)}));
  });
  return formatted("SELECT * FROM (\n{}\n) sluice_these WHERE {} (SELECT 1 FROM (\n{}\n) sluice_others WHERE {})", rows,
                   test, others, same_key);
}

}  // namespace

std::string rows_with_keys_in(Session& session, const std::string& rows, const std::string& others,
                              const std::vector<std::string>& key) {
  return rows_by_key(session, rows, "EXISTS", others, key);
}

std::string rows_without_keys_in(Session& session, const std::string& rows, const std::string& others,
                                 const std::vector<std::string>& key) {
  return rows_by_key(session, rows, "NOT EXISTS", others, key);
}

std::string outside_sql(Session& session, const Slice& window) {
  const Column& time = window.front().column;
  const std::string name = session.relation_sql({.name = quoted_name(time.name)});
  if (window.front().test == Test::is_null) return name + " IS NOT NULL";
  return formatted("({0} IS NULL OR {0} < {1} OR {0} >= {2})", name, session.literal_sql(time, window.front().value),
                   session.literal_sql(time, window.back().value));
}

}  // namespace sluice
