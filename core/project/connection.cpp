#include "core/project/connection.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include <sluice/sdk/text.hpp>

#include "core/base/environment.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

constexpr std::string_view capabilities_prefix = "capabilities.";

void flatten(const Setting& setting, const std::string& key, ConnectionEntry& entry) {
  entry.key_locations.emplace(key, setting.where);
  if (setting.kind != Setting::Kind::table && setting.kind != Setting::Kind::list) {
    entry.keys.entries.push_back({key, setting.value});
  }
  for (const Setting& item : setting.items) {
    flatten(item, setting.kind == Setting::Kind::table ? formatted("{}.{}", key, item.key) : key, entry);
  }
}

/// A list is a repeated key, which none of the core's keys may be.
void add_single(Setting& table, Setting entry) {
  if (!table.items.empty() && table.items.back().key == entry.key) entry.refuse("must be one value, not a list");
  table.items.push_back(std::move(entry));
}

CapabilityOverrides read_capabilities(const Setting& table, const std::string& connection) {
  const SettingsReader keys{table,
                            formatted("[connections.{}.capabilities]", connection),
                            {"microbatch_concurrency", "delete_lock", "insert_lock", "hybrid_tables",
                             "partition_pushdown", "max_sessions", "max_lock_waiters", "shared_spool", "stale_reads",
                             "spool_rows", "spool_bytes", "select_alarm", "shares_snapshots", "watches"}};
  const auto delete_lock = [](std::string_view text) {
    return parse_choice(text, {Lock::row, Lock::partition, Lock::table});
  };
  const auto insert_lock = [](std::string_view text) {
    return parse_choice(text, {Lock::none, Lock::row, Lock::partition, Lock::table});
  };
  const auto amount = [&](std::string_view key) -> std::optional<std::int64_t> {
    const Setting* setting = keys.find(key);
    if (setting == nullptr) return std::nullopt;
    return setting->integer(0, std::numeric_limits<std::int64_t>::max());
  };
  constexpr int most_sessions = 1'000'000;
  return {.microbatch_concurrency = keys.flag("microbatch_concurrency"),
          .delete_lock = keys.parsed("delete_lock", delete_lock),
          .insert_lock = keys.parsed("insert_lock", insert_lock),
          .hybrid_tables = keys.flag("hybrid_tables"),
          .partition_pushdown = keys.flag("partition_pushdown"),
          .max_sessions = keys.integer("max_sessions", 0, most_sessions),
          .max_lock_waiters = keys.integer("max_lock_waiters", 0, most_sessions),
          .shared_spool = keys.flag("shared_spool"),
          .stale_reads = keys.flag("stale_reads"),
          .spool_rows = amount("spool_rows"),
          .spool_bytes = amount("spool_bytes"),
          .select_alarm = keys.flag("select_alarm"),
          .shares_snapshots = keys.flag("shares_snapshots"),
          .watches = keys.flag("watches")};
}

double parse_rate(std::string_view text) {
  double rate = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), rate);
  if (error != std::errc{} || end != text.end() || !std::isfinite(rate) || rate <= 0) {
    throw std::invalid_argument{"write a number above 0, such as 2 or 1.35"};
  }
  return rate;
}

