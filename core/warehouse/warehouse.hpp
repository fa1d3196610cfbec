#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <thread>
#include <type_traits>

#include "core/base/log.hpp"
#include "core/base/random_id.hpp"
#include "core/project/project.hpp"
#include "core/warehouse/plugin.hpp"
#include "core/warehouse/session_pool.hpp"
#include "core/warehouse/spool_gate.hpp"

namespace sluice {

/// The circumstances of a call to the warehouse.
struct CallOptions {
  log::Subject subject;
  Label label;
  /// Both are empty where every session sees every commit.
  RequiredCommits must_see;
  std::shared_ptr<SessionPool::SessionAffinity> affinity;
  /// The call runs beside others of its model, and need not see their commits. Seeing them would cost a login each.
  bool is_concurrent = false;
  /// Cleaning up goes ahead, and is not cancelled, after the run has been told to stop.
  bool cleanup = false;
  /// False for a statement that would not be safe to send twice.
  bool repeatable = true;
  /// Renewing a lease must not wait for a session behind long queries.
  bool renewal = false;

  /// Later calls, and the model's readers, will see these commits too.
  void see(const RequiredCommits& more) {
    must_see.add(more);
    if (affinity) affinity->add(more);
  }
  /// For calls that run side by side. They see what the model has committed so far.
  [[nodiscard]] CallOptions as_concurrent() const {
    CallOptions call_options = *this;
    if (affinity) call_options.must_see.add(affinity->commits());
    call_options.is_concurrent = true;
    return call_options;
  }
  [[nodiscard]] CallOptions as_cleanup() const {
    CallOptions call_options = *this;
    call_options.cleanup = true;
    return call_options;
  }
};

/// One connection of the project: its adapter, its sessions and its retry policy. Thread-safe.
class Warehouse {
 public:
  enum class Access { read_only, read_write };

  /// Loads the adapter and connects. Throws ConfigError for a wrong key, and Error if the warehouse cannot be reached.
  /// Once `stop` is requested, every call but cleaning up is cancelled.
  Warehouse(const Project& project, ConnectionConfig config, Access access, std::stop_token stop,
            std::shared_ptr<SessionPool::Group> group = std::make_shared<SessionPool::Group>());

  [[nodiscard]] const ConnectionConfig& config() const { return config_; }
  /// Names the run that this connection serves, in the label of every call that names no other.
  [[nodiscard]] const std::string& invocation_id() const { return invocation_id_; }
  /// As the adapter declares them, before the user's overrides.
  [[nodiscard]] const Capabilities& declared() const { return declared_; }
  [[nodiscard]] Capabilities capabilities() const { return config_.capabilities.apply_to(declared_); }
  /// Those of standard SQL, if the adapter gives none.
  [[nodiscard]] SqlRules sql_rules() const;
  [[nodiscard]] Relation relation_of(const Node& node) const;
  [[nodiscard]] const std::stop_token& stop_token() const { return stop_; }
  SpoolGate& spool() { return spool_; }
  /// Another connection of the project, opened for reading when it is first asked for. An empty name is this one.
  Warehouse& peer(const std::string& name);

  /// Runs `work` with a session, again after an error that may pass. It takes the session, and optionally the attempt's
  /// number, from 1.
  template <class Work>
  auto call(const CallOptions& call_options, const Work& work) {
    if constexpr (std::is_invocable_v<Work, Session&>) {
      return call(call_options, [&](Session& session, int /*attempt*/) { return work(session); });
    } else if constexpr (std::is_void_v<std::invoke_result_t<Work, Session&, int>>) {
      attempt(call_options, work);
    } else {
      std::optional<std::invoke_result_t<Work, Session&, int>> result;
      attempt(call_options, [&](Session& session, int number) { result = work(session, number); });
      return std::move(*result);
    }
  }

  /// A failure is only logged, as the next run sweeps what is left.
  void drop_scratch(const CallOptions& call_options, const std::vector<Relation>& tables);
  [[nodiscard]] bool has_left_scratch() const { return left_scratch_; }

  /// Keeps a session open for CallOptions::renewal, from now on.
  void expect_renewals() { sessions_.keep_spare(); }

  /// In place of `max_sessions`, for a limit that may rise during a run.
  void limit_sessions(int most) { sessions_.set_limit(most); }
  /// For another user of the same server's sessions.
  void close_idle_session() { sessions_.close_idle(); }

  /// Starts logins that will soon be needed, unless they would be too old to read by then.
  void open_ahead(std::size_t sessions) {
    if (!capabilities().stale_reads) sessions_.open_ahead(sessions);
  }

  /// Every commit that anyone has made so far. Where that matters, it costs a login.
  RequiredCommits commits_so_far() { return {capabilities().stale_reads ? sessions_.mark() : 0}; }
  /// Has every later call see those commits, whatever its options say.
  void see_all_commits() { seen_by_all_ = commits_so_far().all_until; }
  std::shared_ptr<SessionPool::SessionAffinity> new_affinity(const RequiredCommits& start) {
    return capabilities().stale_reads ? std::make_shared<SessionPool::SessionAffinity>(sessions_, start) : nullptr;
  }

 private:
  void attempt(const CallOptions& call_options, const std::function<void(Session&, int)>& work);
  SessionPool::Loan borrow(const CallOptions& call_options);
  void cancel_once_stopped(const std::stop_token& closing);

  const Project& project_;
  ConnectionConfig config_;
  std::string invocation_id_ = new_id();
  std::stop_token stop_;
  SessionPool sessions_;
  Capabilities declared_;
  SpoolGate spool_;
  std::atomic<PoolSequence> seen_by_all_ = 0;
  std::atomic<bool> left_scratch_ = false;
  std::mutex peers_mutex_;
  std::map<std::string, std::unique_ptr<Warehouse>> peers_;
  std::jthread canceller_;
};

/// The label of the call that this thread is making, for a link to pass on. Null outside any.
const Label* current_label();

/// What the connection's adapter says of its comments and quotes. Nothing if it says nothing, or if the connection is
/// wrong, which its first use will report.
std::optional<SqlRules> sql_rules_of(const Project& project, std::string_view connection);

/// Opens sessions with no pool and no retries. `stop` ends a login. Throws ConfigError for a missing adapter or a wrong
/// key.
std::function<std::unique_ptr<Session>()> connector(const Project& project, const ConnectionConfig& config,
                                                    Warehouse::Access access, std::stop_token stop = {});

}  // namespace sluice
