#include "core/plan/model_sql.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <utility>

#include <sluice/sdk/text.hpp>

#include "core/sql/functions.hpp"
#include "core/sql/keywords.hpp"
#include "core/sql/reader.hpp"
#include "core/sql/uses.hpp"

namespace sluice {
namespace {

using sql::Grain;
using TableName = std::vector<std::string>;

// The names that tables have when the SQL is rendered for the reader. An input's index follows the first two.
constexpr std::string_view batch_of_input = "sluice_batch_";
constexpr std::string_view whole_input = "sluice_whole_";
constexpr std::string_view own_table = "sluice_this";

std::optional<std::size_t> input_of(const TableName& table, std::string_view prefix, const Model& model) {
  const auto index =
      table.back().starts_with(prefix) ? parse_integer(table.back().substr(prefix.size())) : std::nullopt;
  if (!index || std::cmp_greater_equal(*index, model.inputs.size()) || *index < 0) return std::nullopt;
  return static_cast<std::size_t>(*index);
}

std::string folded(const std::string& name) { return to_lower(unquoted(name)); }

std::string rendered(const Project& project, const Model& model, bool incremental) {
  const auto input = [&](std::size_t index) {
    const std::string name = folded(project.node(model.inputs[index]).relation.name);
    return RenderContext::InputSql{formatted("{}{}", whole_input, index), formatted("FROM {}{}", batch_of_input, index),
                                   is_plain_identifier(name) && !sql::is_reserved(name) ? name : "sluice_alias"};
  };
  return render(model.sql, {.input = input,
                            .text_literal = quoted_text,
                            .this_relation = std::string{own_table},
                            .is_incremental = incremental,
                            .batch = RenderContext::Batch{}});
}

/// One for each branch of `is_incremental()` that differs. The first is that of an incremental run.
std::vector<sql::Reading> readings_of(const Project& project, const Model& model) {
  const auto has_column = [&project, &model](const TableName& table, const std::string& column) {
    const auto index = input_of(table, batch_of_input, model);
    if (!index) return false;
    const Node& node = project.node(model.inputs[*index]);
    return (node.event_time && folded(node.event_time->column) == column) || has_name(node.partition_key, column);
  };
  if (model.recipe || model.seed || model.delegate != nullptr) return {};
  const std::string later = rendered(project, model, true);
  std::vector<sql::Reading> readings{sql::read_query(later, model.sql.rules, has_column)};
  if (const std::string first = rendered(project, model, false); first != later)
    readings.push_back(sql::read_query(first, model.sql.rules, has_column));
  return readings;
}

/// A recipe's steps are expressions and queries of DuckDB's.
std::vector<sql::Reading> readings_of(const Recipe& recipe) {
  std::vector<sql::Reading> readings;
  for (const RecipeStep& step : recipe.steps) {
    const std::string expressions = step.kind == RecipeStep::Kind::group ? join(step.values, "\n,") : step.sql;
    readings.push_back(
        sql::read_query(step.kind == RecipeStep::Kind::sql ? step.sql : formatted("SELECT ({}\n)", expressions), {}));
  }
  return readings;
}

std::string first_function(const std::vector<sql::Reading>& readings, const auto& is_such) {
  for (const sql::Reading& reading : readings) {
    if (!reading.problem.empty()) return formatted("SQL that is not understood ({})", reading.problem);
    if (const auto found = std::ranges::find_if(reading.functions, is_such); found != reading.functions.end()) {
      const bool has_brackets =
          !found->starts_with('\'') && !found->starts_with("current_") && !found->starts_with("local");
      return *found + (has_brackets ? "()" : "");
    }
  }
  return "";
}

/// Each batch's part of the inputs for which `column_of` gives a column.
sql::Slicing slicing_of(const sql::Reading& reading, const Model& model, const auto& column_of) {
  sql::Slicing slicing;
  for (const auto& [scan, table] : std::views::enumerate(reading.scans)) {
    const auto index = input_of(table, batch_of_input, model);
    if (std::string column = index ? column_of(*index) : ""; !column.empty())
      slicing.columns[static_cast<std::size_t>(scan)] = folded(column);
  }
  return slicing;
}

std::optional<Unit> unit_of(Grain grain) {
  constexpr std::array units{Unit::minute, Unit::hour, Unit::day, Unit::week, Unit::month, Unit::year, Unit::year};
  return grain == Grain::exact ? std::nullopt : std::optional{units.at(static_cast<std::size_t>(grain) - 1)};
}

/// The coarsest grain whose values each lie within one window. A warehouse's weeks begin on Monday.
Grain grain_of(const Calendar& windows, Instant begin) {
  const Zone& zone = windows.zone();
  const Window first = windows.window_at(begin);
  const Instant january = Calendar{zone, {1, Unit::year}, begin}.window_at(begin).instants.start;
  const auto fits = [&](Span size) {
    const Calendar grid{zone, size, january};
    return std::ranges::all_of(std::array{first.instants.start, first.instants.end},
                               [&](Instant edge) { return grid.window_at(edge).instants.start == edge; });
  };
  if (windows.size().unit >= Unit::month)
    return fits({1, Unit::year}) ? Grain::year : fits({3, Unit::month}) ? Grain::quarter : Grain::month;
  if (fits({1, Unit::week})) return Grain::week;
  return fits({1, Unit::day}) ? Grain::day : fits({1, Unit::hour}) ? Grain::hour : Grain::minute;
}

/// A clause that is seen to mix the model's windows. Empty if it has none.
std::string clause_across_windows(const Project& project, const Model& model, sql::Reading reading) {
  const auto time_of = [&](std::size_t index) {
    return project.node(model.inputs[index]).event_time.value_or(EventTime{}).column;
  };
  const auto unless_widened = [&](std::size_t index) {
    return model.inputs[index].before.count == 0 && model.inputs[index].after.count == 0 ? time_of(index) : "";
  };
  const auto mixing = [&](const auto& column_of) {
    sql::Slicing slicing = slicing_of(reading, model, column_of);
    slicing.coarsest = grain_of(project.calendar(model), model.batching->begin);
    slicing.output_is_filtered = true;
    slicing.checked = reading.lineage_of(folded(model.event_time->column));
    return reading.mixing(slicing).value_or(sql::Mixing{});
  };
  if (sql::Mixing found = mixing(unless_widened); found.is_seen) return std::move(found.clause);
  // `reads` says how far the SQL looks, but no width is enough for a limit on rows.
  reading.meetings.clear();
  std::erase_if(reading.groupings,
                [](const sql::Grouping& each) { return !sql::is_among(each.clause, "LIMIT OFFSET FETCH TOP"); });
  sql::Mixing found = mixing(time_of);
  return found.is_seen ? std::move(found.clause) : "";
}

sql::Slicing slicing_by_key(const Project& project, const Model& model, const sql::Reading& reading,
                            const std::string& key) {
  return slicing_of(reading, model, [&](std::size_t index) {
    return shares_partition_key(model, model.inputs[index], project.node(model.inputs[index])) ? key : "";
  });
}

std::string clause_across_partitions(const Project& project, const Model& model, const sql::Reading& reading) {
  for (const std::string& key : model.partition_key) {
    sql::Slicing slicing = slicing_by_key(project, model, reading, key);
    slicing.output_is_filtered = true;
    slicing.checked = reading.lineage_of(folded(key));
    if (const auto found = reading.mixing(slicing); found && found->is_seen) return found->clause;
  }
  return "";
}

}  // namespace

std::vector<TimeOrigin> trace_time(const Project& project, const Model& model, const std::string& column) {
  const std::vector<sql::Reading> readings = readings_of(project, model);
  if (readings.empty()) return {};
  const sql::Reading& reading = readings.front();
  const std::vector<sql::Origin> aligned = reading.aligned_with(folded(column));
  // An input that is read several times must be aligned each time, and on the same column.
  std::map<std::size_t, std::optional<sql::Origin>> by_input;
  for (const auto& [scan, table] : std::views::enumerate(reading.scans)) {
    if (const auto whole = input_of(table, whole_input, model)) by_input[*whole].reset();
    const auto index = input_of(table, batch_of_input, model);
    if (!index) continue;
    const auto own = std::ranges::find(aligned, static_cast<std::size_t>(scan), &sql::Origin::scan);
    std::optional<sql::Origin>& all =
        by_input.try_emplace(*index, own != aligned.end() ? std::optional{*own} : std::nullopt).first->second;
    const auto grain =
        all && own != aligned.end() && own->column == all->column ? coarser(all->grain, own->grain) : std::nullopt;
    all = grain.transform([&](Grain both) { return sql::Origin{all->scan, all->column, both}; });
  }
  std::vector<TimeOrigin> origins;
  for (const auto& [index, origin] : by_input) {
    if (origin) origins.push_back({index, origin->column, unit_of(origin->grain)});
  }
  return origins;
}

std::string volatile_function(const Project& project, const Model& model) {
  return first_function(model.recipe ? readings_of(*model.recipe) : readings_of(project, model), sql::is_volatile);
}

std::vector<std::string> traceable_columns(const Project& project, const Model& model) {
  const std::vector<sql::Reading> readings = readings_of(project, model);
  if (readings.empty() || !readings.front().problem.empty()) return {};
  const std::string sql = rendered(project, model, true);
  std::set<std::string> names{"*"};
  for (const SqlToken& token : scan_sql(sql, model.sql.rules)) names.insert(folded(std::string{token.text}));
  std::erase_if(names, [&](const std::string& name) { return readings.front().aligned_with(name).empty(); });
  return {names.begin(), names.end()};
}

std::string unproven_function(const Project& project, const Model& model) {
  // The DuckDB in which steps run has no functions but its own.
  if (model.recipe) return volatile_function(project, model);
  return first_function(readings_of(project, model),
                        [&](const std::string& name) { return !sql::is_pure(name, model.sql.rules); });
}

bool depends_on_order(const Project& project, const Model& model) {
  if (model.recipe) return !model.recipe->works_row_by_row();
  if (model.seed || !model.refusal.empty()) return false;
  const sql::Uses uses = sql::find_uses(rendered(project, model, false), model.sql.rules);
  return uses.depends_on_order || !uses.problem.empty();
}

std::string table_named_directly(const Project& project, const Model& model) {
  for (const sql::Reading& reading : readings_of(project, model)) {
    if (!reading.problem.empty()) return "tables that cannot be told";
    for (const TableName& table : reading.scans) {
      const bool is_own = table.size() > 1 && table.back() == folded(model.relation.name);
      if (!table.back().starts_with("sluice_") && !is_own) return table.back();
    }
  }
  return "";
}

std::string why_batches_mix(const Project& project, const Model& model) {
  if (model.per_batch) return "";
  const auto refusal = [](const std::string& clause, std::string_view batches, std::string_view cures) {
    return formatted(
        "its SQL has {}, which puts together rows of different {}, so its batches would give other rows than the same "
        "SQL run whole. {}; or read the input whole with .render(); or, if each batch is meant to see only its own "
        "rows, set per_batch = true",
        clause, batches, cures);
  };
  // SQL that names the batch's start cannot be run whole.
  const bool has_windows = model.batching && !model.sql.uses_batch_start();
  for (const sql::Reading& reading : readings_of(project, model)) {
    if (const std::string clause = has_windows ? clause_across_windows(project, model, reading) : ""; !clause.empty())
      return refusal(clause, "windows", "Key that on the event time; or say how far it looks with `reads`");
    if (const std::string clause = clause_across_partitions(project, model, reading); !clause.empty())
      return refusal(clause, "partitions", "Key that on the partition_key");
  }
  return "";
}

bool partitions_may_share_a_query(const Project& project, const Model& model) {
  const auto keeps_apart = [&](const sql::Reading& reading, const std::string& key) {
    const sql::Slicing slicing = slicing_by_key(project, model, reading, key);
    const std::vector<sql::Origin> aligned = reading.aligned_with(folded(key));
    const auto gives_key = [&](std::size_t scan) {
      const auto origin = std::ranges::find(aligned, scan, &sql::Origin::scan);
      return origin != aligned.end() && origin->column == folded(key) && origin->grain == Grain::exact;
    };
    return !reading.mixing(slicing) && std::ranges::all_of(slicing.columns | std::views::keys, gives_key);
  };
  return !model.reads_itself && std::ranges::all_of(readings_of(project, model), [&](const sql::Reading& reading) {
    return std::ranges::all_of(model.partition_key, [&](const std::string& key) { return keeps_apart(reading, key); });
  });
}

std::string why_splitting_changes_rows(const Project& project, const Model& model,
                                       const std::vector<std::size_t>& split_inputs) {
  if (model.split_by.empty()) return "";
  for (const sql::Reading& reading : readings_of(project, model)) {
    const auto column_of = [&](std::size_t index) {
      return std::ranges::contains(split_inputs, index) ? model.split_by : "";
    };
    if (const auto mixing = reading.mixing(slicing_of(reading, model, column_of))) return "has " + mixing->clause;
  }
  return "";
}

}  // namespace sluice
