#pragma once

// The publish protocol. Every change to a target commits through here, together with its ledger entries and its fence.

#include <sluice/sdk/dialect.hpp>

namespace sluice {

Published publish_rows(Connection& connection, const Dialect& dialect, const Publish& publish);
/// Leaves the publish's DELETE and INSERT in an open transaction.
void rehearse_publish(Connection& connection, const Dialect& dialect, const Publish& publish);
void replace_table(Connection& connection, const Dialect& dialect, const Replace& replace);

}  // namespace sluice
