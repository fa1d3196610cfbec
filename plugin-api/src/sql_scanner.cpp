#include <algorithm>

#include <sluice/sdk/sql_scanner.hpp>

namespace sluice {
namespace {

using Kind = SqlToken::Kind;

bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}

template <class Predicate>
std::size_t length_while(std::string_view text, const Predicate& predicate) {
  return static_cast<std::size_t>(std::ranges::find_if_not(text, predicate) - text.begin());
}

/// The $$ or $tag$ that the text starts with, if any.
std::string_view dollar_quote(std::string_view text) {
  if (!text.starts_with('$') || (text.size() > 1 && is_digit(text[1]))) return {};
  const std::size_t tag = length_while(text.substr(1), [](char c) { return is_letter(c) || is_digit(c); });
  return text.substr(tag + 1).starts_with('$') ? text.substr(0, tag + 2) : std::string_view{};
}

SqlToken plain_token(std::string_view text) {
  if (is_blank(text.front())) return {Kind::blank, text.substr(0, length_while(text, is_blank))};
  if (text.starts_with(no_break_space)) return {Kind::blank, text.substr(0, no_break_space.size())};
  if (!is_letter(text.front()) && !is_digit(text.front())) return {Kind::symbol, text.substr(0, 1)};
  std::size_t length = 1;
  while (length < text.size() && (is_letter(text[length]) || is_digit(text[length]) || text[length] == '$') &&
         !text.substr(length).starts_with(no_break_space)) {
    ++length;
  }
  return {Kind::word, text.substr(0, length)};
}

}  // namespace

SqlToken SqlScanner::take(std::string_view& rest) {
  const std::size_t opener = inside_ == Kind::blank ? open(rest) : 0;
  SqlToken token{inside_, {}, open_quote()};
  if (inside_ == Kind::blank) {
    token = plain_token(rest);
  } else {
    token.text = rest.substr(0, find_end(rest, opener));
  }
  rest.remove_prefix(token.text.size());
  return token;
}

char SqlScanner::open_quote() const {
  const bool is_quoted = inside_ == Kind::string || inside_ == Kind::escape_string || inside_ == Kind::quoted_name;
  return is_quoted ? closer_.front() : '\0';
}

/// Enters the string, quoted name or comment that the text starts with, if any, and gives the length of its opener.
std::size_t SqlScanner::open(std::string_view text) {
  const auto enter = [&](Kind kind, std::string_view closer, std::size_t opener) {
    inside_ = kind;
    closer_ = closer;
    comment_depth_ = 0;
    escapes_ = kind == Kind::escape_string || (kind == Kind::string && rules_.backslash_escapes);
    return opener;
  };
  if (text.starts_with('\'')) return enter(Kind::string, "'", 1);
  if (text.starts_with("E'") || text.starts_with("e'")) return enter(Kind::escape_string, "'", 2);
  if (text.starts_with('"')) return enter(rules_.double_quoted_text ? Kind::string : Kind::quoted_name, "\"", 1);
  if (rules_.backtick_names && text.starts_with('`')) return enter(Kind::quoted_name, "`", 1);
  if (rules_.bracket_names && text.starts_with('[')) return enter(Kind::quoted_name, "]", 1);
  if (text.starts_with("/*")) return enter(Kind::block_comment, "*/", 2);
  const bool dashes = text.starts_with("--") && (!rules_.dashes_need_blank || text.size() == 2 || is_blank(text[2]));
  if (dashes || (rules_.slash_comments && text.starts_with("//")) || (rules_.hash_comments && text.starts_with('#'))) {
    const std::size_t end = rules_.return_ends_comments ? text.find_first_of("\r\n") : std::string_view::npos;
    return enter(Kind::line_comment, end < text.size() ? text.substr(end, 1) : "\n", 1);
  }
  const std::string_view quote = rules_.no_dollar_quotes ? "" : dollar_quote(text);
  return quote.empty() ? 0 : enter(Kind::dollar_string, quote, quote.size());
}

/// Gives the length up to the end of the open token, and leaves it; or the whole length, if it does not end here.
std::size_t SqlScanner::find_end(std::string_view text, std::size_t from) {
  const bool doubles_closer = open_quote() != 0;
  const bool nests = inside_ == Kind::block_comment && !rules_.flat_comments;
  for (std::size_t at = from; at < text.size(); ++at) {
    const std::string_view here = text.substr(at);
    if (nests && here.starts_with("/*")) {
      ++comment_depth_;
      ++at;
    } else if (!here.starts_with(closer_)) {
      if (escapes_ && here.front() == '\\') ++at;
    } else if (comment_depth_ > 0) {
      --comment_depth_;
      ++at;
    } else if (doubles_closer && here.substr(1).starts_with(closer_)) {
      ++at;
    } else {
      const std::size_t end = at + closer_.size();
      if (inside_ == Kind::string && end < text.size() && is_letter(text[end]) &&
          !text.substr(end).starts_with(no_break_space))
        looks_misread_ = true;
      inside_ = Kind::blank;
      return end;
    }
  }
  return text.size();
}

std::vector<SqlToken> scan_sql(std::string_view sql, SqlRules rules) {
  std::vector<SqlToken> tokens;
  for (SqlScanner scanner{rules}; !sql.empty();) {
    const SqlToken token = scanner.take(sql);
    if (token.kind != Kind::blank && !token.is_comment()) tokens.push_back(token);
  }
  return tokens;
}

}  // namespace sluice
