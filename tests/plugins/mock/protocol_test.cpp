// The SDK's lease, fence and publish protocol, one Session call at a time.

#include <csignal>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/plugins/mock/test_database.hpp"
#include "tests/support/temp_dir.hpp"

namespace sluice::testing {
namespace {

constexpr std::string_view untouched = "1,0,10 2,0,10 3,0,10";
constexpr std::string_view day_two_replaced = "1,0,10 2,1,5 3,0,10";

/// A database with a ledger, and the requests that a run would send to it.
class Model : public TestDatabase {
 public:
  explicit Model(const std::string& warehouse, const std::vector<Option>& more = {}) : TestDatabase{warehouse, more} {
    UNSCOPED_INFO("on " << warehouse);
    session().create_ledger(ledger);
  }

  Lease take_lease(const std::string& owner) {
    const Lease seen = session().read_lease(fence);
    Lease wanted{.fence = fence, .owner = owner, .epoch = seen.epoch + 1};
    session().take_lease(seen, wanted);
    return wanted;
  }

  [[nodiscard]] Commit commit(const Lease& lease, int sequence, const std::string& kind, int slot = 1) const {
    const LedgerEntry entry{
        .model = "t", .kind = kind, .rows = LedgerEntry::rows_inserted, .epoch = lease.epoch, .sequence = sequence};
    return {.lease = lease, .slot = slot, .sequence = sequence, .ledger = ledger, .entries = {entry}};
  }

  /// Replaces a day with five rows, whose version is the lease's epoch. Each day has its own slot.
  [[nodiscard]] Publish replace_day(const Lease& lease, int day) const {
    const Column column{.name = "day", .kind = TypeKind::integer};
    return {.commit = commit(lease, day, "batch", day),
            .target = table,
            .remove = {{{column, Test::equals, std::to_string(day)}}},
            .columns = {"day", "version"},
            .query = formatted("SELECT {} AS day, {} AS version FROM range(5)", day, lease.epoch)};
  }

  Publish staged(Publish publish) {
    publish.stages = {table.sibling("stage")};
    publish.staged_rows = session().stage({.relation = publish.stages[0], .query = std::exchange(publish.query, "")});
    return publish;
  }

  Replace rebuild(const Lease& lease) {
    const TableSpec build{.relation = table.sibling("build"), .query = "SELECT 9::BIGINT AS day, 1 AS version"};
    if (!session().describe_table(build.relation).exists()) session().stage(build);
    return {.intent = commit(lease, 1, "intent"), .commit = commit(lease, 2, "swap"), .target = table, .build = build};
  }

  /// `kind:rows` for each entry.
  std::string recorded() {
    return join(session().read_ledger(ledger, {"t"}), " ",
                [](const LedgerEntry& entry) { return formatted("{}:{}", entry.kind, entry.rows); });
  }

