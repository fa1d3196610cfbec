#include "core/state/catalog.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace sluice {
namespace {

using std::chrono::steady_clock;

// Someone may alter a table during a long run.
constexpr std::chrono::minutes columns_trusted_for{2};

}  // namespace

Catalog::Schema& Catalog::schema_of(const Relation& relation) {
  const Relation name = relation.sibling("");
  if (const auto known = schemas_.find(name); known != schemas_.end()) return known->second;

  Schema schema;
  const auto asked = steady_clock::now();
  for (Table& table : warehouse_.call({}, [&](Session& session) { return session.list_tables(name); })) {
    if (is_scratch_name(table.name)) schema.scratch.push_back(table.name);
    std::string key = folded_name(table.name);
    schema.tables.emplace(std::move(key), std::move(table));
  }
  round_trip_ = std::min<Seconds>(round_trip_.value_or(Seconds::max()), steady_clock::now() - asked);
  schema.exists = !schema.tables.empty();
  schema.has_ledger = schema.tables.contains(StateTables{name}.ledger().name);
  if (!schema.has_ledger) schema.ledger.emplace();
  return schemas_.emplace(name, std::move(schema)).first->second;
}

Table Catalog::listed(const Relation& relation) {
  const std::scoped_lock lock{mutex_};
  const auto& tables = schema_of(relation).tables;
  const auto found = tables.find(folded_name(relation.name));
  return found != tables.end() ? found->second : Table{};
}

void Catalog::describe_ahead(const std::vector<Relation>& relations) {
  if (!warehouse_.capabilities().describes_many || relations.empty()) return;
  const std::vector<Table> tables =
      warehouse_.call({}, [&](Session& session) { return session.describe_tables(relations, Detail::no_columns); });
  const std::scoped_lock lock{mutex_};
  for (const auto& [relation, table] : std::views::zip(relations, tables)) {
    if (table.exists()) described_[{warehouse_.config().name, relation}] = {table, true, steady_clock::now()};
  }
}

Table Catalog::described(Warehouse& home, const Relation& relation, Detail detail, const CallOptions& call_options) {
  const std::pair key{home.config().name, relation};
  std::unique_lock lock{mutex_};
  Description known = described_[key];
  lock.unlock();
  const bool lacks_columns =
      known.table.columns.empty() || steady_clock::now() > known.columns_read + columns_trusted_for;
  if (detail != Detail::only_columns && !known.has_all_but_columns) {
    known.table =
        home.call(call_options, [&](Session& session) { return session.describe_tables({relation}, detail).at(0); });
    // A hook may yet create what is missing.
    known.has_all_but_columns = known.table.exists();
  } else if (detail != Detail::no_columns && lacks_columns) {
    known.table.columns = home.call(call_options, [&](Session& session) { return columns_of(session, relation); });
  } else {
    return known.table;
  }
  known.columns_read = steady_clock::now();
  lock.lock();
  return (described_[key] = std::move(known)).table;
}

void Catalog::forget_columns() {
  extents_.forget();
  const std::scoped_lock lock{mutex_};
  for (Description& each : described_ | std::views::values) each.table.columns.clear();
}

void Catalog::forget_columns(const Relation& relation) {
  const std::scoped_lock lock{mutex_};
  described_[{warehouse_.config().name, relation}].table.columns.clear();
}

Seconds Catalog::round_trip() {
  const std::scoped_lock lock{mutex_};
  return round_trip_.value_or(Seconds{});
}

std::span<const LedgerEntry> Catalog::entries(const StateTables& tables, std::string_view key) {
  const std::scoped_lock lock{mutex_};
  Schema& schema = schema_of(tables.schema);
  if (!schema.ledger) {
    schema.ledger = warehouse_.call({}, [&](Session& session) { return session.read_ledger(tables.ledger(), {}); });
    if (!std::ranges::is_sorted(*schema.ledger, {}, &LedgerEntry::model)) {
      std::ranges::sort(*schema.ledger, {}, &LedgerEntry::model);
    }
  }
  return std::ranges::equal_range(*schema.ledger, key, std::less{}, &LedgerEntry::model);
}

std::vector<std::pair<Relation, Grant>> Catalog::scratch_tables(const StateNames& names) {
  const std::scoped_lock lock{mutex_};
  const StateNames former{names.target()};
  std::vector<std::pair<Relation, Grant>> found;
  for (const Relation& schema : std::set{names.tables().schema, former.tables().schema}) {
    for (const std::string& table : schema_of(schema).scratch) {
      const auto grant = names.grant_of_scratch(table).or_else([&] { return former.grant_of_scratch(table); });
      if (grant) found.emplace_back(schema.sibling(table), *grant);
    }
  }
  return found;
}

std::vector<Relation> Catalog::private_flags(const StateTables& tables) {
  const std::scoped_lock lock{mutex_};
  std::vector<Relation> found;
  for (const std::string& name : schema_of(tables.schema).tables | std::views::keys) {
    if (is_private_flags_name(name)) found.push_back(tables.schema.sibling(name));
  }
  return found;
}

void Catalog::prepare_schema(const Relation& relation, const CallOptions& call_options) {
  const std::scoped_lock lock{mutex_};
  Schema& schema = schema_of(relation);
  if (schema.exists) return;
  warehouse_.call(call_options, [&](Session& session) { session.create_schema(relation.sibling("")); });
  schema.exists = true;
}

void Catalog::prepare_ledger(const StateTables& tables, const CallOptions& call_options) {
  prepare_schema(tables.schema, call_options);
  const std::scoped_lock lock{mutex_};
  Schema& schema = schema_of(tables.schema);
  if (schema.has_ledger) return;
  warehouse_.call(call_options, [&](Session& session) { session.create_ledger(tables.ledger()); });
  schema.has_ledger = true;
}

}  // namespace sluice
