#include "core/sql/reader.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <span>
#include <utility>

#include <sluice/sdk/text.hpp>

#include "core/sql/functions.hpp"
#include "core/sql/keywords.hpp"
#include "core/sql/parser.hpp"

namespace sluice::sql {
namespace {

using Kind = Expression::Kind;

// A CTE is read anew wherever it is named, so a few lines can stand for very many.
constexpr int most_steps = 2'000'000;
constexpr std::size_t most_scans = 5'000;

Lineage& operator+=(Lineage& lineage, const Lineage& more) {
  const auto add = [](std::vector<Origin>& all, const std::vector<Origin>& others) {
    for (const Origin& other : others) {
      if (!std::ranges::contains(all, other)) all.push_back(other);
    }
  };
  add(lineage.origins, more.origins);
  add(lineage.mentions, more.mentions);
  append(lineage.formulas, more.formulas);
  return lineage;
}

Lineage opaque(const Lineage& lineage) {
  Lineage result{.mentions = lineage.mentions, .formulas = lineage.formulas};
  return result += {.mentions = lineage.origins};
}

Lineage rounded(const Lineage& lineage, Grain grain) {
  Lineage result{.mentions = lineage.mentions, .formulas = lineage.formulas};
  for (Origin& mention : result.mentions) mention.grain = std::max(mention.grain, grain);
  for (Origin origin : lineage.origins) {
    const bool is_nested = coarser(origin.grain, grain).has_value();
    origin.grain = std::max(origin.grain, grain);
    (is_nested ? result.origins : result.mentions).push_back(std::move(origin));
  }
  return result;
}

std::size_t hash_of(const Expression& value) {
  std::size_t hash = std::hash<std::string>{}(value.name);
  for (const Expression& argument : value.arguments) hash = (hash * 31) + hash_of(argument);
  return hash;
}

/// Of an expression whose arguments have this lineage. A choice among values, or a cast, may still give the column.
Lineage computed(const Expression& value, const Lineage& arguments) {
  Lineage parts = opaque(arguments);
  if (value.kind == Kind::cast ? value.name != "time" : is_among(value.name, "coalesce ifnull nvl")) return parts;
  const std::size_t formula = hash_of(value) | 1U;
  Lineage result{.formulas = parts.formulas};
  result.formulas.insert(formula);
  for (const Origin& each : parts.mentions) result += {.mentions = {{each.scan, each.column, Grain::exact, formula}}};
  return result;
}

/// The expression without the casts and calls that round it down, and how far they do.
std::pair<const Expression*, Grain> without_rounding(const Expression& whole) {
  static const std::map<std::string, Grain, std::less<>> grains{
      {"'second'", Grain::minute}, {"'minute'", Grain::minute}, {"'hour'", Grain::hour},       {"'day'", Grain::day},
      {"'week'", Grain::week},     {"'month'", Grain::month},   {"'quarter'", Grain::quarter}, {"'year'", Grain::year},
      {"date", Grain::day},        {"to_date", Grain::day},     {"timestamp", Grain::minute}};
  std::pair<const Expression*, Grain> core{&whole, Grain::exact};
  for (;;) {
    const auto& [kind, name, qualifier, arguments, key_count, query, line] = *core.first;
    const bool truncates = kind == Kind::call && is_among(name, "date_trunc datetrunc") && arguments.size() == 2 &&
                           arguments[0].kind == Kind::literal;
    if (!truncates && (arguments.size() != 1 || (kind != Kind::cast && kind != Kind::call))) return core;
    const auto known = grains.find(truncates ? arguments[0].name : name);
    const auto grain = known != grains.end() ? coarser(core.second, known->second) : std::nullopt;
    if (!grain) return core;
    core = {&arguments.back(), *grain};
  }
}

/// The tables behind a `*`, whose columns are not known. A UNION has one for each branch.
struct Star {
  std::vector<std::size_t> scans;
  bool is_exact = true;  ///< False where an outer join may make them NULL.
};

/// The rows that a table, a join or a query gives.
struct Relation {
  std::string alias;
  std::vector<std::pair<std::string, Lineage>> columns;
  std::vector<Star> stars;
  std::size_t placed = 0;  ///< How many of `columns` come before any star, so that their positions are known.
  std::map<std::string, Lineage> behind_stars;  ///< What is known of the stars' columns, by name.

