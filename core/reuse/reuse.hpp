// Leaves a table as it is, or all but some of its windows, where a rebuild is sure to give the rows that it has.
// docs/reuse.md has the rules.
#pragma once

#include <map>

#include "core/plan/plan.hpp"
#include "core/reuse/payoff.hpp"
#include "core/reuse/table_split.hpp"

namespace sluice {

/// A table that is about to be built, or a test that is about to run.
struct Subject {
  StateTables ledger;
  std::string key;                ///< From `build_key`.
  std::optional<Relation> table;  ///< Nothing for a test.
  std::string definition;         ///< Its SQL, and all of its settings.
  sql::Uses uses;
  SplitRules split;
  std::string attachments;      ///< What the caller knows of its grants, beyond what the adapter does.
  std::string forced_by;        ///< Why it must be built this time, although a later run may reuse it.
  bool has_readers = false;     ///< Other tables or tests may read it in this run.
  bool may_be_one_off = false;  ///< So its first build does not scan a large input for the sake of a second.
};

/// How a subject was built.
struct Built {
  Seconds took{};
  std::int64_t rows = -1;           ///< Set if one transaction created the table and gave it all of its rows.
  std::string creator;              ///< That transaction, if something else could have replaced the table since.
  std::string attachments;          ///< As in Subject.
  std::optional<Published> reload;  ///< Set if only the verdict's windows were replaced.
};

/// The checks of one run. Thread-safe, for different subjects.
class Reuse {
 public:
  enum class Purpose { run, plan };
  explicit Reuse(Purpose purpose) : purpose_{purpose} {}

  struct Checked {
    ReuseVerdict verdict;
    bool is_watched = false;   ///< Its inputs were looked at, so `note_built` will make a record.
    RequiredCommits must_see;  ///< For the build, in the place of its inputs.
  };
  /// A look that fails means a rebuild. Throws only if it is cancelled.
  Checked check(Subject subject, Catalog& catalog, const Place& inputs, const Place& own);

  /// To be called at once after a build that succeeded. Returns the table's rows, or -1 if they are not known.
  std::int64_t note_built(const std::string& key, const Built& built, Catalog& catalog, const Place& own);

  /// For after statements that only grant, which a run makes every time. What they leave counts as unchanged too.
  void accept_grants(const Place& own);

  /// Looks once more at the inputs that may have changed during a build, and hands the new records to the ledgers.
  /// `session_of` gives a way to ask the connection of a watcher. Throws Error.
  void record_all(Ledgers& ledgers, Catalog& catalog, const std::function<WithSession(Watcher&)>& session_of);

 private:
  struct Progress {
    Subject subject;
    std::optional<BuildRecord> before;
    std::size_t entries = 0;  ///< That the ledger has for it.
    BuildRecord next;
    Watcher* watcher = nullptr;
    std::map<Relation, std::shared_ptr<Look>> inputs;
    std::shared_ptr<Look> own;
    std::map<std::string, Windows> reloaded;  ///< By column.
    Seconds reload_took{};
    CheckOutcome outcome = CheckOutcome::not_compared;
    bool is_complete = false;  ///< It was reused, or has been built.
  };

  ReuseVerdict judge(Progress& progress, Catalog& catalog, const Place& inputs, const Place& own);
  ReuseVerdict compare(Progress& progress, const Reads& reads, TableSplit& split, const Place& inputs,
                       const Place& own) const;
  static std::string why_own_differs(Progress& progress, const Place& own);
  void confirm_inputs(const std::function<WithSession(Watcher&)>& session_of);

  Purpose purpose_;
  ChangeLogs logs_;
  std::mutex mutex_;
  std::map<std::string, Progress> subjects_;
};

}  // namespace sluice
