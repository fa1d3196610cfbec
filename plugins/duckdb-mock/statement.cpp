#include "plugins/duckdb-mock/statement.hpp"

#include <algorithm>
#include <cctype>
#include <span>

#include <sluice/sdk/text.hpp>

namespace sluice::mock {
namespace {

using Tokens = std::span<const Token>;
using Words = std::initializer_list<std::string_view>;

bool is_word_byte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte >= 0x80 || std::isalnum(byte) != 0 || c == '_';
}

std::size_t end_of_word(std::string_view sql, std::size_t at) {
  while (at < sql.size() && is_word_byte(sql[at])) ++at;
  return at;
}

std::size_t just_past(std::string_view sql, std::string_view closer, std::size_t from) {
  const std::size_t found = sql.find(closer, from);
  return found == std::string_view::npos ? sql.size() : found + closer.size();
}

Token read_quoted(std::string_view sql, std::size_t at) {
  const std::string quote(1, sql[at]);
  std::size_t end = at;
  while (sql.substr(end).starts_with(quote)) end = just_past(sql, quote, end + 1);
  std::string_view inside = sql.substr(at + 1, end - at - 1);
  if (inside.ends_with(quote)) inside.remove_suffix(1);
  return {quote == "'" ? Token::Kind::text : Token::Kind::quoted_name, replace_all(inside, quote + quote, quote), at,
          end};
}

Token read_token(std::string_view sql, std::size_t at) {
  if (sql[at] == '\'' || sql[at] == '"') return read_quoted(sql, at);
  const std::size_t end = end_of_word(sql, at + 1);
  if (is_word_byte(sql[at])) return {Token::Kind::word, std::string{sql.substr(at, end - at)}, at, end};
  if (sql[at] == '$' && sql.substr(end).starts_with('$')) {
    return {Token::Kind::text, "", at, just_past(sql, sql.substr(at, end + 1 - at), end + 1)};
  }
  return {Token::Kind::symbol, std::string(1, sql[at]), at, at + 1};
}

bool is_any(const Token& token, Words words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return token.is(word); });
}

bool is_name(const Token& token) { return token.kind == Token::Kind::word || token.kind == Token::Kind::quoted_name; }

Tokens skip(Tokens tokens, Words words) {
  while (!tokens.empty() && is_any(tokens.front(), words)) tokens = tokens.subspan(1);
  return tokens;
}

/// The tokens from the first of these words that is outside all brackets.
Tokens from_first(Tokens tokens, Words words) {
  return {std::ranges::find_if(tokens, [&](const Token& token) { return token.depth == 0 && is_any(token, words); }),
          tokens.end()};
}

/// The dotted name that the tokens start with, if any.
Tokens leading_name(Tokens tokens) {
  if (tokens.empty() || !is_name(tokens.front())) return {};
  std::size_t size = 1;
  while (size + 1 < tokens.size() && tokens[size].is(".") && is_name(tokens[size + 1])) size += 2;
  return tokens.first(size);
}

std::string key_of(Tokens name) {
  if (name.empty()) return "";
  return to_lower(formatted("{}.{}", name.size() == 1 ? "main" : name[name.size() - 3].value, name.back().value));
}

std::string text_of(std::string_view sql, Tokens tokens) {
  return tokens.empty() ? "" : std::string{sql.substr(tokens.front().begin, tokens.back().end - tokens.front().begin)};
}

std::vector<std::string> tables_read(Tokens tokens) {
  std::vector<std::string> tables;
  std::vector<bool> in_from_clause;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    in_from_clause.resize(token.depth + 1);
    if (token.is("from")) in_from_clause.back() = true;
    if (is_any(token, {"select", "where", "group", "order", "window", "returning"})) in_from_clause.back() = false;
    if (is_any(token, {"from", "join", "using"}) || (token.is(",") && in_from_clause.back())) {
      const Tokens name = leading_name(tokens.subspan(i + 1));
      if (!name.empty()) tables.push_back(key_of(name));
    }
  }
  return tables;
}

