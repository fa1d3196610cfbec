#include "plugins/postgres/privileges.hpp"

#include <sluice/sdk/text.hpp>

#include "plugins/postgres/syntax.hpp"

namespace sluice::postgres {
namespace {

constexpr std::string_view grantee_sql = "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END";

constexpr std::string_view revocations = R"(
SELECT DISTINCT format('REVOKE ALL ON %s FROM %s CASCADE', oid::regclass, {})
FROM pg_class, aclexplode(relacl) WHERE oid = ANY ({}::regclass[]) AND grantee <> relowner)";

// The schema's defaults add to the database's.
constexpr std::string_view default_grants = R"(
SELECT format('GRANT %s ON %s TO %s %s', privilege_type, c.oid::regclass, {},
              CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
FROM pg_class c JOIN pg_default_acl ON defaclrole = (SELECT oid FROM pg_roles WHERE rolname = current_user)
  AND defaclobjtype = 'r' AND defaclnamespace IN (0, relnamespace), aclexplode(defaclacl)
WHERE c.oid = {}::regclass AND grantee <> relowner)";

std::string execute_each(const std::string& query) {
  return code_block("change text;", formatted("FOR change IN {} LOOP EXECUTE change; END LOOP;", query));
}

}  // namespace

std::string revoke_all(const std::vector<std::string>& relations) {
  return execute_each(formatted(revocations, grantee_sql, text_array(relations)));
}

std::string grant_defaults(const std::string& table) {
  return execute_each(formatted(default_grants, grantee_sql, quoted_text(table)));
}

}  // namespace sluice::postgres
