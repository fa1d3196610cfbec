// A template's only condition is is_incremental(), so it stands for at most two statements. Each is scanned on its own,
// which keeps aliases, quotes and semicolons right wherever the {% if %} tags fall.

#include "core/template/template_compiler.hpp"

#include <algorithm>
#include <span>

#include <sluice/sdk/text.hpp>

#include "core/base/secrets.hpp"
#include "core/sql/keywords.hpp"
#include "core/template/template_scan.hpp"

namespace sluice {
namespace {

using Kind = SqlToken::Kind;
using Token = TemplateToken;
using Part = SqlTemplate::Part;
using Use = SqlTemplate::InputRef::Use;

bool is_config(const TemplatePiece& piece) {
  return piece.is_expression && piece.expression.kind == Expression::Kind::name && piece.expression.text == "config()";
}

using Names = RenderContext::Names;
constexpr auto hook_names = std::to_array<std::pair<std::string_view, std::string Names::*>>({
    {"this.name", &Names::this_name},
    {"this.identifier", &Names::this_name},
    {"this.table", &Names::this_name},
    {"this.schema", &Names::this_schema},
    {"target.name", &Names::target_name},
    {"target.schema", &Names::target_schema},
});

class Interpreter {
 public:
  Interpreter(const std::string& file, const TemplateScope& scope, References& references)
      : file_{&file}, scope_{&scope}, references_{&references} {}

  Fragment interpret(const TemplatePiece& piece) {
    if (!piece.is_expression) return {&piece};
    const Expression& expression = piece.expression;
    const std::string& name = expression.text;
    if (expression.kind != Expression::Kind::name || name == "var()" || name == "env_var()") return value(piece);
    if (name == "this" || name == "this.render()") return {&piece, "", SqlTemplate::This{}, "{{this}}"};
    if (name == "ref()" || name == "ref().render()") return table(piece, InputKind::model);
    if (name == "source()" || name == "source().render()") return table(piece, InputKind::source);
    if (name == "model.batch.id") return batch_field(piece, SqlTemplate::BatchField::id);
    if (name == "model.batch.event_time_start") return batch_field(piece, SqlTemplate::BatchField::event_time_start);
    if (name == "model.batch.event_time_end") return batch_field(piece, SqlTemplate::BatchField::event_time_end);
    if (name == "config()") refuse(piece, "a hook cannot call config()");
    for (const auto& [spelling, which] : hook_names) {
      if (name != spelling) continue;
      if (scope_->role != TemplateRole::hook)
        refuse(piece, formatted("`{}` is not supported outside a hook; use `this`, or a var()", name));
      return {&piece, "", SqlTemplate::Name{which}, formatted("{{{{{}}}}}", name)};
    }
    const std::vector<std::string> names{"config()",
                                         "ref()",
                                         "ref().render()",
                                         "source()",
                                         "source().render()",
                                         "this",
                                         "var()",
                                         "env_var()",
                                         "model.batch.id",
                                         "model.batch.event_time_start",
                                         "model.batch.event_time_end"};
    const std::string near = did_you_mean(name, names);
    refuse(piece,
           formatted("`{}` is not supported{}", name, near.empty() ? "; templates have " + join(names, ", ") : near));
  }

 private:
  [[nodiscard]] Fragment value(const TemplatePiece& piece) const {
    const Expression& expression = piece.expression;
    Fragment fragment{&piece, printed(scope_->evaluator->evaluate(expression, "", *file_))};
    const bool from_environment = expression.kind == Expression::Kind::name && expression.text == "env_var()";
    if (from_environment && is_secret_variable(expression.items[0].text)) {
      fragment.essence = formatted("{{{{secret {}}}}}", expression.items[0].text);
    }
    if (scope_->role == TemplateRole::view && piece.in_full &&
        (!fragment.essence.empty() || holds_secret_variable(fragment.value))) {
      refuse(piece,
             "a secret cannot be used in a view, whose definition other roles can read; add "
             "{{ config(materialized='table') }}");
    }
    return fragment;
  }

