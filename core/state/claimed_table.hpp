#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <vector>

#include "core/state/write_context.hpp"

namespace sluice {

/// A model's table and its ledger, and what this run has claimed of them.
class ClaimedTable {
 public:
  ClaimedTable(WriteContext& run, const Model& model, CallOptions call_options);
  ClaimedTable(const ClaimedTable&) = delete;
  ClaimedTable& operator=(const ClaimedTable&) = delete;
  ~ClaimedTable() { release(); }

  /// What a caller wants of the model, given the latest facts.
  struct Want {
    Claim claim;
    bool waits = false;          ///< For as long as the run in its way is alive, whatever --wait says.
    bool gives_up_swap = false;  ///< Otherwise an interrupted swap is finished first.
  };
  /// Claims what `decide` wants, and returns the facts that were read under that claim. `guess` is claimed first, which
  /// spares a reading if it is right. Throws Error, of kind `fenced` if another run holds it.
  ModelFacts claim(std::optional<Claim> guess, const std::function<Want(ModelFacts&)>& decide);
  ModelFacts claim(const Want& want) {
    return claim(want.claim, [&](const ModelFacts&) { return want; });
  }
  [[nodiscard]] bool holds(const Claim& claim) const { return epoch_ != 0 && claim_.covers(claim); }

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const StateNames& names() const { return names_; }
  [[nodiscard]] ClaimEpoch epoch() const { return epoch_; }
  /// Whether another run may have written the table or its inputs since this one began.
  [[nodiscard]] bool has_met_others() const { return has_met_others_; }
  [[nodiscard]] Warehouse& warehouse() const { return run_.warehouse; }
  [[nodiscard]] Catalog& catalog() const { return run_.catalog; }
  /// Calls with these see what was committed before the claim, and what earlier calls with them have committed.
  [[nodiscard]] const CallOptions& call_options() const { return call_options_; }
  void see(const RequiredCommits& commits) { call_options_.see(commits); }
  /// For commits that others have made since. Where that matters, it costs a login.
  void see_everything() { call_options_.see(run_.warehouse.commits_so_far()); }
  template <class Work>
  auto call(const Work& work) {
    return run_.warehouse.call(call_options_, work);
  }
  std::vector<InputTable> read_inputs();
  /// To be called before the table's columns change.
  void forget_columns() { run_.catalog.forget_columns(names_.target()); }

  /// As in HeldLease. These three are thread-safe.
  void commit(const std::function<void(HeldLease::Ticket&)>& attempts, std::size_t commits = 1);
  void publish(const CallOptions& call_options, const Publish& publish);
  void drop(const std::vector<Relation>& scratch) { run_.warehouse.drop_scratch(call_options_, scratch); }
  [[nodiscard]] Commit commit_of(const Records& records, Commit earlier = {}) const {
    add_entries(earlier.entries, records, {names_.key(), run_.request.id, epoch_});
    return earlier;
  }
  /// Puts this history in place of the model's. The claim must be of everything.
  [[nodiscard]] Commit commit_of(const History& history) const {
    Commit commit{.compact_models = {names_.key()}};
    add_checkpoint(commit.entries, history, {names_.key(), run_.request.id, epoch_});
    return commit;
  }
  /// As it is now, with this run's own records.
  History read_history(const CallOptions& call_options);
  /// Commits the records, and changes no rows.
  void record(const Records& records) { publish(call_options_, {commit_of(records)}); }

  // What can wait until the claim is released, and then shares its statements with other models.

  /// For a record that is safe to lose.
  void record_later(Record record) { release_.records.push_back(std::move(record)); }
  void drop_later(const std::vector<Relation>& scratch);

  /// Commits the last of the model's work together with the end of its claim. What was left for later is then lost.
  void publish_and_release(const CallOptions& call_options, Publish publish);

  /// As in HeldLease.
  void check_held() { writer_->lease().check_held(); }

  /// Drops what dead runs left behind.
  void sweep(const ModelFacts& facts);
  /// Gives up the model's unfinished rebuild. The claim must include the rebuild.
  void abandon(const History::Rebuild& rebuild);
  /// For a run that has lost its lease. It may have made its build again after its successor had finished with it.
  void drop_if_superseded(const Relation& build);

  /// How a table for the model's rows is laid out.
  [[nodiscard]] TableSpec spec_for(const Relation& relation) const;
  /// Replaces the table with `build`, and commits the entries with that.
  void replace(const Relation& build, const Commit& entries);
  /// Gives another table the model's name, which nothing may have yet.
  void rename_from(const Relation& other, const Commit& entries);
  /// Replaces the table with a rebuild that jobs have filled.
  void swap_in(const Relation& build, bool restates);

 private:
  /// These return the answer, if it has the model's state.
  std::optional<ClaimAnswer> try_claim(const Claim& claim);
  std::optional<ClaimAnswer> accept(AskedClaim asked);
  void release();
  ModelFacts read_facts(std::optional<ClaimAnswer> answer);
  void send(const Replace& replace);
  void finish_swap(const ModelFacts& facts);
  void drop_build(const Relation& build);

  WriteContext& run_;
  const Model& model_;
  CallOptions call_options_;
  StateNames names_;
  LedgerWriter* writer_ = nullptr;
  Claim claim_;
  ClaimEpoch epoch_ = 0;
  Release release_;
  bool has_met_others_ = false;
  bool is_released_ = false;
  std::atomic<bool> may_yet_commit_ = false;  ///< Then only the end of the lease makes it safe for others to go on.
};

inline Effects effects_of(const Model& model, bool restates) { return {restates, !model.post_hooks.empty()}; }

/// Gives the model's table or view its grants and indexes, if it has any that the adapter applies.
void configure_table(Warehouse& warehouse, const CallOptions& call_options, const Model& model);

}  // namespace sluice
