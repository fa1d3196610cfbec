/* The Sluice adapter ABI: C99, with no dependency but the C standard library.
 *
 * An adapter is a shared library named libsluice_<name>.so that exports one symbol, sluice_adapter_entry. Most authors
 * use the C++ SDK in sluice/sdk/, which implements everything here over a connection and a dialect.
 *
 * Compatibility
 *   Sluice loads only an adapter that was built with its own SLUICE_ABI_VERSION, and a release that changes a struct
 *   raises that. Fields are only appended, and zero or NULL in a new one means the older behaviour, so it is enough to
 *   compile an adapter again. Of the `size` fields only SluiceAdapter's is read, to catch a header of another commit.
 *
 * Memory
 *   Arguments belong to the host, and are valid during the call. Results and errors belong to the adapter, and must
 *   stay valid until the calling thread next calls into it. Arrow streams follow Arrow's own rules. Text is
 *   NUL-terminated UTF-8, and NULL reads as empty except in SluiceRows.
 *
 * Threads
 *   One thread uses a session at a time, though not always the same thread. Only `cancel` may overlap another call.
 *   Different sessions are used at once.
 *
 * Errors
 *   An operation returns NULL on success. After an error no transaction is open, and the session can be used again,
 *   reconnecting if it must. No exception may cross this boundary.
 */
#ifndef SLUICE_ADAPTER_H
#define SLUICE_ADAPTER_H

#include <stddef.h>
#include <stdint.h>

#include <sluice/arrow_abi.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SLUICE_ABI_VERSION 2
#define SLUICE_ADAPTER_ENTRY_NAME "sluice_adapter_entry"
#define SLUICE_EXPORT __attribute__((visibility("default")))

/* ---- Errors ---- */

enum {
  SLUICE_ERROR_FATAL = 0,           /* Trying again would not help. */
  SLUICE_ERROR_TRANSIENT = 1,       /* Nothing was committed, and trying again may help. */
  SLUICE_ERROR_LOCK = 2,            /* A lock timeout, a deadlock, a write conflict or too many waiters. */
  SLUICE_ERROR_OUT_OF_SPOOL = 3,    /* The query needed more working space than it may have. */
  SLUICE_ERROR_OUTCOME_UNKNOWN = 4, /* A commit was sent, and no answer came. */
  SLUICE_ERROR_FENCED = 5,          /* The caller no longer holds the lease. */
  SLUICE_ERROR_CANCELLED = 6,
  SLUICE_ERROR_NOT_FOUND = 7,  /* A table or schema is missing. */
  SLUICE_ERROR_CONFIG = 8,     /* A connection option is wrong; `option` names it. */
  SLUICE_ERROR_UNSUPPORTED = 9 /* The adapter lacks this operation, and did nothing. */
};

typedef struct SluiceError {
  size_t size;
  int32_t kind;
  int32_t native_code;
  const char* message;   /* Never holds a secret. */
  const char* statement; /* The SQL that failed, if any. */
  const char* option;
} SluiceError;

/* ---- What a warehouse can do ---- */

enum {
  SLUICE_LOCK_UNKNOWN = 0, /* Planned as a table lock. */
  SLUICE_LOCK_NONE = 1,
  SLUICE_LOCK_ROW = 2,
  SLUICE_LOCK_PARTITION = 3,
  SLUICE_LOCK_TABLE = 4
};

/* In the limits, 0 means none is known. */
typedef struct SluiceCapabilities {
  size_t size;
  int32_t microbatch_concurrency; /* Several sessions may work on one model at once. */
  int32_t delete_lock;
  int32_t insert_lock;
  int32_t hybrid_tables;      /* It can create row-locking tables on request. */
  int32_t partition_pushdown; /* A filter on the partition key makes a read cheaper. */
  int32_t max_sessions;
  int32_t max_lock_waiters; /* Statements that may queue on one table's lock. */
  int32_t shared_spool;     /* All of a user's running queries draw on one spool quota. */
  int32_t stale_reads;      /* An open session may miss another session's commit. */
  int64_t spool_rows;
  int64_t spool_bytes;
  int32_t streaming_publish; /* It offers `publish_stream`. */
  int32_t session_time_zone; /* Its sessions evaluate SQL in the zone that the `project_timezone` option names. */
  int32_t update_by_key;     /* It honours SluicePublish's `update`. */
  int32_t grants;            /* It honours SluiceTableSpec's `grants`. */
  int32_t indexes;           /* It honours SluiceTableSpec's `indexes`. */
  int32_t select_alarm;      /* It honours SluiceSelect's `alarm`. */
  int32_t overwrites;        /* It honours SluiceTableSpec's `overwrites`. */
  int32_t describes_many;    /* Its `describe_tables` takes fewer round trips than there are tables. */
  int32_t checksums;         /* It offers `checksums_sql`. */
  int32_t change_stamps;     /* It offers `change_stamp`. */
  int32_t shares_snapshots;  /* It offers `hold_snapshot`. */
  int32_t watches;           /* It offers `watch` and `describe_session`. */
} SluiceCapabilities;

