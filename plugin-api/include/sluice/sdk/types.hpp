#pragma once

// The C++ form of the structs in sluice/adapter.h, which says what each field means.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/adapter.h>
#include <sluice/sdk/options.hpp>

namespace sluice {

enum class Lock {
  unknown = SLUICE_LOCK_UNKNOWN,
  none = SLUICE_LOCK_NONE,
  row = SLUICE_LOCK_ROW,
  partition = SLUICE_LOCK_PARTITION,
  table = SLUICE_LOCK_TABLE,
};

std::string_view to_string(Lock lock);

struct Capabilities {
  bool microbatch_concurrency = false;
  Lock delete_lock = Lock::unknown;
  Lock insert_lock = Lock::unknown;
  bool hybrid_tables = false;
  bool partition_pushdown = false;
  int max_sessions = 0;
  int max_lock_waiters = 0;
  bool shared_spool = false;
  bool stale_reads = false;
  std::int64_t spool_rows = 0;
  std::int64_t spool_bytes = 0;
  bool streaming_publish = false;  ///< The connection implements `append`.
  bool session_time_zone = false;  ///< The connection applies the `project_timezone` option.
  bool update_by_key = false;      ///< The warehouse takes the dialect's `update_matching`.
  bool grants = false;             ///< The dialect applies a TableSpec's grants.
  bool indexes = false;            ///< The dialect applies a TableSpec's indexes.
  bool select_alarm = false;       ///< Casting a word to INTEGER fails, and the error quotes the word.
  bool overwrites = false;         ///< The dialect's `stage` honours TableSpec::overwrites.
  bool describes_many = false;     ///< The dialect's `describe_tables` shares round trips.
  bool checksums = false;          ///< The dialect has `checksum_aggregates`.
  bool change_stamps = false;      ///< The dialect has `change_stamp`.
  bool shares_snapshots = false;   ///< The connection has `hold_snapshot`.
  bool watches = false;            ///< The dialect has `describe_session`, and `watch` or `checksum_aggregates`.
};

struct Relation {
  std::string catalog;
  std::string schema;
  std::string name;

  /// Another table in the same schema.
  [[nodiscard]] Relation sibling(std::string other) const { return {catalog, schema, std::move(other)}; }
  auto operator<=>(const Relation&) const = default;
};

/// Dotted, for messages. It is not SQL.
std::string to_string(const Relation& relation);

enum class TypeKind {
  other = SLUICE_TYPE_OTHER,
  boolean = SLUICE_TYPE_BOOLEAN,
  integer = SLUICE_TYPE_INTEGER,
  decimal = SLUICE_TYPE_DECIMAL,
  floating = SLUICE_TYPE_FLOATING,
  text = SLUICE_TYPE_TEXT,
  binary = SLUICE_TYPE_BINARY,
  date = SLUICE_TYPE_DATE,
  time = SLUICE_TYPE_TIME,
  timestamp = SLUICE_TYPE_TIMESTAMP,
  timestamp_tz = SLUICE_TYPE_TIMESTAMP_TZ,
};

struct Column {
  static constexpr std::int64_t unlimited = -1;

  std::string name;
  std::string type;
  TypeKind kind = TypeKind::other;
  std::int64_t length = unlimited;
  int scale = 0;
  bool compares_exactly = false;
  std::string family;
  std::string group_as;
  std::string own_type;
  bool irregular = false;

  /// By name and type. `compares_exactly` is only a hint, which a description may lack.
  bool operator==(const Column& other) const;
};

/// The column with exactly this name, else the only one that differs by letter case. Null if there is none.
const Column* find_column(const std::vector<Column>& columns, std::string_view name);
std::vector<std::string> column_names(const std::vector<Column>& columns);

enum class TableKind { missing = SLUICE_TABLE_MISSING, table = SLUICE_TABLE_TABLE, view = SLUICE_TABLE_VIEW };

struct Table {
  std::string name;
  TableKind kind = TableKind::missing;
  bool hybrid = false;
  Lock delete_lock = Lock::unknown;
  Lock insert_lock = Lock::unknown;
  std::string day_partition_column;
  std::vector<Column> columns;
  std::string hidden_rows;

  [[nodiscard]] bool exists() const { return kind != TableKind::missing; }
};

enum class Detail {
  all = SLUICE_DETAIL_ALL,
  no_columns = SLUICE_DETAIL_NO_COLUMNS,
  only_columns = SLUICE_DETAIL_ONLY_COLUMNS,
};

enum class Role { target = SLUICE_ROLE_TARGET, stage = SLUICE_ROLE_STAGE, state = SLUICE_ROLE_STATE };

struct Index {
  std::vector<std::string> columns;
  bool unique = false;
  std::string type;
};

struct TableSpec {
  Relation relation;
  Role role = Role::target;
  bool hybrid = false;
  std::string query;
  std::vector<Column> columns;
  std::vector<std::string> key;
  std::vector<std::string> cluster_by;
  Options options;
  Options grants;
  std::vector<Index> indexes;
  bool overwrites = false;
  bool has_own_keys = false;
  std::string event_time;
  bool is_build = false;
  bool is_uncounted = false;

