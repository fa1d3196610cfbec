#include "core/recipe/read_ahead.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace sluice {
namespace {

// Enough to keep the source busy while DuckDB compresses a group of rows.
constexpr std::size_t batches_ahead = 6;

class ReadAhead final : public RowStream {
 public:
  ReadAhead(std::unique_ptr<RowStream> source, std::function<void()> interrupt)
      : source_{std::move(source)}, interrupt_{std::move(interrupt)} {}
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead() override {
    const std::scoped_lock lock{mutex_};
    if (producer_.joinable() && !ended_) interrupt_();
  }

  Owned<ArrowSchema> schema() override {
    const std::scoped_lock lock{source_mutex_};
    return source_->schema();
  }

  Owned<ArrowArray> next() override {
    std::unique_lock lock{mutex_};
    if (!producer_.joinable()) producer_ = std::jthread{[this](const std::stop_token& stop) { produce(stop); }};
    changed_.wait(lock, [&] { return !batches_.empty() || ended_; });
    if (batches_.empty() && failure_) std::rethrow_exception(failure_);
    if (batches_.empty()) return {};
    Owned<ArrowArray> batch = std::move(batches_.front());
    batches_.pop_front();
    changed_.notify_all();
    return batch;
  }

 private:
  Owned<ArrowArray> read() {
    const std::scoped_lock lock{source_mutex_};
    return source_->next();
  }

  void produce(const std::stop_token& stop) {
    std::exception_ptr failure;
    try {
      while (Owned<ArrowArray> batch = read()) {
        std::unique_lock lock{mutex_};
        if (!changed_.wait(lock, stop, [&] { return batches_.size() < batches_ahead; }) || stop.stop_requested()) break;
        batches_.push_back(std::move(batch));
        changed_.notify_all();
      }
    } catch (...) {
      failure = std::current_exception();
    }
    const std::scoped_lock lock{mutex_};
    failure_ = failure;
    ended_ = true;
    changed_.notify_all();
  }

  std::unique_ptr<RowStream> source_;
  std::function<void()> interrupt_;
  std::mutex source_mutex_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Owned<ArrowArray>> batches_;
  std::exception_ptr failure_;
  bool ended_ = false;
  std::jthread producer_;  // Last, so that it is stopped and joined before the rest goes.
};

}  // namespace

std::unique_ptr<RowStream> read_ahead(std::unique_ptr<RowStream> source, std::function<void()> interrupt) {
  return std::make_unique<ReadAhead>(std::move(source), std::move(interrupt));
}

}  // namespace sluice
