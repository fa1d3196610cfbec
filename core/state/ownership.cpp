#include "core/state/ownership.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"
#include "core/project/target.hpp"

namespace sluice {

TableOwner owner_of(const Project& project, const Warehouse& warehouse, const Model& model) {
  const ConnectionConfig& target = warehouse.config();
  // The ledger folds a name's letter case, and some warehouses do not.
  return {digest(join({project.name, folded_name(target.schema), unquoted(model.relation.name)}, "\n")),
          digest(target.name)};
}

std::string why_not_ours(const Project& project, const Warehouse& warehouse, Catalog& catalog, const Model& model,
                         const History& history) {
  const Relation relation = warehouse.relation_of(model);
  const TableOwner own = owner_of(project, warehouse, model);
  if (model.delegate != nullptr || history.owner == own || !catalog.listed(relation).exists()) return "";

  if (const Source* source =
          history.storage.entries == 0 ? source_written_by(project, warehouse.config(), model) : nullptr) {
    return formatted(
        "the model would overwrite the source `{}`, which Sluice has not built; give it another `alias` or `schema`. "
        "If "
        "the table is this model's, take it over with `sluice adopt --select {}`",
        source->name, model.name);
  }
  const std::vector<std::string> others = targets_sharing(project, warehouse.config(), model);
  const auto other = std::ranges::find_if(
      others, [&](const std::string& name) { return !history.owner || history.owner->target == digest(name); });
  if (other == others.end() && (!history.owner || history.owner->place == own.place)) return "";
  return formatted(
      "{} {} {}, whose rows this run would replace; give one of them its own `{}`. If the table is this one's, take it "
      "over with `sluice adopt --select {}`",
      to_string(relation), history.owner ? "belongs to" : "may belong to",
      other != others.end() ? "target " + *other : "another project, or a target with another `schema`",
      model.relation.schema.empty() ? "schema" : "schema_prefix", model.name);
}

}  // namespace sluice
