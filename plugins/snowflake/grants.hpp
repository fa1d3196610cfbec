#pragma once

#include <sluice/sdk/dialect.hpp>

namespace sluice::snowflake {

/// Any privilege but OWNERSHIP.
struct Grant {
  std::string privilege;
  std::string grantee;  ///< As SQL, such as ROLE "ANALYST".
  bool may_be_passed_on = false;
};

/// Those of account roles and database roles.
std::vector<Grant> read_grants(Connection& connection, const Dialect& dialect, const Relation& relation,
                               TableKind kind);
/// Those on new tables in the schema.
std::vector<Grant> read_future_grants(Connection& connection, const Dialect& dialect, const Relation& schema);

/// The statements that give `grants` to an object that has none, but for the privileges that `configured` decides.
std::vector<std::string> pass_on(const Dialect& dialect, const std::vector<Grant>& grants, const Relation& relation,
                                 TableKind kind, const Options& configured = {});

/// The GRANT and REVOKE statements that give a table or view a TableSpec's `grants`. Reads nothing if there are none.
/// Shares and database roles keep what they have, as they do under dbt.
std::vector<std::string> grant_statements(Connection& connection, const Dialect& dialect, const Relation& relation,
                                          TableKind kind, const Options& grants);

}  // namespace sluice::snowflake
