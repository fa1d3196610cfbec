#include "plugins/duckdb/table_definition.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "plugins/ddl/tokens.hpp"

namespace sluice::duck {
namespace {

using ddl::Token;
using ddl::tokenize;
using ddl::Tokens;

std::string name_in(const std::string& column) { return tokenize(column).front().value; }

/// What follows the column's name, from the first of these words.
std::string from_word(const std::string& column, ddl::Words words) {
  const std::vector<Token> tokens = tokenize(column);
  return ddl::text_of(column, ddl::from_first(Tokens{tokens}.subspan(1), words));
}

/// The column's default and constraints, without its type and collation.
std::string rules_of(const std::string& column) {
  std::string rules = from_word(column, {"default", "not", "primary", "unique", "check", "references"});
  const std::vector<Token> tokens = tokenize(rules);
  const Tokens collate = ddl::from_first(tokens, {"collate"});
  if (collate.size() < 2) return rules;
  return rules.erase(collate.front().begin, ddl::leading_name(collate.subspan(1)).back().end - collate.front().begin);
}

bool is_generated(const std::string& column) { return !from_word(column, {"generated"}).empty(); }

}  // namespace

TableDefinition::TableDefinition(std::string_view create_table) {
  const std::vector<Token> tokens = tokenize(create_table);
  for (const Tokens item : ddl::split_at(ddl::in_brackets(tokens), ",", 1)) {
    const bool is_constraint = ddl::is_any(item.front(), {"check", "unique", "primary", "foreign", "constraint"});
    (is_constraint ? constraints_ : columns_).push_back(ddl::text_of(create_table, item));
  }
}

void TableDefinition::set_type(const Column& column) {
  for (std::string& each : columns_) {
    if (name_in(each) != column.name) continue;
    each = formatted("{} {} {}", quoted_name(column.name), column.type,
                     from_word(each, {"default", "not", "primary", "unique", "collate", "generated", "using"}));
  }
}

void TableDefinition::drop_column(std::string_view name) {
  std::erase_if(columns_, [&](const std::string& each) { return name_in(each) == name; });
}

std::string TableDefinition::rule_that_needs(std::string_view name) const {
  for (const std::string& each : constraints_) {
    if (ddl::mentions(ddl::in_brackets(tokenize(each)), name)) return each;
  }
  for (const std::string& each : columns_) {
    const bool is_key = !from_word(each, {"primary", "unique"}).empty();
    if (is_key && equals_ignoring_case(name_in(each), name)) return each;
    if (ddl::mentions(tokenize(from_word(each, {"generated"})), name)) return each;
  }
  return "";
}

bool TableDefinition::generates(std::string_view name) const {
  return std::ranges::any_of(columns_, [&](const std::string& each) {
    return is_generated(each) && equals_ignoring_case(name_in(each), name);
  });
}

void TableDefinition::take_columns_of(const TableDefinition& built) {
  std::vector<std::string> columns = built.columns_;
  for (const std::string& old : columns_) {
    const auto is_same = [&](const std::string& each) { return equals_ignoring_case(name_in(each), name_in(old)); };
    if (is_generated(old)) {
      columns.push_back(old);
    } else if (const auto found = std::ranges::find_if(columns, is_same); found != columns.end()) {
      *found += " " + rules_of(old);
    }
  }
  columns_ = std::move(columns);
}

void TableDefinition::drop_primary_key() {
  constexpr std::string_view keywords = "PRIMARY KEY";
  std::erase_if(constraints_, [&](const std::string& each) { return each.starts_with(keywords); });
  for (std::string& each : columns_) {
    const std::string key = from_word(each, {"primary"});
    if (!key.empty()) each.erase(each.size() - key.size(), keywords.size());
  }
}

std::string TableDefinition::sql() const {
  return join(columns_, ", ") + join(constraints_, "", [](const std::string& each) { return ", " + each; });
}

std::vector<std::string> TableDefinition::stored_columns() const {
  std::vector<std::string> names;
  for (const std::string& each : columns_) {
    if (!is_generated(each)) names.push_back(name_in(each));
  }
  return names;
}

}  // namespace sluice::duck
