#pragma once

#include <sluice/sdk/link.hpp>

#include "core/relay/channel.hpp"

namespace sluice::relay {

/// Opens dbt's own connections.
OpenLink links_over(Channel& channel);
/// Uses the connection of the thread whose turn it is, and so needs no further session.
OpenLink link_of(const Turn& turn);

}  // namespace sluice::relay
