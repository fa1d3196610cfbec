#pragma once

#include <filesystem>

#include "core/base/setting.hpp"

namespace sluice {

/// `[defaults]`, and the tables within it that are named after folders of models/.
class Defaults {
 public:
  /// Throws ConfigError for a folder that is not there.
  Defaults(const Setting& table, const std::filesystem::path& project);

  /// These put the defaults before a table's own keys, which therefore win. Those that would not apply are left out.
  [[nodiscard]] Setting for_model(Setting own, std::string_view file) const;
  [[nodiscard]] Setting for_recipe(Setting own) const;
  [[nodiscard]] Setting for_seed(Setting own) const;

 private:
  void read(const Setting& table, const std::string& folder, const std::filesystem::path& project);
  [[nodiscard]] Setting with_keys(Setting own, std::string_view names) const;

  std::multimap<std::string, Setting> by_folder_;  ///< A folder sorts before those within it.
};

}  // namespace sluice
