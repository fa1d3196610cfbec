// Two ledgers get the same records, and only one gets checkpoints. No plan may tell them apart.

#include "core/ledger/checkpoint.hpp"

#include <deque>
#include <random>

#include <catch2/generators/catch_generators_range.hpp>

#include <sluice/sdk/text.hpp>

#include "core/ledger/storage.hpp"
#include "core/plan/old_loads.hpp"
#include "core/project/project.hpp"
#include "core/write/job_records.hpp"
#include "tests/support/events.hpp"

namespace sluice::testing {
namespace {

using std::chrono::days;
using Ledger = std::map<std::string, Entries>;

constexpr Instant first_day = std::chrono::sys_days{std::chrono::year{2024} / 1 / 1};

Project linked_models(const TempDir& folder) {
  folder.write("sluice.toml",
               "[project]\nname = 'p'\n[connections.c]\nadapter = 'duckdb'\nschema = 's'\n"
               "[sources.raw.events]\nevent_time = 'ts'");
  const auto write = [&](const std::string& name, const std::string& config, const std::string& input) {
    folder.write(formatted("models/{}.sql", name), formatted("{} select * from {{{{ {} }}}}", config, input));
  };
  write("parent", daily_config("post_hook='select 1'"), "source('raw', 'events')");
  write("child", daily_config("reads={'parent': '1 day'}"), "ref('parent')");
  write("plain", "{{ config(materialized='table', event_time='ts') }}", "ref('parent')");
  write("behind", daily_config(), "ref('plain')");
  write("whole", daily_config(), "ref('child').render()");
  write("appended", "{{ config(materialized='incremental', incremental_strategy='append') }}", "ref('parent')");
  folder.write("models/running.sql",
               daily_config() + "select * from {{ ref('parent') }} where 0 < (select 1 from {{ this }})");
  return load_project(folder.path());
}

class TwinLedgers {
 public:
  explicit TwinLedgers(unsigned seed) : random_{seed}, project_{linked_models(folder_)} {}

  [[nodiscard]] const std::vector<Model>& models() const { return project_.models; }
  [[nodiscard]] const std::set<std::string>& kinds_written() const { return kinds_; }
  [[nodiscard]] std::size_t merged_loads() const { return merged_loads_; }
  bool one_in(unsigned count) { return random_() % count == 0; }
  void next_day() { now_ += days{1}; }

  [[nodiscard]] std::size_t bytes_read() const {
    std::size_t bytes = 0;
    for (const LedgerEntry& entry : compact_ | std::views::values | std::views::join) bytes += entry.inputs.size();
    return bytes;
  }

  [[nodiscard]] Request plain_request() { return {.id = std::to_string(++epoch_), .now = now_}; }

  Request any_request() {
    if (!unfinished_.empty() && one_in(6)) return unfinished_[random_() % unfinished_.size()];
    Request request = plain_request();
    request.full_refresh = one_in(25);
    if (!request.full_refresh && one_in(6)) {
      request.event_time_start = any_day();
      request.event_time_end = *request.event_time_start + days{2};
    }
    return request;
  }

  void run(const Model& model, const Request& request, bool may_fail) {
    const ModelFacts facts = facts_of(compact_, model);
    const ModelPlan plan = plan_work(facts, request);
    if (plan.destination == Destination::nowhere) return;
    requests_.apply({.id = request.id, .epoch = ++epoch_});
    if (is_checkpoint_due(facts.history) || (may_fail && one_in(3))) write_checkpoint(model);

    const std::string build =
        plan.destination == Destination::resumed_rebuild ? facts.history.rebuild->table : std::to_string(epoch_);
    Records records{HeldClaim{plan.claim, epoch_, {1, "run"}, TableOwner{"place", "target"}}};
    if (plan.destination == Destination::rebuild && plan.method.has_jobs())
      records.emplace_back(RebuildStep{.build = build});
    const JobRecords job_records{plan, facts, request, {.name = build}, epoch_};
    bool has_failed = false;
    for (const Job& job : plan.jobs) {
      has_failed = has_failed || (may_fail && one_in(30));
      if (!has_failed) job_records.add(records, job, one_in(2) ? 0 : 5);
    }
    const Effects effects{plan.restates, !model.post_hooks.empty()};
    if (!plan.method.has_jobs()) {
      const Load load{.definition = model.whole_definition(),
                      .inputs = versions_read(facts.upstream, nullptr, all_time)};
      records.emplace_back(Publication{.scope = Publication::Scope::table, .load = load, .effects = effects});
    } else if (plan.builds_aside() && !has_failed) {
      records.emplace_back(RebuildStep{RebuildStep::Step::swapping, build});
      records.emplace_back(RebuildStep{.step = RebuildStep::Step::swapped, .build = build, .effects = effects});
    }
    Settlement ended{.released = {epoch_}, .hooked = plan.hooks_owed};
    if (!may_fail || !one_in(5)) ended.hooked.insert(epoch_);
    records.emplace_back(ended);
    commit(model, records, request.id);
    if (has_failed) keep_for_retry(request);
  }

