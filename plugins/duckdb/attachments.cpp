#include "plugins/duckdb/attachments.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

namespace sluice::duck {
namespace {

ddl::IndexDefinition definition_in(const Dialect& dialect, const std::string& sql) {
  if (const auto statement = ddl::parse_index_statement(dialect, sql)) return statement->index;
  throw Error{ErrorKind::fatal, formatted("this index cannot be carried over; drop it, and run again: {}", sql)};
}

}  // namespace

std::string Attachments::query(std::string_view filter) {
  return formatted(
      "SELECT 'table' AS kind, table_name AS name, sql, comment FROM duckdb_tables() WHERE {0} "
      "UNION ALL SELECT 'column', column_name, column_default, comment FROM duckdb_columns() "
      "WHERE (comment IS NOT NULL OR column_default IS NOT NULL) AND {0} "
      "UNION ALL SELECT 'index', index_name, sql, comment FROM duckdb_indexes() WHERE {0} "
      "UNION ALL SELECT constraint_type, constraint_column_names[1], coalesce(expression, constraint_text), NULL "
      "FROM duckdb_constraints() WHERE {0}",
      filter);
}

Attachments Attachments::from_rows(const Dialect& dialect, const Rows& rows) {
  Attachments all;
  for (const Row& row : rows) {
    const std::string sql = row.at(2).value_or("");
    const std::string comment = row.at(3).value_or("");
    if (row[0] == "table") {
      all.create_table = sql;
      all.comment = comment;
    } else if (row[0] == "column") {
      if (row[3]) all.column_comments.push_back({row[1].value_or(""), comment});
      if (row[2]) all.has_rules = true;
    } else if (row[0] == "index") {
      all.indexes.push_back({definition_in(dialect, sql), comment});
    } else if (row[0] == "PRIMARY KEY" || row[0] == "UNIQUE") {
      all.has_rules = true;
      all.keys.push_back(definition_in(dialect, "ALTER TABLE t ADD " + sql));
    } else {
      all.has_rules = true;
      if (row[0] == "CHECK") all.checks.push_back(sql);
      if (row[0] == "NOT NULL") all.required_columns.push_back(row[1].value_or(""));
    }
  }
  return all;
}

bool Attachments::covers(const ddl::IndexDefinition& wanted) const {
  const auto is_like = [&](const ddl::IndexDefinition& each) { return each.is_like(wanted); };
  return std::ranges::any_of(indexes, is_like) || std::ranges::any_of(keys, is_like);
}

std::vector<ddl::IndexDefinition> Attachments::remove_column(std::string_view name) {
  std::vector<ddl::IndexDefinition> removed;
  std::erase_if(indexes, [&](const StoredIndex& each) {
    if (each.uses(name)) removed.push_back(each);
    return each.uses(name);
  });
  std::erase_if(column_comments, [&](const Option& each) { return equals_ignoring_case(each.key, name); });
  std::erase_if(required_columns, [&](const std::string& each) { return equals_ignoring_case(each, name); });
  return removed;
}

std::vector<std::string> Attachments::statements(const Dialect& dialect, const Relation& table) const {
  const std::string name = dialect.relation(table);
  std::vector<std::string> all;
  if (!comment.empty()) all.push_back(formatted("COMMENT ON TABLE {} IS {}", name, dialect.text_literal(comment)));
  for (const auto& [column, text] : column_comments) {
    all.push_back(formatted("COMMENT ON COLUMN {}.{} IS {}", name, dialect.quote(column), dialect.text_literal(text)));
  }
  for (const ddl::IndexDefinition& key : keys) {
    if (key.is_primary())
      all.push_back(formatted("ALTER TABLE {} ADD PRIMARY KEY ({})", name, join(key.columns, ", ")));
  }
  for (const StoredIndex& index : indexes) {
    std::ranges::move(create_index(dialect, table, index), std::back_inserter(all));
  }
  return all;
}

std::vector<std::string> create_index(const Dialect& dialect, const Relation& table, const StoredIndex& index) {
  const std::string name = index.name.empty() ? ddl::generated_name(dialect, table, index) : index.name;
  std::vector<std::string> statements{formatted(
      "CREATE {}INDEX {} ON {}{} ({}) {}", index.unique ? "UNIQUE " : "", dialect.quote(name), dialect.relation(table),
      index.type.empty() ? "" : " USING " + dialect.quote(index.type), join(index.columns, ", "), index.options)};
  if (!index.comment.empty()) statements.push_back(comment_on_index(dialect, table, name, index.comment));
  return statements;
}

std::string comment_on_index(const Dialect& dialect, const Relation& table, const std::string& name,
                             std::string_view comment) {
  return formatted("COMMENT ON INDEX {} IS {}", dialect.relation(table.sibling(quoted_name(name))),
                   dialect.text_literal(comment));
}

std::string drop_index(const Dialect& dialect, const Relation& table, const std::string& name) {
  return "DROP INDEX " + dialect.relation(table.sibling(quoted_name(name)));
}

}  // namespace sluice::duck