  const Relation fence = table.sibling("fence");
  const Relation ledger = table.sibling("ledger");
};

Publish repeated(Publish publish) {
  publish.commit.repeated = true;
  return publish;
}

/// The kind of error that a publish ends with, once any race that it lost is over.
ErrorKind refusal_of(Session& session, const Publish& publish, std::future<Published>& attempt) {
  const ErrorKind kind = error_of([&] { attempt.get(); }).kind;
  return kind == ErrorKind::lock ? error_of([&] { session.publish(publish); }).kind : kind;
}

TEST_CASE("a repeat that cannot yet see the commit before it asks for a new session") {
  Model model{"snowflake", {{"stale_reads", "true"}}};
  Publish publish = model.replace_day(model.take_lease("a"), 2);
  const auto older = model.connect();
  model.session().publish(publish);
  publish.commit.repeated = true;
  CHECK(error_of([&] { older->publish(publish); }).kind == ErrorKind::transient);
  CHECK(older->publish(publish).rows == 5);
}

TEST_CASE("of eight runs that race for a new lease, exactly one wins") {
  Model db{GENERATE("duckdb", "snowflake", "teradata")};
  const Lease seen = db.session().read_lease(db.fence);
  REQUIRE(seen.epoch == 0);
  std::vector<std::future<std::string>> runs;
  runs.reserve(8);
  for (int i = 0; i < 8; ++i) {
    runs.push_back(in_background([&, session = db.connect(), owner = formatted("run {}", i)]() -> std::string {
      for (;;) {
        try {
          session->take_lease(seen, {.fence = seen.fence, .owner = owner, .epoch = 1});
          return owner;
        } catch (const Error& error) {
          if (error.kind == ErrorKind::fenced) return "";
          if (error.kind != ErrorKind::lock) throw;
        }
      }
    }));
  }
  std::string winners;
  for (auto& run : runs) winners += run.get();
  CHECK_FALSE(winners.empty());
  CHECK(winners == db.session().read_lease(db.fence).owner);
}

TEST_CASE("a run that lost its lease can neither publish, renew nor release") {
  Model db{GENERATE("duckdb", "snowflake", "teradata")};
  const Lease old = db.take_lease("old");
  const Lease current = db.take_lease("current");
  CHECK(error_of([&] { db.session().publish(db.replace_day(old, 2)); }).kind == ErrorKind::fenced);
  CHECK(error_of([&] { db.session().renew_lease(old); }).kind == ErrorKind::fenced);
  db.session().release_lease(old);
  CHECK(db.session().read_lease(db.fence).owner == "current");
  CHECK(db.days() == untouched);
  CHECK(db.recorded().empty());
  db.session().release_lease(current);
  CHECK(db.session().read_lease(db.fence).owner.empty());
}

TEST_CASE("repeating a commit that went through changes nothing") {
  Model db{GENERATE("duckdb", "snowflake", "teradata")};
  Publish publish = db.replace_day(db.take_lease("run"), 4);
  publish.remove.clear();
  CHECK(db.session().publish(publish).rows == 5);
  CHECK(db.session().publish(repeated(publish)).rows == 5);
  CHECK(db.days() == "1,0,10 2,0,10 3,0,10 4,1,5");
  CHECK(db.recorded() == "batch:5");
}

TEST_CASE("writers in distinct slots never conflict, even while the lease is renewed") {
  const std::string warehouse = GENERATE("duckdb", "none", "snowflake", "teradata", "hybrid");
  Model db = warehouse == "hybrid" ? Model{"snowflake", {{"hybrid_tables", "t"}}} : Model{warehouse};
  const Lease lease = db.take_lease("run");
  std::vector<std::future<void>> writers;
  for (int day = 1; day <= 8; ++day) {
    writers.push_back(in_background([session = db.connect(), first = db.replace_day(lease, day)] {
      for (Publish publish = first; publish.commit.sequence < 40; publish.commit.sequence += 8)
        session->publish(publish);
    }));
  }
  for (int i = 0; i < 20; ++i) db.session().renew_lease(lease);
  for (auto& writer : writers) CHECK_NOTHROW(writer.get());
  CHECK(db.days() == "1,1,5 2,1,5 3,1,5 4,1,5 5,1,5 6,1,5 7,1,5 8,1,5");
}

TEST_CASE("a fault at any step of a publish leaves the old rows or the new, and a retry leaves the new") {
  Model db{GENERATE("none", "snowflake", "teradata")};
  const Publish direct = db.replace_day(db.take_lease("run"), 2);
  const Publish from_stage = db.staged(direct);
  int sequence = 0;
  for (const std::string step : {"begin", "remove", "evaluate", "insert", "record", "fence", "commit"}) {
    for (const std::string action : {"error", "disconnect", "lose_reply"}) {
      INFO(action << " at " << step);
      db.run("DELETE FROM ledger; DELETE FROM t WHERE day = 2; INSERT INTO t SELECT 2, 0 FROM range(10)");
      Publish publish = step == "evaluate" ? direct : from_stage;
      publish.commit = db.commit(direct.commit.lease, ++sequence, "batch");
      const auto writer = db.connect();
      db.run(formatted("MOCK FAULT at={} action={}", step, action));

      const ErrorKind dropped = step == "commit" ? ErrorKind::outcome_unknown : ErrorKind::transient;
      CHECK(error_of([&] { writer->publish(publish); }).kind == (action == "error" ? ErrorKind::fatal : dropped));
      // A transaction left open would now keep its DELETE.
      writer->execute("COMMIT");
      CHECK(db.days() == (step == "commit" && action == "lose_reply" ? day_two_replaced : untouched));
      CHECK(writer->publish(repeated(publish)).rows == 5);
      CHECK(db.days() == day_two_replaced);
      CHECK(db.recorded() == "batch:5");
    }
  }
}

TEST_CASE("an INSERT that fails takes its DELETE back, even if the rollback fails too") {
  Model db{GENERATE("snowflake", "teradata")};
  Publish publish = db.replace_day(db.take_lease("run"), 2);
  publish.query = "SELECT 2, error('bad row') FROM range(2)";
  db.run("MOCK FAULT at=rollback");
  CHECK(error_of([&] { db.session().publish(publish); }).statement.contains("bad row"));
  db.run("COMMIT");
  CHECK(db.days() == untouched);
}

TEST_CASE("a stage that is seen short of rows is not published") {
  Model db{"snowflake"};
  const Publish publish = db.staged(db.replace_day(db.take_lease("run"), 2));
  db.run("MOCK FAULT at=insert action=short_stage");
  CHECK(error_of([&] { db.session().publish(publish); }).kind == ErrorKind::transient);
  CHECK(db.days() == untouched);
  db.session().publish(publish);
  CHECK(db.days() == day_two_replaced);
}

TEST_CASE("a commit that lands during its own retry is applied once") {
  const std::string warehouse = GENERATE("none", "snowflake");
  Model db{warehouse};
  Publish publish = db.replace_day(db.take_lease("run"), 4);
  if (GENERATE(true, false)) publish.remove.clear();
  const auto writer = db.connect();
  db.run("MOCK FAULT at=commit action=in_flight");
  CHECK(error_of([&] { writer->publish(publish); }).kind == ErrorKind::outcome_unknown);
  CHECK(db.days() == untouched);

  if (warehouse == "none") db.run("MOCK FAULT at=record action=stall");
  auto retry = in_background([&] { return writer->publish(repeated(publish)); });
  db.run(warehouse == "none" ? "MOCK WAIT STALLED 1" : "MOCK WAIT QUEUED 1");
  db.run("MOCK RELEASE");
  CHECK(retry.get().rows == 5);
  CHECK(db.days() == "1,0,10 2,0,10 3,0,10 4,1,5");
  CHECK(db.recorded() == "batch:5");
}

TEST_CASE("on Teradata a retry waits for the commit in flight, and finds it done") {
  Model db{"teradata"};
  const Publish publish = db.replace_day(db.take_lease("run"), 2);
  db.run("MOCK FAULT at=commit action=in_flight hold_ms=20");
  CHECK(error_of([&] { db.session().publish(publish); }).kind == ErrorKind::outcome_unknown);
  CHECK(db.session().publish(repeated(publish)).rows == 5);
  CHECK(db.days() == day_two_replaced);
  CHECK(db.recorded() == "batch:5");
}

TEST_CASE("a writer that stalls while its lease is taken over commits nothing") {
  const std::string warehouse = GENERATE("none", "snowflake", "hybrid");
  Model db = warehouse == "hybrid" ? Model{"snowflake", {{"hybrid_tables", "t"}}} : Model{warehouse};
  // The day is empty, so only the fence can bring the two writers into conflict.
  Publish late = db.replace_day(db.take_lease("old"), 4);
  if (warehouse == "snowflake") late.remove.clear();
  const auto writer = db.connect();
  db.run("MOCK FAULT at=fence action=stall");
  auto stalled = in_background([&] { return writer->publish(late); });
  db.run("MOCK WAIT STALLED 1");

  Publish current = db.replace_day(db.take_lease("current"), 4);
  current.commit.slot = 1;
  db.session().publish(current);
  db.run("MOCK RELEASE");
  CHECK(refusal_of(*writer, late, stalled) == ErrorKind::fenced);
  CHECK(db.days() == "1,0,10 2,0,10 3,0,10 4,2,5");
  CHECK(db.recorded() == "batch:5");
}

TEST_CASE("a writer that stalls with the table locked is fenced, and the next writer follows it") {
  Model db{GENERATE("snowflake", "teradata")};
  const Publish late = db.replace_day(db.take_lease("old"), 2);
  const auto old_writer = db.connect();
  const auto new_writer = db.connect();
  db.run("MOCK FAULT at=evaluate action=stall_after");
  auto stalled = in_background([&] { return old_writer->publish(late); });
  db.run("MOCK WAIT STALLED 1");
  auto next =
      in_background([&, publish = db.replace_day(db.take_lease("current"), 2)] { new_writer->publish(publish); });
  db.run("MOCK WAIT QUEUED 1");
  db.run("MOCK RELEASE");
  CHECK(error_of([&] { stalled.get(); }).kind == ErrorKind::fenced);
  next.get();
  CHECK(db.days() == "1,0,10 2,2,5 3,0,10");
}

TEST_CASE("a rebuild replaces the rows, and views on the table go on working") {
  Model db{GENERATE("duckdb", "snowflake", "teradata")};
  db.run("CREATE VIEW v AS SELECT day FROM t");
  if (GENERATE(false, true)) db.run("ALTER TABLE t ADD COLUMN dropped_since INT");
  db.session().replace(db.rebuild(db.take_lease("run")));
  CHECK(db.read("FROM t") == "9,1");
  CHECK(db.read("FROM v") == "9");
  CHECK(db.recorded().ends_with("swap:0"));
}

TEST_CASE("a swap whose last reply is lost is recorded once") {
  const std::string warehouse = GENERATE("none", "snowflake", "teradata");
  Model db{warehouse};
  Replace replace = db.rebuild(db.take_lease("run"));
  db.run(formatted("MOCK FAULT at=commit action=lose_reply skip={}", warehouse == "snowflake" ? 1 : 0));
  CHECK(error_of([&] { db.session().replace(replace); }).kind == ErrorKind::outcome_unknown);
  replace.intent.repeated = replace.commit.repeated = true;
  db.session().replace(replace);
  CHECK(db.days() == "9,1,1");
  CHECK(db.recorded() == (warehouse == "snowflake" ? "intent:0 swap:0" : "swap:0"));
}

TEST_CASE("a hybrid table is still hybrid after a rebuild") {
  Model db{"snowflake"};
  db.run("CREATE OR REPLACE HYBRID TABLE t AS FROM t");
  db.session().replace(db.rebuild(db.take_lease("run")));
  CHECK(db.session().describe_table(db.table).hybrid);
}

TEST_CASE("a swap that is killed between its steps leaves whole rows, and can be repeated") {
  const auto [warehouse, fault, rows_after_kill] = GENERATE(table<std::string, std::string, std::string_view>({
      {"snowflake", "at=define action=kill", untouched},
      {"snowflake", "at=define action=kill_after", "9,1,1"},
      {"teradata", "at=define action=kill sql=insert", untouched},
      {"none", "at=define action=kill sql=rename", untouched},
  }));
  const TempDir project;
  const std::vector<Option> on_disk{{"path", project.path() / "mock.duckdb"}};
  const pid_t child = ::fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    [&]() noexcept {
      Model db{warehouse, on_disk};
      const Replace replace = db.rebuild(db.take_lease("killed"));
      db.run("MOCK FAULT " + fault);
      db.session().replace(replace);
    }();
    ::_exit(0);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  REQUIRE((WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));

  Model db{warehouse, on_disk};
  CHECK(db.days() == rows_after_kill);
  CHECK(db.recorded() == (warehouse == "snowflake" ? "intent:0" : ""));
  db.session().replace(db.rebuild(db.take_lease("next")));
  CHECK(db.days() == "9,1,1");
  CHECK(db.recorded().ends_with("swap:0"));
}

}  // namespace
}  // namespace sluice::testing
