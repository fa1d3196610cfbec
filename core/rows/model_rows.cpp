#include "core/rows/model_rows.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/plan/model_sql.hpp"
#include "core/plan/stray_rows.hpp"
#include "core/rows/render.hpp"
#include "core/state/window_counts.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

constexpr std::string_view stray_alarm = "sluice_stray_row";

Unit finest_unit(const Batching& batching, const Input& input) {
  Unit finest = batching.size.unit;
  for (const Span span : {input.before, input.after}) {
    if (span.count != 0) finest = std::min(finest, span.unit);
  }
  return finest;
}

std::string some_value(Session& session, const Column& column) {
  if (!column.type.empty()) return formatted("CAST(NULL AS {})", column.type);
  switch (column.kind) {
    case TypeKind::date: return session.literal_sql(column, "2000-01-01");
    case TypeKind::time: return session.literal_sql(column, "00:00:00");
    case TypeKind::timestamp: return session.literal_sql(column, "2000-01-01 00:00:00");
    case TypeKind::timestamp_tz: return session.literal_sql(column, "2000-01-01 00:00:00+00:00");
    default: return session.literal_sql(column, "00");
  }
}

/// Passes the rows of the window, and raises the alarm for those beyond the wider one. Each slice begins with its two
/// bounds. It is one expression, since a warehouse might apply a separate filter first and never meet the alarm.
std::string filter_with_alarm(Session& session, const Slice& window, const Slice& wider) {
  const Column& time = window.front().column;
  const auto within = [&](const Slice& bounds) {
    return formatted("{0} >= {1} AND {0} < {2}", session.relation_sql({.name = quoted_name(time.name)}),
                     session.literal_sql(time, bounds[0].value), session.literal_sql(time, bounds[1].value));
  };
  const std::string word =
      formatted("CASE WHEN {} THEN '1' WHEN {} THEN '0' ELSE {} END", within(window), within(wider),
                session.literal_sql({.kind = TypeKind::text}, std::string{stray_alarm}));
  return session.cast_sql(word, {.type = "INTEGER", .kind = TypeKind::integer, .length = 32}) + " <> 0";
}

/// A query with the columns of a table that does not exist yet.
std::string stand_in(Session& session, const std::vector<Column>& columns) {
  return "SELECT " + join(columns, ", ", [&](const Column& column) {
           const std::string name = column.type.empty() ? column.name : quoted_name(column.name);
           return formatted("{} AS {}", some_value(session, column), session.relation_sql({.name = name}));
         });
}

}  // namespace

ModelRows::ModelRows(const Project& project, const Work& plan, Warehouse& warehouse, std::vector<InputTable> inputs,
                     Relation destination)
    : project_{project},
      model_{*plan.model},
      warehouse_{warehouse},
      inputs_{std::move(inputs)},
      destination_{std::move(destination)},
      starts_table_{plan.starts_table || !plan.method.has_jobs()},
      on_stray_rows_{plan.method.on_stray_rows},
      counts_strays_{on_stray_rows_ != OnStrayRows::ignore && !warehouse.capabilities().select_alarm} {
  if (plan.method.by_window()) calendar_ = project.calendar(model_);
  for (std::size_t i = 0; i < inputs_.size(); ++i) filters_.push_back(filter_for(model_.inputs[i], inputs_[i]));
  std::vector<std::size_t> split_inputs;
  for (std::size_t i = 0; i < filters_.size(); ++i) {
    if (filters_[i].split) split_inputs.push_back(i);
  }
  why_whole_ = why_splitting_changes_rows(project, model_, split_inputs);
  if (model_.split_by.empty() || !split_inputs.empty()) return;
  throw ConfigError{model_.where, formatted("split_by `{}` is not a column of any input that is filtered to the batch",
                                            model_.split_by)};
}

ModelRows::Filter ModelRows::filter_for(const Input& input, const InputTable& table) const {
  Filter filter;
  if (!needs_columns(project_, model_, input)) return filter;
  const Node& node = project_.node(input);
  if (calendar_ && node.event_time) filter.time.emplace(node, table.columns, finest_unit(*model_.batching, input));
  if (shares_partition_key(model_, input, node)) {
    filter.key = columns_named(model_.partition_key, table.columns, "partition_key", node);
  }
  if (const Column* split = find_column(table.columns, model_.split_by)) filter.split = *split;
  return filter;
}

