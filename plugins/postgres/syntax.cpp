#include "plugins/postgres/syntax.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/sql_scanner.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice::postgres {

std::vector<std::string_view> tokenize(std::string_view sql) {
  return scan_sql(sql, sql_rules) | std::views::transform(&SqlToken::text) | std::ranges::to<std::vector>();
}

std::vector<Tokens> split_at(Tokens tokens, std::string_view separator) {
  std::vector<Tokens> parts;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] == "(" || tokens[at] == "[") ++depth;
    if (tokens[at] == ")" || tokens[at] == "]") --depth;
    if (depth != 0 || tokens[at] != separator) continue;
    if (at > start) parts.push_back(tokens.subspan(start, at - start));
    start = at + 1;
  }
  if (start < tokens.size()) parts.push_back(tokens.subspan(start));
  return parts;
}

std::string source_text(Tokens tokens) {
  return tokens.empty() ? "" : std::string{tokens.front().begin(), tokens.back().end()};
}

std::string catalog_read(std::string_view query) { return formatted("SET LOCAL jit = off; {}", query); }

bool is_catalog_read(std::string_view sql) { return sql.starts_with(catalog_read("")); }

std::string code_block(std::string_view declarations, std::string_view body) {
  // Dollar quotes keep nested blocks readable, where ordinary quotes would double at each level.
  const std::string code = formatted("DECLARE {} BEGIN {} END", declarations, body);
  int level = 0;
  while (code.contains(formatted("$sluice{}$", level))) ++level;
  return formatted("DO $sluice{0}$ {1} $sluice{0}$", level, code);
}

bool is_code_block(std::string_view sql) { return sql.starts_with("DO $sluice"); }

std::string executed_from_string(const std::string& sql) {
  return code_block("n bigint;", formatted("EXECUTE {}; GET DIAGNOSTICS n = ROW_COUNT; "
                                           "PERFORM set_config('sluice.rows', n::text, true);",
                                           quoted_text(sql)));
}

std::string text_array(const std::vector<std::string>& texts) {
  return formatted("ARRAY[{}]::text[]", join(texts, ", ", quoted_text));
}

std::string explained(std::string_view sql, std::string_view explanation) {
  return code_block(
      "", formatted("EXECUTE {}; EXCEPTION WHEN {} THEN RAISE USING MESSAGE = {} || SQLERRM;", quoted_text(sql),
                    misfit_conditions, quoted_text(formatted("{}. The cause: ", explanation))));
}

}  // namespace sluice::postgres
