#include "plugins/odbc/mariadb/definition.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "plugins/ddl/index.hpp"

namespace sluice::generic::mariadb {
namespace {

using ddl::Token;
using ddl::Tokens;

bool has_word(Tokens tokens, std::string_view word, int depth) {
  return !ddl::from_first(tokens, {word}, depth).empty();
}

/// The text from one token up to another.
std::string between(std::string_view sql, const Token& from, const Token& to) {
  return std::string{trim(sql.substr(from.begin, to.begin - from.begin))};
}

ColumnDefinition parse_column(std::string_view sql, Tokens tokens, const std::string& table_collation) {
  const Tokens type = tokens.subspan(1);
  const Tokens attributes = ddl::from_first(type,
                                            {"not", "null", "default", "generated", "invisible", "auto_increment",
                                             "comment", "check", "on", "with", "without", "ref_system_id"},
                                            1);
  ColumnDefinition column{.name = tokens.front().value,
                          .type = attributes.empty() ? ddl::text_of(sql, type) : between(sql, type[0], attributes[0]),
                          .attributes = ddl::text_of(sql, attributes),
                          .is_generated = has_word(attributes, "generated", 1),
                          .is_invisible = has_word(attributes, "invisible", 1)};
  const bool is_text =
      ddl::is_any(type[0], {"char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set"});
  if (is_text && !has_word(type, "collate", 1) && !has_word(type, "character", 1) && !table_collation.empty())
    column.type += " COLLATE " + table_collation;
  return column;
}

void parse_options(std::string_view sql, Tokens options, TableDefinition& table) {
  table.is_versioned = has_word(options, "versioning", 0);
  table.options = ddl::text_of(sql, options);
  if (const Tokens collate = ddl::from_first(options, {"collate"}); collate.size() > 2) {
    table.collation = collate[2].value;
    const Token& start = ddl::from_first(options, {"default"}).front();
    table.options.erase(start.begin - options.front().begin, collate[2].end - start.begin);
  }
}

}  // namespace

std::vector<Token> tokenize(std::string_view sql) {
  return ddl::tokenize(sql, {.backslash_escapes = true,
                             .flat_comments = true,
                             .hash_comments = true,
                             .dashes_need_blank = true,
                             .backtick_names = true,
                             .double_quoted_text = true,
                             .no_dollar_quotes = true});
}

bool ColumnDefinition::has_attributes() const {
  return !attributes.empty() && attributes != "DEFAULT NULL" && attributes != "NULL DEFAULT NULL" &&
         attributes != "NULL";
}

KeyDefinition KeyDefinition::parse(std::string_view statement, Tokens tokens) {
  KeyDefinition key{.sql = ddl::text_of(statement, tokens)};
  if (tokens.empty()) return key;
  const int depth = tokens.front().depth;
  const Tokens open = ddl::from_first(tokens, {"("}, depth);
  for (const Token& token : tokens.first(tokens.size() - open.size())) {
    for (const auto& [word, kind] : {std::pair{"primary", Kind::primary},
                                     {"unique", Kind::unique},
                                     {"index", Kind::index},
                                     {"key", Kind::index},
                                     {"fulltext", Kind::fulltext},
                                     {"spatial", Kind::spatial},
                                     {"foreign", Kind::foreign},
                                     {"check", Kind::check}}) {
      if (token.is(word) && key.kind == Kind::other) key.kind = kind;
    }
    const bool is_keyword =
        ddl::is_any(token, {"constraint", "primary", "unique", "index", "key", "fulltext", "spatial", "foreign",
                            "check", "if", "not", "exists", "using", "btree", "hash"});
    if (!is_keyword && ddl::is_name(token) && key.name.empty()) key.name = token.value;
  }
  const Tokens close = ddl::from_first(open, {")"}, depth);
  for (const Token& token : open.first(open.size() - close.size())) {
    const bool is_prefix = key.kind != Kind::check && token.depth > depth + 1;
    if (!is_prefix && !ddl::is_any(token, {"(", ")", ",", "asc"})) key.terms.push_back(to_lower(token.value));
  }
  return key;
}

bool KeyDefinition::is_ours() const { return name == "sluice_event_time" || ddl::is_generated_name(name); }

TableDefinition TableDefinition::read(Connection& connection, const std::string& table_sql) {
  const std::string sql = connection.fetch("SHOW CREATE TABLE " + table_sql).at(0).at(1).value_or("");
  const std::vector<Token> tokens = tokenize(sql);
  TableDefinition table;
  parse_options(sql, ddl::skip(ddl::from_first(tokens, {")"}), {")"}), table);
  for (const Tokens line : ddl::split_at(ddl::in_brackets(tokens), ",", 1)) {
    if (line.front().kind == Token::Kind::quoted_name) {
      table.columns.push_back(parse_column(sql, line, table.collation));
    } else {
      table.keys.push_back(KeyDefinition::parse(sql, line));
    }
  }
  return table;
}

const ColumnDefinition* TableDefinition::column(std::string_view name) const {
  const auto found = std::ranges::find_if(
      columns, [&](const ColumnDefinition& each) { return equals_ignoring_case(each.name, name); });
  return found != columns.end() ? &*found : nullptr;
}

bool TableDefinition::has_key_like(const KeyDefinition& key) const {
  return std::ranges::any_of(keys, [&](const KeyDefinition& each) { return each.is_like(key); });
}

}  // namespace sluice::generic::mariadb
