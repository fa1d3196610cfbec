// Publishing, the fence, the ledger and replacing a table, one step at a time.

#include <algorithm>
#include <limits>

#include "plugin-api/conformance/trial_model.hpp"

namespace sluice::conformance {
namespace {

void publish_replaces_its_range(Fixture& fixture) {
  TrialModel model = leased_model(fixture);
  Session& session = fixture.session();
  expect_same("the rows that a publish reports", std::to_string(session.publish(model.replacing(one_day(0), 2)).rows),
              "2");
  model.expect_days(session, "after publishing a query", "2111");
  model.expect_recorded("after publishing a query", "2");
  session.publish(model.replacing_from_stages({1, 3}, 3));
  model.expect_days(session, "after publishing two stages", "2331");
  session.publish(model.removing(one_day(3)));
  session.publish(model.removing(one_day(3)));
  model.expect_days(session, "after publishing an empty day", "233-");
  model.expect_entries(session, "after four publishes", 4);
}

void merge_replaces_its_keys(Fixture& fixture) {
  TrialModel model = leased_model(fixture);
  Session& session = fixture.session();
  Publish merge = model.replacing_from_stages(one_day(1), 2);
  merge.remove.clear();
  merge.key = {model.table().column("row_id").name};
  for (const Relation& table : {merge.target, merge.stages.front()}) {
    session.execute(formatted("UPDATE {} SET row_id = NULL WHERE row_id = 2", session.relation_sql(table)));
  }
  session.publish(merge);
  session.execute(formatted("UPDATE {} SET row_id = 2 WHERE row_id IS NULL", model.table().sql));
  model.expect_days(session, "after a merge in which row 2 had a NULL key", "1211");
}

void failed_insert_keeps_rows(Fixture& fixture) {
  TrialModel model = leased_model(fixture);
  Session& session = fixture.session();
  Publish failing = model.replacing(one_day(0), 2);
  failing.query = "SELECT row_id, batch_day, row_version FROM " + session.relation_sql(fixture.scratch());
  expect_error("a publish whose query reads a missing table", std::nullopt, [&] { session.publish(failing); });
  model.expect_days(session, "after a failed INSERT", "1111");
  // This would commit a DELETE that the failure had left open.
  session.publish(model.replacing(one_day(3), 3));
  model.expect_days(session, "after the next publish", "1113");
  model.expect_entries(session, "after a failed publish and a good one", 1);
}

void short_stage_keeps_rows(Fixture& fixture) {
  TrialModel model = leased_model(fixture);
  Publish publish = model.replacing_from_stages(one_day(0), 2);
  ++publish.staged_rows;
  expect_error("a publish that finds fewer rows than were staged", std::nullopt,
               [&] { fixture.session().publish(publish); });
  model.expect_days(fixture.session(), "after that publish", "1111");
  model.expect_entries(fixture.session(), "after that publish", 0);
}

void repeat_changes_nothing(Fixture& fixture) {
  TrialModel model = leased_model(fixture, {0, 2});
  Session& session = fixture.session();
  Publish publish = model.inserting(one_day(2), 2);
  session.publish(publish);
  publish.commit.repeated = true;
  session.publish(publish);
  model.expect_days(session, "after repeating a commit that went through", "112-");

  Publish never_sent = model.inserting(one_day(3), 3);
  never_sent.commit.repeated = true;
  session.publish(never_sent);
  model.expect_days(session, "after repeating a commit that never arrived", "1123");
  model.expect_entries(session, "after two commits, each repeated", 2);

  publish.commit.repeated = false;
  expect_error("a commit with an older sequence", ErrorKind::fenced, [&] { session.publish(publish); });
  model.expect_days(session, "after that commit", "1123");
}

void expect_holder(Session& session, const Lease& wanted, std::string_view when) {
  const Lease found = session.read_lease(wanted.fence);
  expect_same(formatted("the lease {}, as owner@epoch", when), formatted("{}@{}", found.owner, found.epoch),
              formatted("{}@{}", wanted.owner, wanted.epoch));
}

void lease_has_one_holder(Fixture& fixture) {
  using std::chrono::milliseconds;
  Session& session = fixture.session();
  const Lease none = session.read_lease(fixture.scratch());
  expect(none.owner.empty() && none.epoch == 0, "a missing fence table must read as a free lease with epoch 0");
  const auto skew =
      std::chrono::floor<milliseconds>(std::chrono::system_clock::now()).time_since_epoch() - milliseconds{none.now_ms};
  expect(std::chrono::abs(skew) < std::chrono::days{1},
         formatted("the server's clock, {}, is not milliseconds since 1970", none.now_ms));

  const Lease first{.fence = none.fence, .owner = "first run", .epoch = none.now_ms};
  session.take_lease(none, first);
  session.take_lease(none, first);  // As after a lost reply.
  expect_error("taking a lease that was taken meanwhile", ErrorKind::fenced,
               [&] { session.take_lease(none, {.fence = none.fence, .owner = "late run", .epoch = first.epoch}); });
  session.renew_lease(first);
  expect_holder(session, first, "after it was taken");
  expect(session.read_lease(none.fence).renewed_ms >= none.now_ms, "renewing a lease did not record the server's time");

  const Lease second{.fence = none.fence, .owner = "second run's", .epoch = first.epoch + 1};
  session.take_lease(session.read_lease(none.fence), second);
  expect_error("renewing a lease that was lost", ErrorKind::fenced, [&] { session.renew_lease(first); });
  session.release_lease(first);
  expect_holder(session, second, "after its former holder released it");
  session.release_lease(second);
  expect_holder(session, {.fence = none.fence, .epoch = second.epoch}, "after its holder released it");
}

void fence_stops_former_holder(Fixture& fixture) {
  TrialModel model = leased_model(fixture);
  Session& session = fixture.session();
  Publish publish = model.replacing(one_day(0), 2);
  publish.commit.slot = SLUICE_WRITER_SLOTS;
  const Lease successor = take_over(fixture, model.lease());
  expect_error("a publish by a run that lost its lease", ErrorKind::fenced, [&] { session.publish(publish); });
  model.expect_days(session, "after a fenced publish", "1111");
  model.expect_entries(session, "after a fenced publish", 0);
  publish.commit.lease = successor;
  session.publish(publish);
  model.expect_days(session, "after the new holder's publish", "2111");
}

std::string listing(std::vector<LedgerEntry> entries) {
  std::ranges::sort(entries, {}, &LedgerEntry::sequence);
  return join(entries, " ", [](const LedgerEntry& entry) { return formatted("{}#{}", entry.model, entry.sequence); });
}

void ledger_keeps_entries(Fixture& fixture) {
  using Limits = std::numeric_limits<std::int64_t>;
  TrialModel model = leased_model(fixture);
  Session& session = fixture.session();
  expect(session.read_ledger(fixture.scratch(), {}).empty(), "a missing ledger has entries");

  const std::string awkward = "it's \\ \"ü\"";
  const LedgerEntry full{7,
                         awkward,
                         "build",
                         "done",
                         Limits::min(),
                         Limits::max(),
                         " a\nb ",
                         1LL << 40,
                         "digest",
                         std::string(8000, 'x'),
                         "request",
                         1'700'000'000'000,
                         1};
  const LedgerEntry bare{.model = "other", .sequence = 2};
  Commit commit = model.commit();
  commit.entries = {full, bare, {.model = "other", .sequence = 3}};
  session.publish({.commit = commit});
  session.create_ledger(model.ledger());
  expect(session.read_ledger(model.ledger(), {awkward}) == std::vector{full},
         "an entry with every field set came back changed");
  expect(std::ranges::contains(session.read_ledger(model.ledger(), {"other", "none"}), bare),
         "an entry with empty fields came back changed");

  commit = model.commit();
  commit.entries = {{.model = "other", .sequence = 4}};
  commit.compact_models = {"other", "none"};
  session.publish({.commit = commit});
  expect_same("the entries after compacting one model", listing(session.read_ledger(model.ledger(), {})),
              awkward + "#1 other#4");
}

Replace rebuild(Fixture& fixture, TrialModel& model, const Relation& target, const std::string& query) {
  const Relation build = fixture.scratch();
  fixture.session().stage({.relation = build, .query = query});
  return {.intent = model.commit(1), .commit = model.commit(2), .target = target, .build = {.relation = build}};
}

void replace_keeps_views(Fixture& fixture) {
  TrialModel model = leased_model(fixture);
  Session& session = fixture.session();
  const Relation view = fixture.scratch_view();
  session.create_view(view, "SELECT row_id, row_version FROM " + model.table().sql);
  Replace replace = rebuild(fixture, model, model.table().relation, model.query(one_day(1), 2));
  session.replace(replace);
  model.expect_days(session, "after replacing the table", "-2--");
  expect_same("the rows of a view over it", text_of(session.fetch(session.select_sql({.relation = view}))), "2:2 3:2");

  const std::vector<LedgerEntry> recorded = session.read_ledger(model.ledger(), {});
  expect(std::ranges::contains(recorded, replace.commit.sequence, &LedgerEntry::sequence),
         "the replace was not recorded");
  replace.intent.repeated = replace.commit.repeated = true;
  session.replace(replace);
  model.expect_days(session, "after repeating that", "-2--");
  model.expect_entries(session, "after repeating that", recorded.size());
}

void replace_changes_columns(Fixture& fixture) {
  TrialModel model = leased_model(fixture);
  Session& session = fixture.session();
  const std::string query = formatted("SELECT row_id AS new_id FROM {} WHERE row_id < 2", fixture.source().sql);
  for (const Relation& target : {model.table().relation, fixture.scratch()}) {
    session.replace(rebuild(fixture, model, target, query));
    const ScratchTable table = fixture.describe(target);
    expect_same("the columns after a replace", to_lower(join(column_names(table.columns), " ")), "new_id");
    expect_same("the rows after a replace", text_of(session.fetch("SELECT new_id FROM " + table.sql)), "0 1");
  }
}

void fence_stops_replace(Fixture& fixture) {
  TrialModel model = leased_model(fixture);
  const Replace replace = rebuild(fixture, model, model.table().relation, model.query({}, 2));
  take_over(fixture, model.lease());
  expect_error("a replace by a run that lost its lease", ErrorKind::fenced,
               [&] { fixture.session().replace(replace); });
  model.expect_days(fixture.session(), "after a fenced replace", "1111");
}

}  // namespace

std::vector<Check> publish_checks() {
  return {
      {"publish", "a publish replaces its range and no more", publish_replaces_its_range},
      {"publish", "a merge replaces the rows with its keys", merge_replaces_its_keys},
      {"publish", "a repeated commit is applied once", repeat_changes_nothing},
      {"rollback", "a failed INSERT keeps the old rows", failed_insert_keeps_rows},
      {"rollback", "a short stage keeps the old rows", short_stage_keeps_rows},
      {"fence", "a lease has one holder", lease_has_one_holder},
      {"fence", "a former holder cannot publish", fence_stops_former_holder},
      {"fence", "a former holder cannot replace", fence_stops_replace},
      {"ledger", "entries come back as they were recorded", ledger_keeps_entries},
      {"replace", "a replace keeps views working, and can be repeated", replace_keeps_views},
      {"replace", "a replace may change columns, or make the table", replace_changes_columns},
  };
}

}  // namespace sluice::conformance
