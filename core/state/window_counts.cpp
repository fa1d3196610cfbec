#include "core/state/window_counts.hpp"

#include <map>
#include <ranges>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

// Each adds a literal to the query, and warehouses limit a statement's size.
constexpr std::size_t windows_per_query = 1'000;

/// Counts the rows between each two bounds in one scan. It compares the column with the literals that a batch's DELETE
/// would use, so it needs no date function of the warehouse's, and agrees with the batches in any zone or format.
class WindowCounter {
 public:
  WindowCounter(Session& session, const TimeColumn& time, std::span<const Window> windows)
      : session_{session}, column_{time.column()} {
    std::map<Instant, std::string> bounds;
    for (const Window& window : windows) {
      const Slice slice = time.slice(window);
      bounds[window.instants.start] = slice.front().value;
      bounds[window.instants.end] = slice.back().value;
    }
    bounds_.assign(bounds.begin(), bounds.end());
  }

  void count(Select rows) {
    rows.columns = {column_.name};
    rows.where.insert(rows.where.end(), {{column_, Test::at_least, bounds_.front().second},
                                         {column_, Test::before, bounds_.back().second}});
    const auto starts =
        bounds_ | std::views::values | std::views::take(bounds_.size() - 1) | std::ranges::to<std::vector>();
    const std::string numbered =
        formatted("SELECT {} AS {} FROM ({}) sluice_times", position_among(session_, column_, starts),
                  name_sql("sluice_window"), session_.select_sql(rows));
    const Select counts{.query = numbered, .columns = {"sluice_window"}, .shape = Shape::group_counts};
    for (const Row& row : session_.fetch(session_.select_sql(counts))) {
      rows_[bounds_.at(static_cast<std::size_t>(to_integer(row.at(0)))).first] = to_integer(row.at(1));
    }
  }

  [[nodiscard]] std::int64_t rows_in(const Interval& window) const {
    std::int64_t rows = 0;
    for (auto part = rows_.lower_bound(window.start); part != rows_.end() && part->first < window.end; ++part)
      rows += part->second;
    return rows;
  }

 private:
  std::string name_sql(std::string_view exact) { return session_.relation_sql({.name = quoted_name(exact)}); }

  Session& session_;
  const Column& column_;
  std::vector<std::pair<Instant, std::string>> bounds_;
  std::map<Instant, std::int64_t> rows_;  ///< From each bound to the next.
};

}  // namespace

// A binary search, so that a row costs ten comparisons.
std::string position_among(Session& session, const Column& column, std::span<const std::string> starts,
                           std::size_t first) {
  if (starts.size() == 1) return std::to_string(first);
  const std::size_t middle = starts.size() / 2;
  return formatted("CASE WHEN {} < {} THEN {} ELSE {} END", session.relation_sql({.name = quoted_name(column.name)}),
                   session.literal_sql(column, starts[middle]),
                   position_among(session, column, starts.first(middle), first),
                   position_among(session, column, starts.subspan(middle), first + middle));
}

std::vector<std::int64_t> count_by_window(Session& session, const Select& rows, const TimeColumn& time,
                                          std::span<const Window> windows) {
  std::vector<std::int64_t> counts;
  for (const std::span<const Window> some : windows | std::views::chunk(windows_per_query)) {
    WindowCounter counter{session, time, some};
    counter.count(rows);
    for (const Window& window : some) counts.push_back(counter.rows_in(window.instants));
  }
  return counts;
}

}  // namespace sluice