  Fragment table(const TemplatePiece& piece, InputKind kind) {
    const Expression& call = piece.expression;
    const bool model = kind == InputKind::model;
    const auto has_keyword = [](const Expression& argument) { return !argument.key.empty(); };
    if (call.items.size() != (model ? 1 : 2) || std::ranges::any_of(call.items, has_keyword)) {
      refuse(piece, model ? "ref() takes one name, as in ref('orders')"
                          : "source() takes two names, as in source('raw', 'events')");
    }
    const std::string name = join(call.items, ".", [&](const Expression& argument) {
      return std::string{scope_->evaluator->evaluate(argument, call.text, *file_).text()};
    });
    if (model && name == scope_->model_name) return {&piece, "", SqlTemplate::This{}, "{{this}}"};
    const bool whole = call.text.ends_with(".render()") || !scope_->is_model();
    const std::size_t index = references_->add(kind, name, {*file_, piece.line});
    return {&piece, "", SqlTemplate::InputRef{index, whole ? Use::whole : Use::unaliased},
            formatted("{{{{{} {}}}}}", call.text, name)};
  }

  [[nodiscard]] Fragment batch_field(const TemplatePiece& piece, SqlTemplate::BatchField field) const {
    if (!scope_->is_model()) refuse(piece, "a hook cannot use model.batch, since it runs once for all batches");
    if (scope_->role != TemplateRole::microbatch_model) refuse(piece, "only a microbatch model has model.batch");
    return {&piece, "", field, formatted("{{{{{}}}}}", piece.expression.text)};
  }

  [[noreturn]] void refuse(const TemplatePiece& piece, const std::string& problem) const {
    throw ConfigError{{*file_, piece.line}, problem};
  }

  const std::string* file_;
  const TemplateScope* scope_;
  References* references_;
};

void check_single_statement(std::span<const Token> tokens, const std::string& file, const TemplateScope& scope) {
  const auto semicolon = std::ranges::find_if(tokens, [](const Token& token) { return token.is_symbol(";"); });
  if (semicolon == tokens.end()) return;
  throw ConfigError{{file, semicolon->line()},
                    !scope.is_model() ? "a hook is one statement; give several as a list"
                                      : "a model is one query, but another statement follows this semicolon; move "
                                        "the others to pre_hook or post_hook"};
}

struct Code {
  Kind kind = Kind::blank;
  std::string text;
};

/// Takes the next token that is code off the front. Tags may cut a word into several, as in {{ var('side') }}_rows.
Code take_code(std::span<const Token>& rest) {
  constexpr std::size_t longer_than_any_keyword = 32;
  rest = {std::ranges::find_if(rest, &Token::is_code), rest.end()};
  if (rest.empty()) return {};
  Code code{rest.front().kind, std::string{rest.front().text}};
  rest = rest.subspan(1);
  while (code.kind == Kind::word && code.text.size() < longer_than_any_keyword && !rest.empty() &&
         rest.front().kind == Kind::word) {
    code.text += rest.front().text;
    rest = rest.subspan(1);
  }
  return code;
}

Use use_before(std::span<const Token> following) {
  // Something like {{ ref('sales') }}_2023 is a different table's name.
  if (!following.empty() && following.front().text.starts_with('_')) return Use::whole;
  const Code next = take_code(following);
  if (next.kind == Kind::symbol && next.text == ".") return Use::qualifier;
  const bool alias = next.kind == Kind::quoted_name ||
                     (next.kind == Kind::word && sql::begins_alias(next.text, take_code(following).text));
  return alias ? Use::aliased : Use::unaliased;
}

class Assembler {
 public:
  Assembler(References& references, SqlRules rules) : references_{&references} { compiled_.sql.rules = rules; }

  CompiledTemplate assemble(std::span<const Token> tokens) && {
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      const Token& token = tokens[at];
      note_essence(token);
      if (token.fragment->hole) {
        add_hole(token, tokens.subspan(at + 1));
      } else if (token.whole_fragment && token.kind == Kind::string && token.quote == '\'') {
        // Only the warehouse's adapter knows whether a backslash needs escaping.
        compiled_.sql.parts.emplace_back(SqlTemplate::QuotedValue{std::string{token.text}});
      } else {
        add_text(token.sql(compiled_.sql.rules));
      }
    }
    return std::move(compiled_);
  }

 private:
  void add_text(std::string_view text) {
    std::vector<Part>& parts = compiled_.sql.parts;
    if (parts.empty() || !std::holds_alternative<SqlTemplate::Text>(parts.back()))
      parts.emplace_back(SqlTemplate::Text{});
    std::get<SqlTemplate::Text>(parts.back()).sql += text;
  }

