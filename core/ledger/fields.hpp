// The stored names of the records' fields. They are part of the ledger's format, so none may change.
#pragma once

#include <array>
#include <tuple>

#include "core/ledger/build_record.hpp"
#include "core/ledger/change_log.hpp"
#include "core/ledger/history.hpp"
#include "core/ledger/journal.hpp"
#include "core/ledger/requests.hpp"
#include "core/ledger/saved_rows.hpp"

namespace sluice::stored {

template <class Member>
struct Field {
  const char* name;
  Member member;
};

/// The fields of a struct, or the names of an enum's values. A field that has a column of its own is not listed.
template <class T>
inline constexpr auto fields = nullptr;

// clang-format off
template <> inline constexpr auto fields<Interval> = std::tuple{
    Field{"start", &Interval::start}, Field{"end", &Interval::end}};
template <> inline constexpr auto fields<InputSeen> = std::tuple{
    Field{"version", &InputSeen::version}, Field{"had_gaps", &InputSeen::had_gaps}, Field{"first", &InputSeen::first},
    Field{"last", &InputSeen::last}, Field{"newest_rows", &InputSeen::newest_rows}};
template <> inline constexpr auto fields<InputsRead> = std::tuple{
    Field{"each", &InputsRead::by_digest}, Field{"latest_start", &InputsRead::latest_start},
    Field{"under", &InputsRead::read_under}, Field{"own_table", &InputsRead::own_table}};
template <> inline constexpr auto fields<Load> = std::tuple{
    Field{"closed", &Load::closed}, Field{"awaits_input", &Load::awaits_input}, Field{"version", &Load::version},
    Field{"definition", &Load::definition}, Field{"inputs", &Load::inputs}, Field{"request", &Load::request},
    Field{"zone", &Load::zone}};
template <> inline constexpr auto fields<LoadRun> = std::tuple{
    Field{"window", &LoadRun::window}, Field{"load", &LoadRun::load}, Field{"fingerprints", &LoadRun::fingerprints}};
template <> inline constexpr auto fields<Effects> = std::tuple{
    Field{"restates", &Effects::restates}, Field{"owes_hooks", &Effects::owes_hooks}};
template <> inline constexpr auto fields<Shard> = std::tuple{
    Field{"index", &Shard::index}, Field{"count", &Shard::count}};
template <> inline constexpr auto fields<Holder> = std::tuple{
    Field{"lease", &Holder::lease}, Field{"run", &Holder::invocation_id}, Field{"backfill", &Holder::backfill}};
template <> inline constexpr auto fields<TableOwner> = std::tuple{
    Field{"place", &TableOwner::place}, Field{"target", &TableOwner::target}};
template <> inline constexpr auto fields<Timing> = std::tuple{
    Field{"fixed_ms", &Timing::fixed}, Field{"job_ms", &Timing::job}, Field{"commit_ms", &Timing::commit},
    Field{"slow_ms", &Timing::slow}};
template <> inline constexpr auto fields<LearnedSpoolLimits> = std::tuple{
    Field{"quota", &LearnedSpoolLimits::quota}, Field{"rows", &LearnedSpoolLimits::rows_at_once},
    Field{"queries", &LearnedSpoolLimits::queries_at_once}, Field{"pieces", &LearnedSpoolLimits::pieces}};
template <> inline constexpr auto fields<TableMark> = std::tuple{
    Field{"digest", &TableMark::digest}, Field{"outside_write", &TableMark::outside_write}};

template <> inline constexpr auto fields<Publication::Scope> = std::array{
    "window", "partition", "all_partitions", "moved_keys", "table"};
template <> inline constexpr auto fields<Publication> = std::tuple{
    Field{"scope", &Publication::scope}, Field{"load", &Publication::load},
    Field{"fingerprints", &Publication::fingerprints}, Field{"new", &Publication::is_new},
    Field{"one_batch", &Publication::is_one_batch}, Field{"partial", &Publication::is_partial},
    Field{"redo", &Publication::redoes_edit}, Field{"effects", &Publication::effects}};
template <> inline constexpr auto fields<Invalidation::Scope> = std::array{"window", "owed", "partitions"};
template <> inline constexpr auto fields<Invalidation> = std::tuple{
    Field{"scope", &Invalidation::scope}, Field{"partitions", &Invalidation::partitions},
    Field{"effects", &Invalidation::effects}};
template <> inline constexpr auto fields<RebuildStep::Step> = std::array{"began", "swapping", "swapped", "abandoned"};
template <> inline constexpr auto fields<RebuildStep> = std::tuple{
    Field{"step", &RebuildStep::step}, Field{"since", &RebuildStep::since}, Field{"effects", &RebuildStep::effects}};
template <> inline constexpr auto fields<HeldClaim> = std::tuple{
    Field{"windows", &Claim::windows}, Field{"partitions", &Claim::partitions}, Field{"shard", &Claim::shard},
    Field{"rebuild", &Claim::rebuild}, Field{"owed", &Claim::owed}, Field{"view", &Claim::view},
    Field{"holder", &HeldClaim::holder}, Field{"owner", &HeldClaim::owner}};
template <> inline constexpr auto fields<Settlement> = std::tuple{
    Field{"released", &Settlement::released}, Field{"hooked", &Settlement::hooked},
    Field{"accepted", &Settlement::accepted}, Field{"forgives", &Settlement::forgives}};
template <> inline constexpr auto fields<Hint> = std::tuple{
    Field{"windows", &Hint::windows}, Field{"partitions", &Hint::partitions}, Field{"stamps", &Hint::stamps},
    Field{"purged_until", &Hint::purged_until}, Field{"timing", &Hint::timing}, Field{"spool", &Hint::spool},
    Field{"mark", &Hint::mark}};
template <> inline constexpr auto fields<StoredRequest> = std::tuple{
    Field{"project", &StoredRequest::project}, Field{"flags", &StoredRequest::flags},
    Field{"work", &StoredRequest::work}, Field{"holder", &StoredRequest::holder},
    Field{"private", &StoredRequest::has_private_flags}, Field{"first", &StoredRequest::first_epoch},
    Field{"finished", &StoredRequest::is_finished}};

template <> inline constexpr auto fields<TableSeen> = std::tuple{
    Field{"version", &TableSeen::version}, Field{"content", &TableSeen::content}, Field{"rows", &TableSeen::rows}};
template <> inline constexpr auto fields<Payoff> = std::tuple{
    Field{"hit_percent", &Payoff::hit_percent}, Field{"runs_unchecked", &Payoff::runs_unchecked},
    Field{"runs_without_sums", &Payoff::runs_without_sums}};
template <> inline constexpr auto fields<BuildRecord> = std::tuple{
    Field{"definition", &BuildRecord::definition}, Field{"session", &BuildRecord::session},
    Field{"inputs", &BuildRecord::inputs}, Field{"in_order", &BuildRecord::in_order}, Field{"own", &BuildRecord::own},
    Field{"attachments", &BuildRecord::attachments}, Field{"took_ms", &BuildRecord::took},
    Field{"payoff", &BuildRecord::payoff}};
template <> inline constexpr auto fields<ColumnLog::Step> = std::tuple{
    Field{"from", &ColumnLog::Step::from}, Field{"windows", &ColumnLog::Step::windows}};
template <> inline constexpr auto fields<ColumnLog> = std::tuple{
    Field{"basis", &ColumnLog::basis}, Field{"width", &ColumnLog::width}, Field{"version", &ColumnLog::version},
    Field{"sums", &ColumnLog::sums}, Field{"every_window", &ColumnLog::has_every_window},
    Field{"steps", &ColumnLog::steps}};
template <> inline constexpr auto fields<ChangeLog> = std::tuple{Field{"columns", &ChangeLog::columns}};

template <> inline constexpr auto fields<History::Rebuild> = std::tuple{
    Field{"table", &History::Rebuild::table}, Field{"request", &History::Rebuild::request},
    Field{"swapping", &History::Rebuild::swapping}, Field{"loads", &History::Rebuild::coverage},
    Field{"began", &History::Rebuild::began}, Field{"populated", &History::Rebuild::populated}};
template <> inline constexpr auto fields<History::Landed> = std::tuple{
    Field{"epoch", &History::Landed::epoch}, Field{"partitions", &History::Landed::partitions}};
template <> inline constexpr auto fields<History::Whole> = std::tuple{
    Field{"request", &History::Whole::request}, Field{"definition", &History::Whole::definition},
    Field{"rows", &History::Whole::rows}};
template <> inline constexpr auto fields<History> = std::tuple{
    Field{"loads", &History::live}, Field{"owed", &History::owed}, Field{"partial", &History::partial},
    Field{"populated", &History::populated}, Field{"whole", &History::written_whole},
    Field{"landed", &History::landed}, Field{"forgot_landed", &History::forgot_landed},
    Field{"definition", &History::definition}, Field{"read", &History::read}, Field{"mixed", &History::is_mixed},
    Field{"accepted_definition", &History::accepted_definition}, Field{"hooks_owed", &History::hooks_owed},
    Field{"redo", &History::redo}, Field{"rebuild", &History::rebuild}, Field{"rebuilt_by", &History::rebuilt_by},
    Field{"interrupted_swap", &History::interrupted_swap}, Field{"changed", &History::changed},
    Field{"restated", &History::restated}, Field{"replaced", &History::replaced},
    Field{"accepted", &History::accepted}, Field{"last_of_version_1", &History::last_of_version_1},
    Field{"owner", &History::owner}, Field{"moved_to", &History::moved_to},
    Field{"partitions", &History::partition_fingerprints}, Field{"stamps", &History::stamps},
    Field{"purged_until", &History::purged_until}, Field{"row_counts", &History::row_counts},
    Field{"spool", &History::spool}, Field{"timing", &History::timing}, Field{"mark", &History::mark},
    Field{"undone", &History::undone}};

template <> inline constexpr auto fields<SavedRows::Scope> = std::array{
    "table", "no_table", "windows", "condition", "keys"};
template <> inline constexpr auto fields<SavedRows> = std::tuple{
    Field{"scope", &SavedRows::scope}, Field{"request", &SavedRows::request}, Field{"epoch", &SavedRows::epoch},
    Field{"windows", &SavedRows::windows}, Field{"time_column", &SavedRows::time_column},
    Field{"time_format", &SavedRows::time_format}, Field{"condition", &SavedRows::condition},
    Field{"key", &SavedRows::key}, Field{"rows", &SavedRows::rows}, Field{"before", &SavedRows::before},
    Field{"updated", &SavedRows::were_updated}, Field{"alone", &SavedRows::was_alone}};
template <> inline constexpr auto fields<LastOutcome> = std::tuple{
    Field{"model", &LastOutcome::model}, Field{"table", &LastOutcome::table}, Field{"owner", &LastOutcome::owner},
    Field{"definition", &LastOutcome::definition}, Field{"likeness", &LastOutcome::likeness},
    Field{"settings", &LastOutcome::settings}, Field{"versions", &LastOutcome::keeps_versions},
    Field{"succeeded", &LastOutcome::succeeded}, Field{"error", &LastOutcome::error},
    Field{"failed", &LastOutcome::failed}, Field{"request", &LastOutcome::request}};
template <> inline constexpr auto fields<RunNote> = std::tuple{
    Field{"request", &RunNote::request}, Field{"flags", &RunNote::flags}, Field{"started", &RunNote::started},
    Field{"took_ms", &RunNote::took}, Field{"succeeded", &RunNote::succeeded}, Field{"models", &RunNote::models},
    Field{"failures", &RunNote::failures}, Field{"rows", &RunNote::rows}};
template <> inline constexpr auto fields<Reminders> = std::tuple{Field{"shown", &Reminders::shown}};
// clang-format on

}  // namespace sluice::stored
