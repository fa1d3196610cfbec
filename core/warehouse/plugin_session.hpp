#pragma once

#include <memory>

#include <sluice/adapter.h>
#include <sluice/sdk/link.hpp>
#include <sluice/sdk/session.hpp>

#include "core/sources/virtual_table.hpp"

namespace sluice {

/// The host's side of the ABI: a Session that forwards to an adapter's C functions. It logs in by `open_link`, if
/// that is set. The adapter never meets the virtual tables, but only their queries.
std::unique_ptr<Session> open_plugin_session(const SluiceAdapter& api, const Options& options, OpenLink open_link,
                                             VirtualTables virtual_tables);

}  // namespace sluice