  [[nodiscard]] const Lineage* find(const std::string& name) const {
    const auto named = std::ranges::find(columns, name, &std::pair<std::string, Lineage>::first);
    if (named != columns.end()) return &named->second;
    const auto known = behind_stars.find(name);
    return known != behind_stars.end() ? &known->second : nullptr;
  }

  void make_opaque() {
    for (auto& [name, lineage] : columns) lineage = opaque(lineage);
    for (auto& [name, lineage] : behind_stars) lineage = opaque(lineage);
    for (Star& star : stars) star.is_exact = false;
  }
};

/// Finds columns among relations.
struct Resolver {
  std::vector<std::vector<std::string>> scans;
  HasColumn has_column;

  [[nodiscard]] bool surely_has(const Star& star, const std::string& name) const {
    return has_column &&
           std::ranges::any_of(star.scans, [&](std::size_t scan) { return has_column(scans[scan], name); });
  }
  [[nodiscard]] bool surely_has(const Relation& relation, const std::string& name) const {
    return relation.find(name) != nullptr ||
           std::ranges::any_of(relation.stars, [&](const Star& star) { return surely_has(star, name); });
  }

  /// Of several stars, the first is taken to have it, unless another is known to.
  [[nodiscard]] Lineage column(const Relation& relation, const std::string& name) const {
    if (const Lineage* known = relation.find(name)) return *known;
    const auto sure = std::ranges::find_if(relation.stars, [&](const Star& star) { return surely_has(star, name); });
    Lineage lineage;
    for (const Star& star : relation.stars) {
      const bool is_taken = &star == (sure != relation.stars.end() ? &*sure : &relation.stars.front());
      if (!is_taken && sure != relation.stars.end()) continue;
      for (const std::size_t scan : star.scans)
        (is_taken && star.is_exact ? lineage.origins : lineage.mentions).push_back({scan, name});
    }
    return lineage;
  }
};

/// What the expressions of one select can see.
struct Scope {
  const Select* select = nullptr;
  Scope* outer = nullptr;
  std::vector<Relation> tables;
  Scans scans;
  bool has_aggregate = false;
  std::vector<std::pair<Lineage, Lineage>> correlations;  ///< Equalities with the select around it.
};

struct Cte {
  const With* with = nullptr;
  const Cte* earlier = nullptr;
  bool sees_itself = false;
  mutable bool is_being_read = false;
  mutable bool has_read_itself = false;
};

class Reader {
 public:
  explicit Reader(const HasColumn& has_column) : names_{{}, has_column} {}

  Reading read_all(const Query& query) && {
    Relation result = read(query, nullptr, nullptr);
    reading_.scans = names_.scans;
    reading_.lineage_of = [names = std::move(names_), result = std::move(result)](const std::string& column) {
      return names.column(result, column);
    };
    return std::move(reading_);
  }

 private:
  [[nodiscard]] Scans since(std::size_t first) const { return {first, names_.scans.size()}; }

  void count_step() {
    if (++steps_ > most_steps || names_.scans.size() > most_scans) throw NotUnderstood{"it is too large"};
  }

  /// For a clause that no key keeps apart.
  void note_clauses(const std::string& mixes, const std::string& unclear, Scans scans, Relation& rows) {
    if (!mixes.empty()) reading_.groupings.push_back({mixes, scans});
    if (unclear.empty()) return;
    reading_.groupings.push_back({.clause = unclear, .scans = scans, .is_unclear = true});
    rows.make_opaque();
  }

  // ---- Queries ----