  void finish(const Request& request) {
    if (!std::ranges::contains(unfinished_, request.id, &Request::id))
      requests_.apply({.id = request.id, .is_finished = true});
  }

  /// The records that no plain load writes.
  void disturb(const Model& model) {
    const Instant day = any_day();
    const Interval window{day, day + days{1}};
    Coverage seen;
    seen.set(window, {.fingerprint = Fingerprint{"0123456789abcdef"}});
    const Load adopted{.definition = model.whole_definition(), .zone = "UTC"};
    const Records choices{Publication{.window = window, .load = adopted, .is_new = false},
                          Publication{Publication::Scope::moved_keys, window},
                          Publication{Publication::Scope::partition, window, "a"},
                          Invalidation{.window = window, .effects = {true}},
                          Invalidation{Invalidation::Scope::owed, window},
                          Invalidation{.scope = Invalidation::Scope::partitions, .partitions = {"a"}},
                          RebuildStep{RebuildStep::Step::abandoned},
                          Settlement{.accepted = model.whole_definition()},
                          Settlement{.forgives = true},
                          Hint{seen,
                               "",
                               {{"a", "1"}},
                               Fingerprint{"0123456789abcdef"},
                               day,
                               Timing{Seconds{2}, {}, {}, {{day, Seconds{9}}}},
                               LearnedSpoolLimits{1, 2, 3, {{"a", 4}}},
                               TableMark{"mark", epoch_ / 2}}};
    ++epoch_;
    if (model.batching) commit(model, {choices[disturbances_++ % choices.size()]}, "other");
  }

  void check_same_plans() {
    std::vector<Request> requests = unfinished_;
    requests.push_back(plain_request());
    for (const Model& model : models()) {
      const ModelFacts full = facts_of(full_, model);
      const ModelFacts compact = facts_of(compact_, model);
      merged_loads_ += full.history.live.within().size() - compact.history.live.within().size();
      for (const Request& request : requests) {
        CAPTURE(model.name, request.id);
        REQUIRE(described(compact, request) == described(full, request));
      }
    }
  }

 private:
  Instant any_day() { return first_day + days{random_() % std::chrono::floor<days>(now_ - first_day).count()}; }

  void keep_for_retry(Request request) {
    if (request.resuming) return;
    request.resuming = request.on_record = true;
    request.first_epoch = std::ranges::find(requests_.unfinished, request.id, &StoredRequest::id)->first_epoch;
    if (unfinished_.size() < 3) unfinished_.push_back(request);
  }

  void commit(const Model& model, const Records& records, const std::string& request) {
    Entries entries;
    add_entries(entries, records, {model.name, request, epoch_});
    for (LedgerEntry& entry : entries) {
      entry.sequence = 2;
      kinds_.insert(entry.kind);
      full_[model.name].push_back(entry);
      compact_[model.name].push_back(entry);
    }
  }

