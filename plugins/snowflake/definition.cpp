#include "plugins/snowflake/definition.hpp"

#include <algorithm>
#include <optional>

#include <sluice/sdk/text.hpp>

#include "plugins/ddl/tokens.hpp"
#include "plugins/snowflake/dialect.hpp"

namespace sluice::snowflake {
namespace {

using ddl::Token;
using ddl::Tokens;

std::string exact_name(const Token& name) {
  return name.kind == Token::Kind::quoted_name ? name.value : to_upper(name.value);
}

bool governs(Tokens tokens) {
  return std::ranges::any_of(tokens, [](const Token& token) { return ddl::is_any(token, {"policy", "tag"}); });
}

Tokens after_brackets(Tokens tokens) { return ddl::skip(ddl::from_first(tokens, {")"}), {")"}); }

void read_columns(std::string_view sql, Tokens list, Definition& definition) {
  for (const Tokens item : ddl::split_at(list, ",", 1)) {
    if (definition.kind == TableKind::table &&
        ddl::is_any(item.front(), {"constraint", "primary", "unique", "foreign", "check"})) {
      definition.constraints.push_back(ddl::text_of(sql, item));
      continue;
    }
    const Tokens rules = ddl::from_first(item.subspan(1),
                                         {"with", "masking", "projection", "tag", "not", "default", "autoincrement",
                                          "identity", "as", "constraint", "primary", "unique", "references", "check"},
                                         1);
    if (!rules.empty()) definition.column_rules.push_back({exact_name(item.front()), ddl::text_of(sql, rules)});
  }
}

// As in `create or replace secure view V(A with masking policy P, B) with tag (T='v') as select ...`.
std::optional<Definition> read_definition(std::string_view sql, Tokens statement) {
  if (!statement.front().is("create")) return std::nullopt;
  const Tokens head = ddl::skip(statement, {"create", "or", "replace", "secure", "recursive", "materialized",
                                            "transient", "temporary", "hybrid", "dynamic", "iceberg", "external"});
  if (head.empty() || !ddl::is_any(head.front(), {"table", "view"})) return std::nullopt;
  const Tokens name = ddl::leading_name(head.subspan(1));
  if (name.empty()) return std::nullopt;
  Definition definition{.name = exact_name(name.back()),
                        .kind = head.front().is("view") ? TableKind::view : TableKind::table,
                        .is_secure = ddl::mentions(statement.first(statement.size() - head.size()), "secure")};

  const Tokens variety = ddl::from_first(statement.first(statement.size() - head.size()),
                                         {"recursive", "materialized", "hybrid", "dynamic", "iceberg", "external"});
  if (!variety.empty()) definition.variety = to_lower(variety.front().value);

  Tokens rest = head.subspan(1 + name.size());
  const Tokens query = ddl::from_first(rest, {"as"});
  if (query.size() > 1 && definition.kind == TableKind::view) definition.query = ddl::text_of(sql, query.subspan(1));
  rest = rest.first(rest.size() - query.size());
  if (!rest.empty() && rest.front().is("cluster")) rest = after_brackets(rest);
  if (!rest.empty() && rest.front().is("(")) {
    read_columns(sql, ddl::in_brackets(rest), definition);
    rest = after_brackets(rest);
  }
  if (governs(rest)) definition.clauses = ddl::text_of(sql, rest);
  return definition;
}

}  // namespace

std::string Definition::any_rule() const {
  if (!clauses.empty()) return formatted("`{}`", clauses);
  if (!column_rules.empty()) return formatted("`{}` on column {}", column_rules[0].value, column_rules[0].key);
  if (!constraints.empty()) return formatted("`{}`", constraints[0]);
  return is_secure ? "the option SECURE" : "";
}

bool Definition::is_governed() const {
  return !clauses.empty() || std::ranges::any_of(column_rules, [](const Option& column) {
    return governs(ddl::tokenize(column.value, sql_rules));
  });
}

std::vector<Definition> read_definitions(std::string_view statements) {
  const std::vector<Token> tokens = ddl::tokenize(statements, sql_rules);
  std::vector<Definition> definitions;
  for (const Tokens statement : ddl::split_at(tokens, ";")) {
    if (auto definition = read_definition(statements, statement)) definitions.push_back(*std::move(definition));
  }
  return definitions;
}

}  // namespace sluice::snowflake
