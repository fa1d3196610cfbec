#include <sluice/sdk/marshal.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice::marshal {
namespace {

template <class T, class Struct>
concept Is = std::same_as<std::remove_const_t<T>, Struct>;

// Each struct's fields are listed once, beside their C++ form, for both directions.

void pair_fields(Is<SluiceCapabilities> auto& c, auto& value, const auto& copy) {
  copy(c.microbatch_concurrency, value.microbatch_concurrency);
  copy(c.delete_lock, value.delete_lock);
  copy(c.insert_lock, value.insert_lock);
  copy(c.hybrid_tables, value.hybrid_tables);
  copy(c.partition_pushdown, value.partition_pushdown);
  copy(c.max_sessions, value.max_sessions);
  copy(c.max_lock_waiters, value.max_lock_waiters);
  copy(c.shared_spool, value.shared_spool);
  copy(c.stale_reads, value.stale_reads);
  copy(c.spool_rows, value.spool_rows);
  copy(c.spool_bytes, value.spool_bytes);
  copy(c.streaming_publish, value.streaming_publish);
  copy(c.session_time_zone, value.session_time_zone);
  copy(c.update_by_key, value.update_by_key);
  copy(c.grants, value.grants);
  copy(c.indexes, value.indexes);
  copy(c.select_alarm, value.select_alarm);
  copy(c.overwrites, value.overwrites);
  copy(c.describes_many, value.describes_many);
  copy(c.checksums, value.checksums);
  copy(c.change_stamps, value.change_stamps);
  copy(c.shares_snapshots, value.shares_snapshots);
  copy(c.watches, value.watches);
}

void pair_fields(Is<SluiceRelation> auto& c, auto& value, const auto& copy) {
  copy(c.catalog, value.catalog);
  copy(c.schema, value.schema);
  copy(c.name, value.name);
}

void pair_fields(Is<SluiceColumn> auto& c, auto& value, const auto& copy) {
  copy(c.name, value.name);
  copy(c.type, value.type);
  copy(c.kind, value.kind);
  copy(c.scale, value.scale);
  copy(c.length, value.length);
  copy(c.compares_exactly, value.compares_exactly);
  copy(c.family, value.family);
  copy(c.group_as, value.group_as);
  copy(c.own_type, value.own_type);
  copy(c.irregular, value.irregular);
}

void pair_fields(Is<SluiceTable> auto& c, auto& value, const auto& copy) {
  copy(c.name, value.name);
  copy(c.kind, value.kind);
  copy(c.hybrid, value.hybrid);
  copy(c.delete_lock, value.delete_lock);
  copy(c.insert_lock, value.insert_lock);
  copy(c.day_partition_column, value.day_partition_column);
  copy(c.columns, c.column_count, value.columns);
  copy(c.hidden_rows, value.hidden_rows);
}

void pair_fields(Is<SluiceOption> auto& c, auto& value, const auto& copy) {
  copy(c.key, value.key);
  copy(c.value, value.value);
}

void pair_fields(Is<SluiceIndex> auto& c, auto& value, const auto& copy) {
  copy(c.columns, c.column_count, value.columns);
  copy(c.unique, value.unique);
  copy(c.type, value.type);
}

void pair_fields(Is<SluiceTableSpec> auto& c, auto& value, const auto& copy) {
  copy(c.relation, value.relation);
  copy(c.role, value.role);
  copy(c.hybrid, value.hybrid);
  copy(c.query, value.query);
  copy(c.columns, c.column_count, value.columns);
  copy(c.key, c.key_count, value.key);
  copy(c.cluster_by, c.cluster_by_count, value.cluster_by);
  copy(c.options, c.option_count, value.options.entries);
  copy(c.grants, c.grant_count, value.grants.entries);
  copy(c.indexes, c.index_count, value.indexes);
  copy(c.overwrites, value.overwrites);
  copy(c.has_own_keys, value.has_own_keys);
  copy(c.event_time, value.event_time);
  copy(c.is_build, value.is_build);
  copy(c.is_uncounted, value.is_uncounted);
}

void pair_fields(Is<SluiceCondition> auto& c, auto& value, const auto& copy) {
  copy(c.column, value.column);
  copy(c.value, value.value);
  copy(c.test, value.test);
  copy(c.modulus, value.modulus);
  copy(c.alternatives, c.alternative_count, value.alternatives);
}

void pair_fields(Is<SluiceSelect> auto& c, auto& value, const auto& copy) {
  copy(c.relation, value.relation);
  copy(c.query, value.query);
  copy(c.columns, c.column_count, value.columns);
  copy(c.where, value.where);
  copy(c.shape, value.shape);
  copy(c.alarm, value.alarm);
}

void pair_fields(Is<SluiceChecksums> auto& c, auto& value, const auto& copy) {
  copy(c.relation, value.relation);
  copy(c.where, value.where);
  copy(c.key, c.key_count, value.key);
  copy(c.time, value.time);
  copy(c.time_step, value.time_step);
  copy(c.columns, c.column_count, value.columns);
  copy(c.query, value.query);
}

void pair_fields(Is<SluiceWatch> auto& c, auto& value, const auto& copy) {
  copy(c.relation, value.relation);
  copy(c.kind, value.kind);
  copy(c.obstacle, value.obstacle);
  copy(c.shape, value.shape);
  copy(c.query, value.query);
  copy(c.stamp, value.stamp);
  copy(c.version_sql, value.version_sql);
  copy(c.creator, value.creator);
  copy(c.checksum_sql, value.checksum_sql);
  copy(c.checksum, value.checksum);
  copy(c.ordered_checksum_sql, value.ordered_checksum_sql);
  copy(c.attachments, value.attachments);
  copy(c.rows, value.rows);
  copy(c.columns, c.column_count, value.columns);
  copy(c.window_checksums_sql, value.window_checksums_sql);
  copy(c.window_versions_sql, value.window_versions_sql);
  copy(c.has_own_offsets, value.has_own_offsets);
}

void pair_fields(Is<SluiceSessionFacts> auto& c, auto& value, const auto& copy) {
  copy(c.settings, value.settings);
  copy(c.obstacle, value.obstacle);
  copy(c.functions, c.function_count, value.functions);
  copy(c.names, c.name_count, value.names);
}

void pair_fields(Is<SluiceLease> auto& c, auto& value, const auto& copy) {
  copy(c.fence, value.fence);
  copy(c.owner, value.owner);
  copy(c.epoch, value.epoch);
  copy(c.renewed_ms, value.renewed_ms);
  copy(c.now_ms, value.now_ms);
}

void pair_fields(Is<SluiceLedgerEntry> auto& c, auto& value, const auto& copy) {
  copy(c.format_version, value.format_version);
  copy(c.model, value.model);
  copy(c.build, value.build);
  copy(c.kind, value.kind);
  copy(c.window_start, value.window_start);
  copy(c.window_end, value.window_end);
  copy(c.partition, value.partition);
  copy(c.rows, value.rows);
  copy(c.definition, value.definition);
  copy(c.inputs, value.inputs);
  copy(c.request, value.request);
  copy(c.epoch, value.epoch);
  copy(c.sequence, value.sequence);
}

void pair_fields(Is<SluiceCommit> auto& c, auto& value, const auto& copy) {
  copy(c.lease, value.lease);
  copy(c.slot, value.slot);
  copy(c.repeated, value.repeated);
  copy(c.sequence, value.sequence);
  copy(c.ledger, value.ledger);
  copy(c.entries, c.entry_count, value.entries);
  copy(c.compact_models, c.compact_model_count, value.compact_models);
}

void pair_fields(Is<SluicePublish> auto& c, auto& value, const auto& copy) {
  copy(c.commit, value.commit);
  copy(c.target, value.target);
  copy(c.remove, c.remove_count, value.remove);
  copy(c.columns, c.column_count, value.columns);
  copy(c.stages, c.stage_count, value.stages);
  copy(c.staged_rows, value.staged_rows);
  copy(c.query, value.query);
  copy(c.key, c.key_count, value.key);
  copy(c.update, value.update);
  copy(c.hooks, c.hook_count, value.hooks);
  copy(c.windows, value.windows);
}

void pair_fields(Is<SluicePublished> auto& c, auto& value, const auto& copy) {
  copy(c.rows, value.rows);
  copy(c.remove_us, value.remove_time);
  copy(c.insert_us, value.insert_time);
  copy(c.removed, value.removed);
  copy(c.writer, value.writer);
}

void pair_fields(Is<SluicePart> auto& c, auto& value, const auto& copy) {
  copy(c.batch, value.batch);
  copy(c.remove, c.remove_count, value.remove);
  copy(c.query, value.query);
  copy(c.entry_count, value.entry_count);
}

void pair_fields(Is<SluiceParts> auto& c, auto& value, const auto& copy) {
  copy(c.commit, value.commit);
  copy(c.target, value.target);
  copy(c.columns, c.column_count, value.columns);
  copy(c.parts, c.part_count, value.parts);
  copy(c.budget_ms, value.budget);
}

void pair_fields(Is<SluiceReplace> auto& c, auto& value, const auto& copy) {
  copy(c.intent, value.intent);
  copy(c.commit, value.commit);
  copy(c.target, value.target);
  copy(c.build, value.build);
}

void pair_fields(Is<SluiceLabel> auto& c, auto& value, const auto& copy) {
  copy(c.invocation_id, value.invocation_id);
  copy(c.node_id, value.node_id);
  copy(c.batch, value.batch);
  copy(c.options, c.option_count, value.options.entries);
  copy(c.snapshot, value.snapshot);
}

void pair_fields(Is<SluiceSqlRules> auto& c, auto& value, const auto& copy) {
  copy(c.backslash_escapes, value.backslash_escapes);
  copy(c.flat_comments, value.flat_comments);
  copy(c.slash_comments, value.slash_comments);
  copy(c.return_ends_comments, value.return_ends_comments);
  copy(c.hash_comments, value.hash_comments);
  copy(c.dashes_need_blank, value.dashes_need_blank);
  copy(c.backtick_names, value.backtick_names);
  copy(c.bracket_names, value.bracket_names);
  copy(c.double_quoted_text, value.double_quoted_text);
  copy(c.no_dollar_quotes, value.no_dollar_quotes);
  copy(c.pure_functions, value.pure_functions);
}

struct ToC {
  Arena& arena;