Slice ModelRows::input_slice(std::size_t index, const Job& job, HashBucket bucket) const {
  const Filter& filter = filters_[index];
  const Input& input = model_.inputs[index];
  Slice slice;
  if (filter.time) slice = filter.time->slice(calendar_->widen(job.window, input.before, input.after));
  if (job.partition) std::ranges::move(job.partition->equal_in(filter.key), std::back_inserter(slice));
  if (filter.split && !bucket.is_whole()) slice.push_back(bucket.in(*filter.split));
  return slice;
}

RenderContext ModelRows::context_of(Session& session, const Job& job, HashBucket bucket, bool incremental) const {
  RenderContext context = context_for(session, inputs_, destination_, incremental);
  context.input = [this, &session, &job, bucket, whole = context.input](std::size_t index) {
    RenderContext::InputSql sql = whole(index);
    if (const Slice slice = input_slice(index, job, bucket); !slice.empty()) {
      sql.filtered = session.select_sql({.relation = inputs_[index].relation, .where = slice});
    }
    return sql;
  };
  if (calendar_) {
    const Interval& window = job.window.instants;
    context.batch = {calendar_->id(job.window), zoned_text(window.start, project_.zone),
                     zoned_text(window.end, project_.zone)};
  }
  return context;
}

/// A query with the model's columns, which can be described or create its table, but is not meant to be run.
std::string ModelRows::shape_sql(Session& session) const {
  const Job sample{.window = calendar_ ? calendar_->window_at(model_.batching->begin) : Window{all_time}};
  RenderContext context = context_of(session, sample, {}, !starts_table_);
  context.input = [&, existing = context.input](std::size_t index) {
    RenderContext::InputSql sql = existing(index);
    if (!inputs_[index].predicted) return sql;
    sql.filtered = stand_in(session, inputs_[index].columns);
    sql.relation = formatted("({})", sql.filtered);
    return sql;
  };
  return render(model_.sql, context);
}

std::string ModelRows::unfiltered_query(Session& session, const Job& job, HashBucket bucket) const {
  // As in dbt, only the batch that starts a table is not incremental.
  return render(model_.sql, context_of(session, job, bucket, !(job.first && starts_table_)));
}

std::string ModelRows::query(Session& reader, const Job& job, HashBucket bucket) const {
  return reader.select_sql(
      {.query = unfiltered_query(reader, job, bucket), .columns = columns_, .where = output_slice(job)});
}

Slice ModelRows::tolerated_slice(const Job& job) const {
  return output_->slice(calendar_ ? time_left_to_neighbours(project_, model_, job.window) : job.window,
                        job.partition.get());
}

std::string ModelRows::load_query(Session& session, const Job& job, HashBucket bucket) const {
  Select select{.query = unfiltered_query(session, job, bucket), .columns = columns_, .where = output_slice(job)};
  if (on_stray_rows_ == OnStrayRows::ignore || select.where.empty()) return session.select_sql(select);
  if (calendar_ && time_left_to_neighbours(project_, model_, job.window) != job.window) {
    const std::string filter = filter_with_alarm(session, select.where, tolerated_slice(job));
    select.query = formatted("{} WHERE {}", session.select_sql({.query = select.query}), filter);
    select.where.erase(select.where.begin(), select.where.begin() + 2);
  }
  if (!select.where.empty()) select.alarm = stray_alarm;
  return session.select_sql(select);
}

std::int64_t ModelRows::count_strays(Session& session, const Job& job) const {
  const std::string all = unfiltered_query(session, job, {});
  return count_rows(session, {.query = all}) - count_rows(session, {.query = all, .where = tolerated_slice(job)});
}

bool ModelRows::notice_alarm(const Error& error) {
  if (error.kind != ErrorKind::fatal || !std::string_view{error.what()}.contains(stray_alarm)) return false;
  return counts_strays_ = true;
}

std::vector<Column> ModelRows::describe(const CallOptions& call_options) {
  try {
    return warehouse_.call(call_options, [&](Session& session) { return session.describe_query(shape_sql(session)); });
  } catch (const Error& error) {
    if (error.kind != ErrorKind::not_found || !model_.reads_itself || !starts_table_) throw;
    throw Error{error.kind, formatted("{}\nThe model's own table does not exist yet, so use `this` only inside "
                                      "{{% if is_incremental() %}}.",
                                      trim(error.what()))};
  }
}

