// A template's only condition is is_incremental(), so it stands for at most two statements. Each is scanned on its own,
// which keeps aliases, quotes and semicolons right wherever the {% if %} tags fall.

#include "core/project/template_compiler.hpp"

#include <algorithm>
#include <optional>
#include <span>

#include <sluice/sdk/text.hpp>

#include "core/project/environment.hpp"
#include "core/project/sql_scanner.hpp"

namespace sluice {
namespace {

using Kind = SqlToken::Kind;
using Part = SqlTemplate::Part;
using Use = SqlTemplate::InputRef::Use;

/// A piece of the template, with its meaning: SQL, a variable's value, or a part that rendering fills in.
struct Fragment {
  const TemplatePiece* piece = nullptr;
  std::string value;
  std::optional<Part> hole;
  std::string essence;  ///< Stands for a hole or a secret in the definition.
};

bool is_config(const TemplatePiece& piece) {
  return piece.is_expression && piece.expression.kind == Expression::Kind::name && piece.expression.text == "config()";
}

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
    if (name == "ref()" || name == "ref().render()") return table(piece, Input::Kind::model);
    if (name == "source()" || name == "source().render()") return table(piece, Input::Kind::source);
    if (name == "model.batch.id") return batch_field(piece, SqlTemplate::BatchField::id);
    if (name == "model.batch.event_time_start") return batch_field(piece, SqlTemplate::BatchField::event_time_start);
    if (name == "model.batch.event_time_end") return batch_field(piece, SqlTemplate::BatchField::event_time_end);
    if (name == "config()") refuse(piece, "a hook cannot call config()");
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
    return fragment;
  }

  Fragment table(const TemplatePiece& piece, Input::Kind kind) {
    const Expression& call = piece.expression;
    const bool model = kind == Input::Kind::model;
    const auto has_keyword = [](const Expression& argument) { return !argument.key.empty(); };
    if (call.items.size() != (model ? 1 : 2) || std::ranges::any_of(call.items, has_keyword)) {
      refuse(piece, model ? "ref() takes one name, as in ref('orders')"
                          : "source() takes two names, as in source('raw', 'events')");
    }
    const std::string name = join(call.items, ".", [&](const Expression& argument) {
      return std::string{scope_->evaluator->evaluate(argument, call.text, *file_).text()};
    });
    if (model && name == scope_->model_name) return {&piece, "", SqlTemplate::This{}, "{{this}}"};
    const bool whole = call.text.ends_with(".render()") || scope_->role == TemplateRole::hook;
    const std::size_t index = references_->add(kind, name, {*file_, piece.line});
    return {&piece, "", SqlTemplate::InputRef{index, whole ? Use::whole : Use::unaliased},
            formatted("{{{{{} {}}}}}", call.text, name)};
  }

  [[nodiscard]] Fragment batch_field(const TemplatePiece& piece, SqlTemplate::BatchField field) const {
    if (scope_->role == TemplateRole::hook)
      refuse(piece, "a hook cannot use model.batch, since it runs once for all batches");
    if (scope_->role == TemplateRole::model) refuse(piece, "only a microbatch model has model.batch");
    return {&piece, "", field, formatted("{{{{{}}}}}", piece.expression.text)};
  }

  [[noreturn]] void refuse(const TemplatePiece& piece, const std::string& problem) const {
    throw ConfigError{{*file_, piece.line}, problem};
  }

  const std::string* file_;
  const TemplateScope* scope_;
  References* references_;
};

/// A token of SQL, or a whole fragment if that is a hole or a value within quotes or a comment.
struct Token : SqlToken {
  const Fragment* fragment = nullptr;
  bool whole_fragment = false;

  [[nodiscard]] bool is_code() const { return kind != Kind::blank && !is_comment(); }
  [[nodiscard]] bool is_symbol(std::string_view symbol) const { return kind == Kind::symbol && text == symbol; }
  [[nodiscard]] int line() const {
    const TemplatePiece& piece = *fragment->piece;
    if (piece.is_expression) return piece.line;
    const auto offset = text.data() - piece.sql.data();
    return piece.line + static_cast<int>(std::count(piece.sql.begin(), piece.sql.begin() + offset, '\n'));
  }
};

struct Scan {
  std::vector<Token> tokens;
  std::optional<Token> unclosed;
  std::optional<Token> overflowing;  ///< A value that would end the $$ string that it is in.
  bool looks_misread = false;
};

Scan scan_with(const std::vector<const Fragment*>& fragments, SqlRules rules) {
  SqlScanner scanner{rules};
  Scan scan;
  std::size_t opened = 0;
  for (const Fragment* fragment : fragments) {
    const Kind inside = scanner.inside();
    if (fragment->hole || (fragment->piece->is_expression && inside != Kind::blank)) {
      scan.tokens.push_back({{inside == Kind::blank ? Kind::word : inside, fragment->value}, fragment, true});
      if (inside == Kind::dollar_string && (fragment->value + "$").contains(scanner.closer())) {
        scan.overflowing = scan.tokens.back();
      }
      continue;
    }
    std::string_view rest = fragment->piece->is_expression ? fragment->value : fragment->piece->sql;
    while (!rest.empty()) {
      if (scanner.inside() == Kind::blank) opened = scan.tokens.size();
      scan.tokens.push_back({scanner.take(rest), fragment});
    }
  }
  if (scanner.inside() != Kind::blank && scanner.inside() != Kind::line_comment) scan.unclosed = scan.tokens[opened];
  scan.looks_misread = scanner.looks_misread();
  return scan;
}

