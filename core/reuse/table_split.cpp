#include "core/reuse/table_split.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

// Where versions come from stamps, a reload takes several statements more than a build. A small table cannot gain.
constexpr std::int64_t rows_worth_statements = 10'000;
constexpr Seconds time_worth_statements{5};

std::string_view unit_of(const sql::SplitColumn& column) {
  if (column.is_key) return "range";
  switch (column.grain) {
    case sql::Grain::week: return "week";
    case sql::Grain::month: return "month";
    case sql::Grain::quarter: return "quarter";
    case sql::Grain::year: return "year";
    default: return "day";
  }
}

std::string split_text(const sql::SplitColumn& column, const std::string& name) {
  return formatted("by {} on {}", unit_of(column),
                   !name.empty() ? name : formatted("column {}", column.position.value_or(0) + 1));
}

std::string edit_for(const sql::Obstacle& obstacle) {
  return obstacle.edit.empty() ? "" : formatted("{}: {}", obstacle.text(), obstacle.edit);
}

}  // namespace

std::int64_t TableSplit::rows_of(const std::string& input) const {
  return std::max<std::int64_t>(inputs_.at(input)->about_rows(), 1);
}

const sql::SplitColumn* TableSplit::choice() {
  if (!splits_) choose();
  return choice_;
}

void TableSplit::choose() {
  splits_.emplace();
  whole_because_ = rules_.whole_because;
  if (rules_.sql.empty() || !whole_because_.empty()) return;
  bool can_be_cut = false;
  for (const auto& look : reads_.looks | std::views::values) {
    inputs_[to_string(look->watch().relation)] = look.get();
    can_be_cut |= !look->watch().window_checksums_sql.empty() || look->watch().kind == TableKind::missing;
  }
  const auto is_large = [&](const auto& each) { return rows_of(each.first) >= rows_worth_statements; };
  if (!can_be_cut) whole_because_ = "it reads no table whose windows can be watched";
  if (can_be_cut && place_.watcher.has_stamps() && last_build_ < time_worth_statements &&
      std::ranges::none_of(inputs_, is_large))
    whole_because_ = "it is too small to gain from more statements";
  if (!whole_because_.empty()) return;

  const sql::Lookup lookup = [&](const Relation& spelling, const std::string& view) {
    std::vector<sql::Described> found;
    for (const Relation& meaning :
         view.empty() ? std::vector{spelling} : meanings_in(inputs_.at(view)->watch().relation, spelling)) {
      const auto look = reads_.looks.find(meaning);
      if (look == reads_.looks.end() || look->second->watch().kind == TableKind::missing) continue;
      const Watch& watch = look->second->watch();
      if (std::ranges::contains(found, to_string(watch.relation), &sql::Described::name)) continue;
      found.push_back({to_string(watch.relation), look->second->columns(place_.with_session), watch.query,
                       watch.has_own_offsets, !watch.window_checksums_sql.empty()});
    }
    return found;
  };
  *splits_ = sql::find_splits(rules_.sql, place_.watcher.rules(), lookup);
  // The days round a week cover parts of other weeks, whose ties could then be broken in two ways.
  std::erase_if(splits_->columns, [&](const sql::SplitColumn& each) {
    return each.grain == sql::Grain::week && !each.is_rounded && reads_.depends_on_order;
  });

  // The largest input matters most. A time comes before a key, since changes tend to be recent.
  const auto merit = [&](const sql::SplitColumn& column) {
    std::int64_t largest = 0;
    for (const std::string& input : column.inputs | std::views::keys) largest = std::max(largest, rows_of(input));
    return std::tuple{largest, !column.is_key, column.inputs.size(),
                      -static_cast<int>(std::max(column.grain, sql::Grain::day))};
  };
  const auto best = std::ranges::max_element(splits_->columns, {}, merit);
  choice_ = best != splits_->columns.end() ? &*best : nullptr;
  // A plan cannot know the columns of a table that is yet to be built.
  const auto is_to_come = [&](const auto& each) {
    const Look& look = *each.second;
    return look.watch().kind == TableKind::missing &&
           (place_.watcher.is_expected_written(look) || !place_.watcher.made_with(look).empty());
  };
  if (choice_ == nullptr && std::ranges::none_of(inputs_, is_to_come)) whole_because_ = splits_->obstacle.text();
}