ConnectionConfig resolve(const ConnectionEntry& entry, bool is_target) {
  ConnectionConfig config{.name = entry.name, .where = entry.where, .key_locations = entry.key_locations};
  Setting core{.kind = Setting::Kind::table, .where = entry.where};
  Setting capabilities = core;
  for (const auto& [key, value] : entry.keys.entries) {
    const auto place = entry.key_locations.find(key);
    Setting setting{
        Setting::Kind::text, key, value, {}, place != entry.key_locations.end() ? place->second : entry.where};
    expand_environment(setting);
    remember_if_secret(key, setting.value);
    if (key == "capabilities") setting.refuse("must be a table of keys and values");
    if (key.starts_with(capabilities_prefix)) {
      setting.key.erase(0, capabilities_prefix.size());
      add_single(capabilities, std::move(setting));
    } else if (std::ranges::contains(connection_keys, key)) {
      add_single(core, std::move(setting));
    } else {
      config.options.entries.push_back({key, std::move(setting.value)});
    }
  }

  const SettingsReader keys{
      core, formatted("[connections.{}]", entry.name), {connection_keys.begin(), connection_keys.end()}};
  config.adapter = keys.required("adapter", "duckdb").text();
  config.schema = is_target ? keys.required("schema", "analytics").text() : keys.text("schema");
  // It may be empty, so that one connection serves production too: "${PREFIX:-}".
  if (const Setting* prefix = keys.find("schema_prefix")) config.schema_prefix = prefix->value;
  if (const Setting* schema = keys.find("state_schema")) config.state_schema = schema->value;
  config.threads = keys.integer("threads", 1, 1'024).value_or(config.threads);
  config.retries = keys.integer("retries", 0, 100).value_or(config.retries);
  config.retry_delay_ms = keys.integer("retry_delay_ms", 0, 600'000).value_or(config.retry_delay_ms);
  config.lease_seconds = keys.integer("lease_seconds", 1, 86'400).value_or(config.lease_seconds);
  config.credits_per_hour = keys.parsed("credits_per_hour", parse_rate);
  config.undo_for = keys.parsed("undo_for", parse_age);
  config.capabilities = read_capabilities(capabilities, entry.name);
  return config;
}

std::vector<std::string> connection_names(const Project& project) {
  std::vector<std::string> names;
  names.reserve(project.connections.size());
  for (const ConnectionEntry& entry : project.connections) names.push_back(entry.name);
  return names;
}

}  // namespace

Capabilities CapabilityOverrides::apply_to(Capabilities declared) const {
  const auto apply = [](const auto& wanted, auto& capability) {
    if (wanted) capability = *wanted;
  };
  apply(microbatch_concurrency, declared.microbatch_concurrency);
  apply(delete_lock, declared.delete_lock);
  apply(insert_lock, declared.insert_lock);
  apply(hybrid_tables, declared.hybrid_tables);
  apply(partition_pushdown, declared.partition_pushdown);
  apply(max_sessions, declared.max_sessions);
  apply(max_lock_waiters, declared.max_lock_waiters);
  apply(shared_spool, declared.shared_spool);
  apply(stale_reads, declared.stale_reads);
  apply(spool_rows, declared.spool_rows);
  apply(spool_bytes, declared.spool_bytes);
  apply(select_alarm, declared.select_alarm);
  apply(watches, declared.watches);
  declared.shares_snapshots = declared.shares_snapshots && shares_snapshots.value_or(true);
  return declared;
}

ConnectionEntry read_connection_entry(const Setting& table) {
  ConnectionEntry entry{.name = table.key, .where = table.where};
  if (table.kind != Setting::Kind::table) table.refuse("belongs under a connection's name, as in [connections.local]");
  for (const Setting& setting : table.items) flatten(setting, setting.key, entry);
  return entry;
}

const ConnectionEntry& find_connection(const Project& project, std::string_view name, const Location& where) {
  const auto found = std::ranges::find(project.connections, name, &ConnectionEntry::name);
  if (found != project.connections.end()) return *found;
  const std::vector<std::string> names = connection_names(project);
  std::string advice = did_you_mean(name, names);
  if (advice.empty()) advice = "; the connections are " + join(names, ", ");
  if (names.empty()) advice = formatted("; add [connections.{}] to sluice.toml", name);
  throw ConfigError{where, formatted("there is no connection `{}`{}", name, advice)};
}

ConnectionConfig resolve_source_connection(const Project& project, std::string_view name) {
  const auto has_it = [&](const Source& source) { return source.files && source.connection == name; };
  const auto files = std::ranges::find_if(project.sources, has_it);
  if (files == project.sources.end()) return resolve(find_connection(project, name, {}), false);
  // Connections that name the same database in memory would share it.
  static std::atomic<int> databases = 0;
  return {.name = std::string{name},
          .adapter = "duckdb",
          .retries = 0,
          .options = {{{"path", formatted(":memory:files {}", ++databases)},
                       {"settings.temp_directory", project.directory / "target/spill-files"},
                       {"settings.enable_external_file_cache", "false"}}},
          .where = files->where};
}

ConnectionConfig resolve_connection(const Project& project, std::string_view name) {
  if (name.empty()) name = project.default_target;
  if (name.empty() && project.connections.empty()) {
    throw ConfigError{{"sluice.toml"}, "there is no connection; add one, such as [connections.local]"};
  }
  if (name.empty()) {
    throw ConfigError{{"sluice.toml"},
                      "no target is chosen; set `target` in [project], or pass --target, with one of " +
                          join(connection_names(project), ", ")};
  }
  return resolve(find_connection(project, name, {}), true);
}

}  // namespace sluice