/// The warehouse is not known yet, so this takes standard SQL's rules unless only others make sense of the text.
Scan scan_by_fitting_rules(const std::vector<const Fragment*>& fragments) {
  std::optional<Scan> best;
  for (unsigned choice = 0; choice < 8; ++choice) {
    Scan scan = scan_with(fragments, {(choice & 1U) != 0, (choice & 2U) != 0, (choice & 4U) != 0});
    if (!scan.unclosed && !scan.looks_misread) return scan;
    if (!best || (best->unclosed && !scan.unclosed)) best = std::move(scan);
  }
  return std::move(*best);
}

/// The tokens without leading blanks, and without the blanks, comments and semicolons that end them.
std::span<const Token> single_statement(const Scan& scan, const std::string& file, TemplateRole role) {
  if (scan.unclosed) {
    const std::string_view what = scan.unclosed->is_comment() ? "comment" : "quote";
    throw ConfigError{{file, scan.unclosed->line()}, formatted("the {} that opens here is never closed", what)};
  }
  if (scan.overflowing) {
    throw ConfigError{{file, scan.overflowing->line()}, "this value would end the $$ string around it; use '...'"};
  }
  std::span<const Token> tokens = scan.tokens;
  while (!tokens.empty() && (!tokens.back().is_code() || tokens.back().is_symbol(";"))) {
    tokens = tokens.first(tokens.size() - 1);
  }
  while (!tokens.empty() && tokens.front().kind == Kind::blank) tokens = tokens.subspan(1);
  for (const Token& token : tokens) {
    if (!token.is_symbol(";")) continue;
    throw ConfigError{{file, token.line()},
                      role == TemplateRole::hook
                          ? "a hook is one statement; give several as a list"
                          : "a model is one query, but another statement follows this semicolon; move "
                            "the others to pre_hook or post_hook"};
  }
  return tokens;
}

Use use_before(std::span<const Token> following) {
  // Something like {{ ref('sales') }}_2023 is a different table's name.
  if (!following.empty() && following.front().text.starts_with('_')) return Use::whole;
  const auto next = std::ranges::find_if(following, &Token::is_code);
  if (next == following.end()) return Use::unaliased;
  if (next->is_symbol(".")) return Use::qualifier;
  if (next->kind == Kind::quoted_name) return Use::aliased;
  const auto second = std::ranges::find_if(next + 1, following.end(), &Token::is_code);
  const bool alias =
      next->kind == Kind::word && begins_alias(next->text, second == following.end() ? "" : second->text);
  return alias ? Use::aliased : Use::unaliased;
}

class Assembler {
 public:
  explicit Assembler(References& references) : references_{&references} {}

  CompiledTemplate assemble(std::span<const Token> tokens) && {
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      const Token& token = tokens[at];
      note_essence(token);
      if (!token.whole_fragment) {
        add_text(token.text);
      } else if (token.fragment->hole) {
        add_hole(token, tokens.subspan(at + 1));
      } else {
        add_enclosed_value(token);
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
    auto* input = std::get_if<SqlTemplate::InputRef>(&part);
    if (input == nullptr || input->use == Use::whole) return;
    input->use = token.kind == Kind::word ? use_before(following) : Use::whole;
    if (input->use != Use::aliased && input->use != Use::unaliased) return;
    references_->mark_filtered(input->index);
    // Whitespace control can leave the next word touching the name.
    if (!following.empty() && following.front().kind == Kind::word) add_text(" ");
  }

  /// Whatever the value holds, it must not end the quotes or the comment that it is in.
  void add_enclosed_value(const Token& token) {
    if (token.kind == Kind::string) {
      compiled_.sql.parts.emplace_back(SqlTemplate::QuotedValue{std::string{token.text}});
    } else if (token.kind == Kind::escape_string) {
      add_text(replace_all(replace_all(token.text, "\\", "\\\\"), "'", "''"));
    } else if (token.kind == Kind::quoted_name) {
      add_text(replace_all(token.text, "\"", "\"\""));
    } else if (token.kind == Kind::line_comment) {
      add_text(replace_all(replace_all(token.text, "\n", " "), "\r", " "));
    } else if (token.kind == Kind::block_comment) {
      add_text(replace_all(replace_all(token.text, "*", " * "), "/", " / "));
    } else {
      add_text(token.text);
    }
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

}  // namespace

std::size_t References::add(Input::Kind kind, const std::string& name, const Location& where) {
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
    if (is_config(piece) && scope.role != TemplateRole::hook) continue;
    fragments.push_back(interpreter.interpret(piece));
    branches = branches || piece.in_full != piece.in_incremental;
  }

  const auto compile = [&](bool incremental) {
    std::vector<const Fragment*> included;
    for (const Fragment& fragment : fragments) {
      if (incremental ? fragment.piece->in_incremental : fragment.piece->in_full) included.push_back(&fragment);
    }
    const Scan scan = scan_by_fitting_rules(included);
    const std::span<const Token> statement = single_statement(scan, parsed.where.file, scope.role);
    if (statement.empty() && scope.role != TemplateRole::hook) {
      const std::string when = branches ? formatted(" when is_incremental() is {}", incremental) : "";
      throw ConfigError{parsed.where, formatted("the model has no SQL{}; write a SELECT", when)};
    }
    return Assembler{references}.assemble(statement);
  };

  CompiledTemplate full = compile(false);
  if (!branches) return full;
  CompiledTemplate incremental = compile(true);
  CompiledTemplate both{.reads_itself = full.reads_itself || incremental.reads_itself, .essence = full.essence};
  if (incremental.essence != full.essence) both.essence += "{{if incremental}}" + incremental.essence;
  both.sql.parts.emplace_back(SqlTemplate::IfIncremental{std::move(incremental.sql.parts), std::move(full.sql.parts)});
  return both;
}

}  // namespace sluice
