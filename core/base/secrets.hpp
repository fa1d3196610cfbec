#pragma once

#include <string>
#include <string_view>

namespace sluice {

/// Whether the name starts with SLUICE_SECRET_ or DBT_ENV_SECRET_. The values of such environment variables are
/// secrets from the start of the process, whether or not anything reads them.
bool is_secret_variable(std::string_view name);

/// Makes `scrub` hide this value for the rest of the process. Thread-safe, as is all below.
void remember_secret(std::string_view value);
/// The same for the secret variables that have been set since the process began.
void remember_secret_variables();

/// The text with every secret masked, however it is escaped. All that Sluice prints or saves passes through here.
std::string scrub(std::string_view text);

/// For an error, in which a server or a parser may quote only a part of the SQL, or change its letter case. Also masks
/// each piece of a secret variable that is long enough to recognise.
std::string scrub_excerpt(std::string_view text);

/// Whether the text has the value of a secret variable in it.
bool holds_secret_variable(std::string_view text);

}  // namespace sluice