  /// Whether other roles must be kept out, whatever the schema grants on new tables.
  [[nodiscard]] bool is_private() const { return is_build || role == Role::stage; }
};

enum class Alteration { add = SLUICE_ALTER_ADD, drop = SLUICE_ALTER_DROP, widen = SLUICE_ALTER_WIDEN };

enum class Test {
  at_least = SLUICE_TEST_AT_LEAST,
  before = SLUICE_TEST_BEFORE,
  equals = SLUICE_TEST_EQUALS,
  identical = SLUICE_TEST_IDENTICAL,
  is_null = SLUICE_TEST_IS_NULL,
  hash_slot = SLUICE_TEST_HASH_SLOT,
  differs = SLUICE_TEST_DIFFERS,
};

struct Condition {
  Column column;
  Test test = Test::equals;
  std::string value;
  int modulus = 0;
  std::vector<std::string> alternatives;
};

/// The rows that meet every condition. With no condition, all rows.
using Slice = std::vector<Condition>;

enum class Shape {
  rows = SLUICE_SHAPE_ROWS,
  first_row = SLUICE_SHAPE_FIRST_ROW,
  count = SLUICE_SHAPE_COUNT,
  group_counts = SLUICE_SHAPE_GROUP_COUNTS,
};

struct Select {
  Relation relation;
  std::string query;
  std::vector<std::string> columns;
  Slice where;
  Shape shape = Shape::rows;
  std::string alarm;
};

struct Checksums {
  Relation relation;
  Slice where;
  std::vector<std::string> key;
  Column time;
  std::int64_t time_step = 0;
  std::vector<Column> columns;
  std::string query;
};

struct WatchExtras {
  bool rows = false;
  bool checksum = false;
  bool attachments = false;

  /// To and from the sum that the ABI passes.
  [[nodiscard]] std::int32_t sum() const {
    return (rows ? SLUICE_WATCH_ROWS : 0) + (checksum ? SLUICE_WATCH_CHECKSUM : 0) +
           (attachments ? SLUICE_WATCH_ATTACHMENTS : 0);
  }
  static WatchExtras of(std::int32_t sum) {
    const auto has = [&](int part) { return sum / part % 2 == 1; };
    return {has(SLUICE_WATCH_ROWS), has(SLUICE_WATCH_CHECKSUM), has(SLUICE_WATCH_ATTACHMENTS)};
  }
};

struct Watch {
  Relation relation;
  TableKind kind = TableKind::missing;
  std::string obstacle;
  std::string shape;
  std::string query;
  std::string stamp;
  std::string version_sql;
  std::string creator;
  std::string checksum_sql;
  std::string checksum;
  std::string ordered_checksum_sql;
  std::string attachments;
  std::int64_t rows = -1;
  std::vector<Column> columns;
  std::string window_checksums_sql;
  std::string window_versions_sql;
  bool has_own_offsets = false;
};

struct SessionFacts {
  std::string settings;
  std::string obstacle;
  std::vector<std::string> functions;
  std::vector<std::string> names;
};

using Cell = std::optional<std::string>;
using Row = std::vector<Cell>;
using Rows = std::vector<Row>;

/// The wanted columns of rows that have those in `names`, in any letter case. Throws if one is missing.
Rows pick_columns(const std::vector<std::string>& names, const Rows& rows, const std::vector<std::string>& wanted);

/// With a blank between each two cells, and nothing for NULL.
std::string row_text(const Row& row);

/// Throws if the cell is NULL or not an integer.
std::int64_t to_integer(const Cell& cell);

struct Lease {
  Relation fence;
  std::string owner;
  std::int64_t epoch = 0;
  std::int64_t renewed_ms = 0;
  std::int64_t now_ms = 0;
};

struct LedgerEntry {
  static constexpr std::int64_t rows_inserted = -1;

  std::int64_t format_version = 0;
  std::string model;
  std::string build;
  std::string kind;
  std::int64_t window_start = 0;
  std::int64_t window_end = 0;
  std::string partition;
  std::int64_t rows = 0;
  std::string definition;
  std::string inputs;
  std::string request;
  std::int64_t epoch = 0;
  std::int64_t sequence = 0;

  bool operator==(const LedgerEntry&) const = default;
};

struct Commit {
  Lease lease;
  int slot = 1;
  bool repeated = false;
  std::int64_t sequence = 0;
  Relation ledger;
  std::vector<LedgerEntry> entries;
  std::vector<std::string> compact_models;
};

struct Publish {
  Commit commit;
  Relation target;
  std::vector<Slice> remove;
  std::vector<std::string> columns;
  std::vector<Relation> stages;
  std::int64_t staged_rows = 0;
  std::string query;
  std::vector<std::string> key;
  bool update = false;
  std::vector<std::string> hooks;
  std::string windows;
};

struct Published {
  std::int64_t rows = 0;
  std::chrono::microseconds remove_time{};
  std::chrono::microseconds insert_time{};
  std::string removed;
  std::string writer;
};

/// One batch's share of a transaction that commits several.
struct Part {
  std::string batch;
  std::vector<Slice> remove;
  std::string query;
  std::size_t entry_count = 0;
};

struct Parts {
  static constexpr std::chrono::milliseconds no_budget{-1};

  Commit commit;
  Relation target;
  std::vector<std::string> columns;
  std::vector<Part> parts;
  std::chrono::milliseconds budget{};
};

struct Replace {
  Commit intent;
  Commit commit;
  Relation target;
  TableSpec build;
};

struct Label {
  std::string invocation_id;
  std::string node_id;
  std::string batch;
  Options options;
  std::string snapshot;
};

}  // namespace sluice