/* ---- Tables ---- */

/* Each part is spelled as a user would type it: a plain name follows the warehouse's case rule, and a name in double
 * quotes is exact. `catalog` is usually empty. */
typedef struct SluiceRelation {
  size_t size;
  const char* catalog;
  const char* schema;
  const char* name;
} SluiceRelation;

enum {
  SLUICE_TYPE_OTHER = 0,
  SLUICE_TYPE_BOOLEAN = 1,
  SLUICE_TYPE_INTEGER = 2,
  SLUICE_TYPE_DECIMAL = 3,
  SLUICE_TYPE_FLOATING = 4,
  SLUICE_TYPE_TEXT = 5,
  SLUICE_TYPE_BINARY = 6,
  SLUICE_TYPE_DATE = 7,
  SLUICE_TYPE_TIME = 8,
  SLUICE_TYPE_TIMESTAMP = 9,
  SLUICE_TYPE_TIMESTAMP_TZ = 10
};

typedef struct SluiceColumn {
  size_t size;
  const char* name; /* Exact, as the catalog spells it. */
  const char* type; /* The warehouse's own type, as DDL. Empty for a column that comes from elsewhere. */
  int32_t kind;
  int32_t scale;  /* Digits after the point, of a decimal or of seconds. */
  int64_t length; /* Characters or bytes; digits of a decimal; bits of an integer or float. -1 is unlimited. */
  /* A promise that text which compares equal is identical. It spares a scan when partitions are listed. */
  int32_t compares_exactly;
  /* Set if the column would change values of other types, as by padding or rounding them. It then takes only types of
   * the same family. Of kind OTHER, one with unlimited `length` takes all of its family. */
  const char* family;
  const char* group_as; /* If the warehouse cannot group values of this type, a type to cast them to first. */
  /* Its type as DDL, if `kind` and the sizes would make another, and the adapter can load it from text. The host passes
   * it on to a warehouse of the same kind, which then makes the column with it. */
  const char* own_type;
  /* Set if it can hold values that its kind cannot, as a zero date is no date. A cast to text carries all of them. */
  int32_t irregular;
} SluiceColumn;

enum { SLUICE_TABLE_MISSING = 0, SLUICE_TABLE_TABLE = 1, SLUICE_TABLE_VIEW = 2 };

typedef struct SluiceTable {
  size_t size;
  const char* name;
  int32_t kind;
  int32_t hybrid;
  int32_t delete_lock; /* These two refine the capabilities for this table, unless they are unknown. */
  int32_t insert_lock;
  const char* day_partition_column; /* Set when partition locks hold only for whole days of this column. */
  const SluiceColumn* columns;
  size_t column_count;
  /* Set if this session's DELETE may silently miss rows of the table: what hides them, and what to do about it. */
  const char* hidden_rows;
} SluiceTable;

typedef struct SluiceOption {
  size_t size;
  const char* key;
  const char* value;
} SluiceOption;

enum {
  SLUICE_ROLE_TARGET = 0, /* A user's table, or a rebuild that will become one. */
  SLUICE_ROLE_STAGE = 1,  /* Short-lived, and read by other sessions. Closed to other roles from its creation. */
  SLUICE_ROLE_STATE = 2   /* A ledger or a fence. */
};

typedef struct SluiceIndex {
  size_t size;
  const char* const* columns; /* Exact names. */
  size_t column_count;
  int32_t unique;
  const char* type; /* The warehouse's name for a kind of index, such as btree. Empty for its default. */
} SluiceIndex;