  Relation read(const Query& query, const Cte* ctes, Scope* outer) {
    count_step();
    if (++depth_ > 4 * max_depth) throw NotUnderstood{formatted("it nests over {} deep", max_depth)};
    std::vector<Cte> own(query.with.size());
    for (auto [cte, with] : std::views::zip(own, query.with)) {
      cte = {&with, ctes, query.is_recursive};
      ctes = &cte;
    }
    const Cte* const around = std::exchange(ctes_, ctes);
    const std::size_t first = names_.scans.size();
    Relation result = query.select ? read(*query.select, outer) : read_branches(query, outer);
    Scope after{.outer = outer, .scans = since(first)};
    for (const Expression& each : query.others) evaluate(each, after);
    note_clauses(query.mixes, query.unclear, since(first), result);
    ctes_ = around;
    --depth_;
    return result;
  }

  Relation read_branches(const Query& query, Scope* outer) {
    const std::size_t first = names_.scans.size();
    Relation all = read(query.branches.front(), ctes_, outer);
    for (const Query& branch : query.branches | std::views::drop(1)) {
      const Scans left = since(first);
      const Relation more = read(branch, ctes_, outer);
      reading_.meetings.push_back({"UNION", left, since(left.end), {}, false, true, true});
      unite(all, more, query.matches_by_name);
    }
    if (query.removes_duplicates) group_by_all("UNION", all, since(first));
    return all;
  }

  /// Where a `*` hides the positions, the branches are taken to have their columns in the same order.
  void unite(Relation& all, const Relation& more, bool by_name) const {
    for (std::size_t at = 0; at < all.columns.size(); ++at) {
      auto& [name, lineage] = all.columns[at];
      lineage += !by_name && at < all.placed && at < more.placed ? more.columns[at].second : names_.column(more, name);
    }
    if (all.stars.empty()) return;
    std::set<std::string> others;
    for (const auto& [name, lineage] : more.columns) others.insert(name);
    for (const Relation* each : {&std::as_const(all), &more}) append(others, each->behind_stars | std::views::keys);
    for (const std::string& name : others) {
      Lineage both = names_.column(all, name);
      all.behind_stars[name] = both += names_.column(more, name);
    }
    if (all.stars.size() == 1 && more.stars.size() == 1 && all.stars[0].is_exact == more.stars[0].is_exact) {
      append(all.stars[0].scans, more.stars[0].scans);
    } else {
      for (const Star& star : more.stars) all.stars.push_back({star.scans, false});
    }
  }

  void group_by_all(std::string clause, const Relation& rows, Scans scans) {
    Grouping grouping{std::move(clause), scans};
    for (const auto& [name, lineage] : rows.columns) grouping.keys += lineage;
    for (const auto& [name, lineage] : rows.behind_stars) grouping.keys += lineage;
    for (const Star& star : rows.stars) {
      // A column that the star leaves out is no key.
      const auto is_changed = [](const auto& column) { return column.second.origins.empty(); };
      if (star.is_exact && std::ranges::none_of(rows.behind_stars, is_changed))
        append(grouping.by_every_column, star.scans);
      else
        grouping.is_unclear = true;
    }
    reading_.groupings.push_back(std::move(grouping));
  }

  Relation read(const Select& select, Scope* outer) {
    Scope scope{&select, outer};
    const std::size_t first = names_.scans.size();
    std::vector<Meeting> joins;
    for (const From& item : select.from) join(item, first, scope, joins);
    scope.scans = since(first);
    if (select.where) equate(*select.where, scope, joins);
    append(reading_.meetings, joins);
    if (select.where) evaluate(*select.where, scope);
    if (outer != nullptr) append(outer->correlations, scope.correlations);

    const Lineage group_keys = keys(select.group_by, scope, true);
    Relation result;
    for (const Named& item : select.items) project(item, group_keys, scope, result);
    // A struct's field may take the name of a later column.
    const auto expands = [&](const Named& item) {
      const Expression& value = item.value;
      return &item != &select.items.back() &&
             (value.expands() || (value.kind == Kind::star && find_owner(value, scope) == nullptr));
    };
    if (std::ranges::any_of(select.items, expands)) result.make_opaque();
    for (const Expression& each : select.others) evaluate(each, scope);
    if (select.groups_by_all) {
      group_by_all("GROUP BY", result, scope.scans);
    } else if (select.is_grouped || scope.has_aggregate) {
      reading_.groupings.push_back({select.is_grouped ? "GROUP BY" : "an aggregate", scope.scans, group_keys});
    }
    if (select.is_distinct) group_by_all("DISTINCT", result, scope.scans);
    if (!select.distinct_on.empty())
      reading_.groupings.push_back({"DISTINCT ON", scope.scans, keys(select.distinct_on, scope, true)});
    return result;
  }