  void add_hole(const Token& token, std::span<const Token> following) {
    Part& part = compiled_.sql.parts.emplace_back(*token.fragment->hole);
    if (std::holds_alternative<SqlTemplate::This>(part) && token.is_code()) compiled_.reads_itself = true;
    if (auto* name = std::get_if<SqlTemplate::Name>(&part)) {
      using Within = SqlTemplate::Name::Within;
      if (token.quote != 0) name->within = token.quote == '\'' ? Within::string : Within::quoted_name;
    }
    auto* input = std::get_if<SqlTemplate::InputRef>(&part);
    if (input == nullptr || input->use == Use::whole) return;
    input->use = token.kind == Kind::word ? use_before(following) : Use::whole;
    if (input->use != Use::aliased && input->use != Use::unaliased) return;
    references_->mark_filtered(input->index);
    // Whitespace control can leave the next word touching the name.
    if (!following.empty() && following.front().kind == Kind::word) add_text(" ");
  }

  void note_essence(const Token& token) {
    std::string& essence = compiled_.essence;
    if (token.is_code() && gap_ && !essence.empty()) essence += ' ';
    gap_ = !token.is_code();
    if (gap_) return;
    if (token.fragment->essence.empty()) {
      essence += token.text;
    } else if (!essence.ends_with(token.fragment->essence)) {
      essence += token.fragment->essence;
    }
  }

  References* references_;
  CompiledTemplate compiled_;
  bool gap_ = false;
};

/// Where the SQL begins, once config() and blank lines are left out.
int first_line_of(const std::vector<Fragment>& fragments, int otherwise) {
  for (const Fragment& fragment : fragments) {
    const TemplatePiece& piece = *fragment.piece;
    const std::string_view blank = std::string_view{piece.sql}.substr(0, piece.sql.find_first_not_of(" \t\r\n"));
    if (piece.is_expression || blank.size() < piece.sql.size())
      return piece.line + static_cast<int>(std::ranges::count(blank, '\n'));
  }
  return otherwise;
}

}  // namespace

std::size_t References::add(InputKind kind, const std::string& name, const Location& where) {
  const auto [entry, added] = indexes_.try_emplace({kind, name}, all_.size());
  if (added) all_.push_back({.kind = kind, .name = name, .where = where});
  return entry->second;
}

std::vector<Setting> config_arguments(const ParsedTemplate& parsed, const Evaluator& evaluator) {
  std::vector<Setting> settings;
  for (const TemplatePiece& piece : parsed.pieces) {
    if (!is_config(piece)) continue;
    const std::string& file = parsed.where.file;
    if (!piece.in_full || !piece.in_incremental) {
      throw ConfigError{{file, piece.line}, "config() cannot depend on is_incremental(); move it out of the {% if %}"};
    }
    for (const Expression& argument : piece.expression.items) {
      if (argument.key.empty()) {
        throw ConfigError{{file, argument.line}, "config() takes named values, as in config(materialized='table')"};
      }
      settings.push_back(evaluator.evaluate(argument, argument.key, file));
    }
  }
  return settings;
}

CompiledTemplate compile_template(const ParsedTemplate& parsed, const TemplateScope& scope, References& references) {
  Interpreter interpreter{parsed.where.file, scope, references};
  std::vector<Fragment> fragments;
  bool branches = false;
  for (const TemplatePiece& piece : parsed.pieces) {
    if (is_config(piece) && scope.is_model()) continue;
    fragments.push_back(interpreter.interpret(piece));
    branches = branches || piece.in_full != piece.in_incremental;
  }

  const auto compile = [&](bool incremental) {
    std::vector<const Fragment*> included;
    for (const Fragment& fragment : fragments) {
      if (incremental ? fragment.piece->in_incremental : fragment.piece->in_full) included.push_back(&fragment);
    }
    const std::vector<Token> statement = scan_template(included, parsed.where.file, scope.sql_rules);
    check_single_statement(statement, parsed.where.file, scope);
    if (statement.empty() && scope.is_model()) {
      const std::string when = branches ? formatted(" when is_incremental() is {}", incremental) : "";
      throw ConfigError{parsed.where, formatted("the model has no SQL{}; write a SELECT", when)};
    }
    return Assembler{references, scope.sql_rules.value_or(SqlRules{})}.assemble(statement);
  };

  CompiledTemplate full = compile(false);
  full.sql.where = {parsed.where.file, first_line_of(fragments, parsed.where.line)};
  if (!branches) return full;
  CompiledTemplate incremental = compile(true);
  CompiledTemplate both{.sql = {.where = full.sql.where, .rules = full.sql.rules},
                        .reads_itself = full.reads_itself || incremental.reads_itself,
                        .essence = full.essence};
  if (incremental.essence != full.essence) both.essence += "{{if incremental}}" + incremental.essence;
  both.sql.parts.emplace_back(SqlTemplate::IfIncremental{std::move(incremental.sql.parts), std::move(full.sql.parts)});
  return both;
}

}  // namespace sluice
