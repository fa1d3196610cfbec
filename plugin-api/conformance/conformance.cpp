#include "plugin-api/conformance/conformance.hpp"

#include <algorithm>

#include "plugin-api/conformance/fixture.hpp"

namespace sluice::conformance {
namespace {

std::vector<Check> all_checks(const std::vector<Check>& more_checks) {
  std::vector<Check> all;
  for (const auto& some :
       {table_checks(), syntax_checks(), type_checks(), publish_checks(), swap_checks(), part_checks(), stream_checks(),
        feature_checks(), checksum_checks(), more_checks, concurrency_checks()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

Outcome outcome_of(const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const CheckEnded& early) {
    return {early.verdict, early.what()};
  } catch (const Error& error) {
    return {Verdict::failed, error.what(), error.statement};
  } catch (const std::exception& error) {
    return {Verdict::failed, formatted("the adapter's answer could not be used: {}", error.what())};
  }
}

Outcome run_check(Fixture& fixture, const Check& check) {
  Outcome outcome;
  if (!fixture.settings().stop.stop_requested()) {
    fixture.remark.clear();
    outcome = outcome_of([&] { fixture.supervise([&] { check.run(fixture); }); });
    if (outcome.verdict == Verdict::passed) outcome.detail = fixture.remark;
  }
  // A cancelled statement proves nothing either way.
  return fixture.settings().stop.stop_requested() ? Outcome{Verdict::skipped, "stopped"} : outcome;
}

/// Without this right every check would fail, and say nothing about the adapter.
void require_a_table(Fixture& fixture) {
  try {
    fixture.supervise([&] {
      fixture.prepare_schema();
      fixture.session().create_table({.relation = fixture.scratch(), .columns = {integer_column("n")}});
    });
  } catch (const Error& cause) {
    if (cause.kind == ErrorKind::cancelled) throw;
    Error error{cause.kind,
                formatted("nothing was checked, since no table can be created in {}: {}",
                          to_string(fixture.subject().schema), cause.what()),
                cause.native_code};
    error.statement = cause.statement;
    throw Error{error};
  }
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  switch (verdict) {
    case Verdict::passed: return "passed";
    case Verdict::refused: return "refused";
    case Verdict::skipped: return "skipped";
    case Verdict::failed: break;
  }
  return "failed";
}

std::vector<std::string> group_names(const std::vector<Check>& more_checks) {
  std::vector<std::string> names;
  for (const Check& check : all_checks(more_checks)) {
    if (!std::ranges::contains(names, check.group)) names.push_back(check.group);
  }
  return names;
}

std::vector<Result> run(const Subject& subject, const Settings& settings) {
  Fixture fixture{subject, settings};
  require_a_table(fixture);
  std::vector<Result> results;
  const auto report = [&](Result result) {
    if (settings.on_result) settings.on_result(result);
    results.push_back(std::move(result));
  };
  for (const Check& check : all_checks(settings.more_checks)) {
    if (!settings.groups.empty() && !std::ranges::contains(settings.groups, check.group)) continue;
    report({check.group, check.name, run_check(fixture, check)});
  }
  report({"cleanup", "scratch tables are dropped", outcome_of([&] { fixture.clean_up(); })});
  return results;
}

// Letters that even a Latin-1 database has.
void try_text(Session& session, const Relation& table) {
  // In UTF-16, a byte of Ø or Ú looks like half of a pair, and some drivers then miscount.
  const std::string sent = "Østfold, Último, Zürich, São Tomé";
  const std::string query =
      formatted("SELECT {} AS sluice_text, COUNT(*) AS sluice_count FROM ({}) sluice_all WHERE 1 = 0",
                session.literal_sql({.kind = TypeKind::text}, sent), session.select_sql({table}));
  const std::string found = session.fetch(query).at(0).at(0).value_or("");
  if (found != sent)
    throw Error{
        ErrorKind::fatal,
        formatted("the text '{}' came back as '{}'; set the driver's character set to UTF-8 or UTF-16", sent, found)};
}

std::vector<Right> try_rights(const Subject& subject, const Settings& settings) {
  Fixture fixture{subject, settings};
  std::vector<Right> rights;
  const auto may = [&](std::string action, const std::function<void()>& work) {
    Right right{std::move(action)};
    try {
      work();
    } catch (const Error& error) {
      right.refusal = error;
    }
    return !rights.emplace_back(std::move(right)).refusal;
  };

  const Relation table = fixture.scratch();
  const std::string sql = fixture.session().relation_sql(table);
  if (!may("use or create the schema", [&] { fixture.prepare_schema(); })) return rights;
  if (!may("create a table",
           [&] { fixture.session().create_table({.relation = table, .columns = {integer_column("n")}}); })) {
    return rights;
  }
  may("insert, update, read and delete rows", [&] {
    fixture.session().execute(formatted("INSERT INTO {} VALUES (1)", sql));
    fixture.session().execute(formatted("UPDATE {} SET n = 2 WHERE n = 1", sql));
    fixture.session().fetch("SELECT n FROM " + sql);
    fixture.session().execute(formatted("DELETE FROM {} WHERE n = 2", sql));
  });
  may("send and receive text beyond ASCII", [&] { try_text(fixture.session(), table); });
  may("create a view", [&] { fixture.session().create_view(fixture.scratch_view(), "SELECT n FROM " + sql); });
  may("drop a table", [&] { fixture.clean_up(); });
  return rights;
}

}  // namespace sluice::conformance