  template <class Field, class Value>
  void operator()(Field& field, const Value& value) const {
    if constexpr (std::same_as<Value, std::string>) {
      field = value.c_str();
    } else if constexpr (std::same_as<Value, const char*>) {
      field = value;
    } else if constexpr (std::is_pointer_v<Field>) {
      field = pointer_to_c(arena, value);
    } else if constexpr (std::is_class_v<Value>) {
      field = value.count();
    } else {
      field = static_cast<Field>(value);
    }
  }
  void operator()(auto& first, std::size_t& count, const auto& values) const {
    first = array_to_c(arena, values);
    count = values.size();
  }
};

struct FromC {
  template <class Field, class Value>
  void operator()(Field field, Value& value) const {
    if constexpr (std::same_as<Value, const char*>) {
      value = field != nullptr ? field : "";
    } else if constexpr (std::is_pointer_v<Field>) {
      value = from_c(field);
    } else {
      value = static_cast<Value>(field);
    }
  }
  void operator()(auto first, std::size_t count, auto& values) const { values = from_c(first, count); }
};

template <class Struct>
Struct written(Arena& arena, const auto& value) {
  Struct c{.size = sizeof(Struct)};
  pair_fields(c, value, ToC{arena});
  return c;
}

template <class Value>
Value read(const auto* given) {
  const auto c = copy_of(given);
  Value value;
  pair_fields(c, value, FromC{});
  return value;
}

}  // namespace

