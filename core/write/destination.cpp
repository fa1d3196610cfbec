#include "core/write/destination.hpp"

#include <algorithm>

#include "core/plan/schema_change.hpp"
#include "core/write/purge_guard.hpp"

namespace sluice {
namespace {

/// The types that the warehouse would choose for columns from elsewhere. Only creating a table shows them.
std::vector<Column> as_stored(ClaimedTable& table, const std::vector<Column>& foreign) {
  const Relation sample = table.names().build(table.epoch(), 1);
  const Table described = table.call([&](Session& session) {
    session.create_table({.relation = sample, .role = Role::stage, .columns = foreign});
    return session.describe_table(sample);
  });
  table.drop({sample});
  return described.columns;
}

/// A column that was once copied as text stays text until the table is rebuilt.
std::vector<Column> keeping_text(std::vector<Column> foreign, const std::vector<Column>& stored) {
  for (Column& column : foreign) {
    const Column* old = find_column(stored, column.name);
    if (old != nullptr && old->kind == TypeKind::text && column.kind == TypeKind::text && old->own_type.empty())
      column.own_type.clear();
  }
  return foreign;
}

/// Returns the columns of `relation` afterwards.
std::vector<Column> change_schema(const WriteTask& task, const Relation& relation, const std::vector<Column>& wanted,
                                  std::vector<Column> stored) {
  ClaimedTable& table = task.table;
  const OnSchemaChange policy = table.model().on_schema_change;
  const SchemaChange change = plan_schema_change(policy, wanted, stored);
  for (const std::string& note : change.notes) log::remind(table.call_options().subject, note);
  if (change.steps.empty()) return stored;
  if (!task.plan.builds_aside()) task.saver->save_table();
  // DDL cannot be fenced, so an empty commit at least stops a run that has already lost its lease.
  table.record({});
  table.forget_columns();
  table.call([&](Session& session) {
    // Planned again on each attempt, since a step may have gone through although its reply was lost.
    stored = own_columns(table.model(), session.describe_table(relation).columns);
    for (const auto& [alteration, column] : plan_schema_change(policy, wanted, stored).steps) {
      session.alter_table(relation, alteration, column);
    }
    stored = own_columns(table.model(), session.describe_table(relation).columns);
  });
  return stored;
}

std::vector<Column> create_empty(const WriteTask& task, const Relation& relation, const JobSource& source) {
  ClaimedTable& table = task.table;
  record_creation(task, relation);
  const Table created = table.call([&](Session& session) {
    TableSpec spec = table.spec_for(relation);
    source.shape(session, spec);
    session.create_table(spec);
    return session.describe_table(relation);
  });
  return created.columns;
}

}  // namespace

Relation destination_of(const ModelPlan& plan, const ModelFacts& facts, ClaimedTable& table) {
  return plan.destination == Destination::rebuild ? table.names().build(table.epoch())
                                                  : facts.relation_for(plan.destination);
}

void check_same_names(const ModelFacts& facts, std::vector<Column> given) {
  const std::vector<Column>& stored = facts.table.columns;
  for (Column& column : given) {
    if (const Column* same = find_column(stored, column.name)) column = *same;
  }
  plan_schema_change(OnSchemaChange::fail, given, stored);
}

void record_creation(const WriteTask& task, const Relation& relation) {
  const ModelFacts& facts = task.facts;
  if (task.plan.builds_aside()) {
    RebuildStep step{.build = relation.name, .definition = facts.model.whole_definition()};
    // A run that is already under way may publish rows that are newer than the rebuild's.
    if (!facts.other_claims.empty()) step.since = std::ranges::min(facts.other_claims, {}, &OtherRunClaim::epoch).epoch;
    task.table.record({step});
  } else if (!facts.history.live.empty() || !facts.history.landed.empty() ||
             !facts.history.partition_fingerprints.empty()) {
    // Someone dropped the table. Its ledger is cleared first, or a kill would leave an empty table recorded as loaded.
    task.table.record({Invalidation{}});
  }
}

JobDestination prepare_destination(const WriteTask& task, JobSource& source) {
  const auto& [plan, facts, table] = std::tie(task.plan, task.facts, task.table);
  const Relation relation = destination_of(plan, facts, table);
  std::vector<Column> given = source.describe(table.call_options());
  if (plan.keeps_column_names) check_same_names(facts, given);
  if (facts.is_truncated && !plan.builds_aside()) table.record({Invalidation{}});
  source.write_to(given);
  const Table& existing = facts.table_for(plan.destination);
  if (own_columns(facts.model, given).size() < given.size())
    throw ConfigError{facts.model.where,
                      "a history adds the columns valid_from and valid_to; rename those of the query"};
  std::vector<Column> stored =
      own_columns(facts.model, existing.exists() ? existing.columns : create_empty(task, relation, source));
  if (plan.method.streams_rows && !same_columns(given, stored))
    given = as_stored(table, keeping_text(std::move(given), stored));
  stored = change_schema(task, relation, given, stored);

  std::vector<Column> filled = stored;
  std::erase_if(filled, [&](const Column& column) { return find_column(given, column.name) == nullptr; });
  source.write_to(filled);
  if (plan.method.merges && filled.size() < stored.size() && !table.warehouse().capabilities().update_by_key) {
    throw Error{
        ErrorKind::fatal,
        "this adapter merges by DELETE and INSERT, which would erase the columns that the model no longer gives; "
        "give them again, or drop them with on_schema_change = \"sync_all_columns\" or --full-refresh"};
  }
  if (!plan.builds_aside()) configure_table(table.warehouse(), table.call_options(), facts.model);
  check_oldest_window(plan, facts, task.request, table, source);
  return {relation, stored, filled};
}

}  // namespace sluice
