#include "core/plan/hidden_inputs.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/base/setting.hpp"
#include "core/template/sql_words.hpp"

namespace sluice {
namespace {

constexpr auto clock_words = std::to_array<std::string_view>(
    {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp", "sysdate", "systimestamp",
     "nextval", "'now'", "'today'", "'yesterday'", "'tomorrow'"});
// These are also ordinary names, unless a bracket follows.
constexpr auto volatile_calls = std::to_array<std::string_view>({"age",
                                                                 "clock_timestamp",
                                                                 "curdate",
                                                                 "current_localtime",
                                                                 "current_localtimestamp",
                                                                 "gen_random_uuid",
                                                                 "get_current_time",
                                                                 "get_current_timestamp",
                                                                 "getdate",
                                                                 "now",
                                                                 "rand",
                                                                 "random",
                                                                 "statement_timestamp",
                                                                 "timeofday",
                                                                 "today",
                                                                 "transaction_timestamp",
                                                                 "utc_timestamp",
                                                                 "uuid",
                                                                 "uuid_string",
                                                                 "uuidv4",
                                                                 "uuidv7"});

/// The words of both branches of `is_incremental()`, or of a recipe's steps, and then two empty ones.
std::vector<std::string> all_words(const Model& model, bool with_strings) {
  SqlTemplate steps;
  for (const RecipeStep& step : model.recipe ? model.recipe->steps : std::vector<RecipeStep>{}) {
    steps.parts.emplace_back(SqlTemplate::Text{formatted("{}\n{}\n", step.sql, join(step.values, "\n"))});
  }
  std::vector<std::string> words = code_words(model.recipe ? steps : model.sql, model.relation, true, with_strings);
  std::ranges::move(code_words(model.sql, model.relation, false, with_strings), std::back_inserter(words));
  words.resize(words.size() + 2);
  return words;
}

}  // namespace

std::string volatile_function(const Model& model) {
  const std::vector<std::string> words = all_words(model, true);
  for (const auto& [word, next] : words | std::views::pairwise) {
    if (std::ranges::contains(clock_words, word)) return word;
    if (next == "(" && std::ranges::contains(volatile_calls, word)) return word + "()";
  }
  return "";
}

std::string table_named_directly(const Model& model) {
  if (model.recipe) return "";
  const std::vector<std::string> words = all_words(model, false);
  const auto is_cte = [&](const std::string& name) {
    return std::ranges::any_of(words | std::views::adjacent<3>, [&](const auto& three) {
      const auto& [before, word, next] = three;
      return word == name && (before == "with" || before == "recursive" || before == ",") &&
             (next == "as" || next == "(");
    });
  };
  // For each open bracket. FROM also comes in EXTRACT and TRIM, where no SELECT is before it.
  enum class Clause { none, select, from };
  std::vector<Clause> clauses{Clause::none};
  for (std::size_t at = 1; at + 2 < words.size(); ++at) {
    const std::string& word = words[at];
    if (words[at - 1] == "select") clauses.back() = Clause::select;
    if (word == "(") clauses.push_back(Clause::none);
    if (word == ")" && clauses.size() > 1) clauses.pop_back();
    Clause& clause = clauses.back();
    const bool opens = word == "from" && clause == Clause::select && words[at - 1] != "distinct";
    if (opens) clause = Clause::from;
    if (std::ranges::contains(std::array{"where", "group", "order", "window", "qualify", "having"}, word))
      clause = Clause::none;
    if (clause != Clause::from || (!opens && word != "join" && word != ",")) continue;

    const bool is_qualified = words[at + 2] == ".";
    const std::string& name = words[at + (is_qualified ? 3 : 1)];
    if (name == "(" || name == "lateral" || name.starts_with("sluice_") || words[at + 2] == "(") continue;
    if (is_qualified ? name != to_lower(unquoted(model.relation.name)) : !is_cte(name)) return name;
  }
  return "";
}

}  // namespace sluice
