#pragma once

// The parts of dbt's manifest.json that Sluice uses, as dbt wrote them.

#include <filesystem>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/setting.hpp"

namespace sluice::dbt {

/// Why one model is left to dbt. The text continues "NAME cannot be run by Sluice: ".
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A model, seed, snapshot or source.
struct Resource {
  enum class Kind { model, seed, snapshot, source };
  /// An ephemeral model, as dbt pasted it into the compiled code.
  struct Cte {
    std::string id;
    std::string sql;
  };

  Kind kind = Kind::model;
  std::string id;
  std::string name;   ///< As selectors have it, and unique: "orders", "orders.v2", or "events" for a source.
  std::string group;  ///< Of a source: "raw".
  std::string package;
  std::string file;
  std::string database;
  std::string schema;
  std::string alias;
  std::string relation_name;  ///< As it appears in compiled code.
  std::string language;
  std::string raw_code;
  std::string checksum;  ///< Of its file.
  bool compiled = false;
  std::string compiled_code;
  std::vector<Cte> ctes;
  std::vector<std::string> parents;  ///< Ids, as are `macros`.
  std::vector<std::string> macros;
  std::vector<std::string> tags;
  Setting config;

  /// The text of a config key; empty if it is unset.
  [[nodiscard]] const std::string& setting(std::string_view key) const;
  [[nodiscard]] bool has_event_time() const { return !setting("event_time").empty(); }
  [[nodiscard]] bool is_ephemeral() const { return setting("materialized") == "ephemeral"; }
  [[nodiscard]] bool is_microbatch() const {
    return setting("materialized") == "incremental" && setting("incremental_strategy") == "microbatch";
  }
  [[nodiscard]] std::string full_name() const { return kind == Kind::source ? group + "." + name : name; }
};

struct Macro {
  std::string name;
  std::string package;
  std::string code;
  std::vector<std::string> macros;
};

struct Manifest {
  std::string shown_as;
  std::string project_name;
  std::string adapter;
  std::map<std::string, Resource> resources;
  std::map<std::string, Macro> macros;
  bool has_run_hooks = false;  ///< on-run-start or on-run-end.

  /// The resources that it reads directly.
  [[nodiscard]] std::vector<const Resource*> parents_of(const Resource& resource) const;
};

/// Throws ConfigError.
Manifest read_manifest(const std::filesystem::path& path, const std::string& shown_as);

/// The table's entry with this key, the last if there are several, or else a setting of kind `none`.
const Setting& member(const Setting& table, std::string_view key);

/// Whether it holds anything but none, false, empty text, empty lists and tables of those.
bool is_set(const Setting& setting);

}  // namespace sluice::dbt
