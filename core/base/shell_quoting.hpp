#pragma once

#include <string>
#include <string_view>

#include <sluice/sdk/text.hpp>

namespace sluice {

/// One word for sh, bash and zsh.
inline std::string shell_quoted(std::string_view text) { return formatted("'{}'", replace_all(text, "'", "'\\''")); }

}  // namespace sluice
