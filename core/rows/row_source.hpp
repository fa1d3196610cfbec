#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/plan/findings.hpp"
#include "core/rows/bucket_reader.hpp"
#include "core/rows/listing.hpp"
#include "core/rows/stages.hpp"
#include "core/state/facts.hpp"

namespace sluice {

class JobSource;

/// Where a model's rows come from: its SQL, its recipe or its seed.
class RowSource {
 public:
  virtual ~RowSource() = default;

  /// The columns that it gives. Those with no native type come from another warehouse.
  virtual std::vector<Column> describe(const CallOptions& call_options) = 0;
  /// Creates the table with all of the rows, and returns their count.
  virtual std::int64_t build(Session& target, TableSpec spec) = 0;
  /// Null if the rows can only be had all at once.
  virtual JobSource* by_job() { return nullptr; }
};

/// Takes a stream into the target, on a session of the target's, and returns its rows. If it throws an error that may
/// pass, it is called again with a new stream.
using RowSink = std::function<std::int64_t(Session&, std::unique_ptr<RowStream>)>;

/// Rows that the target evaluates, so that an INSERT can take them without a stage.
class TargetQuery {
 public:
  virtual ~TargetQuery() = default;

  /// A job's rows. The query raises an alarm if the model gives any outside the job.
  virtual std::string load_query(Session& session, const Job& job, HashBucket bucket) const = 0;
  /// Whether the error is that alarm. If so, `counts_strays` becomes true.
  virtual bool notice_alarm(const Error& error) = 0;
  /// Whether jobs must go through a stage, where such rows are counted.
  [[nodiscard]] virtual bool counts_strays() const = 0;
  /// How many of the job's rows no batch would load. It evaluates the model twice.
  virtual std::int64_t count_strays(Session& session, const Job& job) const = 0;
};

/// Tells the planner how a source's rows could be cut into jobs.
class Splitter {
 public:
  virtual ~Splitter() = default;

  /// The rows whose partitions make the jobs in a stretch of time.
  virtual KeyedRows partitioned_rows(const Window& range, const CallOptions& call_options) = 0;
  /// The windows in which no input has a row.
  virtual IntervalSet windows_without_input(const std::vector<Window>& /*windows*/,
                                            const CallOptions& /*call_options*/) {
    return {};
  }
  /// Why one query should read every partition; empty if none should.
  virtual std::string why_one_query(const ModelFacts& /*facts*/, const CallOptions& /*call_options*/) { return ""; }
  /// Adds what is particular to this source, once its partitions are listed.
  virtual SourceFindings survey(SourceFindings found, const Work& /*work*/, const ModelFacts& /*facts*/,
                                const Request& /*request*/, const CallOptions& /*call_options*/) {
    return found;
  }
  [[nodiscard]] virtual std::int64_t row_bytes() const = 0;
};

/// A source that can give one job's rows. Thread-safe once `write_to` has been called.
class JobSource : public RowSource, public Splitter {
 public:
  JobSource* by_job() final { return this; }

  /// The warehouse that its queries run on.
  virtual Warehouse& reader() = 0;
  /// From here to `end_reading`, its queries see one state of its input, if that can be had.
  virtual void begin_reading(const Work& /*work*/, const CallOptions& /*call_options*/) {}
  /// Throws Error if that state was lost meanwhile.
  virtual void end_reading(const CallOptions& /*call_options*/) {}

  /// Gives `spec` the query or the columns that make an empty table for its rows.
  virtual void shape(Session& target, TableSpec& spec) const = 0;
  /// Fixes the columns of the destination. Throws ConfigError if they cannot serve the batches.
  virtual void write_to(const std::vector<Column>& columns) = 0;
  /// What the reader is asked for a bucket of a job.
  virtual std::string query(Session& reader, const Job& job, HashBucket bucket) const = 0;

  /// Null unless the target itself can evaluate the rows.
  virtual TargetQuery* in_target() { return nullptr; }
  /// Evaluates a job into stage tables; with Landing::buffer, into the buffer that `build` reads.
  virtual void stage(const JobRead& read, Stages& stages) = 0;
  /// Sends a job's rows to the sink as one stream, whose columns are those of `table`. False, with nothing taken by the
  /// sink, if it cannot.
  virtual bool stream(const JobRead& /*read*/, const std::vector<Column>& /*table*/, const RowSink& /*sink*/) {
    return false;
  }
};

}  // namespace sluice
