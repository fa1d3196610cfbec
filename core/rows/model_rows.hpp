#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "core/plan/columns.hpp"
#include "core/rows/row_source.hpp"

namespace sluice {

/// Rows from a model's SQL, with its inputs and its output filtered to the job.
///
/// Stray rows are found without a second evaluation. At first each job's query raises an alarm if it has one, which
/// costs nothing more. Once that has happened, or if the adapter has no alarm, jobs are staged and the strays counted.
class ModelRows final : public JobSource, public TargetQuery {
 public:
  /// `destination` is what `this` means. Throws ConfigError if the inputs cannot serve the model.
  ModelRows(const Project& project, const Work& plan, Warehouse& warehouse, std::vector<InputTable> inputs,
            Relation destination);

  std::vector<Column> describe(const CallOptions& call_options) override;
  std::int64_t build(Session& target, TableSpec spec) override;
  Warehouse& reader() override { return warehouse_; }
  KeyedRows partitioned_rows(const Window& range, const CallOptions& call_options) override;
  [[nodiscard]] std::int64_t row_bytes() const override;
  IntervalSet windows_without_input(const std::vector<Window>& windows, const CallOptions& call_options) override;
  void shape(Session& target, TableSpec& spec) const override { spec.query = shape_sql(target); }
  void write_to(const std::vector<Column>& columns) override;
  std::string query(Session& reader, const Job& job, HashBucket bucket) const override;
  void stage(const JobRead& read, Stages& stages) override;

  TargetQuery* in_target() override { return this; }
  std::string load_query(Session& session, const Job& job, HashBucket bucket) const override;
  bool notice_alarm(const Error& error) override;
  [[nodiscard]] bool counts_strays() const override { return counts_strays_; }
  std::int64_t count_strays(Session& session, const Job& job) const override;

 private:
  /// The columns by which an input is cut down to a job.
  struct Filter {
    std::optional<TimeColumn> time;
    std::vector<Column> key;
    std::optional<Column> split;
  };

  [[nodiscard]] Filter filter_for(const Input& input, const InputTable& table) const;
  [[nodiscard]] Slice input_slice(std::size_t index, const Job& job, HashBucket bucket) const;
  [[nodiscard]] Slice output_slice(const Job& job) const { return output_->slice(job.window, job.partition.get()); }
  RenderContext context_of(Session& session, const Job& job, HashBucket bucket, bool incremental) const;
  std::string shape_sql(Session& session) const;
  /// All that the model gives for the job, stray rows included.
  std::string unfiltered_query(Session& session, const Job& job, HashBucket bucket) const;
  /// The rows that this job or a neighbour loads.
  [[nodiscard]] Slice tolerated_slice(const Job& job) const;
  std::int64_t stage_and_count(Session& session, const Job& job, HashBucket bucket, Stages& stages) const;

  const Project& project_;
  const Model& model_;
  Warehouse& warehouse_;
  std::vector<InputTable> inputs_;
  std::vector<Filter> filters_;
  Relation destination_;
  bool starts_table_;
  OnStrayRows on_stray_rows_;
  /// The warehouse has no alarm for stray rows, or it has gone off.
  std::atomic<bool> counts_strays_;
  std::string why_whole_;  ///< As in BucketReader.
  std::optional<Calendar> calendar_;
  std::optional<BatchColumns> output_;
  std::vector<std::string> columns_;
};

}  // namespace sluice