typedef struct SluiceTableSpec {
  size_t size;
  const SluiceRelation* relation;
  int32_t role;
  int32_t hybrid;
  const char* query; /* Gives the columns, unless `columns` does. */
  const SluiceColumn* columns;
  size_t column_count;
  const char* const* key; /* Names of the columns that identify a row, if the model has them. */
  size_t key_count;
  const char* const* cluster_by; /* SQL expressions. */
  size_t cluster_by_count;
  const SluiceOption* options; /* The model's adapter-specific keys. */
  size_t option_count;
  /* Each key is a privilege, and its value a grantee, spelled like a part of a relation, or empty for nobody. These
   * privileges are held by these grantees and no others. Privileges that are not listed are left as they are. */
  const SluiceOption* grants;
  size_t grant_count;
  const SluiceIndex* indexes;
  size_t index_count;
  /* For `stage`: the new table takes the place of any table of this name, in one atomic statement, and keeps its grants
   * and dependent views. Never set with `hybrid`, `cluster_by` or `indexes`. */
  int32_t overwrites;
  /* For `replace`: the build has all the indexes and constraints that it should, so the old table's are not kept. */
  int32_t has_own_keys;
  const char*
      event_time; /* The column by which batches will delete rows, in any letter case. It may be worth an index. */
  /* A rebuild, which `replace` will put in place. Until then it is closed to other roles, as a stage is. */
  int32_t is_build;
  int32_t is_uncounted; /* For `stage`: the count of rows may be -1, if it would cost a statement. */
} SluiceTableSpec;

/* The part of a table's description that is needed. An adapter may give more. */
enum { SLUICE_DETAIL_ALL = 0, SLUICE_DETAIL_NO_COLUMNS = 1, SLUICE_DETAIL_ONLY_COLUMNS = 2 };

enum { SLUICE_ALTER_ADD = 0, SLUICE_ALTER_DROP = 1, SLUICE_ALTER_WIDEN = 2 };

/* ---- Picking rows ---- */

enum {
  SLUICE_TEST_AT_LEAST = 0,
  SLUICE_TEST_BEFORE = 1,
  SLUICE_TEST_EQUALS = 2,    /* By the rule with which the warehouse groups this column. */
  SLUICE_TEST_IDENTICAL = 3, /* Text must match in letter case and trailing blanks too. */
  SLUICE_TEST_IS_NULL = 4,
  SLUICE_TEST_HASH_SLOT = 5, /* A hash of the column, modulo `modulus`, is `value`. NULL falls in exactly one slot. */
  SLUICE_TEST_DIFFERS = 6    /* Not NULL, and not identical. */
};

/* `value` is spelled as in SluiceRows, and becomes a literal of the column's own type. */
typedef struct SluiceCondition {
  size_t size;
  const SluiceColumn* column;
  const char* value;
  int32_t test;
  int32_t modulus;
  const char* const* alternatives; /* For EQUALS and IDENTICAL, further values that pass too. */
  size_t alternative_count;
} SluiceCondition;

/* The rows that meet every condition. With no condition, all rows. */
typedef struct SluiceSlice {
  size_t size;
  const SluiceCondition* conditions;
  size_t condition_count;
} SluiceSlice;

enum {
  SLUICE_SHAPE_ROWS = 0,
  SLUICE_SHAPE_FIRST_ROW = 1,
  SLUICE_SHAPE_COUNT = 2,
  SLUICE_SHAPE_GROUP_COUNTS = 3 /* Each distinct value of the columns, then its row count. */
};

typedef struct SluiceSelect {
  size_t size;
  const SluiceRelation* relation; /* Read when `query` is empty. */
  const char* query;
  const char* const* columns; /* Exact names. None means all. */
  size_t column_count;
  const SluiceSlice* where;
  int32_t shape;
  /* If set, `where` checks the rows in place of filtering them: one that does not meet it fails the statement, with a
   * message that holds this text. */
  const char* alarm;
} SluiceSelect;

/* A query with a row for each group of a table's rows. It has the key's values; the least and the greatest `time`, if
 * there is one; the count of rows; and then one or more exact sums of a hash of each row's `columns`. The hashes have
 * 64 bits between them, and tell apart NULL, zero and empty text, letter case, trailing blanks, and the columns. */
