#include "core/plan/mode.hpp"

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

// With this few queries, sharing commits saves little, and a commit for each batch is simpler to follow.
constexpr std::size_t most_queries_that_commit_alone = 64;
// A few batches go one after another in one commit if they are quick, or are not slow and the threads have other work.
constexpr std::size_t most_queries_in_one_commit = 4;
constexpr Seconds quick_query{0.1};
constexpr Seconds slow_query{30};

/// Whether a kind of statement on one batch makes the same statement on another wait.
struct LockVerdict {
  bool blocks = true;
  std::string reason;
};

bool is_hybrid(const ModeFacts& facts, const Capabilities& capabilities) {
  return facts.table.exists() ? facts.table.hybrid : facts.model.hybrid && capabilities.hybrid_tables;
}

bool batches_own_their_partitions(const ModeFacts& facts) {
  const std::string& column = facts.table.day_partition_column;
  if (column.empty()) return true;
  const Model& model = facts.model;
  // Only a one-day predicate is sure to be locked as a partition, and not as the table.
  return facts.method.cut == Cut::window && model.batching->size == Span{1, Unit::day} &&
         model.batching->batches_per_query == 1 && equals_ignoring_case(column, model.event_time->column);
}

LockVerdict judge(std::string_view verb, Lock lock, const ModeFacts& facts) {
  switch (lock) {
    case Lock::none: return {false, formatted("{} takes no lock", verb)};
    case Lock::row: return {false, formatted("{} locks only its own rows", verb)};
    case Lock::partition:
      if (batches_own_their_partitions(facts)) return {false, formatted("{} locks only its own partition", verb)};
      return {true, formatted("{} locks the whole table, as a batch is not one of its partitions", verb)};
    case Lock::table: return {true, formatted("{} locks the whole table", verb)};
    case Lock::unknown: break;
  }
  return {true, formatted("what {} locks is unknown, so it is taken to lock the whole table", verb)};
}

class ModeChooser {
 public:
  explicit ModeChooser(const ModeFacts& facts)
      : facts_{facts},
        capabilities_{facts.overrides.apply_to(facts.declared)},
        hybrid_{is_hybrid(facts, capabilities_)},
        deleting_{judge("DELETE",
                        lock(facts.overrides.delete_lock, facts.table.delete_lock, facts.declared.delete_lock), facts)},
        inserting_{judge(
            "INSERT", lock(facts.overrides.insert_lock, facts.table.insert_lock, facts.declared.insert_lock), facts)} {}

  ModeChoice choose() {
    const auto forced = facts_.request.mode ? facts_.request.mode : facts_.model.mode;
    if (forced && !is_buffered() && !facts_.method.accumulates()) {
      accept(*forced);
    } else {
      pick();
    }
    choice_.delete_waits = deleting_.blocks;
    choice_.in_order = forced == Mode::serial || !must_be_serial().empty();
    if (choice_.mode != Mode::serial) count_workers();
    decide_on_sharing();
    explain_table_settings();
    return std::move(choice_);
  }

 private:
  [[nodiscard]] bool is_buffered() const { return facts_.method.landing == Landing::buffer; }
  [[nodiscard]] bool deletes() const { return facts_.method.removal == Removal::batch; }

  [[nodiscard]] Lock lock(std::optional<Lock> overridden, Lock described, Lock declared) const {
    if (overridden) return *overridden;
    if (described != Lock::unknown) return described;
    return hybrid_ ? Lock::row : declared;
  }

  /// Why batches must not overlap; empty if they may.
  [[nodiscard]] std::string must_be_serial() const {
    if (facts_.model.reads_itself) return "the model reads itself, so each batch needs those before it";
    if (!capabilities_.microbatch_concurrency) return "the adapter does not declare microbatch_concurrency";
    if (facts_.model.concurrent_batches == false) return "concurrent_batches is false";
    return "";
  }

  void settle(Mode mode, std::vector<std::string> reasons) {
    choice_.mode = mode;
    choice_.reasons = std::move(reasons);
  }

  // A shared transaction takes only plain queries. After a failure each is sent again, so none may be one that could
  // run out of spool.
  [[nodiscard]] bool may_share_commits() const {
    return facts_.method.landing == Landing::direct && !facts_.method.streams_rows && facts_.model.split_by.empty() &&
           !capabilities_.shared_spool;
  }

  /// Why running the batches side by side is not worth its statements; empty if it is.
  [[nodiscard]] std::string why_one_commit() const {
    if (facts_.model.delegate_inlines)
      return "dbt would load so few batches one after another, so they share one commit";
    if (!facts_.timing || facts_.method.cut != Cut::window || facts_.queries > most_queries_in_one_commit ||
        !may_share_commits())
      return "";
    if (facts_.timing->job <= std::max(facts_.timing->commit, quick_query)) {
      return "its few batches were quick last time, so they share one commit";
    }
    if (!facts_.threads_saturated || facts_.timing->job > slow_query) return "";
    return "other models keep the threads busy, so its few batches share one commit";
  }

