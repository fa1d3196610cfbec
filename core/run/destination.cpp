#include "core/run/destination.hpp"

#include <algorithm>

#include "core/plan/schema_change.hpp"
#include "core/rows/audits.hpp"
#include "core/rows/delegated_rows.hpp"
#include "core/rows/shrink.hpp"

namespace sluice {
namespace {

/// The types that the warehouse would choose for columns from elsewhere. Only creating a table shows them.
std::vector<Column> as_stored(ClaimedTable& table, const std::vector<Column>& foreign) {
  const Relation sample = table.names().build(table.grant(), 1);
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
std::vector<Column> change_schema(ClaimedTable& table, const Relation& relation, const std::vector<Column>& wanted,
                                  std::vector<Column> stored) {
  const OnSchemaChange policy = table.model().on_schema_change;
  const SchemaChange change = plan_schema_change(policy, wanted, stored);
  for (const std::string& note : change.notes) log::warn(table.call_options().subject, note);
  if (change.steps.empty()) return stored;
  // DDL cannot be fenced, so an empty commit at least stops a run that has already lost its lease.
  table.record({});
  table.forget_columns();
  table.call([&](Session& session) {
    // Planned again on each attempt, since a step may have gone through although its reply was lost.
    stored = session.describe_table(relation).columns;
    for (const auto& [alteration, column] : plan_schema_change(policy, wanted, stored).steps) {
      session.alter_table(relation, alteration, column);
    }
    stored = session.describe_table(relation).columns;
  });
  table.catch_up();
  return stored;
}

/// For a copy that is replaced as a whole, and so has no old rows whose types could be outgrown.
void check_same_names(const ModelFacts& facts, std::vector<Column> given) {
  const std::vector<Column>& stored = facts.table.columns;
  for (Column& column : given) {
    if (const Column* same = find_column(stored, column.name)) column = *same;
  }
  plan_schema_change(OnSchemaChange::fail, given, stored);
}

void record_creation(const ModelPlan& plan, const ModelFacts& facts, ClaimedTable& table, const Relation& relation) {
  if (plan.builds_aside()) {
    LedgerEntry entry = ledger_entry(EntryKind::building, all_time, relation.name);
    entry.definition = facts.model.whole_definition();
    // A run that is already under way may publish rows that are newer than the rebuild's.
    if (!facts.rivals.empty()) add_note(entry, "began", std::ranges::min(facts.rivals, {}, &Rival::grant).grant);
    table.record({entry});
  } else if (!facts.history.live.empty() || !facts.history.landed.empty() ||
             !facts.history.partition_fingerprints.empty()) {
    // Someone dropped the table. Its ledger is cleared first, or a kill would leave an empty table recorded as loaded.
    table.record({ledger_entry(EntryKind::due)});
  }
}

std::vector<Column> create_empty(const ModelPlan& plan, const ModelFacts& facts, ClaimedTable& table,
                                 const Relation& relation, const JobSource& source) {
  record_creation(plan, facts, table, relation);
  const Table created = table.call([&](Session& session) {
    TableSpec spec = table.spec_for(relation);
    source.shape(session, spec);
    session.create_table(spec);
    return session.describe_table(relation);
  });
  table.catch_up();
  return created.columns;
}

// No fence can guard DDL that commits by itself, so the lease is checked just before.
std::int64_t overwrite(const ModelFacts& facts, ClaimedTable& table, RowSource& source) {
  // The new table copies the old one's grants, so it never has one that the model has taken away.
  configure_table(table.warehouse(), table.call_options(), facts.model);
  TableSpec spec = table.spec_for(facts.relation);
  spec.overwrites = true;
  table.check_held();
  const std::int64_t rows = table.call([&](Session& session) { return source.build(session, spec); });
  table.catch_up();
  return rows;
}

}  // namespace

Relation destination_of(const ModelPlan& plan, const ModelFacts& facts, ClaimedTable& table) {
  return plan.destination == Destination::rebuild ? table.names().build(table.grant())
                                                  : facts.relation_for(plan.destination);
}

JobDestination prepare_destination(const ModelPlan& plan, const ModelFacts& facts, ClaimedTable& table,
                                   JobSource& source) {
  const Relation relation = destination_of(plan, facts, table);
  if (auto* const delegated = dynamic_cast<DelegatedRows*>(&source)) {
    if (!facts.table_for(plan.destination).exists()) record_creation(plan, facts, table, relation);
    table.check_held();
    if (delegated->prepare(plan, relation, table)) table.see_everything();
    return {relation};
  }
  std::vector<Column> given = source.describe(table.call_options());
  if (plan.keeps_column_names) check_same_names(facts, given);
  if (plan.method.landing == Landing::buffer) return {relation, given, given};
  if (facts.is_truncated && !plan.builds_aside()) table.record({ledger_entry(EntryKind::due)});
  source.write_to(given);
  const Table& existing = facts.table_for(plan.destination);
  std::vector<Column> stored =
      existing.exists() ? existing.columns : create_empty(plan, facts, table, relation, source);
  if (plan.method.streams_rows && !same_columns(given, stored))
    given = as_stored(table, keeping_text(std::move(given), stored));
  stored = change_schema(table, relation, given, stored);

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
  return {relation, stored, filled};
}

std::int64_t build_whole(const ModelPlan& plan, const ModelFacts& facts, ClaimedTable& table, RowSource& source) {
  const std::vector<InputTable> inputs = named_inputs(facts.project, facts.model, table.warehouse());
  std::vector<Relation> attempts;
  try {
    LedgerEntry entry = ledger_entry(EntryKind::whole);
    entry.definition = plan.model->whole_definition();
    add_payload(entry, versions_read(facts.upstream, nullptr, all_time).text());
    note_consequences(entry, facts.model, plan.restates);
    if (plan.overwrites) {
      entry.rows = overwrite(facts, table, source);
      table.record_later(entry);
      return entry.rows;
    }
    table.call([&](Session& session) {
      // A new name each time, since an attempt that seemed to fail may still be running.
      const Relation& build = attempts.emplace_back(table.names().build(table.grant(), attempts.size()));
      entry.rows = source.build(session, table.spec_for(build));
      run_audits(session, plan, inputs, {build});
      check_table_shrink(session, facts, build);
    });
    table.replace(attempts.back(), entry);
    table.drop_later(attempts);
    return entry.rows;
  } catch (...) {
    table.drop(attempts);
    throw;
  }
}

void create_view(Session& session, const Relation& view, const std::string& query, bool replaces_table) {
  replaces_table = replaces_table && session.describe_table(view).kind == TableKind::table;
  // The table is not given up for a view that cannot be made.
  if (replaces_table) session.describe_query(query);
  try {
    session.create_view(view, query);
  } catch (const Error& refusal) {
    // Some adapters replace a table in one step, and keep the views that read it. For the others, it is dropped first.
    if (!replaces_table || (refusal.kind != ErrorKind::fatal && refusal.kind != ErrorKind::not_found)) throw;
    try {
      session.drop({view}, TableKind::table);
    } catch (const Error& error) {
      throw Error{error.kind == ErrorKind::fatal ? refusal : error};
    }
    session.create_view(view, query);
  }
}

}  // namespace sluice
