#pragma once

#include <mutex>
#include <stdexcept>
#include <thread>

#include <sluice/sdk/text.hpp>

#include "plugin-api/conformance/conformance.hpp"

namespace sluice::conformance {

using Clock = std::chrono::steady_clock;

/// A table, and its columns as the warehouse describes them.
struct ScratchTable {
  Relation relation;
  std::string sql;
  std::vector<Column> columns;

  [[nodiscard]] const Column& column(std::string_view name) const;
};

/// What checks work with: sessions that are cancelled on a stop or at the time limit, and tables that are dropped.
class Fixture {
 public:
  Fixture(const Subject& subject, const Settings& settings);

  [[nodiscard]] const Subject& subject() const { return subject_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }

  /// Throws once the check must end.
  Session& session();
  /// Another session, open until the check ends. It sees every commit so far, even where older sessions may not.
  /// With a zone, it is a session of a project in that time zone.
  Session& connect(const std::string& zone = "");

  /// A name that no table has. `suffix` is added as it is, and makes the name a quoted one.
  Relation scratch(std::string_view suffix = "");
  Relation scratch_view();
  ScratchTable describe(const Relation& relation);
  ScratchTable create(std::vector<Column> columns);
  /// One statement a row, as not every warehouse takes more. Each value is given as SluiceRows spells it.
  void insert(const ScratchTable& table, const Rows& rows);
  /// Rows 0 to 7 as `row_id`, two to each of four days as `batch_day`. Made once, and shared by the checks.
  const ScratchTable& source();

  /// Creates the schema if it must, and drops the tables of runs that died.
  void prepare_schema();
  /// Runs `work` under the time limit, then closes its sessions and drops its tables.
  void supervise(const std::function<void()>& work);
  [[nodiscard]] bool timed_out() const;
  /// Drops all that is left of this run. Throws if it cannot.
  void clean_up();

  /// What the running check has found, which is shown if it passes.
  std::string remark;

 private:
  [[nodiscard]] bool must_end() const { return settings_.stop.stop_requested() || timed_out(); }
  void watch(const std::stop_token& closing);
  void end_check();
  void drop_listed(const std::vector<Table>& tables);
  [[nodiscard]] std::vector<Table> own_tables();

  const Subject& subject_;
  const Settings& settings_;
  std::string prefix_;
  int names_given_ = 0;
  std::vector<Relation> tables_;
  std::vector<Relation> views_;
  std::optional<ScratchTable> source_;
  std::unique_ptr<Session> main_;
  Clock::time_point deadline_ = Clock::time_point::max();

  std::mutex mutex_;  // Guards changes to the deadline and the next two against the watchdog.
  bool checking_ = false;
  std::vector<std::unique_ptr<Session>> others_;
  std::jthread watchdog_;
};

/// Ends a check early with this outcome.
class CheckEnded : public std::runtime_error {
 public:
  CheckEnded(Verdict reached, const std::string& detail) : std::runtime_error{detail}, verdict{reached} {}
  Verdict verdict;
};

std::vector<Check> table_checks();
std::vector<Check> syntax_checks();
std::vector<Check> swap_checks();
std::vector<Check> type_checks();
std::vector<Check> publish_checks();
std::vector<Check> part_checks();
std::vector<Check> stream_checks();
std::vector<Check> feature_checks();
std::vector<Check> checksum_checks();
std::vector<Check> concurrency_checks();

[[noreturn]] void fail(const std::string& detail);
void expect(bool holds, const std::string& otherwise);
void expect_same(std::string_view what, const std::string& found, const std::string& wanted);
/// Fails unless `work` throws an Error, of this kind if one is given.
void expect_error(std::string_view what, std::optional<ErrorKind> kind, const std::function<void()>& work);
/// True if `work` ends in a lock error.
bool meets_conflict(const std::function<void()>& work);
/// Ends the check as refused if `work` needs something that the adapter says it lacks.
void unless_unsupported(const std::function<void()>& work);

/// Sorted, with cells joined by colons and rows by spaces.
std::string text_of(const Rows& rows);
/// Day 0 to 4 of the source, as a date.
std::string day_text(int day);

inline Column integer_column(std::string name) {
  return {.name = std::move(name), .kind = TypeKind::integer, .length = 32};
}
inline Column text_column(std::string name) { return {.name = std::move(name), .kind = TypeKind::text, .length = 200}; }

}  // namespace sluice::conformance
