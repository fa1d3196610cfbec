#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/sdk/link.hpp>
#include <sluice/sdk/types.hpp>

#include "core/base/setting.hpp"
#include "core/project/model.hpp"
#include "core/template/variables.hpp"

namespace sluice {

/// `[connections.NAME.capabilities]`: each replaces what the adapter declares or describes.
struct CapabilityOverrides {
  std::optional<bool> microbatch_concurrency;
  std::optional<Lock> delete_lock;
  std::optional<Lock> insert_lock;
  std::optional<bool> hybrid_tables;
  std::optional<bool> partition_pushdown;
  std::optional<int> max_sessions;
  std::optional<int> max_lock_waiters;
  std::optional<bool> shared_spool;
  std::optional<bool> stale_reads;
  std::optional<std::int64_t> spool_rows;
  std::optional<std::int64_t> spool_bytes;
  std::optional<bool> select_alarm;
  std::optional<bool> shares_snapshots;
  std::optional<bool> watches;

  [[nodiscard]] Capabilities apply_to(Capabilities declared) const;
};

/// A connection, with `${ENV}` filled in.
struct ConnectionConfig {
  std::string name;
  std::string adapter;
  std::string schema;         ///< Where models go, unless they say otherwise.
  std::string schema_prefix;  ///< Goes in front of the schemas that models choose for themselves.
  std::string state_schema;   ///< Where the ledger, leases and stages go. Empty for each model's own schema.
  int threads = 4;
  int retries = 4;                 ///< Further attempts after a transient or lock error.
  int retry_delay_ms = 200;        ///< Before the first; it doubles each time.
  int lease_seconds = 300;         ///< How long a silent run on another host keeps its models.
  bool expects_conflicts = false;  ///< Many runs start at once, so a retry after a lock error is no news.
  std::optional<double> credits_per_hour;
  std::optional<std::chrono::seconds> undo_for;  ///< For the models that do not say.
  CapabilityOverrides capabilities;
  Options options;          ///< The remaining keys, which are the adapter's.
  Options project_options;  ///< What the adapter of a target is told about the project.
  OpenLink open_link;       ///< Set if another program makes the logins.
  Location where;
  std::map<std::string, Location> key_locations;
};

/// A connection as written. Its `${ENV}` values are read only when it is used.
struct ConnectionEntry {
  std::string name;
  Options keys;  ///< Nested tables are dotted: capabilities.delete_lock.
  Location where;
  std::map<std::string, Location> key_locations;
};

struct Project {
  std::filesystem::path directory;
  std::string name;
  std::string default_target;
  Zone zone;
  std::vector<std::filesystem::path> plugin_dirs;  ///< Absolute.
  std::vector<ConnectionEntry> connections;
  std::vector<Source> sources;
  /// The enabled models, each after those it reads.
  std::vector<Model> models;
  std::vector<std::string> disabled;              ///< The names of the others.
  Setting advisor{.kind = Setting::Kind::table};  ///< [advisor] as written. The advisor reads and checks it.

  [[nodiscard]] const Node& node(const Input& input) const;
  /// For a microbatch model.
  [[nodiscard]] Calendar calendar(const Model& model) const;
};

/// Gives the model keys that belong to adapters, from the project's `plugin_dirs`. That means loading them all, so it
/// is called only for a project that has a key which Sluice itself does not know.
using AdapterKeys = std::function<std::vector<std::string>(const std::vector<std::filesystem::path>&)>;

/// Gives the comments and quotes of the target, in a project whose connections have been read.
using TargetRules = std::function<std::optional<SqlRules>(const Project&)>;

/// Reads sluice.toml and models/, and checks all that can be checked without a warehouse. Throws ConfigError.
Project load_project(const std::filesystem::path& directory, const Variables& overrides = {},
                     const AdapterKeys& adapter_keys = {}, const TargetRules& target_rules = {});

/// Fills in the environment and remembers the secrets. An empty name means the project's target. Throws ConfigError.
ConnectionConfig resolve_connection(const Project& project, std::string_view name);

}  // namespace sluice
