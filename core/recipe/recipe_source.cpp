#include "core/recipe/recipe_source.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/rows/ranges.hpp"
#include "core/rows/render.hpp"

namespace sluice {
namespace {

bool is_same_kind(const ConnectionConfig& one, const ConnectionConfig& other) {
  return one.adapter == other.adapter && one.options.text("dialect") == other.options.text("dialect");
}

}  // namespace

RecipeSource::RecipeSource(const Project& project, const Model& model, Warehouse& target, InputTable table)
    : project_{project},
      model_{model},
      warehouse_{home_of(project, model.inputs.front(), target)},
      table_{std::move(table)},
      read_{plan_read_columns(*model.recipe, table_.columns, is_same_kind(warehouse_.config(), target.config()))} {
  const Node& node = project.node(model.inputs.front());
  key_ = columns_named(model.read_key(), table_.columns, "partition_key", node);
  if (!model.split_by.empty()) split_ = columns_named({model.split_by}, table_.columns, "split_by", node).front();
  if (model.batching) time_.emplace(node, table_.columns, model.batching->size.unit);
}

Slice RecipeSource::slice(const Job& job, HashBucket bucket) const {
  Slice slice = time_ ? time_->slice(job.window) : job.range;
  if (job.partition) std::ranges::move(job.partition->equal_in(key_), std::back_inserter(slice));
  if (!bucket.is_whole()) slice.push_back(bucket.in(*split_));
  return slice;
}

std::string RecipeSource::select(Session& session, const std::vector<std::string>& columns, const Slice& slice) const {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const std::string& name : columns) names.push_back(read_.name_in_source(name));
  std::string rows = session.select_sql({.relation = table_.relation, .columns = names, .where = slice});
  const auto is_cast = [&](const std::string& name) { return read_.cast.contains(name); };
  if (names == columns && std::ranges::none_of(columns, is_cast)) return rows;
  const auto value = [&](const std::string& name) {
    const Column& stored = *find_column(table_.columns, read_.name_in_source(name));
    std::string column = session.relation_sql({.name = quoted_name(stored.name)});
    if (is_cast(name)) column = session.cast_sql(column, {.kind = TypeKind::text, .family = stored.type});
    return formatted("{} AS {}", column, session.relation_sql({.name = quoted_name(name)}));
  };
  return formatted("SELECT {} FROM ({}) sluice_source", join(columns, ", ", value), rows);
}

KeyedRows RecipeSource::keyed_rows(const Window& range) const {
  return {warehouse_, {.relation = table_.relation, .where = slice({.window = range}, {})}, key_, snapshot_};
}

CallOptions RecipeSource::in_snapshot(CallOptions call_options) const {
  call_options.label.snapshot = snapshot_;
  return call_options;
}

bool RecipeSource::is_scanned_for(const std::vector<Column>& columns, const ModelFacts& facts,
                                  const CallOptions& call_options) {
  if (spool_is_limited(facts, warehouse_.capabilities())) return false;
  // Without its snapshot, only a single query holds each row of a live table once.
  if (warehouse_.capabilities().shares_snapshots && (snapshot_failed_ || !why_no_snapshot().empty())) return true;
  return !warehouse_.capabilities().partition_pushdown || warehouse_.call(call_options, [&](Session& session) {
    return std::ranges::all_of(
        columns, [&](const Column& column) { return session.scans_whole_table(table_.relation, column.name); });
  });
}

bool RecipeSource::is_scanned_for_each_partition(const ModelFacts& facts, const CallOptions& call_options) {
  if (!scanned_for_each_) scanned_for_each_ = is_scanned_for(key_, facts, call_options);
  return *scanned_for_each_;
}

std::int64_t RecipeSource::count(const CallOptions& call_options) {
  return warehouse_.call(in_snapshot(call_options),
                         [&](Session& session) { return count_rows(session, {table_.relation}); });
}

bool RecipeSource::has_row(const Slice& slice, const CallOptions& call_options) {
  return warehouse_.call(in_snapshot(call_options), [&](Session& session) {
    return sluice::has_row(session, table_.relation, table_.columns, slice);
  });
}

Ranges RecipeSource::ranges(const ModelFacts& facts, const Request& request, std::int64_t row_bytes,
                            const CallOptions& call_options) {
  if (!split_ || !can_be_cut_into_ranges(*split_) || is_scanned_for({*split_}, facts, call_options)) return {};
  const auto wanted = [&](std::int64_t rows) {
    return range_count(rows, request, warehouse_.capabilities(), row_bytes);
  };
  return warehouse_.call(in_snapshot(call_options),
                         [&](Session& session) { return balanced_ranges(session, table_.relation, *split_, wanted); });
}

std::string RecipeSource::why_no_snapshot() const {
  const Capabilities capabilities = warehouse_.capabilities();
  if (!capabilities.shares_snapshots) return "its connection cannot share one";
  return capabilities.max_sessions > 0 ? "holding one takes a session beyond max_sessions" : "";
}

// The holder is not one of the pool's sessions, for which the readers might wait for ever.
void RecipeSource::hold_snapshot(const CallOptions& call_options) {
  if (!why_no_snapshot().empty()) return;
  try {
    holder_ = connector(project_, warehouse_.config(), Warehouse::Access::read_only, warehouse_.stop_token())();
    holder_->label(call_options.label);
    snapshot_ = holder_->hold_snapshot();
  } catch (const Error& error) {
    if (error.kind == ErrorKind::cancelled) throw;
    holder_.reset();
    snapshot_failed_ = true;
    scanned_for_each_.reset();
    return log::warn(call_options.subject,
                     formatted("its queries share no snapshot, so a row that changes meanwhile may be copied twice or "
                               "missed; if the server limits sessions, set `capabilities.max_sessions`: {}",
                               error.what()));
  }
  had_rows_ = has_row({}, call_options);
}

// To an older snapshot, a table that has been truncated or replaced looks empty.
void RecipeSource::end_snapshot(const CallOptions& call_options) {
  if (!holder_) return;
  const bool lost_rows = had_rows_ && !has_row({}, call_options);
  snapshot_.clear();
  holder_.reset();
  if (!lost_rows) return;
  throw Error{
      ErrorKind::fatal,
      formatted(
          "{} was truncated or replaced while it was copied, so rows may be missing; run again with --full-refresh",
          to_string(table_.relation))};
}

}  // namespace sluice
