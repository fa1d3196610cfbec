// Today's Sluice takes over the warehouse and the project folder that a release left, with three requests unfinished.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include <sluice/sdk/text.hpp>

#include "tests/release/stored.hpp"
#include "tests/support/sessions.hpp"

namespace sluice::testing {
namespace {

using Catch::Matchers::ContainsSubstring;
using nlohmann::json;

constexpr const char* as_before = " --now 2024-04-02 --vars least=1";

/// The first run loaded rows of version 1, and the unfinished ones version 2. The sources now have version 3, so each
/// row shows which run wrote it.
class Shop : public StoredProject {
 public:
  explicit Shop(const std::string& release = first_release) : StoredProject{"shop", release} {
    restore_database("main.sql", "main.duckdb");
    restore_database("source.sql", "source.duckdb");
    sql("UPDATE raw.events SET version = 3");
    open_session("duckdb", {{{"path", folder().path() / "source.duckdb"}}})
        ->execute("UPDATE erp.parts SET version = 3");
    lease_ = release == first_release ? "sluice_fence_36d03b583228161e" : "sluice_lease_1";
    set_killed_runs_renewal("0");
  }

  /// The killed run held the lease of `daily`, on another machine.
  void set_killed_runs_renewal(const std::string& ms) {
    sql(formatted("UPDATE analytics.{} SET renewed_ms = {}", lease_, ms));
  }

  Outcome retry(const std::string& request) const {  // NOLINT(modernize-use-nodiscard)
    restore_file(request + "/last_request.json", "target/last_request.json");
    return succeed("retry");
  }

  /// `batch,version,rows` for each batch.
  std::string batches(const std::string& table) {
    return read(formatted("SELECT batch, version, count(*) FROM analytics.{} GROUP BY ALL ORDER BY ALL", table));
  }

  /// What a plain run would load, of the models that have windows.
  [[nodiscard]] json plan() const {
    return succeed(formatted("plan --select by_kind daily rebuilt rolling --format json{}", as_before)).json();
  }