typedef struct SluiceChecksums {
  size_t size;
  const SluiceRelation* relation;
  const SluiceSlice* where;
  const char* const* key; /* Exact names. */
  size_t key_count;
  const SluiceColumn* time; /* Its name is empty if rows are not grouped by time. */
  /* A group is a step of this many: seconds since 1970 of a timestamp, which divide a day; units of a number; or
   * leading characters of a text. A date's groups are its values. */
  int64_t time_step;
  const SluiceColumn* columns;
  size_t column_count;
  const char* query; /* If it is not empty, its rows stand in for the relation's. */
} SluiceChecksums;

/* A small result as text, row by row; a NULL cell is SQL NULL. Booleans are true and false, numbers use a point,
 * binary is hexadecimal, and times look like 2024-01-31 09:30:00.25, followed by +00 or +00:00 if they are zoned. */
typedef struct SluiceRows {
  size_t size;
  const char* const* cells;
  size_t row_count;
  size_t column_count;
} SluiceRows;

/* ---- Proving that nothing has changed ---- */

/* What a call of `watch` asks for besides, as a sum. */
enum {
  SLUICE_WATCH_ROWS = 1,     /* An exact `rows`, if the same statement can give it. */
  SLUICE_WATCH_CHECKSUM = 2, /* `checksum`, if the same statement can give it. */
  SLUICE_WATCH_ATTACHMENTS = 4
};

/* How to tell whether a table or view would give a reader the rows that it gave before.
 *
 * A table's version is its `stamp` with the one row of `version_sql`, and must be another after any change to its rows.
 * If both are empty, the row of `checksum_sql` is its version. The first cell of each query's row is the count of rows.
 */
typedef struct SluiceWatch {
  size_t size;
  const SluiceRelation* relation; /* What the name stands for. Each part is exact, and has no quotes. */
  int32_t kind;
  const char* obstacle; /* Set if its changes cannot be told, as in "it has row security". */
  const char* shape;    /* Changes with its columns' names, order, types and collations. */
  const char* query;    /* Of a view, whose own tables the host then watches. Without it, a view counts as a table. */
  const char* stamp;
  const char* version_sql;
  /* A 64-bit number for the transaction that created the table. With it, `version_sql` must give the count of rows, and
   * the sum of the number of each row's writer. That spares a scan after a write. With neither this nor a stamp, a
   * version may come back. */
  const char* creator;
  const char* checksum_sql;         /* Gives the same row for the same rows, in any order. */
  const char* checksum;             /* That row, with a blank between each two cells. */
  const char* ordered_checksum_sql; /* Set if rows are read in a lasting order. Its row changes with that order too. */
  const char* attachments;          /* Changes with its grants, indexes, constraints, triggers and comments. */
  int64_t rows;                     /* About how many, or -1. */
  const SluiceColumn* columns;      /* Their names and kinds. With none, the host calls `describe_tables`. */
  size_t column_count;
  /* Like `checksum_sql`, for each value of an expression, which the host puts in place of SLUICE_WINDOW_OF_ROW. That
   * value comes first in each row. It may stop at any count of rows over SLUICE_MOST_WINDOWS.
   *
   * An adapter that sets it lets tables be reloaded by window. Its warehouse must take names in double quotes,
   * CAST(x AS DATE), DATE '2024-01-31', the difference of two dates in days, and MOD(a, b). It must refuse a column
   * that is neither grouped nor aggregated. */
  const char* window_checksums_sql;
  const char* window_versions_sql; /* The same, if it is quicker to show only that a window's rows were written. */
  int32_t has_own_offsets;         /* A zoned time keeps its offset, and so its day, whatever the session's zone. */
} SluiceWatch;

#define SLUICE_WINDOW_OF_ROW "sluice_window_of_row"
#define SLUICE_MOST_WINDOWS 5000

/* What else decides the result of a query in a session. */
typedef struct SluiceSessionFacts {
  size_t size;
  const char* settings;         /* Changes with the role, the time zone, and any other such setting. */
  const char* obstacle;         /* Set if no query is sure to give the same result again. */
  const char* const* functions; /* The users' own that a call without a schema may reach. In lower case. */
  size_t function_count;
  /* What looks like a column, but may read the clock or the catalog. Also such types, with :: before them. */
  const char* const* names;
  size_t name_count;
} SluiceSessionFacts;

/* ---- Leases, the ledger and publishing ---- */

/* A fence table has one row for the lease (slot 0) and one for each writer (slots 1 to this). */
#define SLUICE_WRITER_SLOTS 255

