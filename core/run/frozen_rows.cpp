#include "core/run/frozen_rows.hpp"

#include <sluice/sdk/text.hpp>

#include "core/base/log.hpp"
#include "core/ledger/load_entries.hpp"
#include "core/plan/columns.hpp"

namespace sluice {

void keep_frozen_rows(const ModelPlan& plan, const ModelFacts& facts, ClaimedTable& table,
                      const JobDestination& destination) {
  if (plan.kept.empty()) return;
  const Model& model = facts.model;
  std::vector<Column> built = destination.columns;
  if (built.empty()) built = table.call([&](Session& session) { return columns_of(session, destination.relation); });
  std::vector<std::string> from;
  std::vector<std::string> into;
  for (const Column& column : built) {
    const Column* old = find_column(facts.table.columns, column.name);
    if (old == nullptr) continue;
    from.push_back(old->name);
    into.push_back(column.name);
    if (old->type == column.type) continue;
    log::warn(table.call_options().subject,
              formatted("the frozen rows' {} is converted from {} to {}", column.name, old->type, column.type));
  }

  for (const Interval& range : plan.kept.intervals()) {
    const auto slice_in = [&](const std::vector<Column>& columns) {
      Slice slice = BatchColumns{model, columns}.slice(facts.project.calendar(model).round_out(range), nullptr);
      // Rows from before `begin` are frozen too.
      if (range.start <= model.batching->begin && range == plan.kept.intervals().front()) slice.erase(slice.begin());
      return slice;
    };
    Publish copy{.target = destination.relation, .remove = {slice_in(built)}, .columns = into};
    copy.query = table.call([&](Session& session) {
      return session.select_sql({.relation = facts.relation, .columns = from, .where = slice_in(facts.table.columns)});
    });
    copy.commit.entries = load_entries(facts.history.live.within(range), destination.relation.name);
    for (LedgerEntry& entry : copy.commit.entries) entry.epoch = 0;
    table.publish(table.call_options(), copy);
    table.catch_up();
  }
}

}  // namespace sluice
