#include "core/sql/split.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include <sluice/sdk/text.hpp>

#include "core/sql/functions.hpp"
#include "core/sql/keywords.hpp"
#include "core/sql/parser.hpp"

namespace sluice::sql {
namespace {

using Kind = Expression::Kind;

// A CTE or a view is read anew wherever it is named.
constexpr int most_parts = 2'000;
constexpr std::string_view compares_days = "compares rows of different days";

struct Field {
  std::string table;  ///< Its alias.
  std::string name;
  Value value;
  bool is_merged = false;   ///< By USING, so that only a qualified name reaches it.
  bool is_unknown = false;  ///< It stands for any number of columns, of any names.
};

/// The columns of a table, a join or a query.
struct Fields {
  std::vector<Field> known;
  bool are_all = true;  ///< Otherwise there may be others anywhere among them.
  bool are_in_order = true;

  [[nodiscard]] bool are_placed() const { return are_all && are_in_order; }
  [[nodiscard]] bool may_have(const std::string& name) const {
    return !are_all ||
           std::ranges::any_of(known, [&](const Field& each) { return each.name.empty() || each.name == name; });
  }
  /// Nothing if it has no such name. Names are folded, so two that match may be any two.
  [[nodiscard]] std::optional<Value> find(const std::string& table, const std::string& name) const {
    std::optional<Value> found;
    for (const Field& each : known) {
      if (each.name == name && (table.empty() ? !each.is_merged : each.table == table))
        found = found ? Value{} : each.value;
    }
    return found;
  }
  void rename(const std::vector<std::string>& names) {
    if (names.empty()) return;
    if (!are_placed() || names.size() > known.size()) *this = {std::vector<Field>(names.size()), false};
    for (auto [field, name] : std::views::zip(known, names)) field.name = name;
  }
};

/// What the expressions of one select can see.
struct Sight {
  Fields columns;
  Fields aliases;
  std::size_t first_root = 0;
  std::map<std::size_t, Grain> grouped;  ///< The roots of which each group has one window of this grain.
  /// For the two sides of an outer join's equality, what COALESCE makes of them.
  std::map<std::pair<std::size_t, std::size_t>, Value> merged;
};

struct Definition {
  const With* with = nullptr;
  const Definition* earlier = nullptr;
  bool sees_itself = false;
  mutable bool is_being_read = false;
  mutable bool has_read_itself = false;
};

struct Scan {
  std::string table;
  Obstacle place;
};

std::optional<Grain> grain_named(const Expression& unit) {
  static const std::map<std::string, Grain, std::less<>> grains{
      {"'second'", Grain::minute}, {"'minute'", Grain::minute}, {"'hour'", Grain::hour},       {"'day'", Grain::day},
      {"'week'", Grain::week},     {"'month'", Grain::month},   {"'quarter'", Grain::quarter}, {"'year'", Grain::year}};
  const Expression& text = unit.kind == Kind::cast && unit.name == "text" ? unit.arguments.front() : unit;
  const auto found = grains.find(text.name);
  return text.kind == Kind::literal && found != grains.end() ? std::optional{found->second} : std::nullopt;
}

bool has_aggregate(const Expression& value) {
  if (value.kind == Kind::call && is_aggregate(value.name)) return true;
  return value.kind != Kind::window && std::ranges::any_of(value.arguments, has_aggregate);
}

class Prover {
 public:
  Prover(SqlRules rules, const Lookup& lookup) : rules_{rules}, lookup_{lookup} {}

  Splits prove(const Query& query) && {
    const Fields result = read(query);
    Splits splits{.column_count = result.are_placed() ? result.known.size() : 0};
    std::optional<Obstacle> obstacle;
    for (const auto& [position, field] : std::views::enumerate(result.known)) {
      SplitColumn column{.name = field.name, .is_key = field.value.clock == Clock::integer};
      if (result.are_placed()) column.position = static_cast<std::size_t>(position);
      const std::optional<Obstacle> own = find_inputs(field.value, column);
      if (!obstacle && !column.is_key) obstacle = field.value.is_padded ? padded_ : own;
      const bool is_named_once = std::ranges::count(result.known, field.name, &Field::name) == 1;
      if (!column.inputs.empty() && (field.name.empty() ? result.are_placed() : is_named_once))
        splits.columns.push_back(std::move(column));
    }
    splits.obstacle =
        obstacle.or_else([&] { return dropped_; })
            .value_or(Obstacle{.effect = "none of its columns is an input's time, as it is or rounded down"});
    return splits;
  }

