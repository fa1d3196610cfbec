#include "core/recipe/in_passing.hpp"

#include <deque>

namespace sluice {
namespace {

constexpr int batches_at_a_time = 3;

/// The next few batches of a stream.
class FewBatches final : public RowStream {
 public:
  FewBatches(RowStream& source, bool& source_ended) : source_{source}, source_ended_{source_ended} {}

  Owned<ArrowSchema> schema() override { return source_.schema(); }

  Owned<ArrowArray> next() override {
    if (source_ended_ || given_++ >= batches_at_a_time) return {};
    Owned<ArrowArray> batch = source_.next();
    source_ended_ = !batch;
    return batch;
  }

 private:
  RowStream& source_;
  bool& source_ended_;
  int given_ = 0;
};

class PreparedInPassing final : public RowStream {
 public:
  PreparedInPassing(LocalDuckDb& duckdb, const Pipeline& pipeline, std::unique_ptr<RowStream> source,
                    std::int64_t& rows_read)
      : duckdb_{duckdb}, pipeline_{pipeline}, source_{std::move(source)}, rows_read_{rows_read} {}

  Owned<ArrowSchema> schema() override {
    Owned<ArrowSchema> schema;
    run_steps(duckdb_.new_table(pipeline_.reads()), [&](RowStream& rows) { schema = rows.schema(); });
    return schema;
  }

  Owned<ArrowArray> next() override {
    while (ready_.empty() && !source_ended_) {
      const LocalDuckDb::Table table = duckdb_.new_table(pipeline_.reads());
      rows_so_far_ += duckdb_.load(table.relation(), std::make_unique<FewBatches>(*source_, source_ended_));
      if (source_ended_) rows_read_ = rows_so_far_;
      run_steps(table, [&](RowStream& rows) {
        while (Owned<ArrowArray> batch = rows.next()) ready_.push_back(std::move(batch));
      });
    }
    if (ready_.empty()) return {};
    Owned<ArrowArray> batch = std::move(ready_.front());
    ready_.pop_front();
    return batch;
  }

 private:
  void run_steps(const LocalDuckDb::Table& table, const std::function<void(RowStream&)>& take) {
    duckdb_.use([&](Session& session) {
      take(*session.query(pipeline_.sql(session.select_sql({table.relation()}))));
      return 0;
    });
  }

  LocalDuckDb& duckdb_;
  const Pipeline& pipeline_;
  std::unique_ptr<RowStream> source_;
  std::int64_t& rows_read_;
  std::int64_t rows_so_far_ = 0;
  bool source_ended_ = false;
  std::deque<Owned<ArrowArray>> ready_;
};

}  // namespace

std::unique_ptr<RowStream> prepare_in_passing(LocalDuckDb& duckdb, const Pipeline& pipeline,
                                              std::unique_ptr<RowStream> source, std::int64_t& rows_read) {
  return std::make_unique<PreparedInPassing>(duckdb, pipeline, std::move(source), rows_read);
}

}  // namespace sluice
