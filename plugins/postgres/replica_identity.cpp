#include "plugins/postgres/replica_identity.hpp"

#include <sluice/sdk/text.hpp>

#include "plugins/postgres/connection.hpp"
#include "plugins/postgres/syntax.hpp"

namespace sluice::postgres {
namespace {

// The error names the table without its schema, and may name a partition of the table that the request names.
constexpr std::string_view each_table = R"(
FOR found_table IN
  SELECT DISTINCT leaf.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN LATERAL pg_partition_tree(c.oid) tree ON true JOIN pg_class leaf ON leaf.oid = coalesce(tree.relid, c.oid)
  WHERE c.relkind IN ('r', 'p')
    AND strpos({0}, format('"%s"."%s"', replace(nspname, '"', '""'), replace(c.relname, '"', '""'))) > 0
    AND strpos({1}, '"' || leaf.relname || '"') > 0 AND leaf.relkind = 'r' AND leaf.relreplident = 'd'
    AND pg_has_role(leaf.relowner, 'USAGE')
LOOP
  EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL', found_table);
END LOOP;)";

}  // namespace

std::string identify_new_table(const std::string& table) {
  return code_block(
      "", formatted("IF (SELECT xmin::text = (txid_current_if_assigned() % 4294967296)::text FROM pg_class "
                    "WHERE oid = {}::regclass) THEN EXECUTE {}; END IF;",
                    quoted_text(table), quoted_text(formatted("ALTER TABLE {} REPLICA IDENTITY FULL", table))));
}

// The hint names the keyword in every language.
bool lacks_replica_identity(const Error& error) {
  return has_state(error, "55000") && std::string_view{error.what()}.contains("REPLICA IDENTITY");
}

std::string set_replica_identity(const std::string& request, const Error& error) {
  return code_block("found_table regclass;", formatted(each_table, quoted_text(request), quoted_text(error.what())));
}

}  // namespace sluice::postgres