  void pick() {
    if (facts_.method.accumulates()) {
      settle(Mode::serial,
             {formatted("{} is one query, published in one transaction", to_string(facts_.model.strategy))});
    } else if (const std::string reason = must_be_serial(); !reason.empty()) {
      settle(Mode::serial, {reason});
    } else if (facts_.queries <= 1) {
      settle(Mode::serial, {facts_.queries == 1 ? "there is only one query" : "no batch is due"});
    } else if (const std::string why = why_one_commit(); !why.empty()) {
      settle(Mode::serial, {why});
      choice_.one_commit = true;
    } else if (facts_.request.threads == 1 || capabilities_.max_sessions == 1) {
      settle(Mode::serial, {facts_.request.threads == 1 ? "there is only one thread" : "max_sessions is 1"});
    } else if (is_buffered()) {
      settle(Mode::staged, {"the partitions are read into one buffer, which spills to disk"});
    } else if (facts_.method.removal == Removal::delegated) {
      settle(Mode::staged, {"batches are evaluated into stage tables, then published in order"});
    } else if (!facts_.method.moving_key.empty()) {
      settle(Mode::staged, {"a key may move to another window, so batches are staged, then published in order"});
    } else if (!deletes() && !inserting_.blocks) {
      settle(Mode::insert_only, {"the table is empty in the range, so nothing needs deleting", inserting_.reason});
    } else if (!deleting_.blocks && !inserting_.blocks) {
      settle(Mode::concurrent, {hybrid_ ? "a hybrid table takes row locks" : deleting_.reason,
                                "disjoint batches take disjoint locks, so each commits by itself"});
    } else {
      settle(Mode::staged, {deleting_.blocks && deletes() ? deleting_.reason : inserting_.reason,
                            "batches are evaluated into stage tables, then published in short transactions"});
    }
  }

  [[noreturn]] void refuse(Mode mode, std::string_view why) const {
    throw ConfigError{facts_.request.mode ? Location{} : facts_.model.where,
                      formatted("{}: mode {} is refused: {}; leave the mode for Sluice to choose", facts_.model.name,
                                to_string(mode), why)};
  }

  void accept(Mode mode) {
    if (const std::string reason = must_be_serial(); mode != Mode::serial && !reason.empty()) refuse(mode, reason);
    if (mode != Mode::serial && mode != Mode::staged && !facts_.method.moving_key.empty()) {
      refuse(mode, "batches that commit side by side could each add a row of one key");
    }
    if (mode == Mode::insert_only && deletes()) {
      refuse(mode, "the table already has rows in the range, which would be doubled");
    }
    if (mode == Mode::delete_first && (facts_.request.max_duration || facts_.request.max_batches)) {
      refuse(mode, "--max-duration or --max-batches would leave the rest of the range empty");
    }
    if (mode == Mode::delete_first && facts_.model.audits.max_shrink) {
      refuse(mode, "the old rows would be gone before max_shrink could keep them");
    }
    settle(mode, {facts_.request.mode ? "chosen by --mode" : "chosen by the model's `mode`"});
    if (mode == Mode::delete_first) {
      choice_.warnings.emplace_back("delete-first is not atomic: readers see the range empty until its batches land");
    }
    if (const LockVerdict* queue = queue_in(mode)) {
      choice_.warnings.push_back(queue->reason + ", so batches will queue for it; staged mode avoids that");
    }
  }

  /// The lock for which the mode's workers wait while they evaluate, if any.
  [[nodiscard]] const LockVerdict* queue_in(Mode mode) const {
    if (mode == Mode::serial || mode == Mode::staged) return nullptr;
    if (mode == Mode::concurrent && deleting_.blocks) return &deleting_;
    return inserting_.blocks ? &inserting_ : nullptr;
  }

  void count_workers() {
    choice_.workers =
        static_cast<int>(std::clamp<std::size_t>(facts_.queries, 1, static_cast<std::size_t>(facts_.request.threads)));
    choice_.cap_workers(capabilities_.max_sessions - 1, "the connection's max_sessions, less one for the lease");
    if (choice_.mode == Mode::staged) return;
    // Each worker commits by itself, and even with a hybrid target they all queue for the run's lease table.
    choice_.cap_workers(capabilities_.max_lock_waiters, "no more statements may wait for one lock");
    choice_.cap_workers(SLUICE_WRITER_SLOTS, "the fence has no more slots");
  }

  void decide_on_sharing() {
    choice_.shares_commits = may_share_commits() && choice_.mode != Mode::staged && !choice_.in_order &&
                             facts_.queries > most_queries_that_commit_alone;
    if (!choice_.shares_commits) return;
    choice_.reasons.push_back(formatted("a worker's batches share a commit while they take under {} ms together",
                                        shared_commit_budget.count()));
  }

  void explain_table_settings() {
    if (!facts_.model.cluster_by.empty() && deleting_.blocks) {
      choice_.reasons.emplace_back("cluster_by is set, but clustering does not narrow the lock");
    }
    if (!facts_.model.hybrid || hybrid_) return;
    choice_.warnings.emplace_back(capabilities_.hybrid_tables
                                      ? "hybrid is set, but the table is not hybrid; --full-refresh would make it so"
                                      : "hybrid is set, but this warehouse has no hybrid tables");
  }

  const ModeFacts& facts_;
  Capabilities capabilities_;
  bool hybrid_;
  LockVerdict deleting_;
  LockVerdict inserting_;
  ModeChoice choice_;
};

}  // namespace

void ModeChoice::cap_workers(int limit, std::string_view why) {
  if (limit <= 0 || limit >= workers) return;
  workers = limit;
  reasons.push_back(formatted("at most {} {}: {}", limit, limit == 1 ? "worker" : "workers", why));
}

ModeChoice choose_mode(const ModeFacts& facts) { return ModeChooser{facts}.choose(); }

}  // namespace sluice
