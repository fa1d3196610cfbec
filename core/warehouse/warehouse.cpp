#include "core/warehouse/warehouse.hpp"

#include <algorithm>
#include <random>

#include <boost/scope/scope_exit.hpp>

#include <sluice/sdk/sleep.hpp>
#include <sluice/sdk/text.hpp>

#include "core/project/connection.hpp"

namespace sluice {
namespace {

using std::chrono::milliseconds;

thread_local const Label* label_of_thread = nullptr;

Location location_of(const ConnectionConfig& config, const std::string& key) {
  const auto found = config.key_locations.find(key);
  return found != config.key_locations.end() ? found->second : config.where;
}

Plugin load_adapter(const Project& project, const ConnectionConfig& config) {
  try {
    return Plugin::load(config.adapter, plugin_search_path(project.plugin_dirs));
  } catch (const ConfigError& error) {
    throw ConfigError{location_of(config, "adapter"), error.what()};
  }
}

void check_keys(const Plugin& plugin, const ConnectionConfig& config) {
  std::vector<std::string> known = plugin.options();
  if (!std::ranges::contains(known, Login::timeout_key)) known.emplace_back(Login::timeout_key);
  for (const Option& option : config.options.entries) {
    const auto accepts = [&](const std::string& key) {
      return key.ends_with('.') ? option.key.starts_with(key) : option.key == key;
    };
    if (std::ranges::any_of(known, accepts)) continue;
    const std::string takes = formatted("; it takes {}", join(known, ", "));
    known.insert(known.end(), connection_keys.begin(), connection_keys.end());
    const std::string near = did_you_mean(option.key, known);
    throw ConfigError{location_of(config, option.key), formatted("unknown key `{}` for the {} adapter{}", option.key,
                                                                 config.adapter, near.empty() ? takes : near)};
  }
}

bool may_pass(ErrorKind kind) {
  return kind == ErrorKind::transient || kind == ErrorKind::lock || kind == ErrorKind::outcome_unknown;
}

/// Doubles each time, with jitter so that workers which failed together do not return together.
milliseconds backoff(int first_delay_ms, int failures) {
  constexpr double longest_ms = 30'000;
  thread_local std::minstd_rand generator{std::random_device{}()};
  const double ceiling = std::min(longest_ms, std::ldexp(first_delay_ms, failures - 1));
  return milliseconds{std::lround(ceiling * std::uniform_real_distribution{0.5, 1.0}(generator))};
}

Login login_for(const Project& project, const ConnectionConfig& config, Warehouse::Access access,
                std::stop_token stop) {
  Plugin plugin = load_adapter(project, config);
  if (config.open_link) plugin.use_links(config.open_link);
  plugin.use_virtual_tables(virtual_tables_of(project, config.name));
  check_keys(plugin, config);
  Options options = config.options;
  std::ranges::copy(config.project_options.entries, std::back_inserter(options.entries));
  options.set("schema", config.schema);
  options.set("project_dir", project.directory);
  if (access == Warehouse::Access::read_only) options.set("read_only", "true");
  try {
    return {plugin, options, std::move(stop)};
  } catch (const Error& error) {
    throw ConfigError{location_of(config, error.option), formatted("connection {}: {}", config.name, error.what())};
  }
}

}  // namespace

const Label* current_label() { return label_of_thread; }

SqlRules Warehouse::sql_rules() const {
  Options options = config_.options;
  options.set("project_dir", project_.directory);
  return load_adapter(project_, config_).sql_rules(options).value_or(SqlRules{});
}

std::optional<SqlRules> sql_rules_of(const Project& project, std::string_view connection) {
  try {
    ConnectionConfig config = resolve_connection(project, connection);
    config.options.set("project_dir", project.directory);
    return load_adapter(project, config).sql_rules(config.options);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

std::function<std::unique_ptr<Session>()> connector(const Project& project, const ConnectionConfig& config,
                                                    Warehouse::Access access, std::stop_token stop) {
  return [login = login_for(project, config, access, std::move(stop))] {
    std::unique_ptr<Session> session;
    login.open(session, false);
    return session;
  };
}

Warehouse::Warehouse(const Project& project, ConnectionConfig config, Access access, std::stop_token stop,
                     std::shared_ptr<SessionPool::Group> group)
    : project_{project},
      config_{std::move(config)},
      stop_{std::move(stop)},
      sessions_{config_.name, login_for(project, config_, access, stop_), std::move(group)},
      canceller_{[this](const std::stop_token& closing) { cancel_once_stopped(closing); }} {
  try {
    declared_ = call({}, [](Session& session) { return session.capabilities(); });
  } catch (const Error& error) {
    const std::string message = formatted("connection {}: {}", config_.name, error.what());
    if (error.kind == ErrorKind::config) throw ConfigError{location_of(config_, error.option), message};
    throw Error{error.kind, message, error.native_code};
  }
  // Files have times of change, though the DuckDB that reads them has none for its tables.
  declared_.change_stamps |= holds_files(project, config_.name);
  sessions_.set_limit(capabilities().max_sessions);
}

void Warehouse::cancel_once_stopped(const std::stop_token& closing) {
  // Again and again, because a cancel that arrives just before its statement does nothing.
  while (sleep_unless_stopped(milliseconds{50}, closing)) {
    if (stop_.stop_requested()) sessions_.cancel_all();
  }
}

Warehouse& Warehouse::peer(const std::string& name) {
  if (name.empty() || name == config_.name) return *this;
  const std::scoped_lock lock{peers_mutex_};
  auto& other = peers_[name];
  if (!other) {
    // The pools of a group close one another's idle sessions, and a database in memory ends with its last.
    other = std::make_unique<Warehouse>(
        project_, resolve_source_connection(project_, name), Access::read_only, stop_,
        holds_files(project_, name) ? std::make_shared<SessionPool::Group>() : sessions_.group());
  }
  return *other;
}

Relation Warehouse::relation_of(const Node& node) const {
  Relation relation = node.relation;
  if (relation.schema.empty()) relation.schema = config_.schema;
  return relation;
}

void Warehouse::drop_scratch(const CallOptions& call_options, const std::vector<Relation>& tables) {
  if (tables.empty()) return;
  try {
    call(call_options.as_cleanup(), [&](Session& session) { session.drop(tables, TableKind::table); });
  } catch (const Error& error) {
    left_scratch_ = true;
    log::warn(call_options.subject, formatted("a scratch table is left for the next run to drop: {}", error.what()));
  }
}

SessionPool::Loan Warehouse::borrow(const CallOptions& call_options) {
  SessionPool::Need need{
      .is_concurrent = call_options.is_concurrent, .cleanup = call_options.cleanup, .renewal = call_options.renewal};
  // A model's affinity means nothing to the connection of its source.
  if (!call_options.affinity || call_options.affinity->is_in(sessions_)) {
    need.must_see = call_options.must_see;
    need.affinity = call_options.affinity.get();
  }
  need.must_see.add({seen_by_all_});
  try {
    return sessions_.borrow(need);
  } catch (const Error& error) {
    // A source and the target may be one server, whose last sessions the other one holds.
    if (error.kind != ErrorKind::transient || !sessions_.make_room()) throw;
  }
  // A server takes a moment to notice that a session has closed.
  sleep_unless_stopped(milliseconds{200}, stop_);
  return sessions_.borrow(need);
}

void Warehouse::attempt(const CallOptions& call_options, const std::function<void(Session&, int)>& work) {
  const std::stop_token stop = call_options.cleanup ? std::stop_token{} : stop_;
  Label label = call_options.label;
  if (label.invocation_id.empty()) label.invocation_id = invocation_id_;
  const boost::scope::scope_exit restore{[outer = std::exchange(label_of_thread, &label)] { label_of_thread = outer; }};
  for (int number = 1;; ++number) {
    bool sent = false;
    try {
      if (stop.stop_requested()) throw Error{ErrorKind::cancelled, "cancelled"};
      const auto session = borrow(call_options);
      if (stop.stop_requested()) throw Error{ErrorKind::cancelled, "cancelled"};
      session->label(label);
      sent = true;
      work(*session, number);
      for (const std::string& warning : session->take_warnings()) log::warn(call_options.subject, warning);
      return;
    } catch (const Error& error) {
      if (!may_pass(error.kind) || (sent && !call_options.repeatable) || number > config_.retries) throw;
      if (stop.stop_requested()) throw Error{ErrorKind::cancelled, "cancelled"};
      const milliseconds delay = backoff(config_.retry_delay_ms, number);
      log::write(config_.expects_conflicts && error.kind == ErrorKind::lock ? log::Level::debug : log::Level::warn,
                 call_options.subject,
                 formatted("attempt {} of {} failed, trying again in {} ms: {}", number, config_.retries + 1,
                           delay.count(), error.what()));
      sleep_unless_stopped(delay, stop);
    }
  }
}

}  // namespace sluice
