#include "core/warehouse/session_pool.hpp"

#include <future>
#include <latch>

#include "tests/support/sessions.hpp"

namespace sluice::testing {
namespace {

SessionPool duckdb_pool() {
  return {"test", Login{Plugin::load("duckdb", {plugin_dir()}), {{{"path", ":memory:"}}}, {}},
          std::make_shared<SessionPool::Group>()};
}

std::string id_of(const SessionPool::Loan& session) { return text_of(*session, "SELECT current_connection_id()"); }

TEST_CASE("the pool opens a session only when none is idle") {
  SessionPool pool = duckdb_pool();
  const std::string first = id_of(pool.borrow({}));
  const SessionPool::Loan again = pool.borrow({});
  CHECK(id_of(again) == first);
  CHECK(id_of(pool.borrow({})) != first);
}

TEST_CASE("a borrower that must see a commit gets a session opened after it, and the database stays open") {
  SessionPool pool = duckdb_pool();
  pool.borrow({})->execute("CREATE TABLE t AS SELECT 7");
  const std::string old = id_of(pool.borrow({}));
  const SessionPool::Need after_commit{.must_see = {pool.mark()}};
  const std::string fresh = id_of(pool.borrow(after_commit));
  CHECK(fresh != old);
  CHECK(id_of(pool.borrow(after_commit)) == fresh);
  CHECK(text_of(*pool.borrow(after_commit), "FROM t") == "7");
}

TEST_CASE("at its limit the pool makes borrowers share its sessions") {
  constexpr int borrowers = 8;
  SessionPool pool = duckdb_pool();
  pool.set_limit(2);
  std::latch start{borrowers};
  std::vector<std::future<std::string>> answers;
  answers.reserve(borrowers);
  for (int i = 0; i < borrowers; ++i) {
    answers.push_back(std::async(std::launch::async, [&] {
      start.arrive_and_wait();
      return id_of(pool.borrow({}));
    }));
  }
  std::set<std::string> ids;
  for (auto& answer : answers) ids.insert(answer.get());
  CHECK(ids.size() <= 2);
}

TEST_CASE("cancel_all stops running queries, but not those that clean up") {
  SessionPool pool = duckdb_pool();
  const SessionPool::Loan working = pool.borrow({});
  const SessionPool::Loan cleaning = pool.borrow({.cleanup = true});
  auto endless = std::async(std::launch::async, [&] {
    return error_of([&] { working->fetch("SELECT max(hash(n)) FROM range(1000000000000000) t(n)"); });
  });
  auto finite = std::async(std::launch::async, [&] {
    return text_of(*cleaning, "SELECT count(*) FROM range(20000000) t(n) WHERE hash(n) >= 0");
  });
  // A cancel that comes before its statement does nothing, so it is repeated, as Warehouse does.
  const auto is_running = [](const auto& query) {
    return query.wait_for(std::chrono::milliseconds{1}) != std::future_status::ready;
  };
  while (is_running(endless) || is_running(finite)) pool.cancel_all();
  CHECK(endless.get().kind == ErrorKind::cancelled);
  CHECK(finite.get() == "20000000");
}

}  // namespace
}  // namespace sluice::testing