/// `rest` starts at the target of a DELETE or an UPDATE.
std::string rows_query(std::string_view sql, Tokens rest) {
  if (!from_first(rest, {"using", "from", "returning"}).empty()) return "";
  const Tokens table = rest.first(rest.size() - from_first(rest, {"set", "where"}).size());
  return formatted("SELECT rowid FROM {} {}", text_of(sql, table), text_of(sql, from_first(rest, {"where"})));
}

Verb verb_of(Tokens tokens) {
  const Token& first = tokens.front();
  if (is_any(first, {"begin", "start"})) return Verb::begin;
  if (is_any(first, {"commit", "end"})) return Verb::commit;
  if (is_any(first, {"rollback", "abort"})) return Verb::rollback;
  if (first.is("insert") || (first.is("copy") && !from_first(tokens, {"from"}).empty())) return Verb::insert;
  if (is_any(first, {"delete", "update", "merge", "truncate"})) return Verb::modify;
  if (first.is("create")) return tokens.size() > 1 && tokens[1].is("or") ? Verb::redefine : Verb::create;
  return is_any(first, {"drop", "alter", "comment"}) ? Verb::redefine : Verb::read;
}

Statement parse(std::string_view sql, Tokens tokens) {
  Statement statement{.sql = text_of(sql, tokens), .reads = tables_read(tokens)};
  const Tokens body =
      tokens.front().is("with") ? from_first(tokens, {"select", "insert", "delete", "update", "merge"}) : tokens;
  if (body.empty()) return statement;
  statement.verb = verb_of(body);
  if (statement.verb == Verb::read) return statement;

  Tokens rest = skip(body.subspan(1), {"or", "replace", "ignore", "temp", "temporary"});
  if (statement.is_ddl() && !rest.empty() && rest.front().is("hybrid")) {
    statement.hybrid = true;
    statement.sql.erase(rest.front().begin - tokens.front().begin, rest.front().value.size() + 1);
    rest = rest.subspan(1);
  }
  rest = skip(rest, {"into", "from", "on", "table", "view", "schema", "if", "not", "exists"});
  statement.target = key_of(leading_name(rest));
  statement.target_sql = text_of(sql, leading_name(rest));
  if (is_any(tokens.front(), {"delete", "update"})) statement.rows_query = rows_query(sql, rest);
  return statement;
}

}  // namespace

bool Token::is(std::string_view spelling) const {
  return (kind == Kind::word || kind == Kind::symbol) && equals_ignoring_case(value, spelling);
}

std::vector<Token> tokenize(std::string_view sql) {
  std::vector<Token> tokens;
  int depth = 0;
  for (std::size_t at = 0; at < sql.size();) {
    if (std::isspace(static_cast<unsigned char>(sql[at])) != 0) {
      ++at;
    } else if (sql.substr(at).starts_with("--")) {
      at = just_past(sql, "\n", at);
    } else if (sql.substr(at).starts_with("/*")) {
      at = just_past(sql, "*/", at + 2);
    } else {
      Token& token = tokens.emplace_back(read_token(sql, at));
      if (token.is(")") && depth > 0) --depth;
      token.depth = depth;
      if (token.is("(")) ++depth;
      at = token.end;
    }
  }
  return tokens;
}

std::vector<Statement> parse_statements(std::string_view sql) {
  const std::vector<Token> all = tokenize(sql);
  std::vector<Statement> statements;
  for (Tokens rest = skip(all, {";"}); !rest.empty();) {
    const Tokens next = from_first(rest, {";"});
    statements.push_back(parse(sql, rest.first(rest.size() - next.size())));
    rest = skip(next, {";"});
  }
  return statements;
}

std::string table_key(std::string_view name_sql) { return key_of(leading_name(tokenize(name_sql))); }

}  // namespace sluice::mock
