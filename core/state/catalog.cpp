#include "core/state/catalog.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace sluice {
namespace {

using std::chrono::steady_clock;

// Someone may alter a table during a long run.
constexpr std::chrono::minutes columns_trusted_for{2};

// Warehouses limit the length of a list.
constexpr std::size_t keys_per_query = 5'000;

}  // namespace

Catalog::Catalog(Warehouse& warehouse, const Project& project, const std::vector<std::size_t>& selected)
    : warehouse_{warehouse} {
  for (const std::size_t index : selected) {
    const StateNames names = state_names(warehouse, project.models[index]);
    expect(names.tables(), outcome_key(names.key()));
    if (index != selected.front()) continue;
    expect(names.tables(), runs_key(place_of(project, warehouse)));
    expect(names.tables(), reminders_key(place_of(project, warehouse)));
  }
  std::vector<std::size_t> to_visit = selected;
  std::set<std::size_t> visited{selected.begin(), selected.end()};
  while (!to_visit.empty()) {
    const Model& model = project.models[to_visit.back()];
    to_visit.pop_back();
    expect(model);
    for (const Input& input : model.inputs) {
      if (!model.is_incremental() && !model.recipe && warehouse.capabilities().watches)
        expect(state_names(warehouse, model).tables(), change_log_key(warehouse.relation_of(project.node(input))));
      if (input.kind != Input::Kind::model || !visited.insert(input.index).second) continue;
      project.models[input.index].batching ? expect(project.models[input.index]) : to_visit.push_back(input.index);
    }
  }
}

Catalog::Schema& Catalog::schema_of(const Relation& relation) {
  const Relation name = relation.sibling("");
  if (const auto known = schemas_.find(name); known != schemas_.end()) return known->second;

  Schema schema;
  const auto asked = steady_clock::now();
  for (Table& table : warehouse_.call({}, [&](Session& session) { return session.list_tables(name); })) {
    if (is_scratch_name(table.name)) schema.scratch.push_back(table.name);
    if (const auto saved = SavedName::parse(name.sibling(table.name))) schema.saved.push_back(*saved);
    std::string key = folded_name(table.name);
    schema.tables.emplace(std::move(key), std::move(table));
  }
  round_trip_ = std::min<Seconds>(round_trip_.value_or(Seconds::max()), steady_clock::now() - asked);
  schema.exists = !schema.tables.empty();
  schema.has_ledger = schema.tables.contains(StateTables{name}.ledger().name);
  schema.had_ledger = schema.has_ledger;
  return schemas_.emplace(name, std::move(schema)).first->second;
}

Table Catalog::listed(const Relation& relation) {
  const std::scoped_lock lock{mutex_};
  const auto& tables = schema_of(relation).tables;
  const auto found = tables.find(folded_name(relation.name));
  return found != tables.end() ? found->second : Table{};
}

std::vector<Table> Catalog::tables_beside(const Relation& relation) {
  const std::scoped_lock lock{mutex_};
  return schema_of(relation).tables | std::views::values | std::ranges::to<std::vector>();
}

std::vector<SavedName> Catalog::saved_tables(const StateTables& tables) {
  const std::scoped_lock lock{mutex_};
  return schema_of(tables.schema).saved;
}

std::vector<SavedName> Catalog::saved_tables(const StateNames& names) {
  std::vector<SavedName> saved = saved_tables(names.tables());
  std::erase_if(saved, [own = digest(names.key())](const SavedName& each) { return each.model_digest != own; });
  return saved;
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
  std::mutex& turn = describing_[key];
  lock.unlock();
  const std::scoped_lock one_at_a_time{turn};
  lock.lock();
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

void Catalog::expect(const Model& model) {
  const StateNames names = state_names(warehouse_, model);
  const std::scoped_lock lock{mutex_};
  for (const StateNames& each : {names, StateNames{names.target()}}) expected_[each.tables()].insert(each.key());
  if (model.may_be_reused()) expected_[names.tables()].insert(build_key(names.key()));
}

void Catalog::expect(const StateTables& tables, const std::string& key) {
  const std::scoped_lock lock{mutex_};
  expected_[tables].insert(key);
}

Entries Catalog::entries(const StateTables& tables, const std::string& key) {
  const std::scoped_lock lock{mutex_};
  return read(tables, key);
}

void Catalog::note_load(const StateNames& names, const History& history) {
  const std::scoped_lock lock{mutex_};
  Schema& schema = schema_of(names.tables().schema);
  schema.loaded.insert(names.key());
  schema.histories[names.key()].push_back(history);
  described_.erase({warehouse_.config().name, names.target()});
}

const Entries& Catalog::read(const StateTables& tables, const std::string& key) {
  Schema& schema = schema_of(tables.schema);
  if (!schema.had_ledger || schema.entries.contains(key)) return schema.entries[key];
  std::set<std::string>& keys = expected_[tables];
  keys.insert({key, std::string{requests_key}});
  std::erase_if(keys, [&](const std::string& each) { return schema.entries.contains(each); });
  for (const auto chunk : keys | std::views::chunk(keys_per_query)) {
    const auto some = chunk | std::ranges::to<std::vector>();
    Entries found = warehouse_.call({}, [&](Session& session) { return session.read_ledger(tables.ledger(), some); });
    for (const std::string& each : some) schema.entries[each];
    for (LedgerEntry& entry : found) schema.entries[entry.model].push_back(std::move(entry));
  }
  return schema.entries[key];
}

StateNames Catalog::stored_as(const StateNames& names) {
  const std::scoped_lock lock{mutex_};
  const auto former = names.former();
  const bool is_unmoved = former && !schema_of(names.tables().schema).loaded.contains(names.key()) &&
                          read(names.tables(), names.key()).empty() && !read(former->tables(), former->key()).empty();
  return is_unmoved ? *former : names;
}

const History& Catalog::history(const StateNames& names) {
  const std::scoped_lock lock{mutex_};
  std::list<History>& known = schema_of(names.tables().schema).histories[names.key()];
  if (known.empty()) known.push_back(replay(read(names.tables(), names.key())));
  return known.back();
}

const RequestLog& Catalog::requests(const StateTables& tables) {
  const std::scoped_lock lock{mutex_};
  std::optional<RequestLog>& known = schema_of(tables.schema).requests;
  if (!known) known = replay_requests(read(tables, std::string{requests_key}));
  return *known;
}

std::vector<std::pair<Relation, ClaimEpoch>> Catalog::scratch_tables(const StateNames& names) {
  const std::scoped_lock lock{mutex_};
  const StateNames former{names.target()};
  std::vector<std::pair<Relation, ClaimEpoch>> found;
  for (const Relation& schema : std::set{names.tables().schema, former.tables().schema}) {
    for (const std::string& table : schema_of(schema).scratch) {
      const auto epoch = names.epoch_of_scratch(table).or_else([&] { return former.epoch_of_scratch(table); });
      if (epoch) found.emplace_back(schema.sibling(table), *epoch);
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