 private:
  /// Returns what has kept a table from being among them, if it is known.
  std::optional<Obstacle> find_inputs(const Value& value, SplitColumn& column) const {
    std::optional<Obstacle> obstacle = alignment_.obstacle_of(value);
    const Alignment::ByScan aligned = alignment_.scans_of(value);
    std::map<std::string, const Scan*> read_whole;
    for (const auto& [number, scan] : std::views::enumerate(scans_)) {
      if (!aligned.contains(static_cast<std::size_t>(number))) read_whole.emplace(scan.table, &scan);
    }
    for (const auto& [number, follows] : aligned) {
      const std::string& table = scans_[number].table;
      const std::optional<Grain> grain = coarser(column.grain, follows.grain);
      if (!grain) {
        column.inputs.clear();
        return obstacle;
      }
      column.grain = *grain;
      if (!read_whole.contains(table)) column.inputs[table].insert(follows.column);
      if (read_whole.contains(table) && !obstacle) obstacle = read_whole.at(table)->place;
    }
    column.is_rounded = value.grain == column.grain;
    return obstacle;
  }

  [[nodiscard]] Obstacle clause(std::string name, int line, std::string_view effect = compares_days) const {
    return {std::move(name), std::string{effect}, line, view_};
  }

  /// The SQL for the day of the first time that is still aligned. Empty if there is none.
  [[nodiscard]] std::string first_day(const Fields& fields) const {
    const auto found = std::ranges::find_if(fields.known, [&](const Field& each) {
      return each.value.clock != Clock::integer && !alignment_.scans_of(each.value).empty();
    });
    if (found == fields.known.end()) return "";
    const std::string name = found->name.empty() ? "the time" : found->name;
    return found->value.grain >= Grain::day ? name : formatted("cast({} as date)", name);
  }
  [[nodiscard]] bool has_time(const Fields& fields) const { return !first_day(fields).empty(); }

  static Obstacle with_edit(Obstacle obstacle, std::string edit) {
    obstacle.edit = std::move(edit);
    return obstacle;
  }

  /// For a clause whose effect on the columns is not followed.
  void give_up(Fields& fields, std::size_t first_root, const Obstacle& obstacle) {
    if (has_time(fields) && !dropped_) dropped_ = obstacle;
    alignment_.keep_only({}, first_root, obstacle);
    for (Field& field : fields.known) field.value = {};
    fields.are_all = false;
  }

  // ---- Queries ----

  Fields read(const Query& query) {
    if (++parts_ > most_parts || ++depth_ > 4 * max_depth) throw NotUnderstood{"it is too large"};
    const Definition* const around = ctes_;
    std::vector<Definition> own(query.with.size());
    for (auto [cte, with] : std::views::zip(own, query.with)) {
      cte = {&with, ctes_, query.is_recursive};
      ctes_ = &cte;
    }
    const std::size_t first_root = alignment_.next_root();
    Fields result = query.select ? read(*query.select) : read_branches(query);
    Sight after{.columns = {.are_all = false}, .first_root = first_root};
    for (const Expression& each : query.others) visit(each, after);
    if (!query.mixes.empty()) {
      const std::string edit = formatted("move the {} to a view that reads this table", query.mixes);
      alignment_.keep_only({}, first_root, with_edit(clause(query.mixes, query.line), edit));
    }
    ctes_ = around;
    --depth_;
    return result;
  }

  // Every set operation compares whole rows, and so only those of one window.
  Fields read_branches(const Query& query) {
    std::vector<Fields> branches;
    branches.reserve(query.branches.size());
    for (const Query& branch : query.branches) branches.push_back(read(branch));
    if (branches.size() == 1) return std::move(branches.front());

    Fields result = branches.front();
    for (const auto& [position, field] : std::views::enumerate(result.known)) {
      std::vector<Value> values;
      bool is_placed = true;
      for (const Fields& branch : branches) {
        const Field* same = position < std::ssize(branch.known) ? &branch.known.begin()[position] : nullptr;
        const bool is_there =
            branch.are_placed() && same != nullptr && (!query.matches_by_name || same->name == field.name);
        is_placed &= is_there;
        const bool is_comparable =
            is_there && (same->value.is_key() || (!query.removes_duplicates && query.unclear.empty()));
        values.push_back(is_comparable ? same->value : Value{});
      }
      field.value = is_placed ? alignment_.either(values) : Value{};
    }
    result.are_all &= !query.matches_by_name;
    return result;
  }

