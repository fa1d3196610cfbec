#include "core/write/view.hpp"

#include <sluice/sdk/error.hpp>

namespace sluice {

void create_view(Session& session, const Relation& view, const std::string& query, bool replaces_table) {
  replaces_table = replaces_table && session.describe_table(view).kind == TableKind::table;
  // The table is not given up for a view that cannot be made.
  if (replaces_table) session.describe_query(query);
  try {
    session.create_view(view, query);
  } catch (const Error& refusal) {
    // Some adapters replace a table in one step, and keep the views that read it. For the others, it is dropped first.
    if (!replaces_table || (refusal.kind != ErrorKind::fatal && refusal.kind != ErrorKind::not_found)) throw;
    try {
      session.drop({view}, TableKind::table);
    } catch (const Error& error) {
      throw Error{error.kind == ErrorKind::fatal ? refusal : error};
    }
    session.create_view(view, query);
  }
}

}  // namespace sluice
