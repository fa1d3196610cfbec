#include "core/run/recipe_rows.hpp"

#include <mutex>

#include <sluice/sdk/text.hpp>

#include "core/plan/columns.hpp"
#include "core/prepare/pipeline.hpp"
#include "core/prepare/step_sql.hpp"
#include "core/run/read_ahead.hpp"
#include "core/run/workbench.hpp"

namespace sluice {
namespace {

/// Streams a query's rows from one session into `load`, which returns how many it took.
std::int64_t pour(Session& from, const std::string& query,
                  const std::function<std::int64_t(std::unique_ptr<RowStream>)>& load) {
  return load(read_ahead(from.query(query), [&from] { from.cancel(); }));
}

class RecipeRows final : public RowSource {
 public:
  RecipeRows(const Project& project, const Model& model, Warehouse& target, InputTable source)
      : model_{model},
        target_{target},
        reader_{home_of(project, model.inputs.front(), target)},
        source_{std::move(source)},
        key_{columns_named(model.read_key(), source_.columns, "partition_key", project.node(model.inputs.front()))},
        workbench_{project, model, target},
        pipeline_{model, source_.columns, workbench_.local_columns(source_.columns),
                  [&](const std::string& query) { return workbench_.try_out(query); }} {
    if (!model.split_by.empty()) {
      split_ = columns_named({model.split_by}, source_.columns, "split_by", project.node(model.inputs.front())).front();
    }
    if (!key_.empty()) local_key_ = workbench_.local_columns(key_);
    check_types(pipeline_.reads(), "leave it out with `drop` or `keep`, or cast it in a view");
    check_types(pipeline_.output(), "cast it to text, or drop it");
  }

  Warehouse& reader() override { return reader_; }
  KeyedRows partitioned_rows(const Window& /*range*/, const Errand& /*errand*/) override {
    return {reader_, {.relation = source_.relation}, key_};
  }
  [[nodiscard]] std::int64_t row_bytes() const override { return sluice::row_bytes(pipeline_.reads()); }

  std::vector<Column> describe(const Errand& /*errand*/) override { return pipeline_.output(); }
  void shape(Session& /*target*/, TableSpec& spec) const override { spec.columns = pipeline_.output(); }
  void write_to(const std::vector<Column>& columns) override {
    // A column that the destination does without is staged, but not published.
    stage_columns_ = pipeline_.output();
    for (Column& column : stage_columns_) {
      if (const Column* stored = find_column(columns, column.name)) column = *stored;
    }
  }

  std::string query(Session& reader, const Job& job, Piece piece) const override {
    Slice slice = job.partition ? job.partition->equal_in(key_) : Slice{};
    if (!piece.is_whole()) slice.push_back(piece.in(*split_));
    const auto columns = streams_through() ? pipeline_.passes_through() : column_names(pipeline_.reads());
    return reader.select_sql({.relation = source_.relation, .columns = columns, .where = slice});
  }

  [[nodiscard]] bool runs_in_target() const override { return false; }

  void stage(Staging& staging) override {
    const Job& job = staging.job();
    if (model_.runs_once()) {
      gather(staging, job, buffer());
      const std::scoped_lock lock{mutex_};
      if (job.partition) gathered_.push_back(job.partition);
    } else if (!reader_.capabilities().partition_pushdown) {
      stage_from_one_read(staging);
    } else if (streams_through()) {
      stream_through(staging);
    } else {
      const Workbench::Table table = workbench_.new_table(pipeline_.reads());
      gather(staging, job, table.relation());
      prepare_and_send(staging, {.relation = table.relation()});
    }
  }