 private:
  std::string lease_;
};

/// `model:batch:why` for each batch.
std::string due_in(const json& plan) {
  std::vector<std::string> found;
  for (const json& model : plan.at("models")) {
    for (const json& batch : model.at("batches")) {
      found.push_back(formatted("{}:{}:{}", model.at("name").get<std::string>(), batch.at("id").get<std::string>(),
                                batch.at("why").get<std::string>()));
    }
  }
  return join(found, " ");
}

json named(const json& models, const std::string& name) {
  for (const json& model : models) {
    if (model.at("name") == name) return model;
  }
  throw std::runtime_error{"there is no model " + name};
}

json range(const std::string& start, const std::string& end) { return json::array({{{"start", start}, {"end", end}}}); }

TEST_CASE("status reads the release's ledger, and finds no model changed") {
  const std::string release = GENERATE(first_release, second_release);
  const Shop shop{release};
  const json models = shop.succeed(formatted("status --format json{}", as_before)).json().at("models");
  REQUIRE(models.size() == 9);
  for (const json& model : models) {
    INFO(model);
    CHECK(model.at("exists") == true);
    CHECK(model.at("definition_changed") == false);
  }
  for (const std::string name : {"by_kind", "rebuilt"}) {
    CHECK(named(models, name).at("done") == range("2024-03-28T23:00:00Z", "2024-04-01T22:00:00Z"));
  }
  // Only ledger version 2 records what the killed restatement still owed.
  const char* const done_until = release == first_release ? "2024-04-01T22:00:00Z" : "2024-03-30T23:00:00Z";
  CHECK(named(models, "daily").at("done") == range("2024-03-28T23:00:00Z", done_until));
  CHECK(named(models, "rolling").at("stale") == range("2024-03-29T23:00:00Z", "2024-03-31T22:00:00Z"));
  CHECK(named(models, "rebuilt").at("rebuild").at("missing") == range("2024-03-30T23:00:00Z", "2024-03-31T22:00:00Z"));

  const json other = shop.succeed("status --format json --now 2024-04-02 --vars least=2").json().at("models");
  CHECK(named(other, "daily").at("definition_changed") == true);
}

TEST_CASE("nothing that the release had done becomes due") {
  const std::string release = GENERATE(first_release, second_release);
  Shop shop{release};
  CHECK(due_in(shop.plan()) == due_in(json::parse(shop.folder().read("stored/plan.json"))));
  // Only the last day, which every run redoes.
  shop.succeed(formatted("run --select by_kind daily regions{}", as_before));
  CHECK(shop.read("SELECT version, count(*) FROM analytics.by_kind GROUP BY ALL ORDER BY ALL") == "1,9 3,3");
  CHECK(shop.result_of("regions").at("batches").empty());
  if (release != first_release) return;
  CHECK(shop.batches("daily") == "20240329,1,2 20240330,2,3 20240331,1,3 20240401,3,3");
  CHECK(shop.retry("finished").says("Nothing to retry"));
}

TEST_CASE("every kind of model has the definition that the release gave it") {
  const Shop shop{GENERATE(first_release, second_release)};
  shop.succeed(formatted("run --full-refresh{}", as_before));
  const json before = json::parse(shop.folder().read("stored/finished/run_results.json")).at("models");
  REQUIRE(before.size() == 9);
  for (const json& model : before) {
    INFO(model.at("name"));
    CHECK(shop.result_of(model.at("name")).at("definition") == model.at("definition"));
  }
}

TEST_CASE("retry finishes the release's rebuild, its restatement and its recipe, and does only what they left") {
  Shop shop{GENERATE(first_release, second_release)};
  REQUIRE_THAT(shop.scratch_tables(), ContainsSubstring("sluice_build_") && ContainsSubstring("sluice_stage_"));

  shop.retry("rebuild");
  CHECK(shop.batches("rebuilt_events") == "20240329,2,3 20240330,2,3 20240331,3,3 20240401,2,3");
  CHECK(shop.read("SELECT DISTINCT version FROM analytics.merged") == "2");

  shop.sql("DELETE FROM raw.hooks");
  shop.retry("restatement");
  CHECK(shop.batches("daily") == "20240329,1,2 20240330,2,3 20240331,3,3 20240401,3,3");
  CHECK(shop.read("FROM analytics.rolling ORDER BY day") == "20240329,2,1 20240330,5,2 20240331,6,3 20240401,6,3");
  CHECK(shop.read("FROM raw.hooks ORDER BY 1") == "after before it's");

  shop.retry("partitions");
  CHECK(shop.read("SELECT kind, version, count(*) FROM analytics.parts GROUP BY ALL ORDER BY ALL") == "a,2,16 b,3,4");

  CHECK(shop.scratch_tables().empty());
  CHECK_FALSE(due_in(shop.plan()).contains(":202403"));
}

TEST_CASE("a lease that a run of the release still holds keeps today's out, until it is unlocked") {
  Shop shop{second_release};
  shop.set_killed_runs_renewal("epoch_ms(now())");
  const std::string restate = formatted("run --select daily --event-time-start 2024-03-29{}", as_before);
  const Outcome refused = shop.sluice(restate);
  CHECK(refused.exit == 1);
  CHECK_THAT(refused.all(), ContainsSubstring("another run holds") && ContainsSubstring("elsewhere"));
  CHECK(shop.read("SELECT max(version) FROM analytics.daily") == "2");

  shop.succeed("unlock");
  shop.succeed(restate);
  CHECK(shop.read("SELECT DISTINCT version FROM analytics.daily") == "3");
}

TEST_CASE("the upgrade survives a failure at each of its statements, and makes nothing due") {
  const std::string keys = GENERATE("", "state_schema = 'state'\n");
  const std::string run = formatted("run --select by_kind --threads 1{}", as_before);
  Shop shop;
  shop.folder().write("sluice.toml", replace_all(shop.folder().read("sluice.toml"), "[connections.main]\n",
                                                 "[connections.main]\n" + keys));
  const std::string toml = shop.folder().read("sluice.toml");
  // Otherwise the last day would rightly stay open.
  shop.sql("INSERT INTO raw.events VALUES (99, '2024-04-02 10:00', 'a', 3)");
  const std::string due = due_in(shop.plan());
  // Each run is killed one step later than the last, so each also starts from what a kill has left.
  int kills = 0;
  for (;; ++kills) {
    REQUIRE(kills < 100);
    shop.folder().write(
        "sluice.toml",
        replace_all(toml, "[connections.main]\n",
                    formatted("[connections.main]\nfaults = ['at=lease skip={} action=kill_after']\n", kills)));
    const int exit = shop.spawn(run).wait().exit;
    shop.folder().write("sluice.toml", toml);
    CHECK(due_in(shop.plan()) == due);
    if (exit == 0) break;
  }
  CHECK(kills > 5);
  CHECK(shop.read("SELECT version, count(*) FROM analytics.by_kind GROUP BY ALL ORDER BY ALL") == "1,9 3,3");
}

TEST_CASE("an edit after the upgrade is noticed in what the release loaded") {
  const Shop shop;
  shop.succeed(formatted("run --select by_kind{}", as_before));
  const std::string toml = shop.folder().read("sluice.toml");
  shop.folder().write("sluice.toml", replace_all(toml, "Europe/Rome", "Asia/Tokyo"));
  CHECK(shop.sluice(formatted("run --select by_kind{}", as_before)).says("was loaded in time zone Europe/Rome"));
  shop.folder().write("sluice.toml",
                      replace_all(toml, "[sources.raw.events]", "[sources.raw.events]\nidentifier = 'other'"));
  const json status = shop.succeed(formatted("status --select by_kind --format json{}", as_before)).json();
  CHECK(status.at("models").at(0).at("outdated") == range("2024-03-28T23:00:00Z", "2024-04-01T22:00:00Z"));
}

TEST_CASE("the release's rebuild can be given up from any folder") {
  Shop shop;
  CHECK(shop.sluice("retry --vars least=1").says("retry it in the folder where it began"));
  shop.succeed("retry --abandon --vars least=1");
  CHECK_FALSE(shop.scratch_tables().contains("sluice_build_"));
  CHECK(shop.read("SELECT DISTINCT version FROM analytics.rebuilt_events") == "1");
}

TEST_CASE("what the release learned about spool spares today's run the error") {
  const auto spool_errors = [](Shop& shop) {
    shop.succeed(formatted("run --select parts --threads 1{}", as_before));
    CHECK(shop.read("SELECT version, count(*) FROM analytics.parts GROUP BY ALL") == "3,20");
    const json result = shop.result_of("parts");
    int errors = 0;
    for (const json& batch : result.at("batches")) errors += batch.value("spool_errors", 0);
    return errors;
  };
  Shop shop;
  CHECK(spool_errors(shop) == 0);
  Shop forgetful;
  forgetful.sql("DELETE FROM analytics.sluice_ledger WHERE entry_kind = 'spool'");
  CHECK(spool_errors(forgetful) > 0);
}

TEST_CASE("the partition values that a release wrote leave the ledger, and what it had loaded stays") {
  Shop shop{GENERATE(first_release, second_release)};
  const std::string labelled =
      "SELECT count(*) FROM analytics.sluice_ledger WHERE model_name = 'parts' AND partition_value LIKE '%''a''%'";
  REQUIRE(shop.read(labelled) != "0");
  shop.retry("partitions");
  CHECK(shop.read("SELECT kind, version, count(*) FROM analytics.parts GROUP BY ALL ORDER BY ALL") == "a,2,16 b,3,4");
  shop.succeed(formatted("run --select parts{}", as_before));
  CHECK(shop.read(labelled) == "0");
}

TEST_CASE("the report shows the release's last run") {
  const Shop shop{GENERATE(first_release, second_release)};
  for (const std::string request : {"finished", "rebuild"}) {
    shop.restore_file(request + "/run_results.json", "target/run_results.json");
    CHECK_FALSE(shop.succeed(formatted("report{}", as_before)).says("leaves out"));
    const std::string page = shop.folder().read("target/report.html");
    CHECK(page.contains(shop.results().at("invocation_id").get<std::string>()));
    CHECK(page.contains("injected") == (request == "rebuild"));
  }
}

TEST_CASE("state of a newer format is refused") {
  Shop shop;
  const auto is_newer = ContainsSubstring("version 99");

  shop.restore_file("rebuild/run_results.json", "target/run_results.json");
  shop.make_newer("target/run_results.json");
  CHECK_THAT(shop.succeed("report").all(), ContainsSubstring("leaves out the last run") && is_newer);

  shop.restore_file("rebuild/last_request.json", "target/last_request.json");
  shop.make_newer("target/last_request.json");
  const Outcome retry = shop.sluice("retry");
  CHECK(retry.exit == 2);
  CHECK_THAT(retry.all(), is_newer);

  shop.sql("UPDATE analytics.sluice_ledger SET format_version = 99 WHERE model_name = 'rebuilt_events'");
  const Outcome run = shop.sluice(formatted("run --select rebuilt --full-refresh{}", as_before));
  CHECK(run.exit != 0);
  CHECK_THAT(run.all(), is_newer);
  CHECK(shop.read("SELECT DISTINCT version FROM analytics.rebuilt_events") == "1");
}

}  // namespace
}  // namespace sluice::testing