SluiceCapabilities to_c(Arena& arena, const Capabilities& capabilities) {
  return written<SluiceCapabilities>(arena, capabilities);
}
SluiceRelation to_c(Arena& arena, const Relation& relation) { return written<SluiceRelation>(arena, relation); }
SluiceColumn to_c(Arena& arena, const Column& column) { return written<SluiceColumn>(arena, column); }
SluiceTable to_c(Arena& arena, const Table& table) { return written<SluiceTable>(arena, table); }
SluiceOption to_c(Arena& arena, const Option& option) { return written<SluiceOption>(arena, option); }
SluiceIndex to_c(Arena& arena, const Index& index) { return written<SluiceIndex>(arena, index); }
SluiceTableSpec to_c(Arena& arena, const TableSpec& spec) { return written<SluiceTableSpec>(arena, spec); }
SluiceCondition to_c(Arena& arena, const Condition& condition) { return written<SluiceCondition>(arena, condition); }
SluiceSelect to_c(Arena& arena, const Select& select) { return written<SluiceSelect>(arena, select); }
SluiceChecksums to_c(Arena& arena, const Checksums& checksums) { return written<SluiceChecksums>(arena, checksums); }
SluiceWatch to_c(Arena& arena, const Watch& watch) { return written<SluiceWatch>(arena, watch); }
SluiceSessionFacts to_c(Arena& arena, const SessionFacts& facts) { return written<SluiceSessionFacts>(arena, facts); }
SluiceLease to_c(Arena& arena, const Lease& lease) { return written<SluiceLease>(arena, lease); }
SluiceLedgerEntry to_c(Arena& arena, const LedgerEntry& entry) { return written<SluiceLedgerEntry>(arena, entry); }
SluiceCommit to_c(Arena& arena, const Commit& commit) { return written<SluiceCommit>(arena, commit); }
SluicePublish to_c(Arena& arena, const Publish& publish) { return written<SluicePublish>(arena, publish); }
SluicePublished to_c(Arena& arena, const Published& published) { return written<SluicePublished>(arena, published); }
SluicePart to_c(Arena& arena, const Part& part) { return written<SluicePart>(arena, part); }
SluiceParts to_c(Arena& arena, const Parts& parts) { return written<SluiceParts>(arena, parts); }
SluiceReplace to_c(Arena& arena, const Replace& replace) { return written<SluiceReplace>(arena, replace); }
SluiceLabel to_c(Arena& arena, const Label& label) { return written<SluiceLabel>(arena, label); }
SluiceSqlRules to_c(Arena& arena, const SqlRules& rules) { return written<SluiceSqlRules>(arena, rules); }