typedef struct SluiceLease {
  size_t size;
  const SluiceRelation* fence;
  const char* owner; /* Empty when nobody holds it. */
  int64_t epoch;     /* Rises each time the lease is taken. 0 when the fence table is missing. */
  int64_t renewed_ms;
  int64_t now_ms; /* Both by the server's clock, since 1970. */
} SluiceLease;

/* The adapter stores these fields and gives them back. The host alone interprets them. */
typedef struct SluiceLedgerEntry {
  size_t size;
  int64_t format_version;
  const char* model;
  const char* build;
  const char* kind;
  int64_t window_start;
  int64_t window_end;
  const char* partition;
  int64_t rows; /* In a publish, -1 asks for the number of rows that its query inserted. */
  const char* definition;
  const char* inputs;
  const char* request;
  int64_t epoch;
  int64_t sequence;
} SluiceLedgerEntry;

/* What a transaction records, and its right to commit. It commits only if it moves its slot's row, still owned by the
 * lease, from a lower sequence to this one. Repeating a commit that went through succeeds and changes nothing. */
typedef struct SluiceCommit {
  size_t size;
  const SluiceLease* lease;
  int32_t slot;
  int32_t repeated; /* An earlier attempt with this sequence may have committed. */
  int64_t sequence;
  const SluiceRelation* ledger;
  const SluiceLedgerEntry* entries;
  size_t entry_count;
  const char* const* compact_models; /* `entries` replace these models' older entries. */
  size_t compact_model_count;
} SluiceCommit;

/* One transaction: delete the slices, insert from the stages or the query, record, fence. Every part is optional but
 * `commit`. Columns are matched by name. */
typedef struct SluicePublish {
  size_t size;
  const SluiceCommit* commit;
  const SluiceRelation* target;
  const SluiceSlice* remove;
  size_t remove_count;
  const char* const* columns;
  size_t column_count;
  const SluiceRelation* stages;
  size_t stage_count;
  int64_t staged_rows; /* The publish fails unless the stages give exactly this many rows. */
  const char* query;   /* Yields `columns`, in order. */
  /* For a merge: the target's rows that have a staged row's values in these columns are deleted too. NULL matches NULL.
   */
  const char* const* key;
  size_t key_count;
  /* Rows that match by `key` are updated in place of being deleted, and so keep the columns that `columns` lacks. There
   * is one stage, and no key comes twice in it. */
  int32_t update;
  const char* const* hooks; /* The user's DML, run first in the same transaction. */
  size_t hook_count;
  /* For a table that is reloaded by window: a condition in SQL, and the rows that meet it are deleted too. The commit
   * may then have no lease and no entries, and two such transactions on one table must not both keep their rows. */
  const char* windows;
} SluicePublish;

typedef struct SluicePublished {
  size_t size;
  int64_t rows;      /* Inserted, or -1 if that is not known. */
  int64_t remove_us; /* Time in the DELETE, which is mostly waiting where it locks the table. */
  int64_t insert_us;
  /* Only with `windows`, and only if a watch has `creator`: the row of `version_sql` for the rows that were deleted,
   * with a blank between its cells, and the number of this transaction. */
  const char* removed;
  const char* writer;
} SluicePublished;

/* A batch's DELETE and INSERT, in a transaction that it shares with others. */
typedef struct SluicePart {
  size_t size;
  const char* batch; /* Stands in for the label's, while this part's statements are sent. */
  const SluiceSlice* remove;
  size_t remove_count;
  const char* query;  /* Empty if there is nothing to insert. */
  size_t entry_count; /* The next so many of the commit's entries are this part's. At least one. */
} SluicePart;

/* One transaction: the parts in order, the entries of those that were taken, the fence. The first part is always taken,
 * and no other is begun once `budget_ms` have passed. If that is negative, an adapter may take every part, with one
 * DELETE for all of them. No two entries have the same window and partition. */
typedef struct SluiceParts {
  size_t size;
  const SluiceCommit* commit;
  const SluiceRelation* target;
  const char* const* columns;
  size_t column_count;
  const SluicePart* parts;
  size_t part_count;
  int64_t budget_ms;
} SluiceParts;

/* Makes `target` hold what `build` holds, keeping its grants and dependent views. It has the grants and indexes of
 * `build` from the moment that readers can see it. Where that cannot share a transaction
 * with `commit`, the adapter first commits `intent`, and the whole call must be safe to repeat after a kill. */
