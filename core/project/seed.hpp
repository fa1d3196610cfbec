#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "core/project/model_draft.hpp"

namespace sluice {

inline constexpr std::size_t max_seed_bytes = std::size_t{256} << 20U;

/// A type from `column_types`, as a column that any warehouse can be asked for. A decimal with no precision is
/// unlimited. Throws std::invalid_argument.
Column parse_column_type(std::string_view text);

/// The keys that say how to read a text file, for a seed or a source. Throws ConfigError.
Options read_reading_options(const SettingsReader& keys);

/// Reads the keys of the seed in `file`, which is relative to `directory`. The file's rows are not looked at until it
/// is loaded. Throws ConfigError.
ModelDraft draft_seed(const std::filesystem::path& directory, const std::string& file, const std::string& name,
                      const Setting& settings, const DraftContext& context);

}  // namespace sluice
