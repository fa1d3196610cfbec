#include "plugins/ddl/tokens.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

namespace sluice::ddl {
namespace {

Token to_token(const SqlToken& scanned, std::size_t begin) {
  Token token{Token::Kind::text, "", begin, begin + scanned.text.size()};
  switch (scanned.kind) {
    case SqlToken::Kind::word: token.kind = Token::Kind::word; break;
    case SqlToken::Kind::symbol: token.kind = Token::Kind::symbol; break;
    case SqlToken::Kind::quoted_name: token.kind = Token::Kind::quoted_name; break;
    case SqlToken::Kind::string: break;
    default: return token;
  }
  token.value = scanned.text;
  if (token.kind == Token::Kind::word || token.kind == Token::Kind::symbol) return token;
  const std::string quote = token.value.substr(0, 1);
  std::string_view inside = scanned.text.substr(1);
  if (inside.ends_with(quote)) inside.remove_suffix(1);
  token.value = replace_all(inside, quote + quote, quote);
  return token;
}

}  // namespace

bool Token::is(std::string_view spelling) const {
  return (kind == Kind::word || kind == Kind::symbol) && equals_ignoring_case(value, spelling);
}

std::vector<Token> tokenize(std::string_view sql, SqlRules rules) {
  std::vector<Token> tokens;
  int depth = 0;
  for (const SqlToken& scanned : scan_sql(sql, rules)) {
    Token& token = tokens.emplace_back(to_token(scanned, static_cast<std::size_t>(scanned.text.data() - sql.data())));
    if (token.is(")") && depth > 0) --depth;
    token.depth = depth;
    if (token.is("(")) ++depth;
  }
  return tokens;
}

bool is_any(const Token& token, Words words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return token.is(word); });
}

bool is_name(const Token& token) { return token.kind == Token::Kind::word || token.kind == Token::Kind::quoted_name; }

bool mentions(Tokens tokens, std::string_view name) {
  return std::ranges::any_of(
      tokens, [&](const Token& token) { return is_name(token) && equals_ignoring_case(token.value, name); });
}

Tokens skip(Tokens tokens, Words words) {
  while (!tokens.empty() && is_any(tokens.front(), words)) tokens = tokens.subspan(1);
  return tokens;
}

Tokens from_first(Tokens tokens, Words words, int depth) {
  const auto is_wanted = [&](const Token& token) { return token.depth == depth && is_any(token, words); };
  return {std::ranges::find_if(tokens, is_wanted), tokens.end()};
}

Tokens leading_name(Tokens tokens) {
  if (tokens.empty() || !is_name(tokens.front())) return {};
  std::size_t size = 1;
  while (size + 1 < tokens.size() && tokens[size].is(".") && is_name(tokens[size + 1])) size += 2;
  return tokens.first(size);
}

std::vector<Tokens> split_at(Tokens tokens, std::string_view separator, int depth) {
  std::vector<Tokens> parts;
  for (Tokens rest = skip(tokens, {separator}); !rest.empty();) {
    const Tokens next = from_first(rest, {separator}, depth);
    parts.push_back(rest.first(rest.size() - next.size()));
    rest = skip(next, {separator});
  }
  return parts;
}

Tokens in_brackets(Tokens tokens) {
  const Tokens open = from_first(tokens, {"("});
  const Tokens close = from_first(open, {")"});
  return close.empty() ? Tokens{} : open.subspan(1, open.size() - close.size() - 1);
}

std::string text_of(std::string_view sql, Tokens tokens) {
  return tokens.empty() ? "" : std::string{sql.substr(tokens.front().begin, tokens.back().end - tokens.front().begin)};
}

}  // namespace sluice::ddl
