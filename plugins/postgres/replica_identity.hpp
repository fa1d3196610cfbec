#pragma once

// A publication, such as change capture makes for all tables, refuses UPDATE and DELETE on a table that has neither a
// primary key nor another replica identity. The tables that Sluice creates have no key.

#include <string>

#include <sluice/sdk/error.hpp>

namespace sluice::postgres {

/// A statement that sets REPLICA IDENTITY FULL on the table, which is SQL, if this transaction has created it.
std::string identify_new_table(const std::string& table);

bool lacks_replica_identity(const Error& error);

/// A statement that sets REPLICA IDENTITY FULL on the table of which `request` met that error, if this role owns it.
std::string set_replica_identity(const std::string& request, const Error& error);

}  // namespace sluice::postgres
