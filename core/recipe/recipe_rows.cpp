#include "core/recipe/recipe_rows.hpp"

#include <algorithm>
#include <mutex>

#include <sluice/sdk/text.hpp>

#include "core/plan/columns.hpp"
#include "core/recipe/in_passing.hpp"
#include "core/recipe/pipeline.hpp"
#include "core/recipe/read_ahead.hpp"
#include "core/recipe/recipe_source.hpp"
#include "core/recipe/step_sql.hpp"
#include "core/rows/local_duckdb.hpp"
#include "core/rows/render.hpp"

namespace sluice {
namespace {

/// Streams a query's rows from one session into `load`, which returns how many it took.
std::int64_t pour(Session& from, const std::string& query,
                  const std::function<std::int64_t(std::unique_ptr<RowStream>)>& load) {
  return load(read_ahead(from.query(query), [&from] { from.cancel(); }));
}

/// Up to this many rows, splitting them here costs little, and each partition then succeeds or fails by itself.
constexpr std::int64_t most_rows_split_locally = 100'000;

class RecipeRows final : public JobSource {
 public:
  RecipeRows(const Project& project, const Model& model, bool buffered, Warehouse& target, InputTable source)
      : model_{model},
        buffered_{buffered},
        target_{target},
        source_{project, model, target, std::move(source)},
        reader_{source_.warehouse()},
        duckdb_{project, model, target},
        pipeline_{model, source_.read_columns(),
                  [&](const std::vector<Column>& columns) { return duckdb_.local_columns(columns); },
                  [&](const std::string& query) { return duckdb_.try_out(query); }} {
    if (!source_.key().empty()) local_key_ = duckdb_.local_columns(source_.key());
    for (const Column& column : pipeline_.output()) {
      if (column.kind != TypeKind::other || !column.own_type.empty()) continue;
      throw ConfigError{model.where, formatted("{0}: column {1} has a type that cannot move between connections; "
                                               R"(add the step {{ cast = {{ "{1}" = "VARCHAR" }} }}, or drop it)",
                                               model.name, column.name)};
    }
  }

  Warehouse& reader() override { return reader_; }
  KeyedRows partitioned_rows(const Window& range, const CallOptions& /*call_options*/) override {
    return source_.keyed_rows(range);
  }

  void begin_reading(const Work& plan, const CallOptions& call_options) override {
    if (plan.jobs.size() > 1 || plan.method.by_partition() || !model_.split_by.empty())
      source_.hold_snapshot(call_options);
  }
  void end_reading(const CallOptions& call_options) override { source_.end_snapshot(call_options); }

  std::string why_one_query(const ModelFacts& facts, const CallOptions& call_options) override {
    if (!source_.is_scanned_for_each_partition(facts, call_options)) return "";
    if (!model_.batching && source_.count(call_options) <= most_rows_split_locally) return "";
    return "the source would be scanned for each partition, so one query reads them all";
  }

  SourceFindings survey(SourceFindings found, const Work& work, const ModelFacts& facts, const Request& request,
                        const CallOptions& call_options) override {
    if (work.method.cut == Cut::none && work.jobs.size() == 1)
      found.ranges = source_.ranges(facts, request, row_bytes(), call_options);
    if (found.partitions && found.partitions->present.size() > 1 && !buffered_ && !model_.batching &&
        (!reader_.capabilities().partition_pushdown || source_.is_scanned_for_each_partition(facts, call_options)))
      found.read_once_by = source_.key().front();
    found.why_no_snapshot = source_.why_no_snapshot();
    return found;
  }

  [[nodiscard]] std::int64_t row_bytes() const override { return sluice::row_bytes(pipeline_.reads()); }

  std::vector<Column> describe(const CallOptions& /*call_options*/) override { return pipeline_.output(); }
  void shape(Session& /*target*/, TableSpec& spec) const override { spec.columns = pipeline_.output(); }
  void write_to(const std::vector<Column>& columns) override {
    // A column that the destination does without is staged, but not published.
    stage_columns_ = pipeline_.output();
    for (Column& column : stage_columns_) {
      if (const Column* stored = find_column(columns, column.name)) column = *stored;
    }
    check_key_fits(columns);
  }

