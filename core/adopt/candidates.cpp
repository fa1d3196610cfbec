#include "core/adopt/candidates.hpp"

#include <ranges>

#include "core/state/window_counts.hpp"

namespace sluice {

void count_rows(ClaimedTable& table, const ModelFacts& facts, std::span<Candidate> candidates) {
  const TimeColumn time{facts.model, facts.table.columns, facts.model.batching->size.unit};
  auto unknown = candidates | std::views::filter(std::not_fn(&Candidate::known));
  std::vector<Window> windows;
  for (const Candidate& each : unknown) windows.push_back(each.batch.window);
  const std::vector<std::int64_t> counts =
      table.call([&](Session& session) { return count_by_window(session, {table.names().target()}, time, windows); });
  for (auto [each, rows] : std::views::zip(unknown, counts)) each.rows = rows;
}

AdoptedWindows::AdoptedWindows(const ModelFacts& facts, bool is_new)
    : common_{.load = {.definition = facts.model.whole_definition(),
                       .inputs = versions_read(facts.upstream, nullptr, all_time),
                       .zone = facts.project.zone.name()},
              .is_new = is_new} {}

void AdoptedWindows::add(const Candidate& window, bool closed) {
  const Interval& time = window.batch.window.instants;
  if (publications_.empty() || publications_.back().load.closed != closed ||
      publications_.back().window.end != time.start) {
    publications_.emplace_back(common_).window = time;
    publications_.back().load.closed = closed;
  }
  publications_.back().window.end = time.end;
  publications_.back().rows += window.rows;
}

}  // namespace sluice
