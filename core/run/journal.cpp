#include "core/run/journal.hpp"

#include "core/base/secrets.hpp"
#include "core/base/wording.hpp"
#include "core/state/orphans.hpp"
#include "core/state/ownership.hpp"
#include "core/state/unfinished.hpp"

namespace sluice {
namespace {

constexpr std::size_t runs_kept = 14;
// Deleting old records takes a statement, so a few may gather.
constexpr std::size_t outcomes_tolerated = 3;
constexpr std::size_t most_reminders = 500;
constexpr std::size_t longest_error = 1'000;
constexpr std::chrono::days reminded_every{7};

/// The ledger's readers may not be allowed to see rows. An error has those as numbers, in quotes, or after its first
/// line. Quoted text that the statement has as a name stays, and so does a setting that the error suggests.
std::string without_values(const Failure& failure) {
  std::string text = scrub(trim(failure.message));
  if (failure.kind == ErrorKind::config) return text;
  text = text.substr(0, text.find('\n'));
  for (std::size_t at = 1; !failure.statement.empty() && at < text.size(); ++at) {
    if (is_digit(text[at]) && !is_plain_identifier(std::string{'a', text[at - 1]}))
      text.replace(at, text.find_first_not_of("0123456789", at) - at, "#");
  }
  if (text.starts_with("partition ")) text.erase(0, text.find(": ") + 2);
  for (std::size_t open = text.find_first_of("'\""); open != std::string::npos;
       open = text.find_first_of("'\"", open + 1)) {
    if (open > 0 && is_plain_identifier(text.substr(open - 1, 1))) continue;
    const std::size_t close = std::min(text.find(text[open], open + 1), text.size());
    const std::string quoted = text.substr(open + 1, close - open - 1);
    const bool is_name = failure.statement.contains(quoted) && !failure.statement.contains('\'' + quoted);
    // A value may have quotes of its own.
    if (!is_name && !text.substr(0, open).ends_with("= "))
      return text.replace(open + 1, std::max(close, text.rfind(text[open])) - open - 1, "...").substr(0, open + 5);
    open = close;
  }
  return text;
}

const Failure* first_failure(const ModelResult& result) {
  if (result.status != Status::error) return nullptr;
  if (result.failure) return &*result.failure;
  const auto job = std::ranges::find(result.jobs, Status::error, &JobResult::status);
  return job != result.jobs.end() && job->failure ? &*job->failure : nullptr;
}

void record_outcome(WriteContext& run, const ModelResult& result) {
  const Model& model = *result.model;
  const Failure* const failure = first_failure(result);
  // That another run holds a model says nothing of the model.
  if (failure != nullptr ? failure->kind == ErrorKind::fenced : result.status != Status::success || result.is_left)
    return;
  const StateNames names = state_names(run.warehouse, model);
  const Entries earlier = run.catalog.entries(names.tables(), outcome_key(names.key()));
  LastOutcome outcome = newest<LastOutcome>(earlier).value_or(LastOutcome{});
  if (failure != nullptr) {
    outcome.error = cut_to_width(without_values(*failure), longest_error);
    outcome.failed = run.request.now;
  } else {
    const LastOutcome success{.definition = model.whole_definition(),
                              .likeness = likeness_of(run.project, model),
                              .settings = shaping_keys_of(run.project, model),
                              .keeps_versions = model.versioning.has_value(),
                              .succeeded = run.request.now};
    const bool is_news =
        outcome.failed || outcome.definition != success.definition || outcome.settings != success.settings;
    if (!is_news && !run.ledgers.has_writer(names.tables())) return;
    outcome = success;
  }
  outcome.model = model.name;
  outcome.table = model.relation.name;
  outcome.owner = owner_of(run.project, run.warehouse, model);
  outcome.request = run.request.id;
  run.writer(names.tables()).record_later(outcome_key(names.key()), outcome, earlier.size() >= outcomes_tolerated);
}

RunNote note_of(const RunResult& run) {
  RunNote note{.request = run.request.id,
               .flags = run.request.flags,
               .started = std::chrono::floor<std::chrono::seconds>(run.started_at),
               .took = run.elapsed,
               .succeeded = run.succeeded(),
               .models = std::ssize(run.models),
               .failures = std::ranges::count(run.models, Status::error, &ModelResult::status)};
  for (const ModelResult& model : run.models) note.rows += model.rows;
  return note;
}

}  // namespace

Journal::Journal(const Project& project, const Request& request, const Warehouse& warehouse, Catalog& catalog,
                 const std::vector<std::size_t>& selected)
    : place_{place_of(project, warehouse)} {
  if (selected.empty()) return;
  home_ = state_names(warehouse, project.models[selected.front()]).tables();
  if (!request.is_routine()) return;
  reminders_ = newest<Reminders>(catalog.entries(*home_, reminders_key(place_))).value_or(Reminders{});
  std::erase_if(reminders_.shown, [](const auto& each) { return each.second + reminded_every < present(); });
  log::filter_reminders([this](const std::string& text) {
    if (reminders_.shown.contains(digest(text))) return false;
    if (reminders_.shown.size() < most_reminders)
      has_new_reminders_ |= reminders_.shown.emplace(digest(text), present()).second;
    return true;
  });
}

Journal::~Journal() { log::filter_reminders({}); }

void Journal::record(WriteContext& run, const RunResult& result) {
  log::filter_reminders({});
  for (const ModelResult& model : result.models) record_outcome(run, model);
  if (!home_ || (run.ledgers.writers().empty() && !has_new_reminders_)) return;
  LedgerWriter& writer = run.writer(*home_);
  if (has_new_reminders_) writer.record_later(reminders_key(place_), reminders_, true);
  const std::string key = runs_key(place_);
  const std::vector<RunNote> earlier = observations<RunNote>(run.catalog.entries(*home_, key));
  if (earlier.size() >= 2 * runs_kept) {
    writer.delete_later(key);
    for (const RunNote& note : std::span{earlier}.last(runs_kept)) writer.record_later(key, note, false);
  }
  writer.record_later(key, note_of(result), false);
}

std::vector<RunNote> recent_runs(const Project& project, const Warehouse& warehouse, Catalog& catalog) {
  std::vector<RunNote> runs;
  for (const StateTables& tables : ledgers_of(project, warehouse, all_models(project))) {
    std::ranges::move(observations<RunNote>(catalog.entries(tables, runs_key(place_of(project, warehouse)))),
                      std::back_inserter(runs));
  }
  std::ranges::reverse(runs);
  std::ranges::stable_sort(runs, std::greater{}, &RunNote::started);
  runs.resize(std::min(runs.size(), runs_kept));
  return runs;
}

}  // namespace sluice