  std::string query(Session& reader, const Job& job, HashBucket bucket) const override {
    return source_.select(reader, columns_read(job), source_.slice(job, bucket));
  }

  void stage(const JobRead& read, Stages& stages) override {
    if (buffered_) {
      gather(read, buffer());
      const std::scoped_lock lock{mutex_};
      if (read.job.partition) gathered_.push_back(read.job.partition);
      return;
    }
    const RowSink sink = [&](Session& session, std::unique_ptr<RowStream> rows) {
      return stages.receive(session, stage_columns_, std::move(rows));
    };
    if (!streams_through(read.job)) return prepare_and_send(read, sink);
    std::int64_t rows = 0;
    BucketReader{reader_, read}.read_all([&](HashBucket bucket) { rows += pass_through(read, bucket, sink); });
    read.counts.rows_read = rows;
  }

  bool stream(const JobRead& read, const std::vector<Column>& table, const RowSink& sink) override {
    // A stream fills the table by position.
    if (column_names(stage_columns_) != column_names(table)) return false;
    if (streams_through(read.job))
      return BucketReader{reader_, read}.try_whole([&] { read.counts.rows_read = pass_through(read, {}, sink); });
    prepare_and_send(read, sink);
    return true;
  }

  std::int64_t build(Session& target, TableSpec spec) override {
    shape(target, spec);
    target.create_table(spec);
    try {
      return prepare({.relation = buffer()},
                     [&](std::unique_ptr<RowStream> rows) { return target.load(spec.relation, std::move(rows)); });
    } catch (const Error& error) {
      if (is_about_a_value(error)) blame_partition();
      throw;
    }
  }

 private:
  using Load = std::function<std::int64_t(std::unique_ptr<RowStream>)>;

  /// Equal values such as 1.5 and 1.50 are one partition, whose rows could not all be found again as text.
  void check_key_fits(const std::vector<Column>& stored) const {
    for (std::size_t i = 0; i < model_.partition_key.size() && i < source_.key().size(); ++i) {
      const Column& key = source_.key()[i];
      const Column* column = find_column(stored, model_.partition_key[i]);
      const bool has_spellings = key.kind == TypeKind::other
                                     ? !key.compares_exactly
                                     : key.kind == TypeKind::decimal && key.length == Column::unlimited;
      if (!has_spellings || column == nullptr || column->kind != TypeKind::text) continue;
      throw Error{ErrorKind::fatal, formatted("column {} is {} in the source and text here, so it cannot be the "
                                              "partition_key; choose another column, or none",
                                              key.name, key.type)};
    }
  }

  [[nodiscard]] bool only_picks() const { return !pipeline_.passes_through().empty(); }
  // Within one connection a stream would need two sessions at once, and max_sessions may allow one.
  [[nodiscard]] bool streams_through(const Job& job) const {
    return (only_picks() || model_.recipe->works_row_by_row()) && !buffered_ && &reader_ != &target_ &&
           !job.shared_read;
  }
  [[nodiscard]] std::vector<std::string> columns_read(const Job& job) const {
    return streams_through(job) && only_picks() ? pipeline_.passes_through() : column_names(pipeline_.reads());
  }

  /// A load that fails leaves no rows behind, so the bucket can be read again.
  std::int64_t pour_bucket(const JobRead& read, HashBucket bucket, const Load& load) {
    return reader_.call(source_.in_snapshot(read.call_options),
                        [&](Session& session) { return pour(session, query(session, read.job, bucket), load); });
  }

  void gather(const JobRead& read, const Relation& table) {
    const Load load = [&](std::unique_ptr<RowStream> rows) { return duckdb_.load(table, std::move(rows)); };
    std::int64_t rows = 0;
    BucketReader{reader_, read}.read_all([&](HashBucket bucket) { rows += pour_bucket(read, bucket, load); });
    read.counts.rows_read = rows;
  }

