#include "plugins/duckdb/rules.hpp"

#include <sluice/sdk/text.hpp>

#include "plugins/duckdb/table_definition.hpp"

namespace sluice::duck {

// DuckDB cannot drop a constraint by itself.
Error left_as_it_is(const std::string& table, const std::string& reason, ErrorKind kind) {
  return {kind, formatted("{0} was left as it is, because {1}; correct the model, or remove all of the table's "
                          "constraints, defaults and indexes with `CREATE OR REPLACE TABLE {0} AS FROM {0}`",
                          table, reason)};
}

void check_column_may_go(const std::string& table, const Attachments& has, const std::string& column) {
  std::string rule = has.has_rules ? TableDefinition{has.create_table}.rule_that_needs(column) : "";
  for (const StoredIndex& index : has.indexes) {
    if (index.unique && !index.is_ours() && index.uses(column)) rule = index.description();
  }
  if (!rule.empty()) throw left_as_it_is(table, formatted("column {} is gone, and `{}` needs it", column, rule));
}

void check_rows_fit(Connection& connection, const std::string& table, const Attachments& has,
                    const std::string& build) {
  const auto refuse_any = [&](const std::string& rule, const std::string& clauses) {
    if (connection.fetch(formatted("SELECT 1 FROM {} {} LIMIT 1", build, clauses)).empty()) return;
    throw left_as_it_is(table, "the new rows break " + rule);
  };
  for (const std::string& column : has.required_columns)
    refuse_any("NOT NULL on " + column, formatted("WHERE {} IS NULL", quoted_name(column)));
  for (const std::string& check : has.checks) refuse_any("CHECK " + check, formatted("WHERE NOT ({})", check));
  for (const ddl::IndexDefinition& key : has.keys) {
    const auto has_value = [](const std::string& each) { return each + " IS NOT NULL"; };
    refuse_any(key.description(), formatted("WHERE {} GROUP BY {} HAVING count(*) > 1",
                                            join(key.columns, " AND ", has_value), join(key.columns, ", ")));
  }
}

}  // namespace sluice::duck
