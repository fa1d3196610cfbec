#include "plugins/postgres/syntax.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <sluice/sdk/named_type.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice::postgres {
namespace {

constexpr auto npos = std::string_view::npos;

constexpr auto known_types = std::to_array<NamedType>({
    {"boolean", TypeKind::boolean},
    {"smallint", TypeKind::integer, 16},
    {"integer", TypeKind::integer, 32},
    {"bigint", TypeKind::integer, 64},
    {"numeric", TypeKind::decimal},
    {"real", TypeKind::floating, 32},
    {"double precision", TypeKind::floating, 64},
    {"text", TypeKind::text},
    {"character varying", TypeKind::text},
    {"character", TypeKind::text},
    {"bpchar", TypeKind::text},
    {"name", TypeKind::text},
    {"citext", TypeKind::text},
    {"uuid", TypeKind::text},
    {"json", TypeKind::text},
    {"jsonb", TypeKind::text},
    {"xml", TypeKind::text},
    {"bytea", TypeKind::binary},
    {"date", TypeKind::date},
    {"time without time zone", TypeKind::time, Column::unlimited, 6},
    {"timestamp without time zone", TypeKind::timestamp, Column::unlimited, 6},
    {"timestamp with time zone", TypeKind::timestamp_tz, Column::unlimited, 6},
});

void apply_modifier(Column& column, const std::vector<std::string>& numbers) {
  const std::int64_t first = to_integer(numbers.front());
  if (column.kind == TypeKind::text) {
    column.length = first;
  } else if (column.kind == TypeKind::decimal) {
    // A scale may be negative, or larger than the precision. The column then has the digits that its values need.
    const std::int64_t scale = to_integer(numbers.back());
    column.length = scale < 0 ? first - scale : std::max(first, scale);
    column.scale = static_cast<int>(std::max<std::int64_t>(scale, 0));
  } else {
    column.scale = static_cast<int>(first);
  }
}

Error malformed_record() { return {ErrorKind::fatal, "the ODBC driver changed the text of a row; use psqlODBC"}; }

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

// These return the length of the token that `sql` starts with. An unfinished one takes the rest.

std::size_t length_through(std::string_view sql, std::string_view end, std::size_t from) {
  const std::size_t at = sql.find(end, from);
  return at == npos ? sql.size() : at + end.size();
}

std::size_t length_of_comment(std::string_view sql) {
  std::size_t at = 2;
  for (int depth = 1; depth > 0 && at < sql.size();) {
    const std::string_view pair = sql.substr(at, 2);
    const int change = static_cast<int>(pair == "/*") - static_cast<int>(pair == "*/");
    depth += change;
    at += change != 0 ? 2 : 1;
  }
  return at;
}

std::size_t length_of_escape_string(std::string_view sql) {
  for (std::size_t at = 2; at < sql.size(); ++at) {
    if (sql[at] == '\\' || sql.substr(at, 2) == "''") {
      ++at;
    } else if (sql[at] == '\'') {
      return at + 1;
    }
  }
  return sql.size();
}

std::size_t length_of_token(std::string_view sql) {
  if (sql.starts_with("--")) return std::min(sql.find_first_of("\r\n"), sql.size());
  if (sql.starts_with("/*")) return length_of_comment(sql);
  if (sql.starts_with("E'") || sql.starts_with("e'")) return length_of_escape_string(sql);
  if (sql.starts_with('\'') || sql.starts_with('"')) return length_through(sql, sql.substr(0, 1), 1);

  const bool dollar = sql.starts_with('$');
  if (!dollar && !is_word_character(sql.front())) return 1;
  std::size_t word = 1;
  while (word < sql.size() && (is_word_character(sql[word]) || (sql[word] == '$' && !dollar))) ++word;
  return dollar && sql.substr(word).starts_with('$') ? length_through(sql, sql.substr(0, word + 1), word + 1) : word;
}

}  // namespace

Column to_column(std::string name, std::string type, bool is_enum) {
  Column column{.name = std::move(name), .type = std::move(type)};
  if (is_enum || column.type.ends_with(".citext")) {
    column.kind = TypeKind::text;
    return column;
  }
  std::string bare = column.type;
  std::vector<std::string> modifier;
  if (const std::size_t open = bare.find('('), close = bare.find(')'); open < close && close != npos) {
    modifier = split(bare.substr(open + 1, close - open - 1), ',');
    bare.erase(open, close + 1 - open);
  }
  if (apply_named_type(column, known_types, bare) && !modifier.empty()) apply_modifier(column, modifier);
  return column;
}

std::string code_block(std::string_view declarations, std::string_view body) {
  return "DO " + quoted_text(formatted("DECLARE {} BEGIN {} END", declarations, body));
}

bool has_odbc_syntax(std::string_view sql) {
  for (; !sql.empty(); sql.remove_prefix(length_of_token(sql))) {
    if (sql.front() == '?' || sql.front() == '{') return true;
  }
  return false;
}

// The server quotes a value that is empty or has a blank or one of `"\(),`, and inside quotes doubles `"` and `\`.
std::string_view RecordSplitter::take_quoted(std::string_view& rest) {
  std::size_t end = 1;
  bool escapes = false;
  for (; end + 1 < rest.size(); ++end) {
    if (rest[end] != '"' && rest[end] != '\\') continue;
    if (rest[end + 1] != rest[end]) break;
    escapes = true;
    ++end;
  }
  const std::string_view inside = rest.substr(1, end - 1);
  rest.remove_prefix(std::min(end + 1, rest.size()));
  if (!escapes) return inside;
  std::string& plain = unescaped_.emplace_back();
  for (std::size_t at = 0; at < inside.size(); ++at) {
    plain += inside[at];
    if (inside[at] == '"' || inside[at] == '\\') ++at;
  }
  return plain;
}

void RecordSplitter::add(std::string_view record) {
  std::string_view rest = record;
  char separator = '(';
  for (std::vector<rows::CellView>& cells : columns_) {
    if (!rest.starts_with(std::exchange(separator, ','))) throw malformed_record();
    rest.remove_prefix(1);
    if (rest.starts_with('"')) {
      cells.emplace_back(take_quoted(rest));
      continue;
    }
    const std::string_view bare{rest.begin(), std::ranges::find_if(rest, [](char c) { return c == ',' || c == ')'; })};
    cells.push_back(bare.empty() ? rows::CellView{} : bare);
    rest.remove_prefix(bare.size());
  }
  if (rest != (columns_.empty() ? "()" : ")")) throw malformed_record();
}

void RecordSplitter::clear() {
  for (std::vector<rows::CellView>& cells : columns_) cells.clear();
  unescaped_.clear();
}

}  // namespace sluice::postgres