  // The warehouse has seen to it that each item is an aggregate, or has one value in a group. So GROUP BY and DISTINCT
  // keep apart the windows of any time that they give.
  Fields read(const Select& select) {
    Sight sight{.first_root = alignment_.next_root()};
    for (const From& item : select.from) join(item, &item == &select.from.front(), sight);
    if (select.where) {
      for (const auto& [one, other] : equalities(*select.where, sight)) alignment_.equate(one, other);
    }
    const bool is_grouped = select.is_grouped || std::ranges::any_of(select.items, has_aggregate, &Named::value);
    if (select.is_grouped) note_groups(select, sight);

    Fields result{.are_all = !select.items.empty()};
    for (const Named& item : select.items) project(item, sight, result);
    // Of two columns with one name, DuckDB renames the later.
    const auto unknown = std::ranges::find_if(result.known, &Field::is_unknown);
    for (Field& field : std::span{unknown, result.known.end()}) field.value = {};
    std::erase_if(result.known, std::mem_fn(&Field::is_unknown));
    compare_rows(select, sight);
    for (Field& field : result.known) {
      if ((is_grouped || select.is_distinct) && !field.value.is_key()) field.value = {};
    }
    if (select.has_subtotals) give_up(result, sight.first_root, clause("a subtotal", select.line));
    if ((is_grouped || select.is_distinct) && !dropped_ && has_time(sight.columns) && !has_time(result))
      dropped_ =
          with_edit(clause(select.is_grouped ? "GROUP BY"
                           : is_grouped      ? "an aggregate"
                                             : "DISTINCT",
                           select.line),
                    formatted("also select and group by {}, and combine the days in a view that reads this table",
                              first_day(sight.columns)));
    return result;
  }

  void note_groups(const Select& select, Sight& sight) {
    std::map<std::size_t, Grain> grouped;
    const auto note = [&](const Expression& key) {
      const Value value = evaluate(key, sight);
      if (value.is_key())
        grouped[value.root] = std::min(grouped.try_emplace(value.root, value.grain).first->second, value.grain);
    };
    for (const Expression& key : select.group_by) note(key);
    for (const Named& item : select.items) {
      if (std::ranges::none_of(select.items, [&](const Named& other) { return hides(other, item); })) note(item.value);
    }
    sight.grouped = std::move(grouped);
  }

  /// Whether a name in the item may mean the earlier item, which some warehouses allow.
  static bool hides(const Named& earlier, const Named& item) {
    const Expression* core = &item.value;
    while (!core->arguments.empty()) core = &core->arguments.back();
    return &earlier < &item && earlier.name == core->name;
  }

  void project(const Named& item, Sight& sight, Fields& result) {
    const Expression& value = item.value;
    if (value.kind != Kind::star) {
      const std::string& name = item.name.empty() && value.kind == Kind::column ? value.name : item.name;
      result.known.push_back({"", name, evaluate(value, sight)});
      if (!item.name.empty()) sight.aliases.known.push_back(result.known.back());
      result.are_all &= !value.expands();
      if (value.expands()) result.known.push_back({.is_unknown = true});
      return;
    }
    std::size_t found = 0;
    for (const Field& field : sight.columns.known) {
      if (value.qualifier.empty() ? field.is_merged : field.table != value.qualifier) continue;
      const bool is_changed = std::ranges::contains(value.arguments, field.name, &Expression::name);
      result.known.push_back({"", field.name, is_changed ? Value{} : field.value, false, field.is_unknown});
      ++found;
    }
    if (found == 0) result.known.push_back({.is_unknown = true});
    result.are_in_order &= sight.columns.are_in_order;
    result.are_all &= sight.columns.are_all && value.arguments.empty() && found > 0;
  }

  /// The clauses that read other tables, or compare rows with each other.
  void compare_rows(const Select& select, Sight& sight) {
    for (const auto* list : {&select.items, &select.windows}) {
      for (const Named& each : *list) visit(each.value, sight, &select);
    }
    if (select.where) visit(*select.where, sight, &select);
    for (const auto* list : {&select.distinct_on, &select.group_by, &select.others}) {
      for (const Expression& each : *list) visit(each, sight, &select);
    }
    if (!select.distinct_on.empty()) keep_apart(select.distinct_on, sight, clause("DISTINCT ON", select.line));
  }

