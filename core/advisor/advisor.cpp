#include "core/advisor/advisor.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/advisor/backlog/resolution.hpp"
#include "core/advisor/measure/metrics.hpp"
#include "core/advisor/usage/facts.hpp"
#include "core/advisor/usage/run_log.hpp"
#include "core/state/owner.hpp"

namespace sluice::advisor {
namespace {

namespace fs = std::filesystem;
using std::chrono::days;

/// A private folder that is removed when the command ends.
class TempFolder {
 public:
  TempFolder() : path_{fs::temp_directory_path() / ("sluice-advise-" + new_id())} {
    fs::create_directory(path_);
    fs::permissions(path_, fs::perms::owner_all);
  }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

days longest_window(const Settings& settings) {
  days longest = settings.days("longest_observation_days") + settings.days("baseline_days");
  for (const char* window : {"warehouse_days", "multi_cluster_days", "spill_days", "incremental_days", "view_days",
                             "clustering_days", "query_days", "ai_days"}) {
    longest = std::max(longest, settings.days(window));
  }
  return longest;
}

/// The decisions after --applied, --dismiss or --restore. `known` has the entity and id of each signal that it may
/// name.
Decisions apply_instruction(const Instruction& instruction, Decisions decisions,
                            std::set<std::pair<std::string, std::string>> known, Date as_of) {
  const auto kind =
      instruction.kind == Instruction::Kind::applied ? Decision::Kind::applied : Decision::Kind::dismissed;
  const bool restore = instruction.kind == Instruction::Kind::restore;
  if (restore) known.clear();
  for (const Decision& decision : decisions) {
    if (decision.kind == kind) known.emplace(decision.entity, decision.signal_id);
  }
  const auto entities = known | std::views::keys | std::ranges::to<std::vector>();
  const std::string entity =
      find_entity(instruction.entity, entities, restore ? "has no dismissed signal" : "has no signal");
  std::vector<std::string> ids;
  for (const auto& [other, id] : known) {
    if (other == entity) ids.push_back(id);
  }
  const std::string id = instruction.signal_id.empty() && ids.size() == 1 ? ids.front() : instruction.signal_id;
  if (!std::ranges::contains(ids, id)) {
    throw ConfigError{formatted("pass --signal with one of the signals of {}: {}", entity, join(ids, ", "))};
  }
  for (const auto& [flag, wrong] : {std::pair{"--on is after", instruction.applied_on > as_of},
                                    std::pair{"--until is before", instruction.until.value_or(as_of) < as_of}}) {
    if (wrong) throw ConfigError{formatted("{} {}, the date of this advice", flag, iso_date(as_of))};
  }
  std::erase_if(decisions,
                [&](const Decision& old) { return old.kind == kind && old.entity == entity && old.signal_id == id; });
  if (!restore)
    decisions.push_back(
        {kind, entity, id, instruction.applied_on.value_or(as_of), instruction.until, instruction.reason});
  return decisions;
}

class AdvisorRun {
 public:
  explicit AdvisorRun(const AdviceRequest& request)
      : request_{request},
        settings_{request.settings},
        folder_{request.use_history ? request.state_dir : scratch_.path()},
        store_{folder_ / "usage.duckdb", request.plugin_dirs, settings_.values.text("memory_limit_mb"), request.stop},
        facts_{store_, settings_.values.flag("snowflake_enterprise_edition"),
               settings_.values.flag("include_full_platform_insights")},
        history_{folder_},
        now_{.settings = settings_, .decisions = history_.decisions()} {}

  Advice run() {
    load_facts();
    const Episodes before = last_run_ ? last_run_->episodes : Episodes{};
    if (request_.probe) probe();
    Advice advice = build_advice(before);
    if (request_.instruction) {
      now_.decisions = apply_instruction(*request_.instruction, now_.decisions, signals_in(advice, before), now_.as_of);
    }
    // A signal can be reported as fixed on the day that it first fires, when no earlier run has its episode.
    Episodes known = before;
    known.insert(known.end(), advice.episodes.begin() + std::ssize(before), advice.episodes.end());
    if (request_.instruction || entities_to_trace(known, now_) != entities_to_trace(before, now_))
      advice = build_advice(known);

    if (request_.instruction) history_.save(now_.decisions);
    if (request_.use_history) history_.save({now_.as_of, settings_, advice.episodes}, advice.backlog);
    advice.notices = facts_.notices;
    return advice;
  }

