#include "core/template/template_scan.hpp"

#include <algorithm>
#include <limits>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

using Kind = SqlToken::Kind;

/// What a hole is read as: some name.
constexpr std::string_view any_name = "x";

bool is_enclosed(Kind kind) { return kind != Kind::blank && kind != Kind::word && kind != Kind::symbol; }
bool is_left_open(const SqlScanner& scanner) {
  return scanner.inside() != Kind::blank && scanner.inside() != Kind::line_comment;
}

struct Scan {
  SqlRules rules;
  std::vector<TemplateToken> tokens;
  std::optional<TemplateToken> unclosed;
  bool looks_misread = false;
};

Scan scan_with(const std::vector<const Fragment*>& fragments, SqlRules rules) {
  SqlScanner scanner{rules};
  Scan scan{rules};
  std::size_t opened = 0;
  for (const Fragment* fragment : fragments) {
    const Kind inside = scanner.inside();
    if (fragment->hole || (fragment->piece->is_expression && inside != Kind::blank)) {
      const SqlToken whole{inside == Kind::blank ? Kind::word : inside, fragment->hole ? any_name : fragment->value,
                           scanner.open_quote()};
      scan.tokens.push_back({whole, fragment, true, inside != Kind::blank});
      continue;
    }
    std::string_view rest = fragment->piece->is_expression ? fragment->value : fragment->piece->sql;
    while (!rest.empty()) {
      const bool continues = scanner.inside() != Kind::blank;
      if (!continues) opened = scan.tokens.size();
      scan.tokens.push_back({scanner.take(rest), fragment, false, continues});
    }
  }
  if (is_left_open(scanner)) scan.unclosed = scan.tokens[opened];
  scan.looks_misread = scanner.looks_misread();
  return scan;
}

/// Without stated rules, this takes standard SQL's unless only others make sense of the text. So it does for text that
/// the warehouse would refuse, which may be a model for another target.
Scan scan_by_fitting_rules(const std::vector<const Fragment*>& fragments, const std::optional<SqlRules>& stated) {
  if (stated) {
    if (Scan scan = scan_with(fragments, *stated); !scan.unclosed) return scan;
  }
  std::optional<Scan> best;
  for (const SqlRules rules : all_sql_rules) {
    Scan scan = scan_with(fragments, rules);
    if (!scan.unclosed && !scan.looks_misread) return scan;
    if (!best || (best->unclosed && !scan.unclosed)) best = std::move(scan);
  }
  return std::move(*best);
}

constexpr std::size_t nowhere = std::numeric_limits<std::size_t>::max();

/// Where each string, quoted name and comment starts and ends, and then `nowhere`. One that is left open ends there.
std::vector<std::size_t> edges_in(std::string_view sql, SqlRules rules) {
  std::vector<std::size_t> edges;
  SqlScanner scanner{rules};
  for (std::string_view rest = sql; !rest.empty();) {
    const std::size_t start = sql.size() - rest.size();
    if (!is_enclosed(scanner.take(rest).kind)) continue;
    edges.insert(edges.end(), {start, is_left_open(scanner) ? nowhere : sql.size() - rest.size()});
  }
  edges.push_back(nowhere);
  return edges;
}

/// Fragments are scanned apart, but the warehouse gets them joined, where `1 -{{ -7 }}` starts a comment. Gives the
/// token at which the two readings part, if they do.
const TemplateToken* find_misjoined(const Scan& scan) {
  std::string joined;
  std::vector<std::size_t> token_ends;
  std::vector<std::size_t> edges;
  for (const TemplateToken& token : scan.tokens) {
    const std::size_t start = joined.size();
    token_ends.push_back(joined.append(token.sql(scan.rules)).size());
    if (token.continues) {
      edges.back() = joined.size();
    } else if (is_enclosed(token.kind)) {
      edges.insert(edges.end(), {start, joined.size()});
    }
  }
  edges.push_back(nowhere);
  const std::vector<std::size_t> joined_edges = edges_in(joined, scan.rules);
  const auto [apart, together] = std::ranges::mismatch(edges, joined_edges);
  if (apart == edges.end()) return nullptr;
  const std::size_t place = std::min({*apart, *together, joined.size() - 1});
  return &scan.tokens[static_cast<std::size_t>(std::ranges::upper_bound(token_ends, place) - token_ends.begin())];
}

}  // namespace

int TemplateToken::line() const {
  const TemplatePiece& piece = *fragment->piece;
  if (piece.is_expression) return piece.line;
  const auto offset = text.data() - piece.sql.data();
  return piece.line + static_cast<int>(std::count(piece.sql.begin(), piece.sql.begin() + offset, '\n'));
}

std::string TemplateToken::sql(SqlRules rules) const {
  if (!whole_fragment) return std::string{text};
  const auto with_quotes_doubled = [&](std::string_view value) {
    return replace_all(value, {&quote, 1}, std::string(2, quote));
  };
  if (kind == Kind::string && !rules.backslash_escapes) return with_quotes_doubled(text);
  switch (kind) {
    case Kind::string:
    case Kind::escape_string: return with_quotes_doubled(replace_all(text, "\\", "\\\\"));
    case Kind::quoted_name: return with_quotes_doubled(text);
    case Kind::line_comment: return replace_all(replace_all(text, "\n", " "), "\r", " ");
    case Kind::block_comment: return replace_all(replace_all(text, "*", " * "), "/", " / ");
    default: return std::string{text};
  }
}

std::vector<TemplateToken> scan_template(const std::vector<const Fragment*>& fragments, const std::string& file,
                                         const std::optional<SqlRules>& stated) {
  Scan scan = scan_by_fitting_rules(fragments, stated);
  if (scan.unclosed) {
    const std::string_view what = scan.unclosed->is_comment() ? "comment" : "quote";
    throw ConfigError{{file, scan.unclosed->line()}, formatted("the {} that opens here is never closed", what)};
  }
  if (const TemplateToken* token = find_misjoined(scan)) {
    throw ConfigError{{file, token->line()},
                      token->continues && token->kind == Kind::dollar_string
                          ? "this value would end the $$ string around it; use '...'"
                          : "a tag here joins the text beside it into the start or end of a quote or comment; put a "
                            "space between them"};
  }
  std::vector<TemplateToken>& tokens = scan.tokens;
  while (!tokens.empty() && (!tokens.back().is_code() || tokens.back().is_symbol(";"))) tokens.pop_back();
  const auto is_blank = [](const TemplateToken& token) { return token.kind == Kind::blank; };
  tokens.erase(tokens.begin(), std::ranges::find_if_not(tokens, is_blank));
  return std::move(tokens);
}

}  // namespace sluice