  void project(const Named& item, const Lineage& group_keys, Scope& scope, Relation& result) {
    const Expression& value = item.value;
    if (value.kind == Kind::star) return project_star(value, scope, result);
    Lineage lineage = evaluate(value, scope);
    // The least time of a group lies within the group's day.
    const auto [core, grain] = without_rounding(value);
    if (core->kind == Kind::call && is_among(core->name, "min max") && core->arguments.size() == 1 &&
        core->arguments[0].kind == Kind::column) {
      for (const Origin& origin : evaluate(core->arguments[0], scope).origins) {
        for (const Origin& key : group_keys.origins) {
          if (key.scan == origin.scan && key.column == origin.column)
            lineage += rounded(rounded({{key}}, origin.grain), grain);
        }
      }
    }
    // An aggregate is no key of a DISTINCT or a GROUP BY ALL, whatever it mentions.
    if (core->kind == Kind::call && is_aggregate(core->name) && scope.select->groups_by_all) lineage.mentions.clear();
    const Expression& unnamed = value.kind == Kind::cast ? *core : value;
    result.columns.emplace_back(item.name.empty() && unnamed.kind == Kind::column ? unnamed.name : item.name,
                                std::move(lineage));
    if (result.stars.empty()) result.placed = result.columns.size();
  }

  void project_star(const Expression& star, Scope& scope, Relation& result) {
    std::map<std::string, Lineage> changed;
    Lineage parts;
    for (const Expression& each : star.arguments) parts += opaque(evaluate(each, scope));
    for (const Expression& each : star.arguments) {
      if (each.kind == Kind::column) changed[each.name] = parts;
    }
    for (const Relation& table : scope.tables) {
      if (!star.qualifier.empty() && table.alias != star.qualifier) continue;
      const bool keeps_places = result.stars.empty() && changed.empty();
      if (keeps_places) result.placed = result.columns.size() + table.placed;
      for (const auto& [name, lineage] : table.columns) {
        if (!changed.contains(name)) result.columns.emplace_back(name, lineage);
      }
      append(result.behind_stars, changed);
      append(result.behind_stars, table.behind_stars);
      append(result.stars, table.stars);
    }
    // With no scans, it only says that the later positions are not known.
    if (result.stars.empty() && !changed.empty()) result.stars.emplace_back();
  }

  // ---- FROM ----

  Relation table(const From& item, Scope& scope) {
    if (item.query) {
      Scope lateral{.outer = &scope};
      return read(*item.query, ctes_, &lateral);
    }
    if (item.name.empty()) return {};
    for (const Cte* cte = item.name.size() == 1 ? ctes_ : nullptr; cte != nullptr; cte = cte->earlier) {
      if (cte->with->name == item.name.front()) return read(*cte);
    }
    names_.scans.push_back(item.name);
    return {.stars = {{{names_.scans.size() - 1}}}};
  }

  Relation read(const Cte& cte) {
    if (cte.is_being_read) {
      cte.has_read_itself = true;
      return {};
    }
    const std::size_t first = names_.scans.size();
    cte.is_being_read = true;
    Relation rows = read(*cte.with->query, cte.sees_itself ? &cte : cte.earlier, nullptr);
    cte.is_being_read = false;
    rename(rows, cte.with->column_aliases);
    note_clauses("", cte.has_read_itself ? "WITH RECURSIVE" : "", since(first), rows);
    return rows;
  }

