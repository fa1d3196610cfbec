// Publishing by key, on DuckDB and on each emulation.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/plugins/mock/test_database.hpp"
#include "tests/support/temp_dir.hpp"

namespace sluice::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

/// Stages `query`, and returns a publish of it into the table `m`, keyed by `id`.
Publish merge_of(Session& session, const std::string& query, bool update) {
  const Relation target{.schema = "main", .name = "m"};
  const Lease seen = session.read_lease(target.sibling("fence"));
  const Lease lease{.fence = seen.fence, .owner = "run", .epoch = seen.epoch + 1};
  session.take_lease(seen, lease);
  const Relation stage = target.sibling(formatted("stage_{}", lease.epoch));
  return {.commit = {.lease = lease, .sequence = 1, .ledger = target.sibling("ledger")},
          .target = target,
          .columns = column_names(session.describe_query(query)),
          .stages = {stage},
          .staged_rows = session.stage({.relation = stage, .query = query}),
          .key = {"id"},
          .update = update};
}

TEST_CASE("an update by key keeps other columns, and gives new rows their defaults") {
  TestDatabase database{GENERATE("duckdb", "none", "snowflake", "teradata")};
  Session& session = database.session();
  database.run("CREATE TABLE m (id VARCHAR COLLATE NOCASE, n INT, note VARCHAR DEFAULT 'new')");
  database.run("INSERT INTO m VALUES ('a', 1, 'old'), (NULL, 1, 'old'), ('z', 1, 'old')");
  CHECK(session.publish(merge_of(session, "FROM (VALUES ('A', 2), (NULL, 2), ('b', 2)) v(id, n)", true)).rows == 3);
  CHECK(database.read("FROM m ORDER BY id") == "A,2,old b,2,new z,1,old NULL,2,old");
  CHECK(session.take_warnings().empty());
}

TEST_CASE("a key that the target holds twice fails the merge, and does not hide a short stage") {
  TestDatabase database{"duckdb"};
  Session& session = database.session();
  database.run("CREATE TABLE m AS SELECT 1 AS id, 0 AS n FROM range(2)");
  Publish merge = merge_of(session, "SELECT 1 AS id, 5 AS n", true);
  ++merge.staged_rows;
  CHECK_THAT(error_of([&] { session.publish(merge); }).what(), ContainsSubstring("2 rows were staged but 1 arrived"));
  CHECK(database.read("FROM m") == "1,0 1,0");
  --merge.staged_rows;
  CHECK_THAT(error_of([&] { session.publish(merge); }).what(), ContainsSubstring("more than once"));
  CHECK(database.read("FROM m") == "1,0 1,0");
}

TEST_CASE("a merge of which the target skips a row is rolled back") {
  TestDatabase database{"none"};
  Session& session = database.session();
  database.run("CREATE TABLE m AS SELECT 1 AS id, 0 AS n");
  const Publish merge = merge_of(session, "FROM (VALUES (1, 1), (2, 2)) v(id, n)", true);
  database.run("MOCK FAULT at=insert action=short_stage");
  CHECK_THAT(error_of([&] { session.publish(merge); }).what(), ContainsSubstring("took only 1 of 2 rows"));
  CHECK(database.read("FROM m") == "1,0");
}

TEST_CASE("an update by key takes three statements") {
  TestDatabase database{"snowflake"};
  database.run("CREATE TABLE m AS SELECT 1 AS id");
  const Publish merge = merge_of(database.session(), "SELECT 2 AS id", true);
  database.run("MOCK RESET");
  database.session().publish(merge);
  const auto point = [](const Row& call) { return call.at(1).value_or(""); };
  CHECK(join(database.session().fetch("MOCK LOG"), " ", point) == "begin read remove insert fence commit");
}

TEST_CASE("rows are replaced under a unique index that was read from the file") {
  const std::string warehouse = GENERATE("duckdb", "snowflake");
  const std::string how = GENERATE("update", "delete by key", "delete by range");
  CAPTURE(warehouse, how);
  const TempDir folder;
  const std::vector<Option> file{{"path", folder.path() / "shop.duckdb"}};
  TestDatabase{warehouse, file}.run("CREATE TABLE m AS SELECT 1 AS id, 0 AS n; CREATE UNIQUE INDEX i ON m (id)");

  TestDatabase database{warehouse, file};
  Publish publish = merge_of(database.session(), "SELECT 1 AS id, 5 AS n", how == "update");
  if (how == "delete by range") {
    publish.key.clear();
    publish.remove = {{{{.name = "n", .kind = TypeKind::integer}, Test::before, "9"}}};
  }
  database.session().publish(publish);
  CHECK(database.read("FROM m") == "1,5");
}

}  // namespace
}  // namespace sluice::testing
