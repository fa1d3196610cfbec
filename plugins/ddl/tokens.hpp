#pragma once

// Splits SQL into words, names, text and symbols. It knows no grammar.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/sdk/sql_scanner.hpp>

namespace sluice::ddl {

struct Token {
  enum class Kind { word, quoted_name, text, symbol };

  Kind kind;
  std::string value;  ///< Without its quotes.
  std::size_t begin;
  std::size_t end;
  int depth;  ///< How many brackets it is inside.

  /// Whether it is this keyword, in any letter case, or this symbol.
  [[nodiscard]] bool is(std::string_view spelling) const;
};

/// Leaves out comments.
std::vector<Token> tokenize(std::string_view sql, SqlRules rules = {.flat_comments = true});

using Tokens = std::span<const Token>;
using Words = std::initializer_list<std::string_view>;

bool is_any(const Token& token, Words words);
bool is_name(const Token& token);
/// Whether one of the tokens is this name, in any letter case.
bool mentions(Tokens tokens, std::string_view name);

/// Without any of these words at the start.
Tokens skip(Tokens tokens, Words words);
/// The tokens from the first of these words that is inside `depth` brackets.
Tokens from_first(Tokens tokens, Words words, int depth = 0);
/// The dotted name that the tokens start with, if any.
Tokens leading_name(Tokens tokens);
/// The parts between the separators that are inside `depth` brackets. Empty parts are left out.
std::vector<Tokens> split_at(Tokens tokens, std::string_view separator, int depth = 0);
/// What is inside the first pair of outer brackets.
Tokens in_brackets(Tokens tokens);

/// The part of `sql` that its tokens span.
std::string text_of(std::string_view sql, Tokens tokens);

}  // namespace sluice::ddl
