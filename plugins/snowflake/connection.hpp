#pragma once

#include <memory>

#include <sluice/odbc/profile.hpp>
#include <sluice/sdk/link.hpp>

namespace sluice::snowflake {

std::unique_ptr<Connection> connect(const Options& options);
std::unique_ptr<Connection> connect_over(std::unique_ptr<Link> link);

ErrorKind classify(const odbc::Diagnostic& diagnostic);
/// Whether the account lets every session see every commit at once.
bool reads_are_global(Connection& connection);

}  // namespace sluice::snowflake
