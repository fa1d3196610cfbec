#include "core/sql/uses.hpp"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <span>

#include <sluice/sdk/text.hpp>

#include "core/sql/functions.hpp"
#include "core/sql/keywords.hpp"
#include "core/sql/parser.hpp"

namespace sluice::sql {
namespace {

using Kind = Expression::Kind;

class Finder {
 public:
  Uses find(const Query& query) && {
    visit(query);
    return std::move(uses_);
  }

 private:
  /// `itself` is the recursive CTE whose query this is. Its first branch would read a table of that name.
  void visit(const Query& query, const With* itself = nullptr) {
    const std::size_t outer = ctes_.size();
    for (const With& cte : query.with) {
      visit(*cte.query, query.is_recursive ? &cte : nullptr);
      ctes_.push_back(&cte);
    }
    if (query.select) visit(*query.select);
    for (const Query& branch : query.branches) {
      visit(branch);
      if (itself != nullptr && query.unclear.empty()) ctes_.push_back(std::exchange(itself, nullptr));
    }
    visit(query.others);
    uses_.depends_on_order |= !query.mixes.empty();
    ctes_.resize(outer);
  }

  void visit(const Select& select) {
    for (const From& item : select.from) visit(item);
    for (const auto* list : {&select.items, &select.windows}) {
      for (const Named& each : *list) visit(each.value);
    }
    if (select.where) visit(*select.where);
    for (const auto* list : {&select.distinct_on, &select.group_by, &select.others}) visit(*list);
    uses_.depends_on_order |= !select.distinct_on.empty();
  }

  void visit(const From& item) {
    if (item.query) visit(*item.query);
    if (item.on) visit(*item.on);
    for (const Expression& each : item.others) {
      if (each.name == "table" && (each.arguments.empty() || each.arguments.front().kind != Kind::call))
        throw NotUnderstood{"it names a table by a value"};
      visit(each);
    }
    uses_.depends_on_order |= !item.mixes.empty();
    if (item.name.empty() || is_cte(item)) return;
    std::vector<std::string> parts = item.spelling;
    if (parts.size() > 3 || std::ranges::contains(parts, ""))
      throw NotUnderstood{formatted("the name {} is not clear", join(parts, "."))};
    parts.insert(parts.begin(), 3 - parts.size(), "");
    uses_.tables.insert({parts[0], parts[1], parts[2]});
  }

  // Whether "x" and x are one name depends on the warehouse.
  [[nodiscard]] bool is_cte(const From& item) const {
    const auto found = std::ranges::find_last(ctes_, item.name.front(), &With::name);
    if (item.name.size() > 1 || found.empty()) return false;
    const std::string& own = found.front()->spelling;
    const std::string& used = item.spelling.front();
    if (own == used || (!own.starts_with('"') && !used.starts_with('"'))) return true;
    throw NotUnderstood{formatted("{} may or may not be the CTE {}", used, own)};
  }

  void visit(const std::vector<Expression>& values) {
    for (const Expression& each : values) visit(each);
  }

  void visit(const Expression& value) {
    if (value.kind == Kind::call) {
      uses_.functions.insert(value.name);
      uses_.depends_on_order |= depends_on_order(value.name);
    }
    if (value.kind == Kind::other && value.name == "array") uses_.depends_on_order = true;
    if (value.kind == Kind::column) uses_.names.insert(value.name);
    if (value.kind == Kind::cast) uses_.names.insert("::" + value.name);
    if (value.kind == Kind::window_keys)
      uses_.depends_on_order |= std::ranges::contains(value.arguments, "rows", &Expression::name);
    if (value.query) visit(*value.query);
    visit(value.arguments);
  }

  Uses uses_;
  std::vector<const With*> ctes_;
};

/// The word by which text reads the clock when it is cast, as in 'today 10:00' or '[now,)'. Empty if it has none, or
/// has other words, which no cast would take.
std::string clock_word(std::string_view literal) {
  const auto is_letter = [](char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; };
  const std::string text = to_lower(literal);
  std::string found;
  for (const auto run : text | std::views::chunk_by([&](char a, char b) { return is_letter(a) == is_letter(b); })) {
    const std::string word{run.begin(), run.end()};
    if (is_among(word, "now today tomorrow yesterday")) {
      found = word;
    } else if (is_letter(word.front()) && word.size() > 4 && !is_among(word, "infinity allballs epoch") &&
               !text.contains('/')) {
      return "";
    }
  }
  return found;
}

void add_clocks_and_variables(Uses& uses, const std::vector<SqlToken>& tokens) {
  using enum SqlToken::Kind;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const auto& [kind, text, quote] = tokens[at];
    if (kind == string || kind == escape_string || kind == dollar_string) {
      if (const std::string word = clock_word(text); !word.empty()) uses.functions.insert(quoted_text(word));
    }
    const bool is_marked = kind == word && (text.starts_with('$') || text.starts_with('@'));
    const bool is_mark = kind == symbol && is_among(text, "$ @") && at + 1 < tokens.size() &&
                         tokens[at + 1].kind != symbol && std::to_address(text.end()) == tokens[at + 1].text.data();
    if (is_marked || is_mark) throw NotUnderstood{"it has a variable"};
  }
}

}  // namespace

Uses find_uses(std::string_view sql, SqlRules rules) {
  try {
    Uses uses = Finder{}.find(parse_query(sql, rules));
    add_clocks_and_variables(uses, scan_sql(sql, rules));
    return uses;
  } catch (const NotUnderstood& problem) {
    return {.problem = problem.what()};
  }
}

std::string why_unrepeatable(const Uses& uses, const SqlRules& rules, const SessionFacts& session) {
  if (!uses.problem.empty()) return formatted("has SQL that is not understood ({})", uses.problem);
  for (const std::string& name : uses.functions) {
    if (name.starts_with('\'')) return formatted("has the text {}, which a cast takes for the clock", name);
    if (name == "sample") return "takes a sample";
    if (is_volatile(name)) return formatted("calls {}, which reads the clock or gives a value by chance", name);
  }
  for (const std::string& name : uses.functions) {
    if (std::ranges::contains(session.functions, name)) return formatted("calls {}, which a user has defined", name);
    if (!is_pure(name, rules) && !depends_on_order(name))
      return formatted("calls {}, which is not known to be pure", name);
  }
  const auto odd = std::ranges::find_first_of(uses.names, session.names);
  return odd == uses.names.end() ? "" : formatted("uses {}, which may read more than its tables", *odd);
}

std::string essence_of(std::string_view sql, SqlRules rules) {
  const std::vector<SqlToken> tokens = scan_sql(sql, rules);
  std::span code{tokens};
  while (!code.empty() && code.back().text == ";") code = code.first(code.size() - 1);
  while (code.size() > 2 && code.front().text == "(" && code.back().text == ")")
    code = code.subspan(1, code.size() - 2);
  return join(code, " ", [](const SqlToken& token) { return std::string{token.text}; });
}

}  // namespace sluice::sql
