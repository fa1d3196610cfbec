// https://docs.snowflake.com/en/sql-reference/sql/grant-privilege. Tested on a stand-in, not on Snowflake itself.

#include "plugins/snowflake/grants.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "plugins/ddl/grants.hpp"

namespace sluice::snowflake {
namespace {

std::string object_sql(const Dialect& dialect, const Relation& relation, TableKind kind) {
  return formatted("{} {}", kind == TableKind::view ? "VIEW" : "TABLE", dialect.relation(relation));
}

/// SHOW gives some names in quotes, and the others exactly.
std::string shown_name(const Dialect& dialect, const std::string& name) {
  return name.starts_with('"') ? dialect.exact(name) : name;
}

/// `row` has the privilege, the kind of grantee, its name and the grant option.
Grant to_grant(const Dialect& dialect, const Relation& place, const Row& row) {
  const std::string kind = replace_all(row.at(1).value_or(""), "_", " ");
  std::string name = row.at(2).value_or("");
  std::string database = dialect.exact(place.catalog);
  if (const std::size_t dot = name.find('.'); kind != "ROLE" && dot != std::string::npos) {
    database = shown_name(dialect, name.substr(0, dot));
    name.erase(0, dot + 1);
  }
  const std::string qualifier = kind == "ROLE" || database.empty() ? "" : dialect.quote(database) + ".";
  return {.privilege = row.at(0).value_or(""),
          .grantee = formatted("{} {}{}", kind, qualifier, dialect.quote(shown_name(dialect, name))),
          .may_be_passed_on = equals_ignoring_case(row.at(3).value_or(""), "true")};
}

}  // namespace

std::vector<Grant> read_grants(Connection& connection, const Dialect& dialect, const Relation& relation,
                               TableKind kind) {
  std::vector<Grant> grants;
  for (const Row& row : connection.fetch_columns("SHOW GRANTS ON " + object_sql(dialect, relation, kind),
                                                 {"privilege", "granted_to", "grantee_name", "grant_option"})) {
    if (row.at(0) != "OWNERSHIP" && row.at(1).value_or("").ends_with("ROLE"))
      grants.push_back(to_grant(dialect, relation, row));
  }
  return grants;
}

// A schema's future grants on tables take the place of the database's.
std::vector<Grant> read_future_grants(Connection& connection, const Dialect& dialect, const Relation& schema) {
  const auto on_tables = [&](const std::string& place) {
    Rows rows = connection.fetch_columns("SHOW FUTURE GRANTS IN " + place,
                                         {"privilege", "grant_to", "grantee_name", "grant_option", "grant_on"});
    std::erase_if(rows, [](const Row& row) { return row.at(4) != "TABLE"; });
    return rows;
  };
  Rows rows = on_tables("SCHEMA " + dialect.relation(schema));
  if (rows.empty()) {
    rows = on_tables("DATABASE " +
                     (schema.catalog.empty()
                          ? dialect.quote(connection.fetch("SELECT CURRENT_DATABASE()").at(0).at(0).value_or(""))
                          : dialect.name(schema.catalog)));
  }
  std::vector<Grant> grants;
  for (const Row& row : rows) {
    if (row.at(0) != "OWNERSHIP") grants.push_back(to_grant(dialect, schema, row));
  }
  return grants;
}

std::vector<std::string> pass_on(const Dialect& dialect, const std::vector<Grant>& grants, const Relation& relation,
                                 TableKind kind, const Options& configured) {
  std::vector<std::string> statements;
  for (const Grant& grant : grants) {
    const bool is_configured = std::ranges::any_of(
        configured.entries, [&](const Option& each) { return equals_ignoring_case(trim(each.key), grant.privilege); });
    if (is_configured && grant.grantee.starts_with("ROLE ")) continue;
    if (kind == TableKind::view && grant.privilege != "SELECT" && grant.privilege != "REFERENCES") continue;
    statements.push_back(formatted("GRANT {} ON {} TO {}{}", grant.privilege, object_sql(dialect, relation, kind),
                                   grant.grantee, grant.may_be_passed_on ? " WITH GRANT OPTION" : ""));
  }
  return statements;
}

std::vector<std::string> grant_statements(Connection& connection, const Dialect& dialect, const Relation& relation,
                                          TableKind kind, const Options& grants) {
  if (grants.entries.empty()) return {};
  const std::string object = object_sql(dialect, relation, kind);
  std::vector<ddl::Grant> held;
  for (const Row& row :
       connection.fetch_columns("SHOW GRANTS ON " + object, {"privilege", "granted_to", "grantee_name"})) {
    if (row[1] == "ROLE") held.push_back({row[0].value_or(""), shown_name(dialect, row.at(2).value_or(""))});
  }
  const ddl::GrantRules rules{
      .privileges = {"SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "EVOLVE SCHEMA", "APPLYBUDGET"},
      .grantee_sql = [&](const std::string& role) { return "ROLE " + dialect.quote(role); }};
  return ddl::plan_grants(dialect, rules, object, grants, held);
}

}  // namespace sluice::snowflake