  void keep_apart(std::span<const Expression> keys, Sight& sight, Obstacle obstacle) {
    std::vector<Value> values;
    values.reserve(keys.size());
    for (const Expression& key : keys) values.push_back(evaluate(key, sight));
    const bool had_time = has_time(sight.columns);
    if (had_time) {
      obstacle.edit = formatted(
          "add {} to its {}, if it need only compare the rows of one day; or else move it to a view that reads this "
          "table",
          first_day(sight.columns), obstacle.clause.ends_with("OVER") ? "PARTITION BY" : "list");
    }
    alignment_.keep_only(values, sight.first_root, obstacle);
    if (had_time && !has_time(sight.columns) && !dropped_) dropped_ = obstacle;
  }

  /// Finds subqueries, whose tables are read whole, and window functions.
  void visit(const Expression& value, Sight& sight, const Select* select = nullptr) {
    if (value.query) read_within(*value.query, sight);
    for (const Expression& argument : value.arguments) visit(argument, sight, select);
    if (value.kind != Kind::window) return;
    const Expression* keys = &value.arguments.back();
    // Each window may extend one other, so a longer chain is a loop.
    for (std::size_t left = select != nullptr ? select->windows.size() : 0; left > 0 && !keys->name.empty(); --left) {
      const auto named = std::ranges::find(select->windows, keys->name, &Named::name);
      if (keys->key_count == 0 && named != select->windows.end()) keys = &named->value;
    }
    keep_apart(std::span{keys->arguments}.first(keys->key_count), sight,
               clause(value.arguments.front().name + "() OVER", value.line));
  }

  Fields read_within(const Query& query, const Sight& sight) {
    outer_.push_back(&sight.columns);
    Fields result = read(query);
    outer_.pop_back();
    return result;
  }

  // ---- FROM ----

  Fields table(const From& item, const Sight& sight) {
    if (item.query) return read_within(*item.query, sight);
    if (item.name.empty()) return {{{"", item.alias}}, false};
    for (const Definition* cte = item.name.size() == 1 ? ctes_ : nullptr; cte != nullptr; cte = cte->earlier) {
      if (cte->with->name != item.name.front()) continue;
      if (!cte->is_being_read) return read(*cte, item.line);
      // In its first branch, the name may be a table's.
      cte->has_read_itself = true;
      break;
    }
    std::vector<std::string> parts = item.spelling;
    parts.insert(parts.begin(), 3 - std::min<std::size_t>(parts.size(), 3), "");
    const std::vector<Described> meanings = lookup_({parts[0], parts[1], parts[2]}, view_);
    Fields fields;
    for (const Described& each : meanings) fields = each.query.empty() ? scan(each, item.line) : read_view(each);
    return meanings.size() == 1 ? fields : Fields{.are_all = false};
  }

  Fields scan(const Described& table, int line) {
    scans_.push_back({table.name, clause(table.name, line, "is read again, for all days")});
    Fields fields{.are_all = !table.columns.empty()};
    for (const Column& column : table.columns) {
      Value value{.clock = clock_of(column, table.has_own_offsets), .type = column.type};
      if (value.clock == Clock::date) value.grain = Grain::day;
      if (value.clock != Clock::none) {
        value.root = alignment_.add_root(table.has_windows ? Alignment::ByScan{{scans_.size() - 1, {column.name}}}
                                                           : Alignment::ByScan{});
      }
      fields.known.push_back({"", to_lower(column.name), std::move(value)});
    }
    return fields;
  }

  Fields read_view(const Described& view) {
    const Query query = parse_query(view.query, rules_);
    const Definition* const ctes = std::exchange(ctes_, nullptr);
    std::string around = std::exchange(view_, view.name);
    Fields fields = read(query);
    ctes_ = ctes;
    view_ = std::move(around);
    if (view.columns.empty()) return fields;
    if (fields.known.size() != view.columns.size()) fields.are_all = false;
    std::vector<std::string> names;
    names.reserve(view.columns.size());
    for (const Column& column : view.columns) names.push_back(to_lower(column.name));
    // The view's columns show the order, if it has not renamed any.
    if (fields.are_all && !fields.are_in_order &&
        std::ranges::is_permutation(fields.known | std::views::transform(&Field::name), names)) {
      std::ranges::sort(fields.known, {}, [&](const Field& each) { return std::ranges::find(names, each.name); });
      fields.are_in_order = true;
    }
    fields.rename(names);
    return {fields.known};
  }

