#include "plugin-api/src/merge.hpp"

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

/// Conditions on the key, between the rows of `old_rows` and those of a stage that is called sluice_new.
///
/// A condition that lets NULL match cannot be joined by hash, so it is used only for rows with a NULL in their key.
class KeyMatch {
 public:
  KeyMatch(const Dialect& dialect, const std::vector<std::string>& key, std::string old_rows)
      : dialect_{dialect}, key_{key}, old_rows_{std::move(old_rows)} {}

  [[nodiscard]] std::string equal() const { return each_column(" AND ", "{0} = {1}"); }
  [[nodiscard]] std::string old_has_null() const { return each_column(" OR ", "{0} IS NULL"); }
  [[nodiscard]] std::string new_has_null() const { return each_column(" OR ", "{1} IS NULL"); }
  [[nodiscard]] std::string equal_with_nulls() const {
    return formatted("({}) AND ({}) AND {}", old_has_null(), new_has_null(),
                     each_column(" AND ", "({0} = {1} OR ({0} IS NULL AND {1} IS NULL))"));
  }

 private:
  [[nodiscard]] std::string each_column(std::string_view separator, std::string_view pattern) const {
    return join(key_, separator, [&](const std::string& column) {
      const std::string old_value = formatted("{}.{}", old_rows_, dialect_.quote(column));
      const std::string new_value = "sluice_new." + dialect_.quote(column);
      return vformatted(pattern, std::make_format_args(old_value, new_value));
    });
  }

  const Dialect& dialect_;
  const std::vector<std::string>& key_;
  std::string old_rows_;
};

struct StageCounts {
  std::int64_t rows;
  bool has_null_key;
};

StageCounts count_stage(Connection& connection, const std::string& stage, const KeyMatch& match) {
  const Row counts = connection
                         .fetch(formatted("SELECT COUNT(*), COUNT(CASE WHEN {} THEN 1 END) FROM {} sluice_new",
                                          match.new_has_null(), stage))
                         .at(0);
  return {to_integer(counts.at(0)), to_integer(counts.at(1)) > 0};
}

/// A query for the stage's rows whose key the target lacks.
std::string unmatched_rows(const Dialect& dialect, const Publish& publish, bool has_null_key) {
  const std::string target = dialect.relation(publish.target);
  const KeyMatch match{dialect, publish.key, target};
  const auto staged_column = [&](const std::string& column) { return "sluice_new." + dialect.quote(column); };
  const std::string staged = formatted("SELECT {} FROM {} sluice_new", join(publish.columns, ", ", staged_column),
                                       dialect.relation(publish.stages.front()));
  std::string unmatched = formatted("{} WHERE NOT EXISTS (SELECT 1 FROM {} WHERE {})", staged, target, match.equal());
  if (!has_null_key) return unmatched;
  // An outer join, because Snowflake cannot evaluate every correlated subquery that has an OR.
  return formatted(
      "{0} AND NOT ({1}) UNION ALL {2} LEFT JOIN (SELECT {3}, 1 AS sluice_found FROM {4} WHERE {5}) sluice_old ON {6} "
      "WHERE ({1}) AND sluice_old.sluice_found IS NULL",
      unmatched, match.new_has_null(), staged, dialect.column_list(publish.key), target, match.old_has_null(),
      KeyMatch{dialect, publish.key, "sluice_old"}.equal_with_nulls());
}

}  // namespace

void check_staged_rows(const Publish& publish, std::int64_t found) {
  if (found == publish.staged_rows) return;
  // Transient, so that the next attempt is on a new connection, which sees every earlier commit.
  throw Error{ErrorKind::transient, formatted("{} rows were staged but {} arrived, so the publish was rolled back",
                                              publish.staged_rows, found)};
}

void delete_by_key(Connection& connection, const Dialect& dialect, const Publish& publish) {
  const KeyMatch match{dialect, publish.key, dialect.relation(publish.target)};
  for (const Relation& stage : publish.stages) {
    const std::string staged = dialect.relation(stage);
    const auto remove = [&](const std::string& condition) {
      connection.execute(dialect.delete_matching(publish.target, stage, condition), Step::remove);
      dialect.check_removed(connection, publish.target,
                            formatted("EXISTS (SELECT 1 FROM {} sluice_new WHERE {})", staged, condition));
    };
    remove(match.equal());
    if (count_stage(connection, staged, match).has_null_key) remove(match.equal_with_nulls());
  }
}

std::int64_t update_by_key(Connection& connection, const Dialect& dialect, const Publish& publish) {
  if (publish.stages.empty()) return 0;
  if (publish.stages.size() > 1 || publish.key.empty()) {
    throw Error{ErrorKind::fatal, "a publish that updates rows needs a key and one stage"};
  }
  const Relation& stage = publish.stages.front();
  const KeyMatch match{dialect, publish.key, dialect.relation(publish.target)};
  // The stage is counted, because an UPDATE's count is too high where the target holds a key twice.
  const StageCounts staged = count_stage(connection, dialect.relation(stage), match);
  check_staged_rows(publish, staged.rows);

  // The key is assigned too, as values that compare equal may be spelled differently.
  const auto update = [&](const std::string& condition) {
    return connection.execute(dialect.update_matching(publish.target, stage, publish.columns, condition), Step::remove);
  };
  std::int64_t written = update(match.equal());
  if (staged.has_null_key) written += update(match.equal_with_nulls());
  written += connection.execute(
      dialect.insert_query(publish.target, publish.columns, unmatched_rows(dialect, publish, staged.has_null_key)),
      Step::insert);

  if (written < staged.rows) {
    throw Error{ErrorKind::fatal,
                formatted("{} took only {} of {} rows, so the merge was rolled back; remove the trigger, rule or row "
                          "policy that skips rows, or give unique_key the same types as in the table",
                          to_string(publish.target), written, staged.rows)};
  }
  if (written > staged.rows) {
    throw Error{ErrorKind::fatal,
                formatted("{} holds some values of unique_key more than once, so the merge was rolled back; delete the "
                          "extra rows, or run with --full-refresh",
                          to_string(publish.target))};
  }
  return staged.rows;
}

}  // namespace sluice
