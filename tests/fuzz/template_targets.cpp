// Models' files, and the scanner that tells their SQL from its strings and comments.

#include <algorithm>
#include <optional>

#include <sluice/sdk/sql_scanner.hpp>
#include <sluice/sdk/text.hpp>

#include "core/base/files.hpp"
#include "core/project/model_draft.hpp"
#include "core/sql/reader.hpp"
#include "tests/fuzz/location.hpp"

namespace sluice::fuzz {
namespace {

using Kind = SqlToken::Kind;

/// Stands for a filtered input. Templates that hold it themselves are not tried.
constexpr char subquery = '\x01';

const Evaluator& evaluator() {
  static const Evaluator instance{
      {.kind = Setting::Kind::table},
      {{"n", "-7"}, {"empty", ""}, {"list", "['a', 1]"}, {"quote", "'; --"}, {"odd", "$\\\"*/ ;\n;/* $$ ;\\"}}};
  return instance;
}

ModelDraft draft_of(std::string_view text) {
  const ParsedTemplate parsed = parse_template(text, {"m.sql", 1});
  const Setting keys{
      .kind = Setting::Kind::table, .items = config_arguments(parsed, evaluator()), .where = parsed.where};
  return draft_model("m", keys, parsed, {.evaluator = &evaluator()});
}

std::string rendered(const SqlTemplate& sql, bool incremental, SqlRules rules) {
  const auto literal = [&](std::string_view text) {
    return formatted("'{}'", replace_all(replace_all(text, "\\", rules.backslash_escapes ? "\\\\" : "\\"), "'", "''"));
  };
  return render(sql, {.input = [](std::size_t) { return RenderContext::InputSql{"s.t", {subquery}, "t"}; },
                      .text_literal = literal,
                      .this_relation = "s.m",
                      .is_incremental = incremental,
                      .batch = {{"20240131", "2024-01-31 00:00", "2024-02-01 00:00"}}});
}

/// Whether a warehouse would read one whole statement, which can be put in brackets, with every filter in force.
bool is_one_statement(std::string_view sql, SqlRules rules) {
  SqlScanner scanner{rules};
  while (!sql.empty()) {
    const SqlToken token = scanner.take(sql);
    if (token.kind == Kind::symbol ? token.text == ";" : token.text.contains(subquery)) return false;
  }
  return scanner.inside() == Kind::blank;
}

void check_statement(const SqlTemplate& sql) {
  for (const bool incremental : {false, true}) {
    const auto suits = [&](SqlRules rules) { return is_one_statement(rendered(sql, incremental, rules), rules); };
    if (std::ranges::any_of(all_sql_rules, suits)) continue;
    throw Violation{"an accepted template gives one whole statement\n" + rendered(sql, incremental, {})};
  }
}

void check_tokens(std::string_view sql, SqlRules rules) {
  SqlScanner scanner{rules};
  for (std::string_view rest = sql; !rest.empty();) {
    const std::string_view before = rest;
    const SqlToken token = scanner.take(rest);
    require(
        !token.text.empty() && token.text.data() == before.data() && rest.size() == before.size() - token.text.size(),
        "tokens cover the text, in order");
    require(scanner.inside() == Kind::blank || rest.empty(), "only the last token is left open", token.text);
    std::string_view alone = token.text;
    require(SqlScanner{rules}.take(alone).kind == token.kind && alone.empty(), "a token reads the same alone",
            token.text);
  }
}

void check_reading(std::string_view text, SqlRules rules) {
  const sql::Reading reading = sql::read_query(text, rules);
  sql::Slicing slicing;
  for (std::size_t scan = 0; scan < reading.scans.size(); ++scan) slicing.columns[scan] = "ts";
  require(reading.problem.empty() || reading.mixing(slicing), "SQL that is not understood is never taken to be safe");
  for (const sql::Origin& origin : reading.aligned_with("ts"))
    require(origin.scan < reading.scans.size(), "an origin is one of the scans");
  if (!reading.problem.empty() || scan_sql(std::string{text} + "\n;", rules).back().text != ";" || text.contains(';'))
    return;
  const sql::Reading outer = sql::read_query(formatted("select * from (({}\n)) t limit 1", text), rules);
  if (!outer.problem.empty()) return;
  require(outer.scans == reading.scans && outer.functions == reading.functions, "a subquery reads the same");
  require(outer.aligned_with("ts").empty(), "nothing is aligned under a LIMIT");
}

void check_quoting(std::string_view text, SqlRules rules) {
  const std::string escaped = replace_all(text, "\\", rules.backslash_escapes ? "\\\\" : "\\");
  for (const std::string& quoted :
       {formatted("'{}'", replace_all(escaped, "'", "''")), formatted("\"{}\"", replace_all(text, "\"", "\"\""))}) {
    SqlScanner scanner{rules};
    std::string_view rest = quoted;
    require(scanner.take(rest).text == quoted && scanner.inside() == Kind::blank, "quoted text is one token", quoted);
  }
}

}  // namespace

void try_template(std::string_view input) {
  if (input.contains(subquery)) return;
  std::string text;
  std::optional<ModelDraft> draft;
  try {
    text = decode_text(std::string{input}, "m.sql");
    draft = draft_of(text);
  } catch (const ConfigError& error) {
    const bool has_line = require_location(error, "m.sql", input) > 0;
    require(has_line || text.empty(), "an error in text that could be decoded has a line", error.what());
    return;
  }
  if (!draft->enabled) return;
  const Model& model = draft->model;
  check_statement(model.sql);
  std::ranges::for_each(model.pre_hooks, check_statement);
  std::ranges::for_each(model.post_hooks, check_statement);
  require(text.contains('{') || text.contains(rendered(model.sql, false, {})), "plain SQL is only trimmed");
  require(draft_of("-- note\n{# note #} " + text).essence == draft->essence, "comments do not change a definition");
}

/// The first byte picks the rules.
void try_sql(std::string_view input) {
  if (input.empty()) return;
  const SqlRules rules = all_sql_rules.at(static_cast<unsigned char>(input.front()) % all_sql_rules.size());
  check_tokens(input.substr(1), rules);
  check_quoting(input.substr(1), rules);
  check_reading(input.substr(1), rules);
}

}  // namespace sluice::fuzz
