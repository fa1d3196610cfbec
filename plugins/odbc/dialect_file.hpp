#pragma once

// A dialect as its TOML file states it. docs/odbc.md describes the keys.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/odbc/profile.hpp>
#include <sluice/sdk/sql_scanner.hpp>

namespace sluice::generic {

enum class Folding { none, lower, upper };
/// A server whose catalog Sluice can read.
enum class Server { other, mariadb };

/// A pattern for the types of one kind, up to a size: bits, characters, bytes, digits, or digits of a second.
struct SizedPattern {
  std::int64_t up_to = Column::unlimited;
  std::string pattern;
};

struct DialectFile {
  using ByKind = std::map<TypeKind, std::vector<SizedPattern>>;

  Server server = Server::other;
  /// Its attributes are patterns.
  odbc::Profile profile;
  SqlRules rules;
  std::string name_quotes;  ///< The opening one and the closing one.
  Folding folding = Folding::none;
  ByKind types;
  ByKind casts;
  ByKind literals;
  /// By the driver's name for a type, in lower case, where its ODBC type misleads.
  std::map<std::string, TypeKind> kinds;
  /// By SQLSTATE, or by native code as in "code 1205".
  std::map<std::string, ErrorKind> errors;
  /// Every key of [sql], with defaults filled in. One that was left out and has no default has no statements.
  std::map<std::string, std::vector<std::string>, std::less<>> sql;
  Capabilities capabilities;
  bool ddl_in_transactions = false;
};

/// SQLite's dialect is code, and has no file.
bool is_sqlite(const Options& options);
/// The file that the connection's `dialect` names, if it has that key. Throws Error::bad_option, with file and line.
std::optional<DialectFile> read_dialect(const Options& options);

}  // namespace sluice::generic