  static void rename(Relation& rows, const std::vector<std::string>& aliases) {
    if (aliases.size() > rows.placed) rows.make_opaque();
    for (std::size_t at = 0; at < aliases.size(); ++at) {
      if (at < rows.placed)
        rows.columns[at].first = aliases[at];
      else
        rows.behind_stars[aliases[at]] = {};
    }
  }

  void join(const From& item, std::size_t first, Scope& scope, std::vector<Meeting>& joins) {
    const Scans left = since(first);
    Relation rows = table(item, scope);
    rows.alias = item.alias.empty() && !item.name.empty() ? item.name.back() : item.alias;
    rename(rows, item.column_aliases);
    const Scans right = since(left.end);
    note_clauses(item.mixes, item.unclear, item.unclear.empty() ? right : since(first), rows);
    const bool keeps_left = item.join == Join::left || item.join == Join::full;
    const bool keeps_right = item.join == Join::right || item.join == Join::full;
    scope.tables.push_back(std::move(rows));
    scope.scans = since(first);
    for (const Expression& each : item.others) evaluate(each, scope);
    if (scope.tables.size() == 1) return;

    Meeting& meeting = joins.emplace_back(Meeting{"JOIN", left, right, {}, true, keeps_left, keeps_right});
    if (!item.unclear.empty()) meeting.matches_rows = false;
    for (const std::string& name : item.using_columns) {
      const auto earlier = std::span{scope.tables}.first(scope.tables.size() - 1);
      Relation& owner = *find_owner(earlier, name);
      link({&owner, name}, {&scope.tables.back(), name}, std::span{joins}.last(1), !keeps_left, !keeps_right);
    }
    if (item.on) {
      equate(*item.on, scope, std::span{joins}.last(1), !keeps_left, !keeps_right);
      evaluate(*item.on, scope);
    }
    if (keeps_left) scope.tables.back().make_opaque();
    for (Relation& earlier : std::span{scope.tables}.first(keeps_right ? scope.tables.size() - 1 : 0))
      earlier.make_opaque();
  }

  /// The relation that is known to have the column, or else the first that may. The span must not be empty.
  Relation* find_owner(std::span<Relation> tables, const std::string& name) const {
    auto found = std::ranges::find_if(tables, [&](const Relation& each) { return names_.surely_has(each, name); });
    if (found == tables.end())
      found = std::ranges::find_if(tables, [](const Relation& each) { return !each.stars.empty(); });
    return found != tables.end() ? &*found : &tables.front();
  }

  Relation* find_owner(const Expression& column, Scope& scope) const {
    if (scope.tables.empty()) return nullptr;
    if (column.qualifier.empty()) return find_owner(scope.tables, column.name);
    const auto found = std::ranges::find(scope.tables, column.qualifier, &Relation::alias);
    return found != scope.tables.end() ? &*found : nullptr;
  }

  /// A column of one relation, rounded, on one side of an equality.
  struct Side {
    Relation* owner = nullptr;
    std::string name;
    Grain grain = Grain::exact;
  };

  static void set_column(Relation& rows, const std::string& name, const Lineage& lineage) {
    const auto named = std::ranges::find(rows.columns, name, &std::pair<std::string, Lineage>::first);
    (named != rows.columns.end() ? named->second : rows.behind_stars[name]) = lineage;
  }

  /// `first` is in an earlier relation than `second`. A column takes on the origins of its equal, unless an outer
  /// join may make the column NULL.
  void link(const Side& first, const Side& second, std::span<Meeting> joins, bool second_is_never_padded,
            bool first_is_never_padded) {
    Lineage one = names_.column(*first.owner, first.name);
    Lineage other = names_.column(*second.owner, second.name);
    const Lineage one_rounded = rounded(rounded(one, first.grain), second.grain);
    const Lineage other_rounded = rounded(rounded(other, first.grain), second.grain);
    for (Meeting& meeting : joins) meeting.equalities.emplace_back(one_rounded, other_rounded);
    set_column(*first.owner, first.name, one += first_is_never_padded ? other_rounded : opaque(other_rounded));
    set_column(*second.owner, second.name, other += second_is_never_padded ? one_rounded : opaque(one_rounded));
  }

