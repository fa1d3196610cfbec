#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/sdk/types.hpp>

#include "core/base/config_error.hpp"
#include "core/project/recipe.hpp"
#include "core/template/sql_template.hpp"
#include "core/time/horizon.hpp"

namespace sluice {

class Delegate;

enum class Materialization { view, table, incremental };
enum class Strategy { none, microbatch, partition, append, merge, delete_insert, recipe, history };
enum class OnSchemaChange { fail, ignore, append_new_columns, sync_all_columns };
enum class OnStrayRows { warn, fail, ignore };
/// What becomes of the rows that an earlier definition loaded.
enum class OnEdit { stop, redo, forward };
enum class Mode { serial, insert_only, concurrent, staged, delete_first };

/// As users type them: "insert-only".
std::string_view to_string(Mode mode);
std::string_view to_string(Materialization materialization);
std::string_view to_string(Strategy strategy);
std::string_view to_string(OnSchemaChange policy);
std::string_view to_string(OnStrayRows policy);
std::string_view to_string(OnEdit policy);
/// These throw std::invalid_argument, listing the choices.
Strategy parse_strategy(std::string_view text);
Mode parse_mode(std::string_view text);

/// The column that places a table's rows in time.
struct EventTime {
  std::string column;
  std::string format;  ///< For text and integer columns, such as "%Y%m%d".
  Location where;
};

/// How to find out which of a table's rows have changed.
struct Changes {
  std::string column;  ///< One that every write sets. Empty for a checksum of them all.
  std::optional<Horizon> since;
  Location where;
};

/// What a source and a model have in common: a table that models can read.
struct Node {
  std::string name;   ///< "daily" for a model; "raw.events" for a source.
  Relation relation;  ///< An empty schema means the connection's.
  std::optional<EventTime> event_time;
  std::vector<std::string> partition_key;
  Location where;
  std::optional<Changes> changes;
};

enum class FileFormat { parquet, csv, jsonl };
std::string_view to_string(FileFormat format);

struct SourceFiles {
  std::string pattern;  ///< Relative to the project.
  FileFormat format = FileFormat::parquet;
  Options options;  ///< How to read them, in the keys of a seed.
};

/// A table, a query or files. The last two have a `relation` that no database has, and files have a connection of their
/// own.
struct Source : Node {
  std::string connection;  ///< Empty means the target.
  std::string sql;
  std::optional<SourceFiles> files;
  std::string definition;                         ///< A digest of the query, or of how the files are read.
  std::optional<std::chrono::seconds> freshness;  ///< How old its newest row may be.
};

/// A table that a model reads. Each appears once in Model::inputs, however often the SQL names it.
struct Input {
  using Kind = InputKind;

  Kind kind = Kind::model;
  std::size_t index = 0;  ///< Into Project::models or Project::sources.
  bool whole = false;     ///< Named only with `.render()` or in hooks, so never filtered.
  Span before;            ///< From `reads`.
  Span after;
};

/// How much of a table may be left as it is.
enum class Reusing { off, whole, by_window };

/// How a microbatch model is cut up in time.
struct Batching {
  Span size;
  Instant begin;
  std::optional<Instant> end;
  std::chrono::weekday week_start = std::chrono::Monday;
  int lookback = 1;
  int batches_per_query = 1;
  bool skip_empty = false;
  std::optional<Horizon> frozen_before;
};

/// What a batch's rows must pass before they are published.
struct Audits {
  struct Query {
    std::string name;
    SqlTemplate sql;  ///< Yields the offending rows of `this`.
    bool only_warns = false;
  };

  std::vector<std::string> not_null;
  std::vector<std::vector<std::string>> unique;
  std::vector<Query> sql;
  std::optional<double> max_shrink;  ///< The share of its rows that a batch may lose.
  bool only_warns = false;           ///< For `not_null` and `unique`.

  [[nodiscard]] bool empty() const { return not_null.empty() && unique.empty() && sql.empty() && !max_shrink; }
};

/// How a model that keeps each version of its rows tells a new one.
struct Versioning {
  static constexpr std::string_view valid_from = "valid_from";
  static constexpr std::string_view valid_to = "valid_to";

