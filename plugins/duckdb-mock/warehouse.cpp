#include "plugins/duckdb-mock/warehouse.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "plugins/duckdb-mock/emulation.hpp"
#include "plugins/duckdb/connection.hpp"
#include "plugins/duckdb/database.hpp"

namespace sluice::mock {
namespace {

constexpr std::size_t calls_remembered = 100'000;
// A latch that is never reached fails its test instead of hanging it.
constexpr std::chrono::seconds latch_timeout{60};

}  // namespace

std::shared_ptr<Warehouse> Warehouse::join(const Options& options) {
  static std::mutex mutex;
  static std::map<const duck::Database*, std::weak_ptr<Warehouse>> open;
  const auto database = duck::open_database(options);
  const std::scoped_lock lock{mutex};
  std::erase_if(open, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Warehouse> warehouse = open[database.get()].lock();
  if (!warehouse) open[database.get()] = warehouse = std::make_shared<Warehouse>(options);
  const std::vector<std::string> faults = options.list("faults");
  if (!warehouse->armed_lists_.contains(faults)) {
    warehouse->arm(faults);
    warehouse->armed_lists_.insert(faults);
  }
  return warehouse;
}

Warehouse::Warehouse(const Options& options) : observer_{duck::connect(options)} {}

std::int64_t Warehouse::clock() {
  const std::scoped_lock lock{mutex_};
  return clock_;
}

bool Warehouse::changed_since(std::int64_t clock, const std::string& table) {
  const std::scoped_lock lock{mutex_};
  const auto commit = last_commit_.find(table);
  return commit != last_commit_.end() && commit->second > clock;
}

std::string Warehouse::stamp_of(const std::string& table) {
  const std::scoped_lock lock{mutex_};
  const auto last = last_commit_.find(table);
  return formatted("{} {}", opened_.time_since_epoch().count(), last != last_commit_.end() ? last->second : 0);
}

void Warehouse::note_commit(const std::set<std::string>& tables) {
  const std::scoped_lock lock{mutex_};
  for (const std::string& table : tables) last_commit_[table] = ++clock_;
}

bool Warehouse::is_marked_hybrid(const std::string& table) {
  const std::scoped_lock lock{observer_mutex_};
  if (!marked_hybrid_) {
    const Rows marked = observer_->fetch(
        formatted("SELECT schema_name || '.' || table_name FROM duckdb_tables() WHERE comment = '{}'", hybrid_mark));
    marked_hybrid_.emplace();
    for (const Row& row : marked) marked_hybrid_->insert(to_lower(row.at(0).value_or("")));
  }
  return marked_hybrid_->contains(table);
}

void Warehouse::forget_hybrid_marks() {
  const std::scoped_lock lock{observer_mutex_};
  marked_hybrid_.reset();
}

Rows Warehouse::fetch_committed(const std::string& query) {
  const std::scoped_lock lock{observer_mutex_};
  return observer_->fetch(query);
}

void Warehouse::arm(const std::vector<std::string>& faults) {
  std::vector<Fault> parsed;
  std::ranges::transform(faults, std::back_inserter(parsed), Fault::parse);
  const std::scoped_lock lock{mutex_};
  std::ranges::move(parsed, std::back_inserter(faults_));
}

std::optional<Fault> Warehouse::receive(const Call& call) {
  const std::scoped_lock lock{mutex_};
  if (log_.size() == calls_remembered) log_.pop_front();
  log_.push_back(call);
  for (Fault& fault : faults_) {
    if (fault.fires_on(call)) {
      ++faults_fired_;
      return fault;
    }
  }
  return std::nullopt;
}

void Warehouse::stall(std::chrono::milliseconds hold, const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  ++stalled_;
  changed_.notify_all();
  if (changed_.wait_for(lock, stop, hold, [&, seen = releases_] { return releases_ != seen; })) return;
  --stalled_;
  if (stop.stop_requested()) throw cancelled();
}

void Warehouse::land_later(std::chrono::milliseconds hold, std::move_only_function<void()> commit) {
  const std::scoped_lock lock{mutex_};
  in_flight_.emplace_back(
      [this, hold, seen = landings_, land = std::move(commit)](const std::stop_token& stop) mutable {
        std::unique_lock waiting{mutex_};
        changed_.wait_for(waiting, stop, hold, [&] { return landings_ != seen; });
        waiting.unlock();
        if (!stop.stop_requested()) land();
      });
}

void Warehouse::release() {
  std::vector<std::jthread> landing;
  {
    const std::scoped_lock lock{mutex_};
    ++landings_;
    landing.swap(in_flight_);
  }
  changed_.notify_all();
  for (std::jthread& commit : landing) commit.join();

  const std::scoped_lock lock{mutex_};
  ++releases_;
  stalled_ = 0;
  changed_.notify_all();
}

std::shared_ptr<void> Warehouse::start_evaluation() {
  const std::scoped_lock lock{mutex_};
  peak_evaluating_ = std::max(peak_evaluating_, ++evaluating_);
  return {nullptr, [this](void*) {
            const std::scoped_lock ending{mutex_};
            --evaluating_;
          }};
}

void Warehouse::wait_until(std::string_view state, std::int64_t count, const std::stop_token& stop) {
  if (state == "queued") {
    if (locks_.wait_until_queued(count, latch_timeout, stop)) return;
  } else {
    std::unique_lock lock{mutex_};
    if (changed_.wait_for(lock, stop, latch_timeout, [&] { return stalled_ >= count; })) return;
  }
  if (stop.stop_requested()) throw cancelled();
  throw Error{ErrorKind::fatal, formatted("{} sessions were not {} within {} s", count, state, latch_timeout.count())};
}

std::shared_ptr<void> Warehouse::hold_spool(std::int64_t rows, std::int64_t quota) {
  const std::scoped_lock lock{mutex_};
  if (spool_used_ + rows > quota) {
    throw Error{ErrorKind::out_of_spool,
                formatted("The query needs {} rows, and {} of {} are in use.", rows, spool_used_, quota)};
  }
  spool_used_ += rows;
  return {this, [this, rows](void*) {
            const std::scoped_lock releasing{mutex_};
            spool_used_ -= rows;
          }};
}

Rows Warehouse::control(std::string_view command, const std::stop_token& stop) {
  const std::string lower = to_lower(command);
  std::vector<std::string> words = split(lower, ' ');
  std::erase(words, "");
  Rows answer;
  if (constexpr std::string_view fault = "fault "; lower.starts_with(fault)) {
    arm({std::string{command.substr(fault.size())}});
  } else if (words.size() == 3 && words[0] == "wait" && (words[1] == "stalled" || words[1] == "queued")) {
    wait_until(words[1], to_integer(words[2]), stop);
  } else if (lower == "release") {
    release();
  } else if (lower == "log") {
    const std::scoped_lock lock{mutex_};
    for (const Call& call : log_) answer.push_back({std::to_string(call.session), call.point, call.batch, call.sql});
  } else if (lower == "stats") {
    const std::scoped_lock lock{mutex_};
    answer.push_back(
        {std::to_string(locks_.peak_waiters()), std::to_string(peak_evaluating_), std::to_string(faults_fired_)});
  } else if (lower == "unfired") {
    const std::scoped_lock lock{mutex_};
    for (const Fault& each : faults_) {
      if (!each.fired) answer.push_back({each.text});
    }
  } else if (lower == "reset") {
    const std::scoped_lock lock{mutex_};
    faults_.clear();
    log_.clear();
    faults_fired_ = peak_evaluating_ = 0;
    locks_.reset_peak();
  } else {
    throw Error{ErrorKind::fatal,
                "MOCK takes FAULT ..., WAIT STALLED n, WAIT QUEUED n, RELEASE, LOG, STATS, UNFIRED or RESET"};
  }
  return answer;
}

}  // namespace sluice::mock
