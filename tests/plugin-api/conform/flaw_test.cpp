// Every check of the conformance suite fails for some mistake that an adapter could make.

#include <algorithm>
#include <chrono>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "plugin-api/conformance/conformance.hpp"
#include "tests/support/sessions.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using Catch::Matchers::ContainsSubstring;
using conformance::Result;
using conformance::Verdict;

std::vector<Result> conform(const std::string& group, std::vector<Option> mistakes,
                            std::chrono::milliseconds limit = 5min) {
  const Plugin plugin = Plugin::load("careless", {build_dir() / "tests/careless"});
  mistakes.insert(mistakes.end(), {{"path", ":memory:"}, {"settings.threads", "1"}});
  const auto connect_in_zone = [&](const std::string& zone) {
    Options options{mistakes};
    options.set("project_timezone", zone);
    return plugin.connect(options);
  };
  Capabilities capabilities = plugin.capabilities();
  capabilities.grants = std::ranges::contains(mistakes, Option{"flaw", "ignores grants"});
  const conformance::Subject subject{.connect = [&] { return plugin.connect({mistakes}); },
                                     .connect_in_zone = connect_in_zone,
                                     .schema = {.schema = "trial"},
                                     .capabilities = capabilities};
  return conformance::run(subject, {.groups = {group}, .time_limit = limit, .patience = 30ms});
}

std::string failures(const std::vector<Result>& results) {
  std::string text;
  for (const Result& result : results) {
    if (result.outcome.verdict == Verdict::failed) text += formatted("{} -> {}\n", result.name, result.outcome.detail);
  }
  return text;
}

Option rewrite(const std::string& from, std::string to) { return {"rewrite." + from, std::move(to)}; }

struct Flaw {
  std::string group;
  std::vector<Option> mistakes;
  std::vector<std::string> reported;
};

const std::vector<Flaw>& flaws() {
  const Option no_transactions{"flaw", "no transactions"};
  const std::vector<Option> forgets_commits{rewrite("AND commit_sequence =", "AND -9 ="),
                                            rewrite("AND commit_sequence <", "AND -9 <")};
  static const std::vector<Flaw> all{
      {"tables",
       {rewrite("CREATE TABLE IF NOT EXISTS", "CREATE OR REPLACE TABLE")},
       {"and dropped -> the rows of a table that was created again"}},
      {"tables",
       {rewrite("CREATE OR REPLACE VIEW", "CREATE VIEW IF NOT EXISTS")},
       {"replaced -> the rows of a view: expected `5`, and got `3`"}},
      {"tables", {rewrite("\n) sluice_rows", ") sluice_rows")}, {"a model may have WITH and comments -> "}},
      {"tables", {rewrite("ALTER TABLE", "SELECT 1 --")}, {"and widened -> the columns after altering them"}},
      {"quoting", {rewrite("ö", "?")}, {"stay exact -> the column names"}},
      {"quoting", {rewrite("\\n", "\n")}, {"stays text -> a text literal"}},
      {"conditions", {rewrite("= 'a '", "= 'a'")}, {"each row once -> the rows identical to 'a '"}},
      {"conditions",
       {{"flaw", "promises exact text"}, rewrite("\"sample_key\" VARCHAR", "sample_key VARCHAR COLLATE NOCASE")},
       {"each row once -> the number of groups in a column that promises"}},
      {"conditions", {rewrite("NOT (", "(")}, {"each row once -> the rows that differ from 'a'"}},
      {"conditions", {rewrite(") OR (", ") AND (")}, {"each row once -> the rows identical to 'A' or 'b'"}},
      {"conditions", {rewrite(" % 3", " % 5")}, {"each row once -> the rows of all hash slots"}},
      {"conditions",
       {rewrite(" < TIMESTAMP", " <= TIMESTAMP")},
       {"half-open -> the rows of one day: expected `1 2`, and got `1 2 3`"}},
      {"errors", {{"flaw", "no kinds"}}, {"must fail as `not_found`, and failed as `fatal`"}},
      {"types",
       {rewrite("DOUBLE PRECISION", "DECIMAL(18,3)"), rewrite("\" TIMESTAMP_NS", "\" TIMESTAMP"),
        rewrite("DECIMAL(38,10)", "DECIMAL(38,9)"), rewrite("🙂", "?"), rewrite("\" BLOB", "\" NO_SUCH_TYPE")},
       {"64-bit float -> it is created as DECIMAL(18,3)", "nanosecond timestamp -> a value written as a literal",
        "decimal(38,10) -> a value written as a literal", "text -> a value written as a literal", "binary -> "}},
      {"publish", {rewrite(") OR (", ") AND (")}, {"and no more -> the rows after publishing two stages"}},
      {"publish",
       {rewrite("AND commit_sequence <", "AND -9 <")},
       {"applied once -> a commit with an older sequence must fail"}},
      {"publish", {rewrite("IS NULL))", "IS NULL AND false))")}, {"with its keys -> the rows after a merge"}},
      {"rollback",
       {no_transactions},
       {"old rows -> the rows after a failed INSERT", "short stage keeps the old rows -> the rows"}},
      {"fence",
       {rewrite("WHERE lease_epoch = 0", "WHERE 0 = 0")},
       {"one holder -> taking a lease that was taken meanwhile must fail"}},
      {"fence",
       {no_transactions},
       {"cannot publish -> the rows after a fenced publish", "cannot replace -> the rows after a fenced replace"}},
      {"parts",
       {{"flaw", "no counts"}},
       {"is counted -> the rows that the parts report: expected `2 0 4`, and got `0 0 0`"}},
      {"parts",
       forgets_commits,
       {"budget is spent -> the rows that they report when repeated",
        "applied once -> the rows that a repeat with no budget"}},
      {"parts",
       {no_transactions},
       {"old rows of all -> the rows after a failed part", "cannot publish parts -> the rows after fenced parts",
        "all parts or none -> what a reader sees"}},
      {"stream", {{"flaw", "no counts"}}, {"is counted -> the rows that a stream reports"}},
      {"stream", forgets_commits, {"applied once -> the rows after repeating a stream"}},
      {"stream", {{"flaw", "ignores a failed source"}}, {"old rows -> a publish whose source fails must fail"}},
      {"stream",
       {no_transactions},
       {"old rows -> the rows after a failed source", "publish a stream -> the rows after a fenced stream",
        "whole streams -> what a reader sees"}},
      {"features",
       {rewrite("05:00:00'", "05:00:00+00'"),
        rewrite("UNIQUE INDEX", "INDEX"),
        rewrite("LEFT JOIN", "JOIN"),
        {"flaw", "ignores grants"}},
       {"reads UTC -> five in the morning", "after a replace -> a repeated key under a unique index must fail",
        "other columns -> ", "revoked -> a grant to a role that does not exist must fail"}},
      {"features", {no_transactions}, {"not at all -> the rows after a failed publish with a hook"}},
      {"ledger", {rewrite("IN ('other', 'none')", "<> ''")}, {"recorded -> the entries after compacting one model"}},
      {"replace",
       {rewrite("DROP TABLE \"", "FROM \""), rewrite("ALTER TABLE", "SELECT 1 --")},
       {"repeated -> the rows after replacing the table", "make the table -> the columns after a replace"}},
      {"atomic",
       {no_transactions},
       {"uncommitted DELETE -> the rows that a reader sees", "whole publishes -> what a reader sees"}},
      {"atomic",
       {rewrite("WHERE slot_id = 2 AND", "WHERE slot_id = 2 AND 1 = 0 AND")},
       {"two sessions publish at once -> "}},
      {"locks", {no_transactions}, {"DELETE -> the rows after a transaction was rolled back"}},
      {"cancel", {{"flaw", "no cancel"}}, {"to its end, while it was being cancelled"}},
      {"cancel", {{"flaw", "no kinds"}}, {"must fail as `cancelled`"}},
      {"errors",
       {rewrite("DROP TABLE IF EXISTS", "SELECT 1 --")},
       {"scratch tables are dropped -> dropped tables are still listed"}},
  };
  return all;
}

