#pragma once

#include "core/plan/plan.hpp"
#include "core/reuse/change_logs.hpp"
#include "core/sql/split.hpp"

namespace sluice {

/// What a table's own settings say about reloading it in windows.
struct SplitRules {
  std::string sql;                  ///< Empty for a test or a recipe, which are not split.
  std::string whole_because;        ///< Why it is not to be split, whatever its SQL.
  bool has_declared_types = false;  ///< Its columns may have other types than its query gives them.
};

/// Finds the column by which one table is split, and gathers the windows that its inputs' changes reach. Its functions
/// throw Error.
class TableSplit {
 public:
  TableSplit(const SplitRules& rules, const Reads& reads, const Place& place, ChangeLogs& logs, ChangeLogs::Asker asker,
             Seconds last_build)
      : rules_{rules}, reads_{reads}, place_{place}, logs_{logs}, asker_{std::move(asker)}, last_build_{last_build} {}

  /// Whether a change to the input reaches only some windows.
  bool cuts(Look& input);
  /// Adds the windows that the input's change between these versions reaches. Nothing if they are not known. `to` is
  /// not the look's own version if a plan expects the change.
  std::optional<Windows> take_change(Look& input, const std::string& from, const std::string& to);
  /// Sees to it that the next run can tell the windows in which each such input has changed.
  void prepare_next_run();
  /// Fills in how the table is split, or why it is not.
  void explain(ReuseVerdict& verdict);

  /// As in Windows, for the changes that it has taken.
  std::string why_too_many();
  /// Fills in the reload, or else why the table is built whole. Returns the windows that this writes, by each column
  /// that a reader could be split by.
  std::map<std::string, Windows> plan_reload(Look& own, const WithSession& with_session, ReuseVerdict& verdict);

 private:
  /// Null if it is not split.
  const sql::SplitColumn* choice();
  void choose();
  [[nodiscard]] std::int64_t rows_of(const std::string& input) const;
  [[nodiscard]] const Column* stored_column(const sql::SplitColumn& wanted, const std::vector<Column>& stored) const;

  const SplitRules& rules_;
  const Reads& reads_;
  const Place& place_;
  ChangeLogs& logs_;
  ChangeLogs::Asker asker_;
  Seconds last_build_;

  std::optional<sql::Splits> splits_;
  const sql::SplitColumn* choice_ = nullptr;
  std::string whole_because_;
  std::map<std::string, Look*> inputs_;
  std::optional<Windows> windows_;
};

}  // namespace sluice
