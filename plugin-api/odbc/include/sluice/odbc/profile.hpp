#pragma once

// What an adapter tells the shared ODBC code about its warehouse and its driver.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <sql.h>
#include <sqlext.h>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/types.hpp>

namespace sluice::odbc {

/// The connection keys of an ODBC adapter: its own, then `driver`, `dsn` and the `odbc` table.
std::vector<std::string> with_common_options(std::vector<std::string> own);
/// A key that is required, unless the connection has a `dsn`.
std::string required_without_dsn(const Options& options, std::string_view key);
/// Empty if the connection has no `port`.
std::string port_of(const Options& options);

/// Where to look for the driver when the connection has neither `driver` nor `dsn`: for `names` in odbcinst.ini,
/// then for `files` in `folders` and the system's library folders.
struct DriverSearch {
  // Without the braces, GCC 14 destroys this twice when it is written in place and the rest of the Profile throws.

  /// A registered name matches if it starts with one of these. Of several versions, the last in order wins.
  std::vector<std::string> names{};
  std::vector<std::string> files{};
  std::vector<std::string> folders{};
  /// What to install. It ends the error about a missing driver, as in "install MyDB's ODBC driver".
  std::string advice{};
};

struct Diagnostic {
  std::string sqlstate;
  int native_code = 0;
  std::string message;
};

/// Classifies an error by the SQLSTATEs that ODBC itself defines.
ErrorKind standard_kind(const Diagnostic& diagnostic);

/// A result column, as the driver describes it. `size` may be too small, 0 or enormous.
struct Described {
  std::string name;
  std::string type_name;
  SQLSMALLINT sql_type = SQL_UNKNOWN_TYPE;
  std::int64_t size = 0;
  int digits = 0;
  bool is_unsigned = false;
};

/// Maps a column by its ODBC type alone, which cannot say that a timestamp is zoned. `type` is the type's name with its
/// size.
Column standard_column(const Described& described);

/// How a column's values are sent in an INSERT. Binary goes as bytes. Everything else goes as text, spelled as
/// SluiceRows describes, so that no driver shifts a timestamp or reads a number by the locale.
struct Parameter {
  /// Holds one `?`, as in `CAST(? AS DATE)`.
  std::string marker = "?";
  /// Unknown means VARCHAR, WVARCHAR or VARBINARY, and their LONG forms for values over
  /// `InsertLimits::long_value_bytes`.
  SQLSMALLINT sql_type = SQL_UNKNOWN_TYPE;
  /// Respells a value, or throws if the warehouse cannot hold it.
  std::function<std::string(std::string)> spell;
};

/// The most that one request may carry. A row that is larger than `bytes` goes alone.
struct InsertLimits {
  /// The statement and all rows, with each value as wide as the widest of its column.
  std::size_t bytes = std::size_t{4} << 20U;
  std::size_t rows = 10'000;
  /// Rows times columns.
  std::size_t parameters = SIZE_MAX;
  std::size_t long_value_bytes = 32'000;
};

enum class Transactions {
  driver,      ///< The autocommit switch, and SQLEndTran.
  statements,  ///< BEGIN, COMMIT and ROLLBACK as SQL, with autocommit left on.
};

struct Profile {
  DriverSearch driver;
  /// The connection string. Empty values are left out, and the user's `odbc` table overrides the rest. A value whose
  /// key names a password, a token, a secret or a private key is masked in errors.
  std::vector<Option> attributes;
  /// More of the connection string: settings that the guarantees rest on, which the user may not change.
  std::vector<Option> pinned;
  /// Run after the login, each committing by itself.
  std::vector<std::string> setup;
  Transactions transactions = Transactions::driver;
  /// Narrow calls follow the process's locale in many drivers. Turn this off only for one that takes them as UTF-8.
  bool wide_calls = true;
  /// Whether the driver may rewrite ODBC's escapes, such as {d '2024-01-31'}.
  bool scans_for_escapes = false;

  /// Whether a query is prepared before it is run, which may cost a round trip.
  bool prepares_queries = false;
  /// Whether to believe a driver that offers to go back for a long value in a block of rows. MariaDB's cannot.
  bool trusts_blocks = true;
  /// Whether the driver can go back for a long value where it has fetched one row into bound buffers.
  /// Integers and timestamps are then fetched in binary, which spares the driver's printf.
  bool rereads_single_rows = false;

  /// Asked about each record of a failure in turn, until it gives a kind other than `fatal`.
  std::function<ErrorKind(const Diagnostic&)> classify = standard_kind;
  /// Zoned timestamps are fetched as text, and are in UTC where that text has no offset.
  std::function<Column(const Described&)> column = standard_column;
  /// Turns a query into one with the same columns that evaluates nothing. It is executed, because some drivers run
  /// statements in SQLPrepare. The default selects from the query WHERE 1 = 0.
  std::function<std::string(const std::string& query)> without_rows;
  std::function<Parameter(const Column&)> parameter = [](const Column&) { return Parameter{}; };
  InsertLimits insert_limits;
};

}  // namespace sluice::odbc