  Fields read(const Definition& cte, int line) {
    const std::size_t first_root = alignment_.next_root();
    const Definition* const around = std::exchange(ctes_, cte.sees_itself ? &cte : cte.earlier);
    cte.is_being_read = true;
    Fields fields = read(*cte.with->query);
    cte.is_being_read = false;
    ctes_ = around;
    fields.rename(cte.with->column_aliases);
    if (cte.has_read_itself) give_up(fields, first_root, clause("the recursive " + cte.with->name, line));
    return fields;
  }

  void join(const From& item, bool is_first, Sight& sight) {
    const std::size_t own_roots = alignment_.next_root();
    Fields own = table(item, sight);
    own.rename(item.column_aliases);
    if (!own.are_all) own.known.push_back({.is_unknown = true});
    for (Field& field : own.known)
      field.table = item.alias.empty() && !item.name.empty() ? item.name.back() : item.alias;

    std::vector<std::pair<Value, Value>> pairs;
    pairs.reserve(item.using_columns.size());
    for (const std::string& name : item.using_columns)
      pairs.emplace_back(sight.columns.find("", name).value_or(Value{}), own.find("", name).value_or(Value{}));
    const std::size_t earlier = sight.columns.known.size();
    append(sight.columns.known, own.known);
    sight.columns.are_all &= own.are_all;
    // Warehouses differ in where `*` puts the columns of USING.
    sight.columns.are_in_order &= own.are_in_order && item.using_columns.empty();
    if (item.on) append(pairs, equalities(*item.on, sight));
    if (item.on) visit(*item.on, sight);
    for (const Expression& each : item.others) visit(each, sight);
    if (!is_first) meet(item, pairs, own_roots, earlier, sight);

    if (item.only_filters) sight.columns.known.resize(sight.columns.known.size() - own.known.size());
    if (!item.mixes.empty()) alignment_.keep_only({}, sight.first_root, clause(item.mixes, item.line));
    const bool unpivots = std::ranges::contains(item.others, "unpivot", &Expression::name);
    if (unpivots || (!item.unclear.empty() && item.unclear != "LATERAL"))
      give_up(sight.columns, sight.first_root,
              clause(unpivots ? "UNPIVOT" : item.unclear, item.line, "is not followed"));
  }

  /// The first pairs are those of USING. The item's columns follow the `earlier` ones.
  void meet(const From& item, const std::vector<std::pair<Value, Value>>& pairs, std::size_t own_roots,
            std::size_t earlier, Sight& sight) {
    if (item.join == Join::right || item.join == Join::full) sight.merged.clear();
    std::vector<Field> merged;
    for (auto [left, right] : pairs) {
      if (left.root >= own_roots && right.root != 0) std::swap(left, right);
      const Value value = match(item.join, left, right, left.root < own_roots && right.root >= own_roots);
      if (item.join != Join::inner) sight.merged[std::minmax(left.root, right.root)] = value;
      if (merged.size() < item.using_columns.size()) merged.push_back({"", item.using_columns[merged.size()], value});
    }
    const Obstacle padding = with_edit(clause("the outer join", item.line, "can make the time NULL"),
                                       "select a time of the side that the join keeps, or make it an inner join");
    for (const auto& [position, field] : std::views::enumerate(sight.columns.known)) {
      const Join kept = std::cmp_less(position, earlier) ? Join::left : Join::right;
      field.is_merged |= std::ranges::contains(item.using_columns, field.name);
      if (item.join == Join::inner || item.join == kept) continue;
      if (field.value.clock > Clock::integer && !padded_) padded_ = padding;
      field.value.is_padded = true;
    }
    sight.columns.known.insert(sight.columns.known.begin(), merged.begin(), merged.end());
  }

  /// Returns the value that is either of them, whichever a row has.
  Value match(Join kind, const Value& left, const Value& right, bool are_across) {
    if (kind == Join::inner) alignment_.equate(left, right);
    const std::optional<Grain> grain = coarser(left.grain, right.grain);
    const Clock clock = common_clock(left, right);
    if (!are_across || !left.is_key() || !right.is_key() || !grain || clock == Clock::none) return {};
    if (kind == Join::left) alignment_.follow(left, right);
    if (kind == Join::right) alignment_.follow(right, left);
    Value value = kind == Join::full ? alignment_.either(std::array{left, right}) : kind == Join::right ? right : left;
    std::tie(value.grain, value.clock) = std::tie(*grain, clock);
    return value;
  }

