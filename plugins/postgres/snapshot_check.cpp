// To an older snapshot, a table looks empty once it has been truncated or replaced, and a detached partition is gone
// ("Caveats" in the manual's chapter on concurrency). The catalog's tables follow the snapshot, and its functions show
// the present. So the two are compared, for each table that the transaction has locked.

#include "plugins/postgres/snapshot_check.hpp"

#include "plugins/postgres/syntax.hpp"

namespace sluice::postgres {

std::string snapshot_check() {
  // A partition that is only new holds no row that the snapshot should see.
  return code_block("changed regclass;", R"(
PERFORM set_config('jit', 'off', true);
SELECT relation INTO changed FROM pg_locks LEFT JOIN pg_class c ON c.oid = relation
WHERE pid = pg_backend_pid() AND locktype = 'relation' AND CASE
  WHEN c.oid IS NULL THEN pg_relation_filenode(relation) IS NOT NULL AND pg_get_indexdef(relation) IS NULL
                          AND pg_partition_root(relation) IS NULL
  WHEN relkind = 'p' THEN EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid
                                  AND pg_partition_root(inhrelid) IS DISTINCT FROM pg_partition_root(c.oid))
  ELSE relkind IN ('r', 'm') AND relfilenode NOT IN (0, pg_relation_filenode(c.oid)) END
LIMIT 1;
IF changed IS NOT NULL THEN
  RAISE '% was truncated or replaced while it was copied; run again, to read all of it from a new snapshot', changed;
END IF;)");
}

}  // namespace sluice::postgres
