#pragma once

// The publish protocol. Every change to a target commits through here, together with its ledger entries and its fence.

#include <sluice/sdk/dialect.hpp>

namespace sluice {

Published publish_rows(Connection& connection, const Dialect& dialect, const Publish& publish);
/// `columns` are the target's own.
Published publish_stream(Connection& connection, const Dialect& dialect, const Publish& publish,
                         const std::vector<Column>& columns, std::unique_ptr<RowStream> rows);
/// `label` is the session's.
std::vector<Published> publish_parts(Connection& connection, const Dialect& dialect, const Parts& parts, Label label);
/// Leaves the publish's DELETE and INSERT in an open transaction.
void rehearse_publish(Connection& connection, const Dialect& dialect, const Publish& publish);
Swap plan_swap(Connection& connection, const Dialect& dialect, const Replace& replace);
void replace_table(Connection& connection, const Dialect& dialect, const Replace& replace);

}  // namespace sluice