  /// Takes note of the equalities that every row must meet.
  void equate(const Expression& condition, Scope& scope, std::span<Meeting> joins, bool second_is_never_padded = true,
              bool first_is_never_padded = true) {
    if (condition.kind == Kind::all_of) {
      for (const Expression& each : condition.arguments)
        equate(each, scope, joins, second_is_never_padded, first_is_never_padded);
    }
    if (condition.kind != Kind::equals) return;
    std::array<Side, 2> sides;
    for (auto [side, argument] : std::views::zip(sides, condition.arguments)) {
      const auto [core, grain] = without_rounding(argument);
      if (core->kind == Kind::column) side = {find_owner(*core, scope), core->name, grain};
    }
    std::ranges::sort(sides, std::less{}, &Side::owner);
    // In an outer join, only an equality with the joined table says anything of the rows that are kept.
    const bool is_inner = first_is_never_padded && second_is_never_padded;
    if (sides[0].owner != nullptr && sides[0].owner != sides[1].owner &&
        (is_inner || sides[1].owner == &scope.tables.back()))
      return link(sides[0], sides[1], joins, second_is_never_padded, first_is_never_padded);
    const Lineage one = opaque(mentioned_in(condition.arguments[0], scope));
    const Lineage other = opaque(mentioned_in(condition.arguments[1], scope));
    for (Meeting& meeting : joins) append(meeting.equalities, std::array{std::pair{one, other}, std::pair{other, one}});
    append(scope.correlations, std::array{std::pair{one, other}, std::pair{other, one}});
  }

  // ---- Expressions ----

  Lineage column(const Expression& name, Scope& scope) const {
    for (Scope* each = &scope; each != nullptr; each = each->outer) {
      const Relation* owner = find_owner(name, *each);
      if (owner == nullptr) continue;
      Lineage lineage = names_.column(*owner, name.name);
      for (const Relation& other : each->tables) {
        if (name.qualifier.empty() && &other != owner && !names_.surely_has(*owner, name.name))
          lineage += opaque(names_.column(other, name.name));
      }
      return each == &scope ? lineage : opaque(lineage);
    }
    return {};
  }

  /// The columns in an expression, without reading its subqueries.
  Lineage mentioned_in(const Expression& value, Scope& scope) const {
    const auto [core, grain] = without_rounding(value);
    if (core->kind == Kind::column) return rounded(column(*core, scope), grain);
    Lineage lineage;
    for (const Expression& argument : core->arguments) lineage += mentioned_in(argument, scope);
    return rounded(computed(*core, lineage), grain);
  }

  /// A key may also be an item of the select list, by its position or by its alias.
  Lineage keys(std::span<const Expression> all, Scope& scope, bool prefers_alias) {
    Lineage lineage;
    const std::vector<Named> none;
    const std::vector<Named>& items = scope.select != nullptr ? scope.select->items : none;
    for (const Expression& key : all) {
      const auto position = key.kind == Kind::literal && prefers_alias ? parse_integer(key.name).value_or(0) : 0;
      auto item = position > 0 && position <= std::ssize(items) ? items.begin() + (position - 1) : items.end();
      if (key.kind == Kind::column && key.qualifier.empty()) item = std::ranges::find(items, key.name, &Named::name);
      const auto is_star = [](const Named& each) { return each.value.kind == Kind::star; };
      if (position > 0 && std::any_of(items.begin(), item == items.end() ? item : item + 1, is_star)) {
        reading_.groupings.push_back({.clause = "a position after *", .scans = scope.scans, .is_unclear = true});
        item = items.end();
      }
      lineage += item == items.end() ? evaluate(key, scope) : item_as_key(key, item->value, scope, prefers_alias);
    }
    return lineage;
  }