 private:
  void load_facts() {
    store_.bind(settings_.values);
    now_.as_of = request_.as_of.value_or(request_.today);
    if (request_.usage_dir) load_usage_files(facts_, *request_.usage_dir, scratch_.path());
    if (!request_.as_of) {
      now_.as_of = std::max(facts_.last_day().value_or(request_.today), history_.newest().value_or(Date{}));
    }
    last_run_ = history_.before(now_.as_of);
    if (!request_.usage_dir && request_.snowflake) {
      snowflake_ = request_.snowflake();
      canceller_.emplace(request_.stop, [this] { snowflake_->cancel(); });
      load_account_usage(facts_, *snowflake_, now_.as_of - longest_window(settings_), now_.as_of, request_.today);
    }
    load_runs(store_, request_.run_log_dirs);
    facts_.create_views(now_.as_of);
    facts_.bind_coverage(now_.as_of, request_.today);
    now_.unusable = facts_.unusable(now_.as_of - std::chrono::hours{std::lround(settings_["stale_hours"])});
    link_facts_to_models(store_, request_.graph, settings_, now_.as_of);
    now_.entities = read_entities(store_);
  }

  /// Probes cost credits, so only relations that have a signal are probed. The operator statistics come first, because
  /// they show which columns are worth counting.
  void probe() {
    std::set<std::vector<std::string>> probed;
    for (const Signal& signal : apply_rules(measure(store_, settings_, {}), settings_).signals) {
      probed.insert({signal.relation, signal.family()});
    }
    store_.fill("probed", "relation VARCHAR, family VARCHAR", {probed.begin(), probed.end()});
    probe_operators(facts_, *snowflake_);
    facts_.create_views(now_.as_of);
    store_.run("clustering");
    probe_relations(facts_, *snowflake_);
    facts_.create_views(now_.as_of);
  }

  Advice build_advice(Episodes episodes) {
    now_.activity = read_activity(store_, entities_to_trace(episodes, now_));
    detect_fixes(episodes, now_);
    const auto windows = window_starts(episodes);
    Findings findings = apply_rules(measure(store_, settings_, windows), settings_);
    Signals backlog = resolve(episodes, findings, now_, [&] {
      if (!last_run_ || last_run_->settings == settings_) return Signals{};
      link_facts_to_models(store_, request_.graph, last_run_->settings, now_.as_of);
      const Metrics metrics = measure(store_, last_run_->settings, windows);
      link_facts_to_models(store_, request_.graph, settings_, now_.as_of);
      return apply_rules(metrics, last_run_->settings).signals;
    });
    return {now_.as_of, std::move(backlog), std::move(findings), std::move(episodes)};
  }

  static std::set<std::pair<std::string, std::string>> signals_in(const Advice& advice, const Episodes& before) {
    std::set<std::pair<std::string, std::string>> known;
    for (const Signal& signal : advice.backlog) known.emplace(signal.entity, signal.id());
    for (const Episode& episode : before) {
      if (episode.state != EpisodeState::closed) known.emplace(episode.key.entity, episode.signal_id);
    }
    return known;
  }

  const AdviceRequest& request_;
  const Settings& settings_;
  TempFolder scratch_;
  fs::path folder_;
  Store store_;
  Facts facts_;
  History history_;
  CurrentState now_;
  std::optional<PastRun> last_run_;
  std::unique_ptr<Session> snowflake_;
  std::optional<std::stop_callback<std::function<void()>>> canceller_;
};

}  // namespace

Advice advise(const AdviceRequest& request) {
  if (request.probe && (request.usage_dir || !request.snowflake)) {
    throw ConfigError{"--probe runs queries, so it needs a Snowflake connection, and no --usage-dir"};
  }
  if (request.instruction && !request.use_history) throw ConfigError{"with --no-history, nothing can be recorded"};
  return AdvisorRun{request}.run();
}

std::string find_entity(const std::string& typed, std::vector<std::string> entities, std::string_view otherwise) {
  if (std::ranges::contains(entities, typed)) return typed;
  std::ranges::sort(entities);
  entities.erase(std::ranges::unique(entities).begin(), entities.end());
  std::vector<std::string> matches;
  std::vector<std::string> names;
  for (const std::string& entity : entities) {
    names.push_back(short_name(entity));
    if (equals_ignoring_case(typed, entity) || equals_ignoring_case(typed, names.back())) matches.push_back(entity);
  }
  if (matches.size() == 1) return matches.front();
  if (matches.empty()) throw ConfigError{formatted("`{}` {}{}", typed, otherwise, did_you_mean(typed, names))};
  throw ConfigError{formatted("`{}` could be {}; give the whole name", typed, join(matches, " or "))};
}

}  // namespace sluice::advisor