TEST_CASE("each mistake of an adapter fails the check that is meant to find it") {
  const Flaw& flaw = flaws().at(GENERATE(range(std::size_t{0}, flaws().size())));
  const std::string found = failures(conform(flaw.group, flaw.mistakes));
  for (const std::string& wanted : flaw.reported) CHECK_THAT(found, ContainsSubstring(wanted));
}

TEST_CASE("the careless adapter conforms when it makes no mistake") {
  CHECK(failures(conform(GENERATE("atomic", "rollback", "parts", "stream", "features", "cancel"), {})).empty());
}

TEST_CASE("every type fails if its values change on the way through Arrow") {
  for (const Result& result : conform("types", {{"flaw", "loads NULL"}})) {
    if (result.group == "types") CHECK_THAT(result.outcome.detail, ContainsSubstring("a value copied as Arrow"));
  }
}

TEST_CASE("a lock that an adapter does not declare is measured, and passes") {
  const conformance::Subject subject{
      .connect = [] { return open_session("duckdb-mock", {{{"path", ":memory:"}, {"emulate", "snowflake"}}}); },
      .schema = {.schema = "trial"}};
  const std::vector<Result> results = conformance::run(subject, {.groups = {"locks"}});
  CHECK(failures(results).empty());
  CHECK_THAT(results.at(0).outcome.detail, ContainsSubstring("declared `unknown`; measured: waits"));
  CHECK_THAT(results.at(1).outcome.detail, ContainsSubstring("declared `unknown`; measured: does not wait"));
}

TEST_CASE("a check that hangs is cancelled at the time limit, and its tables are dropped") {
  const Option endless = rewrite("SELECT n FROM", "SELECT max(hash(range)) FROM range(1000000000000000) --");
  CHECK(failures(conform("errors", {endless}, 200ms)) ==
        "errors have the right kind -> it did not finish within 0.2 s\n");
}

}  // namespace
}  // namespace sluice::testing