  // ---- Expressions ----

  /// Those that every row must meet.
  std::vector<std::pair<Value, Value>> equalities(const Expression& condition, const Sight& sight) {
    std::vector<std::pair<Value, Value>> found;
    if (condition.kind == Kind::equals)
      found.emplace_back(evaluate(condition.arguments[0], sight, false),
                         evaluate(condition.arguments[1], sight, false));
    if (condition.kind != Kind::all_of) return found;
    for (const Expression& each : condition.arguments) append(found, equalities(each, sight));
    return found;
  }

  // Warehouses differ in whether a column or an item's alias comes first.
  [[nodiscard]] Value column(const Expression& name, const Sight& sight, bool sees_aliases) const {
    const std::optional<Value> column = sight.columns.find(name.qualifier, name.name);
    const std::optional<Value> alias =
        name.qualifier.empty() && sees_aliases ? sight.aliases.find("", name.name) : std::nullopt;
    if (!alias) return column.value_or(Value{});
    if (!column) {
      const auto may_have_it = [&](const Fields* fields) { return fields->may_have(name.name); };
      return may_have_it(&sight.columns) || std::ranges::any_of(outer_, may_have_it) ? Value{} : *alias;
    }
    const std::optional<Grain> grain = coarser(column->grain, alias->grain);
    const Clock clock = common_clock(*column, *alias);
    if (!grain || column->root != alias->root || clock == Clock::none || column->is_key() != alias->is_key()) return {};
    return {column->root, *grain, clock, column->type, column->is_padded || alias->is_padded};
  }

  Value evaluate(const Expression& value, const Sight& sight, bool sees_aliases = true) {
    const std::vector<Expression>& given = value.arguments;
    const auto argument = [&](std::size_t at) { return evaluate(given[at], sight, sees_aliases); };
    if (value.kind == Kind::column) return column(value, sight, sees_aliases);
    if (value.kind == Kind::cast) return value.qualifier.empty() ? converted(argument(0), value.name) : Value{};
    if (value.kind != Kind::call) return {};
    if (given.size() == 1 && is_among(value.name, "date to_date")) return converted(argument(0), "date");
    if (given.size() == 1 && is_among(value.name, "max min")) return least_of_group(argument(0), sight);
    if (given.size() == 2 && value.name == "coalesce") return coalesced(argument(0), argument(1), sight);
    const std::optional<Grain> grain =
        given.size() == 2 && value.name == "date_trunc" ? grain_named(given[0]) : std::nullopt;
    return grain ? truncated(argument(1), *grain) : Value{};
  }

  /// It lies within the group's window.
  static Value least_of_group(Value value, const Sight& sight) {
    const auto group = sight.grouped.find(value.root);
    const std::optional<Grain> grain =
        group != sight.grouped.end() ? coarser(value.grain, group->second) : std::nullopt;
    if (!grain || value.clock == Clock::offset) return {};
    value.grain = *grain;
    return value;
  }

  static Value coalesced(const Value& one, const Value& other, const Sight& sight) {
    const auto merged = sight.merged.find(std::minmax(one.root, other.root));
    if (merged == sight.merged.end() || merged->second.root == 0) return {};
    Value value = merged->second;
    const auto grain = coarser(one.grain, other.grain).and_then([&](Grain both) { return coarser(both, value.grain); });
    value.clock = common_clock(one, other);
    if (!grain || value.clock == Clock::none || value.clock == Clock::offset) return {};
    value.grain = *grain;
    return value;
  }

  SqlRules rules_;
  const Lookup& lookup_;
  Alignment alignment_;
  std::vector<Scan> scans_;
  std::optional<Obstacle> dropped_;  ///< The first clause after which no time was left.
  std::optional<Obstacle> padded_;   ///< The first outer join that can make one NULL.
  const Definition* ctes_ = nullptr;
  std::vector<const Fields*> outer_;  ///< What a subquery may also see.
  std::string view_;
  int parts_ = 0;
  int depth_ = 0;
};

}  // namespace

Splits find_splits(std::string_view sql, SqlRules rules, const Lookup& lookup) {
  try {
    return Prover{rules, lookup}.prove(parse_query(sql, rules));
  } catch (const NotUnderstood& problem) {
    return {.obstacle = {.effect = formatted("its SQL is not understood ({})", problem.what())}};
  }
}

}  // namespace sluice::sql
