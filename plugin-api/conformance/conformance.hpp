#pragma once

// Checks that an adapter, and the warehouse behind it, keep the promises in sluice/adapter.h.
// docs/conformance.md lists the checks.

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/sdk/session.hpp>
#include <sluice/sdk/sql_scanner.hpp>

namespace sluice::conformance {

enum class Verdict {
  passed,
  failed,
  refused,  ///< The adapter said that it cannot do this, which loses no data.
  skipped,
};

std::string_view to_string(Verdict verdict);

class Fixture;

struct Check {
  std::string group;
  std::string name;
  std::function<void(Fixture&)> run;
};

struct Outcome {
  Verdict verdict = Verdict::passed;
  std::string detail;
  std::string statement;  ///< The SQL that failed, if any.
};

struct Result {
  std::string group;
  std::string name;
  Outcome outcome;
};

/// The connection under test.
struct Subject {
  std::function<std::unique_ptr<Session>()> connect;
  /// The same, for a project in this time zone. Without it, that check is skipped.
  std::function<std::unique_ptr<Session>(const std::string& zone)> connect_in_zone;
  Relation schema;
  /// As the adapter declares them, with the user's overrides applied.
  Capabilities capabilities;
  /// The user's overrides again, since they also win over what a table says of itself.
  std::optional<Lock> delete_lock_override;
  std::optional<Lock> insert_lock_override;
  /// The comments and quotes that the adapter states, if it does.
  std::optional<SqlRules> sql_rules;
};

struct Settings {
  /// None means all.
  std::vector<std::string> groups;
  /// The host's checks, of the SQL that its commands write.
  std::vector<Check> more_checks;
  /// A check that takes longer is cancelled, and fails.
  std::chrono::milliseconds time_limit = std::chrono::minutes{5};
  /// How long a statement must be blocked, at least, to count as waiting. A slow connection gets longer.
  std::chrono::milliseconds patience{300};
  /// Up to 20 lower-case letters and digits that mark this process's scratch tables.
  std::string owner = "x";
  /// Whether the process with this mark has ended, so that its tables can go before they are a day old.
  std::function<bool(const std::string& owner)> has_ended;
  std::stop_token stop;
  std::function<void(const Result&)> on_result;
};

std::vector<std::string> group_names(const std::vector<Check>& more_checks = {});

/// The last result says whether every scratch table was dropped. Throws Error if it cannot connect or create a table.
std::vector<Result> run(const Subject& subject, const Settings& settings);

/// Throws Error unless text beyond ASCII comes back as it was sent. It reads no row of the table.
void try_text(Session& session, const Relation& table);

struct Right {
  std::string action;
  std::optional<Error> refusal;
};

/// Tries, on scratch tables, each kind of statement that a run needs the right to send. Stops where nothing further
/// can be tried.
std::vector<Right> try_rights(const Subject& subject, const Settings& settings);

}  // namespace sluice::conformance