typedef struct SluiceReplace {
  size_t size;
  const SluiceCommit* intent;
  const SluiceCommit* commit;
  const SluiceRelation* target;
  const SluiceTableSpec* build;
} SluiceReplace;

/* ---- The adapter ---- */

/* Says whose work the following statements are, for the warehouse's own history. */
typedef struct SluiceLabel {
  size_t size;
  const char* invocation_id;
  const char* node_id;
  const char* batch;
  const SluiceOption* options; /* The model's adapter-specific keys. */
  size_t option_count;
  const char* snapshot; /* If not empty, `fetch` and `query` read the rows as they were at this `hold_snapshot`. */
} SluiceLabel;

/* How the warehouse tells code from comments, text and quoted names. Standard SQL is all zeros. */
typedef struct SluiceSqlRules {
  size_t size;
  int32_t backslash_escapes;    /* In text, a backslash escapes the next character. */
  int32_t flat_comments;        /* Block comments do not nest. */
  int32_t slash_comments;       /* Two slashes start a comment. */
  int32_t return_ends_comments; /* A carriage return alone ends a line comment. */
  int32_t hash_comments;        /* # starts a comment. */
  int32_t dashes_need_blank;    /* -- starts a comment only before a blank. */
  int32_t backtick_names;       /* `name` */
  int32_t bracket_names;        /* [name] */
  int32_t double_quoted_text;   /* "text", and not a name. */
  int32_t no_dollar_quotes;     /* $$ starts no text. */
  /* Beyond standard SQL's, the built-in functions whose value depends only on their arguments and the session's
   * settings. In lower case, with a blank between each two. The text must last as long as the library. */
  const char* pure_functions;
} SluiceSqlRules;

typedef struct SluiceSession SluiceSession;
typedef const SluiceError* SluiceStatus;

/* What a driver made of one request. It is not interpreted: that takes the adapter's knowledge of the warehouse. */
typedef struct SluiceReply {
  size_t size;
  const SluiceRows* rows; /* Of the request's last statement, as is `changed`. */
  int64_t changed;        /* -1 if the driver does not say. */
  const char* error;      /* Empty on success. */
  const char* sqlstate;
  int32_t native_code;
  int32_t lost;               /* The link has broken. */
  const char* const* columns; /* The names of the columns of `rows`. */
  size_t column_count;
} SluiceReply;

/* Logins that the host makes, as dbt does with its own drivers. On a link, each statement commits by itself until SQL
 * begins a transaction. A result belongs to the host, and is valid until the calling thread next calls into it. */
typedef struct SluiceLinks {
  size_t size;
  void* host;
  SluiceStatus (*open)(void* host, void** link);
  const SluiceReply* (*send)(void* link, const char* sql);
  void (*cancel)(void* link); /* May overlap `send`. */
  void (*close)(void* link);  /* Rolls back. */
} SluiceLinks;