  void write_checkpoint(const Model& model) {
    Entries& entries = compact_[model.name];
    History history = replay(entries);
    std::deque<History> readers;
    Neighbourhood neighbours{facts_of(compact_, model).upstream};
    for (const Model* reader : readers_of(project_, model))
      neighbours.readers.push_back(&readers.emplace_back(replay(compact_[reader->name])));
    const Coverage before = history.live;
    forget_finished_work(history, requests_);
    merge_old_loads(history, project_, model, neighbours, requests_, now_);
    REQUIRE(earliest_recorded_start(history.live) == earliest_recorded_start(before));
    REQUIRE(latest_recorded_start(history.live) == latest_recorded_start(before));
    entries.clear();
    add_checkpoint(entries, history, {model.name, "", epoch_});

    // A field that the checkpoint left out would show here.
    const History stored = replay(entries);
    std::tie(history.storage, history.newest) = std::tie(stored.storage, stored.newest);
    REQUIRE(stored == history);
  }

  ModelFacts facts_of(Ledger& ledger, const Model& model) {
    const auto state_of = [&](std::size_t index) {
      return std::make_shared<const ModelState>(replay(ledger[project_.models[index].name]));
    };
    const Table table{.kind = TableKind::table};
    ModelFacts facts{project_, model, table, replay(ledger[model.name]), table};
    facts.declared.microbatch_concurrency = true;
    for (const Upstream& each : upstream_of(project_, model)) {
      facts.upstream.push_back(
          upstream_state(project_, each, state_of(each.model), each.via ? state_of(*each.via).get() : nullptr));
    }
    // The source keeps ten days.
    if (model.name == "parent") facts.reach.inputs = {{{.key = "events"}, {.first = now_ - days{10}, .last = now_}}};
    return facts;
  }

  static std::string described(const ModelFacts& facts, const Request& request) {
    const ModelPlan plan = plan_work(facts, request);
    const Coverage& loads = facts.history.live;
    const auto is_untouched = [&](const Coverage::Stretch& stretch) {
      return !facts.history.mark || stretch.load.version > facts.history.mark->outside_write;
    };
    const std::string batches = join(plan.batches, " ", [&](const Batch& batch) {
      return formatted("{}:{}:{}:{}", batch.id, to_string(batch.why), batch.restates,
                       std::ranges::all_of(loads.within(batch.window.instants), is_untouched));
    });
    return formatted("{} {} {} {} {} {} {}", std::to_underlying(plan.destination), batches, plan.restates,
                     plan.hooks_owed.empty(), plan.failure, plan.doubt,
                     reach_of_batched({}, loads).extent.first.time_since_epoch().count());
  }

  std::mt19937 random_;
  TempDir folder_;
  Project project_;
  Instant now_ = first_day + days{3};
  ClaimEpoch epoch_ = 100;
  Ledger full_;
  Ledger compact_;
  RequestLog requests_;
  std::vector<Request> unfinished_;
  std::set<std::string> kinds_;
  std::size_t merged_loads_ = 0;
  std::size_t disturbances_ = 0;
};

TEST_CASE("checkpoints change no plan, whatever was recorded") {
  const unsigned seed = GENERATE(range(1U, 9U));
  TwinLedgers twins{seed};
  for (int day = 0; day < 45; ++day) {
    CAPTURE(seed, day);
    twins.next_day();
    const Request request = twins.any_request();
    for (const Model& model : twins.models()) {
      // Each seed leaves one model out for weeks.
      const bool is_dormant = &model == &twins.models()[seed % twins.models().size()] && day % 22 > 2;
      if (!is_dormant && !twins.one_in(5)) twins.run(model, request, true);
      if (twins.one_in(8)) twins.disturb(model);
    }
    twins.finish(request);
    twins.check_same_plans();
  }
  CHECK(twins.kinds_written().size() == std::variant_size_v<Record>);
  CHECK(twins.merged_loads() > 0);
}

TEST_CASE("the ledger of a project that runs every day stops growing") {
  TwinLedgers twins{1};
  std::vector<std::size_t> sizes;
  for (int day = 0; day < 300; ++day) {
    twins.next_day();
    const Request request = twins.plain_request();
    for (const Model& model : twins.models()) twins.run(model, request, false);
    twins.finish(request);
    sizes.push_back(twins.bytes_read());
  }
  CHECK(std::ranges::max(sizes | std::views::drop(220)) < std::ranges::max(sizes | std::views::take(150)) * 11 / 10);
  twins.check_same_plans();
}

}  // namespace
}  // namespace sluice::testing
