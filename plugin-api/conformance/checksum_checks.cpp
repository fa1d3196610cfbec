// What `changes` needs of an adapter.

#include <algorithm>
#include <array>
#include <map>

#include <sluice/sdk/text.hpp>

#include "plugin-api/conformance/fixture.hpp"

namespace sluice::conformance {
namespace {

void require_checksums(const Fixture& fixture) {
  if (!fixture.subject().capabilities.checksums) throw CheckEnded{Verdict::skipped, "checksums is not declared"};
}

void checksums_show_every_edit(Fixture& fixture) {
  require_checksums(fixture);
  const Cell null;
  const Row other{"2", "5", "b", "c"};
  const std::vector<std::pair<std::string, Rows>> versions{
      {"the first rows", {{"1", "0", "a", ""}, other}},
      {"a deleted row", {other}},
      {"a repeated row", {{"1", "0", "a", ""}, other, other}},
      {"the other row repeated", {{"1", "0", "a", ""}, {"1", "0", "a", ""}, other}},
      {"NULL for 0", {{"1", null, "a", ""}, other}},
      {"-1 for 0", {{"1", "-1", "a", ""}, other}},
      {"NULL for empty text", {{"1", "0", "a", null}, other}},
      {"another letter case", {{"1", "0", "A", ""}, other}},
      {"a trailing blank", {{"1", "0", "a ", ""}, other}},
      {"values swapped between columns", {{"1", "0", "", "a"}, other}},
      {"values swapped between rows", {{"1", "5", "a", ""}, {"2", "0", "b", "c"}}},
  };
  const ScratchTable table = fixture.create(
      {integer_column("edition"), integer_column("row_id"), integer_column("n"), text_column("a"), text_column("b")});
  const auto insert = [&](std::size_t edition, Rows rows) {
    for (Row& row : rows) row.insert(row.begin(), std::to_string(edition));
    fixture.insert(table, rows);
  };
  for (std::size_t edition = 0; edition < versions.size(); ++edition) insert(edition, versions[edition].second);
  insert(versions.size(), {other, versions.front().second.front()});

  Session& session = fixture.session();
  std::map<std::size_t, Row> sums;
  for (const Row& row :
       session.fetch(session.checksums_sql({.relation = table.relation,
                                            .key = {table.column("edition").name},
                                            .columns = {table.columns.begin() + 1, table.columns.end()}}))) {
    expect(row.size() > 2, "a group has no sum");
    for (const Cell& cell : row) {
      expect(cell && cell->find_first_not_of("-0123456789") == std::string::npos,
             "a sum is not written as a whole number");
    }
    sums[static_cast<std::size_t>(to_integer(row.front()))] = {row.begin() + 1, row.end()};
  }
  expect(sums.size() == versions.size() + 1, "there is not one row for each value of the key");
  const Checksums of_table{.relation = table.relation, .columns = table.columns};
  const Checksums of_query{.columns = table.columns, .query = session.select_sql({table.relation})};
  expect(session.fetch(session.checksums_sql(of_query)) == session.fetch(session.checksums_sql(of_table)),
         "a query has another checksum than the table that it reads");
  expect(sums[0] == sums[versions.size()], "the same rows in another order have another checksum");
  for (std::size_t edition = 0; edition < versions.size(); ++edition) {
    expect(to_integer(sums[edition].front()) == std::ssize(versions[edition].second), "a group's count is wrong");
    for (std::size_t earlier = 0; earlier < edition; ++earlier) {
      expect(sums[edition] != sums[earlier],
             formatted("a checksum does not tell {} from {}", versions[edition].first, versions[earlier].first));
    }
  }
}

void checksums_are_grouped_by_time(Fixture& fixture) {
  require_checksums(fixture);
  struct Steps {
    Column time;
    std::int64_t step = 0;
    std::array<std::string, 4> values;  ///< The middle two are a step's first and last.
  };
  const Column zoned{.name = "at_time", .kind = TypeKind::timestamp_tz, .scale = 6};
  const Column plain{.name = "at_time", .kind = TypeKind::timestamp, .scale = 6};
  const Column number{.name = "at_time", .kind = TypeKind::integer, .length = 64};
  Session& session = fixture.session();
  for (const auto& [time, step, values] : std::vector<Steps>{
           {plain,
            86'400,
            {"2024-03-01 23:59:59.999999", "2024-03-02 00:00:00", "2024-03-02 23:59:59.999999", "2024-03-03 00:00:00"}},
           {zoned,
            1'800,
            {"2024-03-01 18:29:59+00", "2024-03-01 18:30:00+00", "2024-03-01 18:59:59+00", "2024-03-01 19:00:00+00"}},
           {{.name = "at_time", .kind = TypeKind::date}, 0, {"2024-03-01", "2024-03-02", "2024-03-02", "2024-03-03"}},
           {number, 86'400'000, {"1709337599999", "1709337600000", "1709423999999", "1709424000000"}},
           {text_column("at_time"), 8, {"2024030123", "2024030200", "2024030223", "2024030300"}}}) {
    ScratchTable table;
    try {
      table = fixture.create({time});
    } catch (const Error& error) {
      // An adapter may have no zoned type, which the checks of types report.
      if (time.kind != TypeKind::timestamp_tz || !error.statement.empty()) throw;
      continue;
    }
    for (const std::string& value : values) fixture.insert(table, {{value}});
    std::map<Cell, std::string> counts;
    for (const Row& row : session.fetch(session.checksums_sql(
             {.relation = table.relation, .time = table.columns.at(0), .time_step = step, .columns = table.columns}))) {
      expect(row.at(0) <= row.at(1), "a group's least time is after its greatest");
      counts[row.at(0)] = row.at(2).value_or("NULL");
    }
    expect_same("the rows in each step of a " + table.columns.at(0).type,
                join(counts, " ", [](const auto& group) { return group.second; }), "1 2 1");
  }
}

void stamps_follow_commits(Fixture& fixture) {
  if (!fixture.subject().capabilities.change_stamps)
    throw CheckEnded{Verdict::skipped, "change_stamps is not declared"};
  const ScratchTable table = fixture.create({integer_column("n")});
  Session& session = fixture.session();
  std::vector<std::string> stamps{session.change_stamp(table.relation)};
  for (const std::string& statement :
       {formatted("INSERT INTO {} VALUES (1)", table.sql), formatted("UPDATE {} SET n = 2 WHERE n = 1", table.sql),
        formatted("DELETE FROM {} WHERE n = 2", table.sql)}) {
    session.execute(statement);
    const std::string stamp = session.change_stamp(table.relation);
    expect(!stamp.empty() && std::ranges::find(stamps, stamp) == stamps.end(),
           "the stamp is not new after " + statement);
    stamps.push_back(stamp);
  }
  expect_same("the stamp of a table that nothing has written", session.change_stamp(table.relation), stamps.back());
}

struct Watched {
  std::string version;
  std::string content;
};

Watched watched(Session& session, const Relation& table) {
  const Watch watch = session.watch({table}, {}).at(0);
  expect(watch.kind == TableKind::table && watch.obstacle.empty(),
         "a plain table cannot be watched: " + watch.obstacle);
  const auto row_of = [&](const std::string& query) {
    return query.empty() ? "" : row_text(session.fetch(query).at(0));
  };
  const std::string content = row_of(watch.checksum_sql);
  const std::string version = watch.stamp + row_of(watch.version_sql);
  return {watch.shape + (version.empty() ? content : version), watch.shape + content};
}

void watches_show_every_change(Fixture& fixture) {
  if (!fixture.subject().capabilities.watches) throw CheckEnded{Verdict::skipped, "watches is not declared"};
  const ScratchTable table = fixture.create({integer_column("n"), integer_column("m")});
  Session& session = fixture.session();
  const auto send = [&](std::string_view statement) {
    session.execute(replace_all(std::string{statement}, "@", table.sql));
  };
  send("INSERT INTO @ VALUES (1, 2)");
  Watched before = watched(session, table.relation);
  for (const std::string_view statement :
       {"INSERT INTO @ VALUES (3, NULL)", "INSERT INTO @ VALUES (3, NULL)", "UPDATE @ SET m = 0 WHERE n = 3",
        "UPDATE @ SET n = 2, m = 1 WHERE n = 1", "DELETE FROM @ WHERE n = 3", "DELETE FROM @ WHERE n = 2"}) {
    send(statement);
    const Watched after = watched(session, table.relation);
    expect(after.version != before.version, formatted("the version is the same after {}", statement));
    expect(after.content != before.content, formatted("the checksum is the same after {}", statement));
    before = after;
  }
  expect_same("the version of a table that nothing has written", watched(session, table.relation).version,
              before.version);
  session.alter_table(table.relation, Alteration::add, integer_column("added"));
  expect(watched(session, table.relation).version != before.version, "the version is the same with another column");
  expect(session.watch({table.relation.sibling("sluice_no_such_table")}, {}).at(0).kind == TableKind::missing,
         "a table that does not exist is not missing");
  const SessionFacts facts = session.describe_session();
  expect(!facts.settings.empty(), "the session has no settings");
  expect_same("the settings of the session", session.describe_session().settings, facts.settings);
}

void windows_show_their_own_changes(Fixture& fixture) {
  if (!fixture.subject().capabilities.watches) throw CheckEnded{Verdict::skipped, "watches is not declared"};
  const ScratchTable table = fixture.create({integer_column("n"), integer_column("m")});
  Session& session = fixture.session();
  const Watch watch = session.watch({table.relation}, {}).at(0);
  if (watch.window_checksums_sql.empty()) throw CheckEnded{Verdict::skipped, "its watch has no windows"};
  const std::string n = quoted_name(session.describe_table(table.relation).columns.at(0).name);
  const std::string window = formatted("MOD({}, 2) + (CAST(DATE '1970-01-02' AS DATE) - DATE '1970-01-01')", n);
  const auto sums = [&](const std::string& query) {
    std::map<std::int64_t, std::string> found;
    for (const Row& row : session.fetch(replace_all(query, SLUICE_WINDOW_OF_ROW, window)))
      found[to_integer(row.at(0))] = row_text(row);
    return found;
  };
  for (const char* row : {"(1, 1)", "(2, 2)", "(3, 3)"})
    session.execute(formatted("INSERT INTO {} VALUES {}", table.sql, row));
  for (const std::string& query : {watch.window_checksums_sql, watch.window_versions_sql}) {
    if (query.empty()) continue;
    auto before = sums(query);
    session.execute(formatted("UPDATE {} SET m = m + 1 WHERE n = 3", table.sql));
    auto after = sums(query);
    expect(after.size() == 2 && after[2] != before[2], "a window is the same after one of its rows has changed");
    expect_same("a window that nothing has written", after[1], before[1]);
  }
  session.publish({.target = table.relation,
                   .columns = column_names(session.describe_table(table.relation).columns),
                   .query = session.select_sql({.relation = table.relation}) + formatted(" WHERE {} = 2", n),
                   .windows = formatted("{} >= 3", n)});
  expect_same("the keys after windows were replaced", row_text(session.fetch("SELECT SUM(n) FROM " + table.sql).at(0)),
              "5");
}

}  // namespace

std::vector<Check> checksum_checks() {
  return {
      {"changes", "a checksum shows every kind of edit", checksums_show_every_edit},
      {"changes", "checksums are grouped by steps of each kind of time", checksums_are_grouped_by_time},
      {"changes", "a table's stamp changes with its rows", stamps_follow_commits},
      {"changes", "a watch shows every change to a table", watches_show_every_change},
      {"changes", "a window shows its own changes, and can be replaced", windows_show_their_own_changes},
  };
}

}  // namespace sluice::conformance