typedef struct SluiceAdapter {
  size_t size;
  int32_t abi_version;
  const char* name;
  const char* summary;
  const SluiceCapabilities* capabilities; /* The defaults. This struct and all it points to live for ever. */
  const char* const* options;             /* Connection keys it accepts. One that ends in a dot is a table of keys. */
  size_t option_count;

  /* Besides the user's keys, the host passes `schema`, `project_dir` and, when it will not write, `read_only`. An
   * array arrives as a repeated key. A target also gets `project_timezone`, an IANA name, unless that is UTC, and
   * `project_model.SCHEMA` with the name of each table or view that the project builds in that schema. */
  SluiceStatus (*connect)(const SluiceOption* options, size_t count, SluiceSession** session);
  void (*disconnect)(SluiceSession* session);
  /* Asks the call in progress, if any, to stop. */
  void (*cancel)(SluiceSession* session);
  SluiceStatus (*session_capabilities)(SluiceSession* session, const SluiceCapabilities** capabilities);
  SluiceStatus (*label)(SluiceSession* session, const SluiceLabel* label);

  /* SQL text. These send nothing to the warehouse. */
  SluiceStatus (*relation_sql)(SluiceSession* session, const SluiceRelation* relation, const char** sql);
  SluiceStatus (*literal_sql)(SluiceSession* session, const SluiceColumn* type, const char* value, const char** sql);
  SluiceStatus (*select_sql)(SluiceSession* session, const SluiceSelect* select, const char** sql);

  /* Names and kinds only. `schema->name` is ignored, and a missing schema has no tables. */
  SluiceStatus (*list_tables)(SluiceSession* session, const SluiceRelation* schema, const SluiceTable** tables,
                              size_t* count);
  SluiceStatus (*describe_table)(SluiceSession* session, const SluiceRelation* relation, const SluiceTable** table);
  /* Does not evaluate the query. */
  SluiceStatus (*describe_query)(SluiceSession* session, const char* query, const SluiceColumn** columns,
                                 size_t* count);

  /* Runs a statement of the user's. `rows` is -1 where the warehouse gives no count. */
  SluiceStatus (*execute)(SluiceSession* session, const char* sql, int64_t* rows);
  SluiceStatus (*fetch)(SluiceSession* session, const char* query, const SluiceRows** rows);
  /* The session is busy until the stream is released. */
  SluiceStatus (*query)(SluiceSession* session, const char* query, struct ArrowArrayStream* stream);
  /* Why the stream from `query` failed, with a kind, which Arrow's own error lacks. */
  SluiceStatus (*stream_error)(SluiceSession* session);
  /* Appends the stream to a table, column by position, and releases it. */
  SluiceStatus (*load)(SluiceSession* session, const SluiceRelation* relation, struct ArrowArrayStream* stream,
                       int64_t* rows);

  /* The create calls succeed if the object is already there; a view is replaced. Dropping what is missing succeeds. */
  SluiceStatus (*create_schema)(SluiceSession* session, const SluiceRelation* schema);
  SluiceStatus (*create_table)(SluiceSession* session, const SluiceTableSpec* spec);
  SluiceStatus (*create_view)(SluiceSession* session, const SluiceRelation* relation, const char* query);
  SluiceStatus (*drop)(SluiceSession* session, const SluiceRelation* relations, size_t count, int32_t kind);
  /* Creates a new table that holds the rows of `spec->query`. */
  SluiceStatus (*stage)(SluiceSession* session, const SluiceTableSpec* spec, int64_t* rows);
  SluiceStatus (*publish)(SluiceSession* session, const SluicePublish* publish, const SluicePublished** published);
  SluiceStatus (*replace)(SluiceSession* session, const SluiceReplace* replace);

  SluiceStatus (*read_lease)(SluiceSession* session, const SluiceRelation* fence, const SluiceLease** lease);
  /* Creates the fence table if it must, and moves every row from `seen` to `wanted`. Fenced if `seen` is outdated. */
  SluiceStatus (*take_lease)(SluiceSession* session, const SluiceLease* seen, const SluiceLease* wanted);
  SluiceStatus (*renew_lease)(SluiceSession* session, const SluiceLease* lease);
  SluiceStatus (*release_lease)(SluiceSession* session, const SluiceLease* lease);
  /* Ends the open transactions that a dead run left behind, where the warehouse would keep their locks. */
  SluiceStatus (*recover)(SluiceSession* session, const char* invocation_id);

  SluiceStatus (*create_ledger)(SluiceSession* session, const SluiceRelation* ledger);
  /* The entries of the named models, or of all if none is named. A missing ledger has none. */
  SluiceStatus (*read_ledger)(SluiceSession* session, const SluiceRelation* ledger, const char* const* models,
                              size_t model_count, const SluiceLedgerEntry** entries, size_t* count);

  /* For measuring locks. Sends a publish's DELETE and INSERT, ignores its `commit`, and leaves the transaction open.
   * Only `fetch` and `cancel` may follow until `end_rehearsal`, which rolls it back. */
  SluiceStatus (*rehearse)(SluiceSession* session, const SluicePublish* publish);
  SluiceStatus (*end_rehearsal)(SluiceSession* session);

  SluiceStatus (*alter_table)(SluiceSession* session, const SluiceRelation* table, int32_t alteration,
                              const SluiceColumn* column);

  /* Answers for each part that was committed, whether by this attempt or by an earlier one. Optional: without it, each
   * batch has a `publish` of its own. */
  SluiceStatus (*publish_parts)(SluiceSession* session, const SluiceParts* parts, const SluicePublished** published,
                                size_t* count);
  /* A publish that inserts the stream, as `load` would, in place of stages or a query. It releases the stream. Called
   * only with `streaming_publish`; otherwise the rows go through a stage. */
  SluiceStatus (*publish_stream)(SluiceSession* session, const SluicePublish* publish, struct ArrowArrayStream* stream,
                                 const SluicePublished** published);

  /* Gives a table or view the spec's grants and indexes, where it lacks them. Called only with those capabilities. */
  SluiceStatus (*configure)(SluiceSession* session, const SluiceTableSpec* spec, int32_t kind);
  /* Runs a post-hook of the model whose table is `table`. One that adds a key or an index leaves exactly one, however
   * often it runs. `place`, such as "post_hook 1 of 2", tells an edited hook from a new one. Optional: without it, the
   * hook goes to `execute`. */
  SluiceStatus (*run_post_hook)(SluiceSession* session, const SluiceRelation* table, const char* sql,
                                const char* place);
  /* What the user should know about the operations since the last call. Sends nothing to the warehouse. Optional. */
  SluiceStatus (*take_warnings)(SluiceSession* session, const char* const** warnings, size_t* count);

  /* The model keys that are this adapter's own. Their values arrive in SluiceTableSpec and SluiceLabel. */
  const char* const* model_options;
  size_t model_option_count;

  /* One description for each relation, in order. Optional: without it, each goes to `describe_table`. */
  SluiceStatus (*describe_tables)(SluiceSession* session, const SluiceRelation* relations, size_t count, int32_t detail,
                                  const SluiceTable** tables, size_t* table_count);

  /* As `connect`, but the session sends its statements over links, and leaves their settings as they are. `links` lasts
   * as long as the session. The options have no keys of the user's, and `database` names the links' own. Optional. */
  SluiceStatus (*connect_over)(const SluiceLinks* links, const SluiceOption* options, size_t count,
                               SluiceSession** session);

  /* SQL text, as `select_sql` is. Called only with `checksums`. */
  SluiceStatus (*checksums_sql)(SluiceSession* session, const SluiceChecksums* checksums, const char** sql);
  /* A text that is another after every commit that changes the table's rows, and costs no scan. Empty if the warehouse
   * cannot tell, as of most views. Called only with `change_stamps`. */
  SluiceStatus (*change_stamp)(SluiceSession* session, const SluiceRelation* relation, const char** stamp);

  /* The rest are optional. */

  /* For a connection with these options, without logging in. If it gives NULL, the host guesses from each model's text.
   */
  SluiceStatus (*sql_rules)(const SluiceOption* options, size_t count, const SluiceSqlRules** rules);
  /* SQL text that converts an expression, to `type->type` or else to the type for its kind and sizes. */
  SluiceStatus (*cast_sql)(SluiceSession* session, const char* expression, const SluiceColumn* type, const char** sql);
  /* For `conform`: the statements of a `replace` that would each commit by itself. It changes nothing. */
  SluiceStatus (*swap_sql)(SluiceSession* session, const SluiceReplace* replace, const char* const** statements,
                           size_t* count);
  /* Whether picking rows by this column is known to read the whole table. */
  SluiceStatus (*scans_whole_table)(SluiceSession* session, const SluiceRelation* relation, const char* column,
                                    int64_t* answer);
  /* Names the present state of the database, for other sessions' labels. Only `end_snapshot` may follow. */
  SluiceStatus (*hold_snapshot)(SluiceSession* session, const char** snapshot);
  SluiceStatus (*end_snapshot)(SluiceSession* session);
  /* The exact names of the columns of a table's primary key. None unless the warehouse enforces it. */
  SluiceStatus (*primary_key)(SluiceSession* session, const SluiceRelation* relation, const char* const** columns,
                              size_t* count);

  /* These two are called only with `watches`. The first answers for each relation, in order, and scans no table unless
   * `extras` asks for it. A name may lack its schema, and then means what it would in a query. */
  SluiceStatus (*watch)(SluiceSession* session, const SluiceRelation* relations, size_t count, int32_t extras,
                        const SluiceWatch** watches, size_t* watch_count);
  SluiceStatus (*describe_session)(SluiceSession* session, const SluiceSessionFacts** facts);
} SluiceAdapter;

/* The host passes its ABI version, and refuses an adapter that has another. */
typedef const SluiceAdapter*(SluiceAdapterEntry)(int32_t host_abi_version);
SLUICE_EXPORT const SluiceAdapter* sluice_adapter_entry(int32_t host_abi_version);

#ifdef __cplusplus
}
#endif

#endif /* SLUICE_ADAPTER_H */
