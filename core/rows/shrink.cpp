#include "core/rows/shrink.hpp"

#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/base/wording.hpp"
#include "core/rows/render.hpp"
#include "core/state/window_counts.hpp"

namespace sluice {
namespace {

bool has_limit(const ModelFacts& facts) {
  return facts.model.audits.max_shrink && facts.table.kind == TableKind::table;
}

void check_loss(const Model& model, const std::string& what, std::int64_t before, std::int64_t after) {
  const double share = model.audits.max_shrink.value_or(1);
  if (static_cast<double>(before - after) <= share * static_cast<double>(before)) return;
  throw Error{
      ErrorKind::fatal,
      formatted("audit max_shrink failed, so the old rows stay: {} would go from {} to {}, and may lose {:g}%. If that "
                "is right, set max_shrink = 1 for one run",
                what, counted(before, "row"), with_commas(after), 100 * share)};
}

}  // namespace

void check_job_shrink(Session& session, const ModelFacts& facts, const Job& job, const Stages& stages) {
  if (!has_limit(facts) || job.window.instants == no_time) return;
  const Model& model = facts.model;
  const BatchColumns columns{model, facts.table.columns};
  const Select old{.relation = facts.relation, .where = columns.slice(job.window, job.partition.get())};
  if (job.batch_count == 1)
    return check_loss(model, job.partition ? "the partition" : "the batch", count_rows(session, old), stages.rows());

  const Calendar calendar = facts.project.calendar(model);
  const std::vector<Window> windows = calendar.windows(job.window.instants, max_batches);
  const Unit unit = model.batching->size.unit;
  const auto before = count_by_window(session, old, {model, facts.table.columns, unit}, windows);
  const auto after = stages.rows() == 0
                         ? std::vector<std::int64_t>(windows.size())
                         : count_by_window(session, {.query = union_of(session, stages.kept())},
                                           {model, columns_of(session, stages.kept().front()), unit}, windows);
  for (const auto& [window, had, has] : std::views::zip(windows, before, after))
    check_loss(model, "batch " + calendar.id(window), had, has);
}

void check_table_shrink(Session& session, const ModelFacts& facts, const Relation& build) {
  if (has_limit(facts))
    check_loss(facts.model, "the table", count_rows(session, {facts.relation}), count_rows(session, {build}));
}

}  // namespace sluice
