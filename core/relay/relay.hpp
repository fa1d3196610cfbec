#pragma once

#include <iosfwd>
#include <stop_token>

namespace sluice::relay {

/// Serves one dbt command for the plugin, which is at the other end of the streams. All that there is to say
/// goes there, the log too.
void serve(std::istream& in, std::ostream& out, const std::stop_source& stop);

}  // namespace sluice::relay
