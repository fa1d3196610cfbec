#include "core/template/sql_words.hpp"

#include <algorithm>

#include <sluice/sdk/sql_scanner.hpp>
#include <sluice/sdk/text.hpp>

#include "core/base/setting.hpp"

namespace sluice {
namespace {

using Kind = SqlToken::Kind;

void add_words(std::string_view sql, SqlRules rules, std::vector<std::string>& words, bool within_block,
               bool with_strings) {
  SqlScanner scanner{rules};
  while (!sql.empty()) {
    const auto [kind, text, quote] = scanner.take(sql);
    // `this` is rendered in double quotes here, whatever they mean to the warehouse.
    if (kind == Kind::word || kind == Kind::symbol || quote == '"') {
      words.push_back(to_lower(unquoted(text)));
    } else if (kind == Kind::quoted_name) {
      words.push_back(to_lower(text.substr(1, text.size() - 2)));
    }
    if (kind == Kind::string && quote == '\'' && with_strings) words.push_back(to_lower(text));
    if (kind != Kind::dollar_string || within_block) continue;
    const std::size_t tag = text.find('$', 1) + 1;
    add_words(text.substr(tag, text.size() - std::min(text.size(), 2 * tag)), rules, words, true, with_strings);
  }
}

}  // namespace

std::vector<std::string> code_words(const SqlTemplate& sql, const Relation& this_relation, bool incremental,
                                    bool with_strings) {
  const std::string name = unquoted(this_relation.name);
  const std::string schema = unquoted(this_relation.schema);
  const auto input = [](std::size_t index) {
    return RenderContext::InputSql{"sluice_whole", formatted("sluice_input_{}", index), "sluice_alias"};
  };
  std::vector<std::string> words;
  add_words(render(sql, {.input = input,
                         .text_literal = quoted_text,
                         .this_relation = formatted("{}.{}", quoted_name(schema), quoted_name(name)),
                         .is_incremental = incremental,
                         .batch = RenderContext::Batch{},
                         .names = {name, schema, "sluice_target", schema}}),
            sql.rules, words, false, with_strings);
  return words;
}

}  // namespace sluice
