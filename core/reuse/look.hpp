#pragma once

#include <array>
#include <functional>
#include <mutex>
#include <string>

#include <sluice/sdk/session.hpp>
#include <sluice/sdk/sql_scanner.hpp>

#include "core/ledger/build_record.hpp"
#include "core/warehouse/required_commits.hpp"

namespace sluice {

/// Runs the work in some session, and returns what another needs in order to see no older rows. Throws Error.
using WithSession = std::function<RequiredCommits(const std::function<void(Session&)>&)>;

/// Runs a step that may fail without harm, and returns the error's message. Throws only if it is cancelled.
std::string failure_of(const std::function<void()>& step);

/// One state of a table or view, which all of its readers share. Each scan is made once, by the first that needs it.
/// Thread-safe.
class Look {
 public:
  Look(Watch watch, const SqlRules& rules, RequiredCommits commits, Seconds cost);

  [[nodiscard]] const Watch& watch() const { return watch_; }
  [[nodiscard]] std::string name() const;
  [[nodiscard]] Relation spelling() const;
  [[nodiscard]] const std::string& shape() const { return shape_; }
  /// Empty if they cannot be told.
  const std::vector<Column>& columns(const WithSession& with_session);
  /// Without a scan. -1 if it is not known.
  std::int64_t about_rows();

  /// Without the content.
  TableSeen version(const WithSession& with_session);
  /// `in_order` asks for a digest that also changes with the order of the rows.
  std::string content(bool in_order, const WithSession& with_session);
  /// Empty if that would take a scan.
  std::string known_content(bool in_order);
  /// For a content that was recorded with this version.
  void remember_content(bool in_order, const std::string& content);
  /// For a table that this run has just built. With `rows`, it has only those that its creator gave it.
  void note_built(std::int64_t rows, bool for_changed_input);
  /// For one whose windows it has just replaced, and which was `before` until then.
  void note_reloaded(Look& before, const Published& published);
  /// This run wrote the table before the look, so nothing else is expected to.
  void note_written();
  /// It is the table of a subject of this run.
  void note_own();
  bool is_built_here();

  /// Any other query of its rows.
  Rows scan(const std::string& query, const WithSession& with_session);
  /// A reader relies on which windows it had at this version.
  void note_windows_used();

  void add_reader();
  void add_cost_of(Look& other);
  /// Each reader's share of the time so far.
  Seconds cost_for_each();
  RequiredCommits commits();
  /// Whether it may have changed since the look, and yet come to look the same again.
  bool needs_confirming();
  /// Whether it has just been built from an input that had changed, so that its rows are unlikely to be as before.
  bool follows_a_change();

 private:
  Rows timed_fetch(const std::string& query, const WithSession& with_session);
  Row fetch(const std::string& query, const WithSession& with_session);
  /// With the stamp, in one statement. Empty if the table has changed since the look.
  std::string checksum_of_stamp(const WithSession& with_session);
  void set_version(const std::string& scanned);

  Watch watch_;
  std::string shape_;
  std::mutex mutex_;
  TableSeen seen_;
  std::string scanned_;  ///< The row that gave the version.
  std::optional<std::vector<Column>> columns_;
  std::array<std::string, 2> contents_;  ///< In any order, and in order.
  RequiredCommits commits_;
  Seconds cost_;
  int readers_ = 0;
  bool was_scanned_ = false;
  bool was_written_ = false;
  bool is_own_ = false;
  bool follows_a_change_ = false;
};

}  // namespace sluice