  std::int64_t finish(Session& target, TableSpec spec) override {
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

  void check_types(const std::vector<Column>& columns, std::string_view cure) const {
    for (const Column& column : columns) {
      if (column.kind != TypeKind::other) continue;
      throw ConfigError{model_.where, formatted("{}: column {} has a type that cannot move between connections; {}",
                                                model_.name, column.name, cure)};
    }
  }

  // Within one connection a stream would need two sessions at once, and max_sessions may allow one.
  [[nodiscard]] bool streams_through() const {
    return !pipeline_.passes_through().empty() && !model_.runs_once() && &reader_ != &target_ &&
           reader_.capabilities().partition_pushdown;
  }

  /// Calls `read_piece`, which returns the rows that it read, for each piece of the job.
  static void read(Staging& staging, const Job& job, const std::function<std::int64_t(Piece)>& read_piece) {
    std::int64_t rows = 0;
    staging.read_in_pieces(job, [&](Piece piece) { rows += read_piece(piece); });
    if (&job == &staging.job()) staging.note_rows_read(rows);
  }

  /// A load that fails leaves no rows behind, so the piece can be read again.
  std::int64_t pour_piece(const Staging& staging, const Job& job, Piece piece, const Load& load) {
    Errand errand = staging.errand();
    if (&reader_ != &target_) errand.sees_commits_until = 0;
    return reader_.call(errand, [&](Session& session) { return pour(session, query(session, job, piece), load); });
  }

  void gather(Staging& staging, const Job& job, const Relation& table) {
    const Load load = [&](std::unique_ptr<RowStream> rows) { return workbench_.load(table, std::move(rows)); };
    read(staging, job, [&](Piece piece) { return pour_piece(staging, job, piece, load); });
  }

  void stream_through(Staging& staging) {
    // The rows can be read only once, so it is the reader's call that tries again.
    Errand once = staging.errand();
    once.repeatable = false;
    read(staging, staging.job(), [&](Piece piece) {
      std::int64_t rows = 0;
      staging.receive(piece, stage_columns_, [&](const Staging::Hand& hand) {
        rows = pour_piece(staging, staging.job(), piece, [&](std::unique_ptr<RowStream> stream) {
          return target_.call(once, [&](Session& session) { return hand(session, std::move(stream)); });
        });
      });
      return rows;
    });
  }

  std::int64_t prepare(const Select& rows, const Load& load) {
    return workbench_.use(
        [&](Session& session) { return pour(session, pipeline_.sql(session.select_sql(rows)), load); });
  }

  void prepare_and_send(Staging& staging, const Select& rows) {
    staging.receive({}, stage_columns_, [&](const Staging::Hand& hand) {
      target_.call(staging.errand(), [&](Session& session) {
        prepare(rows, [&](std::unique_ptr<RowStream> prepared) { return hand(session, std::move(prepared)); });
      });
    });
  }

  Select buffered(const Partition& partition) {
    return {.relation = buffer(), .where = partition.identical_in(local_key_)};
  }

  /// After the steps have failed over all rows, finds a partition that fails by itself, and throws with its name.
  void blame_partition() {
    for (const auto& partition : gathered_) {
      try {
        workbench_.use(
            [&](Session& session) { return session.execute(pipeline_.sql(session.select_sql(buffered(*partition)))); });
      } catch (const Error& error) {
        if (!is_about_a_value(error)) throw;
        throw Error{error.kind, formatted("partition {}: {}", partition->label(), error.what())};
      }
    }
  }

  const Relation& buffer() {
    std::call_once(buffer_made_, [&] { buffer_.emplace(workbench_.new_table(pipeline_.reads())); });
    return buffer_->relation();
  }

  /// The first job reads everything, and the others wait for it. If that fails they all do, without asking again.
  void stage_from_one_read(Staging& staging) {
    std::call_once(everything_read_, [&] {
      try {
        gather(staging, {.id = staging.job().id}, buffer());
      } catch (...) {
        read_failure_ = std::current_exception();
      }
    });
    if (read_failure_) std::rethrow_exception(read_failure_);
    Select rows = buffered(*staging.job().partition);
    rows.shape = Shape::count;
    staging.note_rows_read(workbench_.use(
        [&](Session& session) { return to_integer(session.fetch(session.select_sql(rows)).at(0).at(0)); }));
    rows.shape = Shape::rows;
    prepare_and_send(staging, rows);
  }

  const Model& model_;
  Warehouse& target_;
  Warehouse& reader_;
  InputTable source_;
  std::vector<Column> key_;
  std::optional<Column> split_;
  Workbench workbench_;
  Pipeline pipeline_;
  std::vector<Column> local_key_;
  std::vector<Column> stage_columns_;

  std::mutex mutex_;
  std::vector<std::shared_ptr<const Partition>> gathered_;
  std::once_flag buffer_made_;
  std::optional<Workbench::Table> buffer_;
  std::once_flag everything_read_;
  std::exception_ptr read_failure_;
};

}  // namespace

std::unique_ptr<RowSource> make_recipe_rows(const Project& project, const Model& model, Warehouse& target,
                                            InputTable source) {
  return std::make_unique<RecipeRows>(project, model, target, std::move(source));
}

}  // namespace sluice
