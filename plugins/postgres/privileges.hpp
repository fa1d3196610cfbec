#pragma once

// A new table has the schema's default privileges. Stages and builds lose them in the transaction that creates them.

#include <string>
#include <vector>

namespace sluice::postgres {

/// A statement that leaves the relations, which are SQL, to their owners alone.
std::string revoke_all(const std::vector<std::string>& relations);
/// A statement that gives the table what the default privileges would give it if it were created now.
std::string grant_defaults(const std::string& table);

}  // namespace sluice::postgres
