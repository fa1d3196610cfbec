#include "core/verify/details.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

std::string value_name(std::size_t column) { return formatted("sluice_{}", column); }

class DetailQueries {
 public:
  DetailQueries(const Details& details, const std::string& counted)
      : details_{details},
        values_{join(std::views::iota(std::size_t{0}, details.columns.size()), ", ", value_name)},
        key_{details.key.empty() ? values_ : join(details.key, ", ", value_name)},
        differing_{
            formatted("SELECT {}, CASE WHEN sluice_w > sluice_h THEN sluice_w - sluice_h ELSE 0 END AS sluice_new, "
                      "CASE WHEN sluice_h > sluice_w THEN sluice_h - sluice_w ELSE 0 END AS sluice_old "
                      "FROM ({}) sluice_groups WHERE sluice_w <> sluice_h",
                      values_, counted)} {}

  /// One row: the new rows, the old ones, the pairs of those that share a key, and the pairs that differ in each
  /// column.
  [[nodiscard]] std::string totals() const {
    std::string of_key;
    std::string sums;
    for (std::size_t column = 0; column < details_.columns.size() && !details_.key.empty(); ++column) {
      of_key += formatted(", COUNT(DISTINCT {0}) + MAX(CASE WHEN {0} IS NULL THEN 1 ELSE 0 END) AS {0}_values",
                          value_name(column));
      sums += formatted(", SUM(CASE WHEN {}_values > 1 THEN sluice_pairs ELSE 0 END) AS {}_changed", value_name(column),
                        value_name(column));
    }
    return formatted(
        "SELECT SUM(sluice_n) AS sluice_all_new, SUM(sluice_o) AS sluice_all_old, SUM(sluice_pairs) AS "
        "sluice_all_pairs{} FROM (SELECT SUM(sluice_new) AS sluice_n, SUM(sluice_old) AS sluice_o, "
        "CASE WHEN SUM(sluice_new) < SUM(sluice_old) THEN SUM(sluice_new) ELSE SUM(sluice_old) END AS sluice_pairs{} "
        "FROM ({}) sluice_differing GROUP BY {}) sluice_keys",
        sums, of_key, differing_, key_);
  }

  /// For the first keys of each kind, an old row and a new one: the kind, the key's rank, whether it is old, its
  /// values.
  [[nodiscard]] std::string examples() const {
    const std::string kinds = formatted(
        "SELECT {0}, sluice_old, CASE WHEN SUM(sluice_old) OVER (PARTITION BY {1}) = 0 THEN 0 WHEN SUM(sluice_new) "
        "OVER "
        "(PARTITION BY {1}) = 0 THEN 1 ELSE 2 END AS sluice_kind, CASE WHEN sluice_old > 0 THEN 1 ELSE 0 END AS "
        "sluice_is_old FROM ({2}) sluice_differing",
        values_, key_, differing_);
    return formatted(
        "SELECT sluice_kind, sluice_rank, sluice_is_old, {0} FROM (SELECT {0}, sluice_kind, sluice_is_old, "
        "DENSE_RANK() OVER "
        "(PARTITION BY sluice_kind ORDER BY {1}) AS sluice_rank, ROW_NUMBER() OVER (PARTITION BY sluice_is_old, {1} "
        "ORDER BY sluice_old) "
        "AS sluice_place FROM ({2}) sluice_kinds) sluice_ranked WHERE sluice_rank <= {3} AND sluice_place = 1",
        values_, key_, kinds, Details::most_examples);
  }

 private:
  const Details& details_;
  std::string values_;
  std::string key_;
  std::string differing_;
};

}  // namespace

void Details::add(Session& session, const ComparedRows& expected, const ComparedRows& actual) {
  const DetailQueries queries{*this, counted_rows_sql(session, expected, actual)};
  const Row totals = session.fetch(queries.totals()).at(0);
  const auto total = [&](std::size_t at) { return to_integer(totals.at(at).value_or("0")); };
  const std::array found{total(0) - total(2), total(1) - total(2), total(2)};
  bool wants_examples = false;
  for (auto [sum, more, shown] : std::views::zip(rows, found, examples)) {
    sum += more;
    wants_examples = wants_examples || (more > 0 && shown.size() < most_examples);
  }
  for (std::size_t at = found.size(); at < totals.size(); ++at) {
    if (total(at) > 0) changed_by_column[at - found.size()] += total(at);
  }
  if (!wants_examples) return;

  std::map<std::pair<std::int64_t, std::int64_t>, Example> ranked;
  for (const Row& row : session.fetch(queries.examples())) {
    Example& example = ranked[{to_integer(row.at(0)), to_integer(row.at(1))}];
    (to_integer(row.at(2)) == 1 ? example.before : example.after).assign(row.begin() + 3, row.end());
  }
  for (auto& [place, example] : ranked) {
    std::vector<Example>& shown = examples.at(static_cast<std::size_t>(place.first));
    if (shown.size() < most_examples) shown.push_back(std::move(example));
  }
}

}  // namespace sluice
