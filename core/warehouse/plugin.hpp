#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <sluice/adapter.h>
#include <sluice/sdk/link.hpp>
#include <sluice/sdk/session.hpp>
#include <sluice/sdk/sql_scanner.hpp>

#include "core/sources/virtual_table.hpp"

namespace sluice {

/// A loaded adapter. It is never unloaded, since drivers leave threads and exit handlers behind.
class Plugin {
 public:
  /// Loads libsluice_<adapter>.so from the first folder that has it. Throws ConfigError, naming the file and folders.
  static Plugin load(const std::string& adapter, const std::vector<std::filesystem::path>& search_path);

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  [[nodiscard]] int abi_version() const { return api_.abi_version; }
  [[nodiscard]] std::string summary() const;
  [[nodiscard]] Capabilities capabilities() const;
  /// The connection keys it accepts. One that ends in a dot is a table of keys.
  [[nodiscard]] std::vector<std::string> options() const;

  /// The model keys that are its own.
  [[nodiscard]] std::vector<std::string> model_options() const;
  /// Nothing if the adapter does not state them. Throws Error.
  [[nodiscard]] std::optional<SqlRules> sql_rules(const Options& options) const;
  [[nodiscard]] std::unique_ptr<Session> connect(const Options& options) const;
  /// Makes `connect` log in by `open_link`. Throws ConfigError if the adapter cannot.
  void use_links(OpenLink open_link);
  /// Has its sessions read these as if they were tables.
  void use_virtual_tables(VirtualTables tables) { virtual_tables_ = std::move(tables); }

 private:
  Plugin(std::filesystem::path file, const SluiceAdapter& api) : file_{std::move(file)}, api_{api} {}

  std::filesystem::path file_;
  SluiceAdapter api_;
  OpenLink open_link_;
  VirtualTables virtual_tables_;
};

/// The project's `plugin_dirs`, then SLUICE_PLUGIN_PATH, then the folders beside the program.
std::vector<std::filesystem::path> plugin_search_path(const std::vector<std::filesystem::path>& project_dirs);

/// The model keys of all the adapters that can be loaded. A project may have any of them, whichever adapter it runs on.
std::vector<std::string> installed_model_options(const std::vector<std::filesystem::path>& project_dirs);

/// The names of the adapters in the folders, sorted, without loading them.
std::vector<std::string> installed_adapters(const std::vector<std::filesystem::path>& search_path);

}  // namespace sluice
