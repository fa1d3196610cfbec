// The capabilities that an adapter may leave out. Each check is skipped without its own.

#include "plugin-api/conformance/trial_model.hpp"

namespace sluice::conformance {
namespace {

void require(bool declared, std::string_view capability) {
  if (!declared) throw CheckEnded{Verdict::skipped, formatted("{} is not declared", capability)};
}

void sessions_take_the_zone(Fixture& fixture) {
  require(fixture.subject().capabilities.session_time_zone && fixture.subject().connect_in_zone, "session_time_zone");
  const Column instant{.name = "instant", .kind = TypeKind::timestamp_tz, .scale = 6};
  const ScratchTable table = fixture.create({instant});
  const ScratchTable copy = fixture.create({instant});
  Session& tokyo = fixture.connect("Asia/Tokyo");
  tokyo.execute(
      formatted("INSERT INTO {} SELECT CAST('2024-03-02 05:00:00' AS {})", table.sql, table.columns.at(0).type));
  const auto expect_instant = [](std::string_view what, Session& reader, const ScratchTable& read) {
    const std::string found = text_of(reader.fetch("SELECT instant FROM " + read.sql));
    expect_same(what, replace_all(found, "+00:00", "+00"), "2024-03-01 20:00:00+00");
  };
  expect_instant("five in the morning in Tokyo, as it is fetched", tokyo, table);
  unless_unsupported([&] { fixture.session().load(copy.relation, tokyo.query("SELECT instant FROM " + table.sql)); });
  expect_instant("the same instant, copied as Arrow", fixture.session(), copy);
}

void merge_updates_its_keys(Fixture& fixture) {
  require(fixture.subject().capabilities.update_by_key, "update_by_key");
  TrialModel model = leased_model(fixture);
  Session& session = fixture.session();
  const ScratchTable table =
      fixture.create({integer_column("a"), integer_column("b"), integer_column("given"), integer_column("kept")});
  const ScratchTable stage = fixture.create({integer_column("given"), integer_column("a"), integer_column("b")});
  const Cell null;
  fixture.insert(table, {{"1", "1", "0", "7"}, {"2", "2", "0", "7"}, {"3", null, "0", "7"}, {"4", null, "0", "7"}});
  fixture.insert(stage, {{"1", "1", "1"}, {"1", "3", null}, {"1", "5", "5"}, {"1", "6", null}});
  const auto merge = [&](std::vector<std::string> columns, std::int64_t staged_rows) {
    for (std::string& column : columns) column = table.column(column).name;
    return session.publish({.commit = model.commit(),
                            .target = table.relation,
                            .columns = columns,
                            .stages = {stage.relation},
                            .staged_rows = staged_rows,
                            .key = {columns.at(0), columns.at(1)},
                            .update = true});
  };
  const auto expect_merged = [&](std::string_view what) {
    expect_same(what, text_of(session.fetch("SELECT * FROM " + table.sql)),
                "1:1:1:7 2:2:0:7 3:NULL:1:7 4:NULL:0:7 5:5:1:NULL 6:NULL:1:NULL");
  };
  expect_same("the rows that a merge reports", std::to_string(merge({"a", "b", "given"}, 4).rows), "4");
  expect_merged("the rows after an update by key");
  merge({"a", "b"}, 4);
  expect_merged("the rows after a merge of the key alone");
  expect_error("a merge that finds fewer rows than were staged", std::nullopt, [&] { merge({"a", "b"}, 5); });
}

void hooks_share_the_publish(Fixture& fixture) {
  TrialModel model = leased_model(fixture);
  Publish publish = model.replacing_from_stages(one_day(0), 2);
  publish.hooks = {formatted("DELETE FROM {} WHERE row_id < 2 OR row_id > 5", model.table().sql)};
  ++publish.staged_rows;
  expect_error("a publish of a short stage", std::nullopt, [&] { fixture.session().publish(publish); });
  model.expect_days(fixture.session(), "after a failed publish with a hook", "1111");
  --publish.staged_rows;
  fixture.session().publish(publish);
  model.expect_days(fixture.session(), "after a publish with a hook", "211-");
}

void indexes_are_made(Fixture& fixture) {
  require(fixture.subject().capabilities.indexes, "indexes");
  TrialModel model = leased_model(fixture);
  Session& session = fixture.session();
  const ScratchTable& table = model.table();
  const auto expect_unique = [&](std::string_view when) {
    expect_error(formatted("a repeated key {}", when), std::nullopt,
                 [&] { session.execute(formatted("INSERT INTO {} {}", table.sql, model.query(one_day(0), 9))); });
  };
  TableSpec spec{.relation = table.relation, .indexes = {{.columns = {table.column("row_id").name}, .unique = true}}};
  session.take_warnings();
  session.configure(spec, TableKind::table);
  if (const auto warnings = session.take_warnings(); !warnings.empty()) throw CheckEnded{Verdict::refused, warnings[0]};
  expect_unique("under a unique index");
  session.configure(spec, TableKind::table);
  session.publish(model.replacing(one_day(0), 2));
  model.expect_days(session, "after a publish under a unique index", "2111");

  spec.relation = fixture.scratch();
  session.stage({.relation = spec.relation, .query = model.query({}, 3)});
  session.replace({.intent = model.commit(1), .commit = model.commit(2), .target = table.relation, .build = spec});
  expect_unique("after a replace");
  model.expect_days(session, "after a replace with a unique index", "3333");
}

void alarm_is_raised(Fixture& fixture) {
  require(fixture.subject().capabilities.select_alarm, "select_alarm");
  Session& session = fixture.session();
  const ScratchTable& source = fixture.source();
  const auto read_before = [&](const std::string& row) {
    const Select select{
        .relation = source.relation, .where = {{source.column("row_id"), Test::before, row}}, .alarm = "sluice_alarm"};
    const ScratchTable copy = fixture.create(source.columns);
    session.execute(formatted("INSERT INTO {} {}", copy.sql, session.select_sql(select)));
  };
  read_before("8");
  std::string said = "no error";
  try {
    read_before("7");
  } catch (const Error& error) {
    said = std::string_view{error.what()}.contains("sluice_alarm") ? "the alarm" : error.what();
  }
  expect_same("what a row outside the slice causes", said, "the alarm");
}

void stage_overwrites(Fixture& fixture) {
  require(fixture.subject().capabilities.overwrites, "overwrites");
  const TrialModel model{fixture};
  Session& session = fixture.session();
  TableSpec spec{.relation = model.table().relation, .query = model.query({0, 3}, 2), .overwrites = true};
  expect_same("the rows that overwriting reports", std::to_string(session.stage(spec)), "6");
  spec.query = "SELECT * FROM " + session.relation_sql(fixture.scratch());
  expect_error("overwriting from a missing table", std::nullopt, [&] { session.stage(spec); });
  model.expect_days(session, "after overwriting, and failing to", "222-");
}

void tables_are_described_together(Fixture& fixture) {
  require(fixture.subject().capabilities.describes_many, "describes_many");
  Session& session = fixture.session();
  const Relation view = fixture.scratch_view();
  session.create_view(view, "SELECT row_id FROM " + fixture.source().sql);
  const std::vector<Relation> relations{view, fixture.scratch(), fixture.source().relation};
  for (const Detail detail : {Detail::all, Detail::no_columns, Detail::only_columns}) {
    const std::vector<Table> tables = session.describe_tables(relations, detail);
    expect(tables.size() == relations.size(), "there is not one description for each table");
    for (std::size_t i = 0; i < tables.size(); ++i) {
      const Table alone = session.describe_table(relations[i]);
      expect((detail == Detail::only_columns || tables[i].kind == alone.kind) &&
                 (detail == Detail::no_columns || tables[i].columns == alone.columns),
             formatted("{} is described otherwise alone than among others", to_string(relations[i])));
    }
  }
}

// There is no second role to read as, so this shows only that the warehouse is asked, and takes the statements.
void grants_are_sent(Fixture& fixture) {
  require(fixture.subject().capabilities.grants, "grants");
  Session& session = fixture.session();
  const Relation table = fixture.create({integer_column("row_id")}).relation;
  const auto grant = [&](const std::string& privilege, const std::string& grantee) {
    session.configure({.relation = table, .grants = {{{privilege, grantee}}}}, TableKind::table);
  };
  for (const char* grantee : {"public", "public", "", ""}) grant("select", grantee);
  expect_error("a grant to a role that does not exist", std::nullopt,
               [&] { grant("select", "sluice_conform_nobody"); });
  expect_error("a privilege that holds other SQL", std::nullopt, [&] { grant("select /* */", "public"); });
}

}  // namespace

std::vector<Check> feature_checks() {
  return {
      {"features", "SQL sees the project's time zone, and Sluice reads UTC", sessions_take_the_zone},
      {"features", "a merge by update keeps the other columns", merge_updates_its_keys},
      {"features", "a hook commits with its publish, or not at all", hooks_share_the_publish},
      {"features", "a unique index is made, and is there after a replace", indexes_are_made},
      {"features", "a row outside a select's slice raises its alarm", alarm_is_raised},
      {"features", "one statement overwrites a table, or leaves it", stage_overwrites},
      {"features", "tables are described together as they are alone", tables_are_described_together},
      {"features", "grants are given and revoked", grants_are_sent},
  };
}

}  // namespace sluice::conformance
