#include "core/reuse/change_logs.hpp"

#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/base/random_id.hpp"
#include "core/reuse/payoff.hpp"
#include "core/sql/alignment.hpp"

namespace sluice {
namespace {

constexpr std::size_t most_columns_logged = 6;
// With more, the ranges of keys are chosen anew.
constexpr std::size_t most_ranges = 2'048;

std::optional<WindowSums> scan_windows(Look& table, const std::string& column, std::int64_t width, bool by_content,
                                       const WithSession& with_session) {
  const Watch& watch = table.watch();
  const std::string& query = by_content ? watch.window_checksums_sql : watch.window_versions_sql;
  const Rows rows = table.scan(replace_all(query, SLUICE_WINDOW_OF_ROW, window_of_row(column, width)), with_session);
  if (rows.size() > SLUICE_MOST_WINDOWS) return std::nullopt;
  constexpr std::size_t digits = 12;
  WindowSums sums;
  for (const Row& row : rows) {
    const std::optional<WindowStart> window = read_window(row.at(0), width);
    if (!window) return std::nullopt;
    const std::string sum = digest(row_text(row));
    sums[*window] = sum.substr(sum.size() - digits);
  }
  return sums;
}

/// Rows that were written again as they were are worth telling from others only where that is cheap.
bool is_summed_by_content(Look& table, const WithSession& with_session) {
  return table.watch().window_versions_sql.empty() || is_cheap_to_sum(table.version(with_session).rows);
}

std::int64_t width_of_keys(Look& table, const std::string& column, const WithSession& with_session) {
  constexpr std::int64_t few_rows = 512;
  if (const std::int64_t rows = table.version(with_session).rows; rows >= 0 && rows <= few_rows) return width_for(0);
  std::string query;
  with_session([&](Session& session) {
    query =
        formatted("SELECT MIN({0}), MAX({0}) FROM {1}", quoted_name(column), session.relation_sql(table.spelling()));
  });
  const Row ends = table.scan(query, with_session).at(0);
  const auto key = [&](std::size_t at) {
    return static_cast<double>(parse_integer(ends.at(at).value_or("")).value_or(0));
  };
  return width_for(key(1) - key(0));
}

}  // namespace

ChangeLogs::Known& ChangeLogs::known_of(const Look& table) {
  const std::scoped_lock lock{mutex_};
  return tables_[change_log_key(table.spelling())];
}

ColumnLog& ChangeLogs::log_of(Known& known, const Look& table, const std::string& column, const Asker& asker) {
  if (!known.stored.contains(asker.ledger)) {
    const Entries entries = asker.catalog.entries(asker.ledger, change_log_key(table.spelling()));
    const auto& [stored, count] =
        known.stored[asker.ledger] = {newest<ChangeLog>(entries).value_or(ChangeLog{}), entries.size()};
    known.log.columns.insert(stored.columns.begin(), stored.columns.end());
  }
  const std::string basis = digest(formatted("{}\n{}\n{}", table.name(), table.shape(), asker.session));
  ColumnLog& log = known.log.columns[column];
  if (log.basis != basis) log = {.basis = basis};
  return log;
}

void ChangeLogs::update(Look& table, const std::string& column, const Asker& asker) {
  const WithSession& with_session = asker.with_session;
  const TableSeen now = table.version(with_session);
  Known& known = known_of(table);
  const std::scoped_lock lock{known.mutex};
  ColumnLog& log = log_of(known, table, column, asker);
  table.note_windows_used();
  // All the rows of a table that was built whole are new, and comparing those of a large one would not pay.
  if (log.version == now.version || (table.is_built_here() && !is_cheap_to_sum(now.rows))) return;
  if (std::exchange(known.scanned[column], now.version) == now.version) return;

  const std::string failure = failure_of([&] {
    const Column* const type = find_column(table.columns(with_session), column);
    if (type != nullptr && sql::clock_of(*type, false) == sql::Clock::integer &&
        (log.width == 0 || log.sums.size() > most_ranges))
      log = {.basis = log.basis, .width = width_of_keys(table, column, with_session)};
    auto sums = scan_windows(table, column, log.width, is_summed_by_content(table, with_session), with_session);
    if (sums) return log.note_sums(now.version, std::move(*sums));
    log = {.basis = log.basis};
  });
  if (!failure.empty()) log::debug({}, formatted("the windows of {} are not known: {}", table.name(), failure));
}

std::optional<Windows> ChangeLogs::changes(Look& table, const std::string& column, const std::string& from,
                                           const std::string& to, const Asker& asker) {
  Known& known = known_of(table);
  const std::scoped_lock lock{known.mutex};
  const ColumnLog& log = log_of(known, table, column, asker);
  const std::optional<WindowStarts> changed = log.version == to ? log.changed_since(from) : std::nullopt;
  if (!changed) return std::nullopt;
  Windows windows{log.width, *changed, log.sums | std::views::keys | std::ranges::to<WindowStarts>()};
  windows.held.insert(changed->begin(), changed->end());
  return windows;
}

void ChangeLogs::note_reload(Look& table, const std::map<std::string, Windows>& by_column, const std::string& from,
                             const std::string& to, const Asker& asker) {
  Known& known = known_of(table);
  const std::scoped_lock lock{known.mutex};
  for (const auto& [column, windows] : by_column) {
    ColumnLog& log = log_of(known, table, column, asker);
    if (log.version != from || log.width != windows.width)
      log = {.basis = log.basis, .width = windows.width, .version = from};
    if (!log.has_every_window) {
      for (const WindowStart window : windows.held) log.sums.try_emplace(window);
    }
    log.note_written(to, windows.changed);
  }
}

// A window that was the same before the build and after it is taken to have been so in between.
ChangeLogs::Unsettled ChangeLogs::unsettle(Look& table, Look& again, const WithSession& with_session) {
  const std::string version = table.version(with_session).version;
  Unsettled unsettled{digest(new_id())};
  Known& known = known_of(table);
  const std::scoped_lock lock{known.mutex};
  for (auto& [column, log] : known.log.columns) {
    if (log.version != version) continue;
    std::optional<WindowSums> sums;
    if (log.has_every_window && again.shape() == table.shape() && again.watch().obstacle.empty()) {
      const bool by_content = is_summed_by_content(table, with_session);
      failure_of([&] { sums = scan_windows(again, column, log.width, by_content, with_session); });
    }
    if (!sums) {
      log = {.basis = log.basis};
      continue;
    }
    if (known.scanned[column] == version) {
      unsettled.follows_look = false;
      log.version = unsettled.version;
    } else {
      log.note_written(unsettled.version, {});
    }
    for (const WindowStart window : differing_windows(log.sums, *sums)) log.sums[window].clear();
  }
  return unsettled;
}

void ChangeLogs::record_all(Ledgers& ledgers, Catalog& catalog) {
  for (auto& [key, known] : tables_) {
    auto& columns = known.log.columns;
    std::erase_if(columns, [](const auto& each) { return each.second.version.empty(); });
    if (columns.size() > most_columns_logged)
      std::erase_if(
          columns, [&](const auto& each) { return known.scanned[each.first].empty() && each.second.has_every_window; });
    for (const auto& [ledger, stored] : known.stored) {
      if (stored.first != known.log)
        ledgers.writer(ledger, catalog).record_later(key, known.log, stored.second >= entries_tolerated);
    }
  }
}

}  // namespace sluice
