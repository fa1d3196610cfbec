#include "plugins/duckdb-mock/emulation.hpp"

#include <algorithm>
#include <array>

#include <sluice/sdk/text.hpp>

#include "plugins/duckdb/dialect.hpp"

namespace sluice::mock {
namespace {

constexpr int snowflake_max_waiters = 20;
constexpr std::chrono::milliseconds default_lock_timeout = std::chrono::hours{12};

struct NativeError {
  Vendor vendor;
  ErrorKind kind;
  int code;
  std::string_view state;
  std::string_view wording;
};

// The fatal entries are for syntax errors only.
constexpr auto native_errors = std::to_array<NativeError>({
    {Vendor::snowflake, ErrorKind::not_found, 2003, "42S02", "Object does not exist or not authorized."},
    {Vendor::snowflake, ErrorKind::cancelled, 604, "57014", "SQL execution canceled."},
    {Vendor::snowflake, ErrorKind::lock, 625, "57014", "Statement was aborted over a lock."},
    {Vendor::snowflake, ErrorKind::fatal, 1003, "42000", "SQL compilation error."},
    {Vendor::teradata, ErrorKind::not_found, 3807, "42S02", "Object does not exist."},
    {Vendor::teradata, ErrorKind::cancelled, 3110, "HY008", "The transaction was aborted by the user."},
    {Vendor::teradata, ErrorKind::lock, 2631, "40001", "Transaction ABORTed due to deadlock."},
    {Vendor::teradata, ErrorKind::out_of_spool, 2646, "HY000", "No more spool space."},
    {Vendor::teradata, ErrorKind::fatal, 3706, "42000", "Syntax error."},
});

Error spell(const NativeError& native, std::string_view detail) {
  const std::string text = detail.empty() ? std::string{native.wording} : formatted("{} {}", native.wording, detail);
  return {native.kind,
          native.vendor == Vendor::snowflake
              ? formatted("{:06} ({}): {}", native.code, native.state, text)
              : formatted("[{}] [Teradata Database] (-{}) {}", native.state, native.code, text),
          native.code};
}

Vendor vendor_of(const Options& options) {
  const std::string name = to_lower(options.text("emulate", "none"));
  if (name == "snowflake") return Vendor::snowflake;
  if (name == "teradata") return Vendor::teradata;
  if (name == "none") return Vendor::none;
  throw Error::bad_option("emulate", R"(must be "snowflake", "teradata" or "none")");
}

}  // namespace

Emulation::Emulation(const Options& options)
    : vendor{vendor_of(options)},
      latency{options.integer("latency_ms", 0)},
      evaluate_time{options.integer("evaluate_ms", 0)},
      lock_timeout{options.integer("lock_timeout_ms", default_lock_timeout.count())},
      hybrid_tables{options.list("hybrid_tables")},
      spool_rows{options.integer("spool_rows", 0, 0, INT64_MAX)},
      stale_reads{options.flag("stale_reads")} {
  if (!hybrid_tables.empty() && vendor != Vendor::snowflake) {
    throw Error::bad_option("hybrid_tables", R"(needs emulate = "snowflake")");
  }
}

Capabilities Emulation::capabilities() const {
  Capabilities offered = duck::capabilities;
  // Its runs are there to be watched loading, so they reuse tables only where a connection asks for that.
  offered.watches = false;
  offered.spool_rows = spool_rows;
  offered.shared_spool = spool_rows > 0;
  offered.streaming_publish = vendor == Vendor::none;
  if (vendor == Vendor::snowflake) {
    offered.delete_lock = Lock::table;
    offered.hybrid_tables = true;
    offered.max_lock_waiters = snowflake_max_waiters;
    offered.stale_reads = true;
    offered.overwrites = true;
    offered.change_stamps = true;
  } else if (vendor == Vendor::teradata) {
    offered.delete_lock = Lock::table;
    offered.insert_lock = Lock::table;
    offered.shared_spool = true;
  }
  return offered;
}

bool Emulation::lists_as_hybrid(const std::string& table) const {
  return std::ranges::any_of(hybrid_tables, [&](const std::string& listed) {
    return table == to_lower(listed) || table.ends_with("." + to_lower(listed));
  });
}

Error Emulation::native(const Error& error) const {
  const std::string_view message = error.what();
  if (error.native_code != 0 || (error.kind == ErrorKind::fatal && !message.starts_with("Parser Error"))) return error;
  for (const NativeError& known : native_errors) {
    if (known.vendor == vendor && known.kind == error.kind) return spell(known, message);
  }
  return error;
}

Error Emulation::lock_error(LockResult result, const std::string& table) const {
  switch (result) {
    case LockResult::cancelled: return cancelled();
    case LockResult::deadlock: return {ErrorKind::lock, formatted("Waiting for {} would deadlock.", table)};
    case LockResult::too_many_waiters:
      return {ErrorKind::lock, formatted("The number of waiters for the lock on {} exceeds the {} statements limit.",
                                         table, snowflake_max_waiters)};
    default: break;
  }
  const std::string waited = formatted("The lock on {} was not granted within {} ms.", table, lock_timeout.count());
  if (vendor != Vendor::teradata) return {ErrorKind::lock, waited};
  return spell({vendor, ErrorKind::lock, 7423, "HY000", "Object already locked. Transaction aborted."}, waited);
}

Error statement_after_ddl() {
  return spell({Vendor::teradata, ErrorKind::fatal, 3722, "25000", "Only a COMMIT is legal after a DDL statement."},
               "");
}

Error cancelled() { return {ErrorKind::cancelled, "cancelled"}; }

}  // namespace sluice::mock
