#pragma once

#include <string>
#include <vector>

#include <sluice/sdk/session.hpp>

// SQL that picks rows by their key. `rows` and `others` are queries, and `key` has exact names.

namespace sluice {

std::string rows_with_keys_in(Session& session, const std::string& rows, const std::string& others,
                              const std::vector<std::string>& key);
std::string rows_without_keys_in(Session& session, const std::string& rows, const std::string& others,
                                 const std::vector<std::string>& key);

/// A condition for the rows that are not in a TimeColumn's slice.
std::string outside_sql(Session& session, const Slice& window);

}  // namespace sluice