bool TableSplit::cuts(Look& input) {
  return choice() != nullptr && choice_->inputs.contains(to_string(input.watch().relation));
}

std::optional<Windows> TableSplit::take_change(Look& input, const std::string& from, const std::string& to) {
  std::optional<Windows> all;
  for (const std::string& column : choice()->inputs.at(to_string(input.watch().relation))) {
    if (!place_.watcher.is_expected_written(input)) logs_.update(input, column, asker_);
    std::optional<Windows> some = logs_.changes(input, column, from, to, asker_);
    if (!some) return std::nullopt;
    all ? all->add(std::move(*some)) : static_cast<void>(all = std::move(some));
  }
  if (all) windows_ ? windows_->add(*all) : static_cast<void>(windows_ = all);
  return all;
}

void TableSplit::prepare_next_run() {
  if (choice() == nullptr) return;
  for (const auto& [input, columns] : choice_->inputs) {
    for (const std::string& column : columns) logs_.update(*inputs_.at(input), column, asker_);
  }
}

void TableSplit::explain(ReuseVerdict& verdict) {
  if (choice() == nullptr) verdict.whole_because = whole_because_;
  if (choice_ == nullptr ? !whole_because_.empty() : choice_->is_key) verdict.edit = edit_for(splits_->obstacle);
  if (choice_ != nullptr && verdict.split.empty()) verdict.split = split_text(*choice_, choice_->name);
}

const Column* TableSplit::stored_column(const sql::SplitColumn& wanted, const std::vector<Column>& stored) const {
  const auto has_its_name = [&](const Column& each) { return equals_ignoring_case(each.name, wanted.name); };
  const Column* column = nullptr;
  if (std::ranges::count_if(stored, has_its_name) == 1) column = &*std::ranges::find_if(stored, has_its_name);
  if (wanted.name.empty() && wanted.position && stored.size() == splits_->column_count && !rules_.has_declared_types)
    column = &stored[*wanted.position];
  const sql::Clock clock = column != nullptr ? sql::clock_of(*column, false) : sql::Clock::none;
  // A declared type of time may round a value into the next day.
  const bool fits = wanted.is_key
                        ? clock == sql::Clock::integer
                        : clock == sql::Clock::date || (clock > sql::Clock::date && !rules_.has_declared_types);
  return fits ? column : nullptr;
}

std::string TableSplit::why_too_many() {
  if (choice() == nullptr) return "";
  // The inputs that have not changed show how many windows the table has.
  for (const std::string& input : choice_->inputs | std::views::keys) {
    Look& look = *inputs_.at(input);
    if (place_.watcher.is_expected_written(look)) continue;
    const std::string version = look.version(place_.with_session).version;
    take_change(look, version, version);
  }
  return windows_ ? windows_->widened(choice_->grain).why_too_many() : "";
}

std::map<std::string, Windows> TableSplit::plan_reload(Look& own, const WithSession& with_session,
                                                       ReuseVerdict& verdict) {
  if (choice() == nullptr || !windows_) return {};
  const Windows reloaded = windows_->widened(choice_->grain);
  const std::vector<Column>& stored = own.columns(with_session);
  const Column* const column = stored_column(*choice_, stored);
  if (column == nullptr) {
    verdict.whole_because = "its table's column does not have the type of its query's";
    return {};
  }

  verdict.split = split_text(*choice_, column->name);
  // A declared type may be a date where the query gives a time.
  const Column filtered{.name = column->name, .kind = rules_.has_declared_types ? TypeKind::timestamp : column->kind};
  verdict.reload = {reloaded.text(), reloaded.conditions(filtered), column_names(stored),
                    reloaded.conditions(filtered, choice_->grain)};
  std::map<std::string, Windows> written;
  for (const sql::SplitColumn& other : splits_->columns) {
    const Column* const also = other.inputs == choice_->inputs ? stored_column(other, stored) : nullptr;
    if (also != nullptr)
      written[also->name] = (other.grain == choice_->grain ? *windows_ : reloaded).widened(other.grain);
  }
  return written;
}

}  // namespace sluice