  /// A column of that name would come before the alias. A GROUP BY is invalid then, unless it has the item too.
  Lineage item_as_key(const Expression& key, const Expression& item, Scope& scope, bool prefers_alias) const {
    const Expression* core = without_rounding(item).first;
    Lineage own = mentioned_in(item, scope);
    if (key.kind != Kind::column || prefers_alias || (core->kind == Kind::column && core->name == key.name)) return own;
    if (std::ranges::any_of(scope.tables, [&](const Relation& each) { return each.find(key.name) != nullptr; }))
      return column(key, scope);
    if (std::ranges::all_of(scope.tables, [](const Relation& each) { return each.stars.empty(); })) return own;
    Lineage either = opaque(own);
    return either += opaque(column(key, scope));
  }

  Lineage evaluate(const Expression& value, Scope& scope) {
    count_step();
    const auto [core, grain] = without_rounding(value);
    if (core != &value) return rounded(evaluate(*core, scope), grain);
    if (value.kind == Kind::column) return column(value, scope);
    if (value.kind == Kind::subquery) return subquery(*value.query, scope);
    if (value.kind == Kind::window) return window(value, scope);
    if (value.kind == Kind::call || (value.kind == Kind::literal && is_volatile(value.name)))
      reading_.functions.insert(value.name);
    if (value.kind == Kind::call) {
      scope.has_aggregate |= is_aggregate(value.name);
      if (value.name == "rownum") reading_.groupings.push_back({"ROWNUM", scope.scans});
    }
    Lineage lineage;
    for (const Expression& argument : value.arguments) lineage += evaluate(argument, scope);
    return computed(value, lineage);
  }

  Lineage window(const Expression& value, Scope& scope) {
    const Expression& call = value.arguments.front();
    if (call.kind == Kind::call) reading_.functions.insert(call.name);
    Lineage lineage;
    for (const Expression& argument : call.arguments) lineage += opaque(evaluate(argument, scope));
    Grouping grouping{call.name + "() OVER", scope.scans};
    // Each window may extend one other, so a longer chain is a loop.
    const Expression* keys_of = &value.arguments.back();
    for (std::size_t left = scope.select != nullptr ? scope.select->windows.size() + 1 : 1; left > 0; --left) {
      const std::span arguments{keys_of->arguments};
      grouping.keys += keys(arguments.first(keys_of->key_count), scope, false);
      for (const Expression& argument : arguments.subspan(keys_of->key_count)) evaluate(argument, scope);
      if (keys_of->name.empty() || scope.select == nullptr) break;
      const auto named = std::ranges::find(scope.select->windows, keys_of->name, &Named::name);
      if (named == scope.select->windows.end()) break;
      keys_of = &named->value;
    }
    reading_.groupings.push_back(std::move(grouping));
    return lineage;
  }

  /// Any of its rows may affect any row of the select around it.
  Lineage subquery(const Query& query, Scope& scope) {
    const std::size_t first = names_.scans.size();
    const std::size_t known_groupings = reading_.groupings.size();
    Scope around{.outer = &scope};
    read(query, ctes_, &around);
    // Its own groups lie within the rows that a correlation picks.
    for (Grouping& grouping : std::span{reading_.groupings}.subspan(known_groupings)) {
      for (const auto& [one, other] : around.correlations) grouping.keys += one;
    }
    reading_.meetings.push_back({"a subquery", scope.scans, since(first), around.correlations, true, true, false});
    return {};
  }

  Resolver names_;
  Reading reading_;
  const Cte* ctes_ = nullptr;
  int depth_ = 0;
  int steps_ = 0;
};

}  // namespace

Reading read_query(std::string_view sql, SqlRules rules, const HasColumn& has_column) {
  try {
    return Reader{has_column}.read_all(parse_query(sql, rules));
  } catch (const NotUnderstood& problem) {
    return {.problem = problem.what()};
  }
}

}  // namespace sluice::sql
