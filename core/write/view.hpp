#pragma once

#include <string>

#include <sluice/sdk/session.hpp>

namespace sluice {

/// `replaces_table` says that the warehouse may have a table in the view's place.
void create_view(Session& session, const Relation& view, const std::string& query, bool replaces_table);

}  // namespace sluice
