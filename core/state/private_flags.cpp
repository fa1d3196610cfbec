#include "core/state/private_flags.hpp"

#include <ranges>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

// Every warehouse takes a literal of this length.
constexpr std::size_t characters_per_row = 4'000;

}  // namespace

void store_private_flags(Warehouse& warehouse, const CallOptions& call_options, const Relation& table,
                         const std::string& flags) {
  warehouse.call(call_options, [&](Session& session, int attempt) {
    const Column text{.kind = TypeKind::text, .length = characters_per_row + 1};
    std::vector<std::string> rows;
    for (std::size_t start = 0; start < flags.size(); start += characters_per_row) {
      // The closing mark keeps a blank at the end, which some warehouses would drop.
      const std::string piece = session.literal_sql(text, flags.substr(start, characters_per_row) + '|');
      rows.push_back(formatted("SELECT {} AS sluice_place, {} AS sluice_text FROM (SELECT 1 AS sluice_one) sluice_row",
                               rows.size(), session.cast_sql(piece, text)));
    }
    if (attempt > 1) session.drop({table}, TableKind::table);
    session.stage({.relation = table, .role = Role::stage, .query = join(rows, " UNION ALL ")});
  });
}

std::string read_private_flags(Warehouse& warehouse, const Relation& table) {
  std::string flags;
  try {
    for (const Row& row : warehouse.call(
             {}, [&](Session& session) { return session.fetch(session.select_sql({table}) + " ORDER BY 1"); })) {
      const std::string piece = row.at(1).value_or("|");
      flags += piece.substr(0, piece.size() - 1);
    }
  } catch (const Error& error) {
    if (error.kind != ErrorKind::not_found && error.kind != ErrorKind::fatal) throw;
  }
  return flags;
}

}  // namespace sluice