std::int64_t ModelRows::build(Session& target, TableSpec spec) {
  spec.query = render_whole(target, model_.sql, inputs_, destination_);
  return target.stage(spec);
}

KeyedRows ModelRows::partitioned_rows(const Window& range, const CallOptions& call_options) {
  std::vector<Select> parts;
  std::vector<Column> key;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (filters_[i].key.empty()) continue;
    if (key.empty()) key = filters_[i].key;
    parts.push_back({.relation = inputs_[i].relation,
                     .columns = column_names(filters_[i].key),
                     .where = input_slice(i, {.window = range}, {})});
  }
  if (parts.size() == 1) return {warehouse_, parts.front(), key};
  // Listed together, so that the server also decides which values of different inputs are equal.
  const std::string all = warehouse_.call(call_options, [&](Session& session) {
    return join(parts, " UNION ALL ", [&](const Select& part) { return session.select_sql(part); });
  });
  for (Column& column : key) column.compares_exactly = false;  // The union may compare by another input's rule.
  return {warehouse_, {.query = all}, key};
}

std::int64_t ModelRows::row_bytes() const {
  std::int64_t widest = 1;
  for (const InputTable& input : inputs_) widest = std::max(widest, sluice::row_bytes(input.columns));
  return widest;
}

IntervalSet ModelRows::windows_without_input(const std::vector<Window>& windows, const CallOptions& call_options) {
  if (std::ranges::none_of(filters_, [](const Filter& filter) { return filter.time.has_value(); })) return {};
  IntervalSet empty;
  for (const Window& window : windows) empty.add(window.instants);
  for (const auto& [input, table, filter] : std::views::zip(model_.inputs, inputs_, filters_)) {
    if (!filter.time) continue;
    std::vector<Window> read;
    read.reserve(windows.size());
    for (const Window& window : windows) read.push_back(calendar_->widen(window, input.before, input.after));
    const auto counts = warehouse_.call(
        call_options, [&](Session& session) { return count_by_window(session, {table.relation}, *filter.time, read); });
    for (const auto& [window, rows] : std::views::zip(windows, counts)) {
      if (rows > 0) empty.remove(window.instants);
    }
  }
  return empty;
}

void ModelRows::write_to(const std::vector<Column>& columns) {
  columns_ = column_names(columns);
  output_.emplace(model_, columns);
}

void ModelRows::stage(const JobRead& read, Stages& stages) {
  BucketReader{warehouse_, read, why_whole_}.read_all([&](HashBucket bucket) {
    read.counts.stray_rows += warehouse_.call(read.call_options, [&](Session& session) -> std::int64_t {
      if (counts_strays_) return stage_and_count(session, read.job, bucket, stages);
      try {
        const TableSpec spec{
            .relation = stages.new_table(), .role = Role::stage, .query = load_query(session, read.job, bucket)};
        stages.keep(spec.relation, session.stage(spec));
        return 0;
      } catch (const Error& error) {
        if (!notice_alarm(error)) throw;
        return stage_and_count(session, read.job, bucket, stages);
      }
    });
  });
}

/// Evaluates the model once, into a stage that also holds its stray rows. Keeps the others, and returns the strays'
/// count.
std::int64_t ModelRows::stage_and_count(Session& session, const Job& job, HashBucket bucket, Stages& stages) const {
  TableSpec spec{.relation = stages.new_table(),
                 .role = Role::stage,
                 .query = session.select_sql({.query = unfiltered_query(session, job, bucket), .columns = columns_})};
  const std::int64_t all = session.stage(spec);
  const Select inside{.relation = spec.relation, .where = output_slice(job)};
  const std::int64_t kept = count_rows(session, inside);
  const std::int64_t strays =
      kept == all ? 0 : all - count_rows(session, {.relation = spec.relation, .where = tolerated_slice(job)});
  if (strays > 0 && on_stray_rows_ == OnStrayRows::fail) {
    throw Error{ErrorKind::fatal, "nothing was published, because " + stray_rows_message(project_, model_, strays)};
  }
  if (kept != all) {
    spec = {.relation = stages.new_table(), .role = Role::stage, .query = session.select_sql(inside)};
    session.stage(spec);
  }
  stages.keep(spec.relation, kept);
  return strays;
}

}  // namespace sluice