  std::string updated_at;
  std::vector<std::string> compared;  ///< With neither, all columns are.
};

/// A CSV file in seeds/, which is loaded as a table.
struct Seed {
  std::string file;  ///< Relative to the project.
  Options options;   ///< How to read it.
};

struct Model : Node {
  SqlTemplate sql;
  std::vector<Input> inputs;
  bool reads_itself = false;
  /// A digest of what decides its rows: its SQL without comments or config, its variables, `event_time` and `reads`.
  std::string definition;
  /// A digest of the rest of what decides them: the views that it reads through, its sources and its batch size.
  std::string context;
  /// Set if any ancestor has `changes`: a checksum that reaches as far back as they do.
  std::optional<Changes> inherited_changes;

  Materialization materialized = Materialization::view;
  Strategy strategy = Strategy::none;
  std::optional<Batching> batching;  ///< Set, with `event_time`, for models that are cut up in time.
  std::optional<Recipe> recipe;      ///< In place of `sql`. Its source is the first input.
  std::optional<Seed> seed;          ///< In place of `sql`, for a table.
  Delegate* delegate = nullptr;      ///< In place of `sql` and hooks, for a microbatch model that another tool renders.
  bool delegate_inlines = false;     ///< Its statements can take a batch's query in place of a stage.
  /// Why it cannot be run here, as a model of another tool's or one that is read from production; empty if it can.
  /// Others may still read its table.
  std::string refusal;
  std::string state_schema;  ///< In place of the connection's.
  /// What the dbt plugin would store as its definition, for a model from dbt's manifest.
  std::string plugin_definition;
  std::string renamed_from;
  std::string former_definition;  ///< Its whole definition, as it was before the models that it reads were renamed.
  std::optional<std::chrono::seconds> undo_for;
  std::optional<Versioning> versioning;
  std::string split_by;
  OnSchemaChange on_schema_change = OnSchemaChange::fail;
  OnStrayRows on_stray_rows = OnStrayRows::fail;
  OnEdit on_edit = OnEdit::stop;
  bool per_batch = false;  ///< Its SQL is meant to see only one batch's rows, so it may compare all of them.
  Reusing reuse = Reusing::by_window;
  Audits audits;
  std::optional<Mode> mode;
  std::optional<bool> concurrent_batches;
  std::optional<bool> full_refresh;  ///< As in dbt: overrides the flag either way.
  bool hybrid = false;
  std::vector<std::string> unique_key;
  std::vector<std::string> cluster_by;
  Options grants;  ///< As in TableSpec.
  std::vector<Index> indexes;
  std::vector<std::string> tags;
  std::vector<SqlTemplate> pre_hooks;
  std::vector<SqlTemplate> post_hooks;
  Options adapter_options;  ///< Keys that only an adapter understands, such as snowflake_warehouse.

  /// As the ledger stores it.
  [[nodiscard]] std::string whole_definition() const { return definition + ":" + context; }
  /// Ledger version 1 has no context.
  [[nodiscard]] bool has_definition(const std::string& stored) const {
    return stored == definition || stored == whole_definition() ||
           (!stored.empty() && (stored == plugin_definition || stored == former_definition));
  }
  /// Whether each run gives it all of its rows anew, so that a run can be spared.
  [[nodiscard]] bool may_be_reused() const {
    return !seed && !batching && !versioning && refusal.empty() && (materialized == Materialization::table || recipe);
  }
  [[nodiscard]] bool can_be_undone() const { return undo_for > std::chrono::seconds{}; }
  /// Its strategy, or else its materialization.
  [[nodiscard]] std::string_view kind() const {
    return strategy != Strategy::none ? to_string(strategy) : to_string(materialized);
  }
  [[nodiscard]] bool is_incremental() const { return materialized == Materialization::incremental; }
  /// The columns by which it is read one partition a query, if it is.
  [[nodiscard]] std::vector<std::string> read_key() const;
};

/// Whether the model reads only the part of an input that belongs to the batch's partition.
bool shares_partition_key(const Model& model, const Input& input, const Node& node);

}  // namespace sluice
