#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

/// Text pasted from a web page or a document has these where it seems to have spaces.
inline constexpr std::string_view no_break_space = "\u00A0";

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The points on which warehouses read the same characters differently.
struct SqlRules {
  bool backslash_escapes = false;     ///< \' does not end a string, as on Snowflake.
  bool flat_comments = false;         ///< /* within a comment opens nothing, as on Snowflake and Teradata.
  bool slash_comments = false;        ///< // starts a comment, as on Snowflake.
  bool return_ends_comments = false;  ///< A carriage return alone ends a line comment, as on PostgreSQL.
  bool hash_comments = false;         ///< # starts a comment, as on MariaDB.
  bool dashes_need_blank = false;     ///< 5--1 is a subtraction.
  bool backtick_names = false;
  bool bracket_names = false;
  bool double_quoted_text = false;
  bool no_dollar_quotes = false;
  const char* pure_functions = "";  ///< As in SluiceSqlRules, so it must be a literal.
};

/// Every mix of the first three, standard SQL's first.
inline constexpr auto all_sql_rules = [] {
  std::array<SqlRules, 8> all;
  for (unsigned mix = 0; mix < all.size(); ++mix) all[mix] = {(mix & 1U) != 0, (mix & 2U) != 0, (mix & 4U) != 0};
  return all;
}();

struct SqlToken {
  enum class Kind {
    blank,
    line_comment,
    block_comment,
    word,
    symbol,
    string,
    escape_string,
    dollar_string,
    quoted_name
  };

  Kind kind = Kind::blank;
  std::string_view text;
  char quote = 0;  ///< What closes it, if it is a string or a quoted name.

  [[nodiscard]] bool is_comment() const { return kind == Kind::line_comment || kind == Kind::block_comment; }
};

/// Tells code from strings, quoted names and comments. The SQL may arrive in pieces that end inside any of those.
class SqlScanner {
 public:
  explicit SqlScanner(SqlRules rules) : rules_{rules} {}

  /// Takes a token, or as much of one as is there, off the front of `rest`, which must not be empty.
  SqlToken take(std::string_view& rest);

  /// The kind of the token that is still open; `blank` if none is.
  [[nodiscard]] SqlToken::Kind inside() const { return inside_; }
  /// What will close it, if that is a quote.
  [[nodiscard]] char open_quote() const;
  /// Whether a string has ended in mid-word, as 'it\'s' does under the wrong rules.
  [[nodiscard]] bool looks_misread() const { return looks_misread_; }

 private:
  std::size_t open(std::string_view text);
  std::size_t find_end(std::string_view text, std::size_t from);

  SqlRules rules_;
  SqlToken::Kind inside_ = SqlToken::Kind::blank;
  std::string closer_;
  int comment_depth_ = 0;
  bool escapes_ = false;
  bool looks_misread_ = false;
};

/// The tokens of whole SQL, as views of it, without blanks and comments.
std::vector<SqlToken> scan_sql(std::string_view sql, SqlRules rules);

}  // namespace sluice
