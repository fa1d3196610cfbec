#include "core/sql/keywords.hpp"

#include <algorithm>
#include <array>

#include <sluice/sdk/sql_scanner.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice::sql {

bool is_among(std::string_view word, std::string_view list) {
  if (word.empty() || word.contains(' ')) return false;
  for (std::size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

bool is_reserved(std::string_view word) {
  return is_among(
      word,
      "all and as between by distinct else end except fetch for from group having in intersect into is join "
      "like limit minus on or order qualify select then union using when where window with");
}

bool begins_alias(std::string_view word, std::string_view next) {
  constexpr std::string_view reserved =
      "cross except fetch for full group having inner intersect into join lateral left limit minus natural offset on "
      "order pivot qualify right select tablesample union unpivot using where window with";
  // These can be aliases too, so the word after them decides.
  constexpr auto clauses =
      std::to_array<std::string_view>({"anti join",  "asof anti",         "asof full",         "asof inner",
                                       "asof join",  "asof left",         "asof right",        "asof semi",
                                       "at (",       "before (",          "changes (",         "connect by",
                                       "expand on",  "match_condition (", "match_recognize (", "positional join",
                                       "sample (",   "sample bernoulli",  "sample block",      "sample randomized",
                                       "sample row", "sample system",     "sample when",       "sample with",
                                       "semi join",  "start with"});
  const std::string lower = to_lower(word);
  if (lower == "sample" && !next.empty() && (is_digit(next.front()) || next == ".")) return false;
  return !is_among(lower, reserved) && !std::ranges::contains(clauses, lower + " " + to_lower(next));
}

}  // namespace sluice::sql
