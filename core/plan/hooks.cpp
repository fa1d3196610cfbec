#include "core/plan/hooks.hpp"

#include <algorithm>
#include <array>
#include <span>

#include <sluice/sdk/text.hpp>

#include "core/base/setting.hpp"
#include "core/template/sql_words.hpp"

namespace sluice {
namespace {

using Words = std::span<const std::string>;

/// What a hook does to the model's own table, from the least to the most.
enum class Effect { none, changes_rows, changes_table };

constexpr std::array row_verbs{"delete", "update", "insert", "merge", "truncate"};
constexpr std::array table_verbs{"drop", "replace", "copy"};
/// Words that may stand between a verb and the table that it acts on.
constexpr std::array fillers{"from", "into", "only", "overwrite", "table", "if", "exists", "or", "ignore"};

bool is_one_of(const std::string& word, const auto& list) { return std::ranges::contains(list, word); }

/// Whether the words begin with the table's name, bare or qualified.
bool names_table(Words words, const Relation& table) {
  std::size_t last = 0;
  while (last + 2 < words.size() && words[last + 1] == ".") last += 2;
  return !words.empty() && words[last] == to_lower(unquoted(table.name)) &&
         (last == 0 || words[last - 2] == to_lower(unquoted(table.schema)));
}

/// Adding a column or changing a setting loses nothing if the load then fails.
bool alteration_loses_data(Words words) {
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    if (words[at] == "drop" &&
        !is_one_of(words[at + 1], std::array{"constraint", "primary", "not", "default", "clustering"}))
      return true;
    if (is_one_of(words[at], std::array{"rename", "swap"})) return true;
  }
  return false;
}

Effect effect_on(const Relation& table, Words words) {
  Effect effect = Effect::none;
  for (auto verb = words.begin(); verb != words.end(); ++verb) {
    const bool changes_rows = is_one_of(*verb, row_verbs);
    if (!changes_rows && !is_one_of(*verb, table_verbs) && *verb != "alter") continue;
    const Words rest{
        std::find_if_not(verb + 1, words.end(), [](const std::string& word) { return is_one_of(word, fillers); }),
        words.end()};
    if (!names_table(rest, table) || (*verb == "alter" && !alteration_loses_data(rest))) continue;
    if (*verb == "copy" && std::ranges::contains(rest, "to")) continue;
    effect = std::max(effect, changes_rows ? Effect::changes_rows : Effect::changes_table);
  }
  return effect;
}

/// Why the hooks from one that changes the table onwards cannot share the load's transaction; empty if they can.
std::string obstacle(const Model& model, const LoadMethod& method, Effect effect, Words words) {
  if (!method.accumulates())
    return "only a model that loads in one transaction, such as an append or a merge, can share that with it";
  if (effect == Effect::changes_table) return "a change of that kind cannot share the load's transaction";
  if (method.landing == Landing::stage && model.reads_itself)
    return "the model reads that table before the load's transaction begins";
  const bool is_dml = is_one_of(words.front(), row_verbs) || words.front() == "with";
  return is_dml ? "" : "only a plain INSERT, UPDATE, DELETE, MERGE or TRUNCATE can share the load's transaction";
}

/// Throws ConfigError.
std::vector<HookTiming> time_hooks(const Model& model, const LoadMethod& method, const Relation& relation,
                                   bool incremental) {
  std::vector<HookTiming> timings;
  bool shared = false;
  for (const SqlTemplate& hook : model.pre_hooks) {
    const std::vector<std::string> words = code_words(hook, relation, incremental);
    const Effect effect = effect_on(relation, words);
    if (words.empty() || (effect == Effect::none && !shared)) {
      timings.push_back(HookTiming::before);
      continue;
    }
    if (!incremental && method.accumulates()) {
      timings.push_back(HookTiming::never);
      continue;
    }
    const std::string why = obstacle(model, method, effect, words);
    if (effect == Effect::none && (!why.empty() || method.landing == Landing::stage)) {
      throw ConfigError{hook.where, formatted("{}: this pre-hook follows one that changes the model's own table, and "
                                              "cannot share the load's transaction with it; list it first",
                                              model.name)};
    }
    if (!why.empty()) {
      throw ConfigError{hook.where, formatted("{}: this pre-hook changes the model's own table, and the change would "
                                              "stay if the load failed: {}. Make it a post_hook, or remove it",
                                              model.name, why)};
    }
    shared = true;
    timings.push_back(HookTiming::in_transaction);
  }
  return timings;
}

}  // namespace

bool hooks_change_own_rows(const Model& model, const Relation& relation) {
  const auto changes = [&](const SqlTemplate& hook) {
    return effect_on(relation, code_words(hook, relation, true)) != Effect::none;
  };
  return std::ranges::any_of(model.pre_hooks, changes) || std::ranges::any_of(model.post_hooks, changes);
}

std::vector<HookTiming> plan_pre_hooks(const Model& model, const LoadMethod& method, const Relation& relation,
                                       bool incremental) {
  if (method.landing == Landing::view) return {model.pre_hooks.size(), HookTiming::before};
  // A hook that the second run would refuse is refused on the first.
  if (method.has_jobs() && !incremental) time_hooks(model, method, relation, true);
  return time_hooks(model, method, relation, incremental);
}

}  // namespace sluice