  /// Sends the rows to the sink as they arrive, and returns how many the source gave.
  std::int64_t pass_through(const JobRead& read, HashBucket bucket, const RowSink& sink) {
    // A stream can be read only once, so it is the reader's call that tries again.
    CallOptions once = read.call_options;
    once.repeatable = false;
    // An attempt which finds that an earlier one has committed reads nothing.
    std::int64_t rows_read = 0;
    return pour_bucket(read, bucket, [&](std::unique_ptr<RowStream> rows) {
      if (!only_picks()) rows = prepare_in_passing(duckdb_, pipeline_, std::move(rows), rows_read);
      const std::int64_t taken = target_.call(once, [&](Session& session) { return sink(session, std::move(rows)); });
      return only_picks() ? taken : rows_read;
    });
  }

  std::int64_t prepare(const Select& rows, const Load& load) {
    return duckdb_.use([&](Session& session) { return pour(session, pipeline_.sql(session.select_sql(rows)), load); });
  }

  /// Brings the job's rows into DuckDB, and sends what the steps make of them to the sink.
  void prepare_and_send(const JobRead& read, const RowSink& sink) {
    std::optional<LocalDuckDb::Table> table;
    if (!read.job.shared_read) gather(read, table.emplace(duckdb_.new_table(pipeline_.reads())).relation());
    const Select rows = table ? Select{table->relation()} : from_one_read(read);
    target_.call(read.call_options, [&](Session& session) {
      prepare(rows, [&](std::unique_ptr<RowStream> prepared) { return sink(session, std::move(prepared)); });
    });
  }

  Select buffered(const Partition& partition) {
    return {.relation = buffer(), .where = partition.identical_in(local_key_)};
  }

  /// After the steps have failed over all rows, finds a partition that fails by itself, and throws with its name.
  void blame_partition() {
    for (const auto& partition : gathered_) {
      try {
        duckdb_.use(
            [&](Session& session) { return session.execute(pipeline_.sql(session.select_sql(buffered(*partition)))); });
      } catch (const Error& error) {
        if (!is_about_a_value(error)) throw;
        throw Error{error.kind, formatted("partition {}: {}", partition->label(), error.what())};
      }
    }
  }

  const Relation& buffer() {
    std::call_once(buffer_made_, [&] { buffer_.emplace(duckdb_.new_table(pipeline_.reads())); });
    return buffer_->relation();
  }

  /// The job's rows in the buffer. The first job reads the rows of all into it, and the others wait. If that read
  /// fails, they all fail without repeating it.
  Select from_one_read(const JobRead& read) {
    std::call_once(everything_read_, [&] {
      try {
        const Job all{.id = read.job.id, .range = *read.job.shared_read, .shared_read = read.job.shared_read};
        gather({model_, all, read.call_options, read.counts}, buffer());
      } catch (...) {
        read_failure_ = std::current_exception();
      }
    });
    if (read_failure_) std::rethrow_exception(read_failure_);
    Select rows = buffered(*read.job.partition);
    read.counts.rows_read = duckdb_.use([&](Session& session) { return count_rows(session, rows); });
    return rows;
  }

  const Model& model_;
  bool buffered_;
  Warehouse& target_;
  RecipeSource source_;
  Warehouse& reader_;
  LocalDuckDb duckdb_;
  Pipeline pipeline_;
  std::vector<Column> local_key_;
  std::vector<Column> stage_columns_;

  std::mutex mutex_;
  std::vector<std::shared_ptr<const Partition>> gathered_;
  std::once_flag buffer_made_;
  std::optional<LocalDuckDb::Table> buffer_;
  std::once_flag everything_read_;
  std::exception_ptr read_failure_;
};

}  // namespace

std::unique_ptr<RowSource> make_recipe_rows(const Project& project, const Work& plan, Warehouse& target,
                                            InputTable source) {
  return std::make_unique<RecipeRows>(project, *plan.model, plan.method.landing == Landing::buffer, target,
                                      std::move(source));
}

}  // namespace sluice