Capabilities from_c(const SluiceCapabilities* given) { return read<Capabilities>(given); }
Relation from_c(const SluiceRelation* given) { return read<Relation>(given); }
Column from_c(const SluiceColumn* given) { return read<Column>(given); }
Table from_c(const SluiceTable* given) { return read<Table>(given); }
Option from_c(const SluiceOption* given) { return read<Option>(given); }
Index from_c(const SluiceIndex* given) { return read<Index>(given); }
TableSpec from_c(const SluiceTableSpec* given) { return read<TableSpec>(given); }
Condition from_c(const SluiceCondition* given) { return read<Condition>(given); }
Select from_c(const SluiceSelect* given) { return read<Select>(given); }
Checksums from_c(const SluiceChecksums* given) { return read<Checksums>(given); }
Watch from_c(const SluiceWatch* given) { return read<Watch>(given); }
SessionFacts from_c(const SluiceSessionFacts* given) { return read<SessionFacts>(given); }
Lease from_c(const SluiceLease* given) { return read<Lease>(given); }
LedgerEntry from_c(const SluiceLedgerEntry* given) { return read<LedgerEntry>(given); }
Commit from_c(const SluiceCommit* given) { return read<Commit>(given); }
Publish from_c(const SluicePublish* given) { return read<Publish>(given); }
Published from_c(const SluicePublished* given) { return read<Published>(given); }
Part from_c(const SluicePart* given) { return read<Part>(given); }
Parts from_c(const SluiceParts* given) { return read<Parts>(given); }
Replace from_c(const SluiceReplace* given) { return read<Replace>(given); }
Label from_c(const SluiceLabel* given) { return read<Label>(given); }
SqlRules from_c(const SluiceSqlRules* given) { return read<SqlRules>(given); }

std::string from_c(const char* text) { return text != nullptr ? text : ""; }

std::vector<std::string> from_c(const char* const* texts, std::size_t count) {
  std::vector<std::string> values;
  values.reserve(count);
  for (std::size_t i = 0; i < count; ++i) values.push_back(from_c(texts[i]));
  return values;
}

SluiceError to_c(Arena& /*arena*/, const Error& error) {
  return {.size = sizeof(SluiceError),
          .kind = static_cast<std::int32_t>(error.kind),
          .native_code = error.native_code,
          .message = error.what(),
          .statement = error.statement.c_str(),
          .option = error.option.c_str()};
}

Error from_c(const SluiceError* given) {
  const auto c = copy_of(given);
  Error error{ErrorKind{c.kind}, from_c(c.message), c.native_code};
  error.statement = from_c(c.statement);
  error.option = from_c(c.option);
  return error;
}

SluiceSlice to_c(Arena& arena, const Slice& slice) {
  return {sizeof(SluiceSlice), array_to_c(arena, slice), slice.size()};
}

Slice from_c(const SluiceSlice* given) {
  const auto c = copy_of(given);
  return from_c(c.conditions, c.condition_count);
}

SluiceRows to_c(Arena& arena, const Rows& rows) {
  std::vector<const char*> cells;
  for (const Row& row : rows) {
    for (const Cell& cell : row) {
      // A C string would end there, and the value would pass for another.
      if (cell && cell->contains('\0')) {
        throw Error{ErrorKind::fatal,
                    formatted("the value {} has a NUL character, so it cannot name a partition or be shown; remove the "
                              "character in a view of the table",
                              quoted_text(replace_all(*cell, std::string(1, '\0'), "\\0")))};
      }
      cells.push_back(cell ? cell->c_str() : nullptr);
    }
  }
  return {.size = sizeof(SluiceRows),
          .cells = arena.keep(std::move(cells)).data(),
          .row_count = rows.size(),
          .column_count = rows.empty() ? 0 : rows.front().size()};
}

Rows from_c(const SluiceRows* given) {
  const auto c = copy_of(given);
  Rows rows(c.row_count, Row(c.column_count));
  const char* const* next = c.cells;
  for (Row& row : rows) {
    for (Cell& cell : row) {
      if (const char* text = *next++) cell = text;
    }
  }
  return rows;
}

}  // namespace sluice::marshal
