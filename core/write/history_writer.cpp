// Keeps each version of a key. The staged rows are compared with the current versions, and the keys that have changed
// or gone get all of their versions anew, by one publish by key. So loading the same rows again changes nothing.

#include "core/plan/schema_change.hpp"
#include "core/rows/comparison.hpp"
#include "core/rows/render.hpp"
#include "core/time/spelling.hpp"
#include "core/write/batch_writer.hpp"

namespace sluice {
namespace {

/// In these queries `o` is the table, `n` the staged rows, and `e` the keys that change.
class VersionSql {
 public:
  VersionSql(Session& session, const Model& model, const JobDestination& table, const std::vector<Column>& validity,
             const std::string& staged)
      : session_{session},
        model_{model},
        table_{table},
        validity_{validity},
        key_{columns_named(model.unique_key, table.filled, "unique_key", model)},
        from_{name(validity.front())},
        to_{name(validity.back())},
        old_{session.relation_sql(table.relation) + " sluice_o"},
        new_{formatted("(\n{}\n) sluice_n", staged)} {}

  /// Each key that changes, and when. That is never before its last change, whatever the clocks say.
  [[nodiscard]] std::string changes(Instant now, const Zone& zone) const {
    const Column& type = validity_.front();
    const std::string moment = session_.literal_sql(
        type, type.kind == TypeKind::timestamp_tz ? zoned_text(now, Zone{}) : timestamp_text(zone.wall_clock(now)));
    const std::string changed = formatted(
        "SELECT {0}, CASE WHEN sluice_last IS NULL OR {1} > sluice_last THEN {1} WHEN {2} > sluice_last THEN {2} ELSE "
        "sluice_last END AS sluice_at FROM {3} LEFT JOIN (SELECT {4}, MAX(COALESCE({5}, {6})) AS sluice_last FROM {7} "
        "GROUP BY {4}) sluice_e ON {8} WHERE NOT EXISTS (SELECT 1 FROM {7} WHERE {9} AND sluice_o.{5} IS NULL AND "
        "{10})",
        list(key_, "n"), update_time().value_or(moment), moment, new_, list(key_, "o"), to_, from_, old_,
        same_key("n", "e"), same_key("n", "o"), same_version());
    return formatted(
        "{0} UNION ALL SELECT {1}, CASE WHEN {2} > {3} THEN {2} ELSE {3} END FROM {4} WHERE {5} IS NULL AND NOT EXISTS "
        "(SELECT 1 FROM {6} WHERE {7})",
        changed, list(key_, "o"), moment, from_, old_, to_, new_, same_key("n", "o"));
  }

  /// All versions of those keys, as they will be.
  [[nodiscard]] std::string versions(const Relation& changes) const {
    const std::string given = join(table_.columns, ", ", [&](const Column& column) {
      return find_column(table_.filled, column.name) != nullptr ? "sluice_n." + name(column) : "NULL";
    });
    return formatted(
        "SELECT {0}, {1}, COALESCE({2}, sluice_at) AS {2} FROM {3} JOIN {4} sluice_e ON {5} "
        "UNION ALL SELECT {6}, sluice_at, NULL FROM {7} JOIN {4} sluice_e ON {8}",
        list(table_.columns, "o"), from_, to_, old_, session_.relation_sql(changes), same_key("o", "e"), given, new_,
        same_key("n", "e"));
  }

  [[nodiscard]] std::vector<std::string> key() const { return column_names(key_); }

 private:
  [[nodiscard]] std::string name(const Column& column) const {
    return session_.relation_sql({.name = quoted_name(column.name)});
  }
  [[nodiscard]] std::string list(const std::vector<Column>& columns, std::string_view side) const {
    return join(columns, ", ", [&](const Column& column) { return formatted("sluice_{}.{}", side, name(column)); });
  }
  [[nodiscard]] std::string same_key(std::string_view one, std::string_view other) const {
    return join(key_, " AND ", [&](const Column& column) {
      return formatted("sluice_{0}.{2} = sluice_{1}.{2}", one, other, name(column));
    });
  }

  [[nodiscard]] std::vector<Column> compared() const {
    const auto& [updated_at, checked] = *model_.versioning;
    if (!updated_at.empty()) return columns_named({updated_at}, table_.filled, "updated_at", model_);
    return checked.empty() ? table_.filled : columns_named(checked, table_.filled, "check_cols", model_);
  }

  [[nodiscard]] std::string same_version() const {
    return join(compared(), " AND ", [&](const Column& column) {
      return formatted("({0} = {1} OR ({0} IS NULL AND {1} IS NULL))", groupable(session_, column, "sluice_o."),
                       groupable(session_, column, "sluice_n."));
    });
  }

  [[nodiscard]] std::optional<std::string> update_time() const {
    if (model_.versioning->updated_at.empty()) return std::nullopt;
    const Column column = compared().front();
    if (column.kind != TypeKind::date && column.kind != TypeKind::timestamp && column.kind != TypeKind::timestamp_tz) {
      throw ConfigError{model_.where,
                        formatted("updated_at `{}` is {}; cast it to a timestamp, or list it in `check_cols`",
                                  column.name, column.type)};
    }
    const std::string value = "sluice_n." + name(column);
    return column.kind == validity_.front().kind ? value : session_.cast_sql(value, validity_.front());
  }

  Session& session_;
  const Model& model_;
  const JobDestination& table_;
  const std::vector<Column>& validity_;
  std::vector<Column> key_;
  std::string from_;
  std::string to_;
  std::string old_;
  std::string new_;
};

class HistoryWriter final : public BatchWriter {
 public:
  HistoryWriter(WriteTask task, JobSource& source)
      : BatchWriter{std::move(task), source.reader()},
        source_{source},
        scratch_{table().names(), table().epoch(), plan().jobs.size(), attempts_} {}

  void end_jobs(const std::vector<JobResult>& results) override {
    table().drop_later(scratch_.all());
    BatchWriter::end_jobs(results);
  }

 private:
  JobDestination open_destination() override {
    const Model& model = *plan().model;
    const std::vector<Column>& stored = task().facts.table.columns;
    if (!plan().builds_aside() && own_columns(model, stored).size() + 2 != stored.size()) {
      throw ConfigError{model.where, formatted("the table of {} has no valid_from and valid_to; add them, or give the "
                                               "history another `alias`",
                                               model.name)};
    }
    JobDestination opened = prepare_destination(task(), source_);
    table().call([&](Session& session) {
      validity_ = validity_columns(model, opened.filled);
      for (Column column : validity_) {
        if (!plan().builds_aside() || find_column(columns_of(session, opened.relation), column.name) != nullptr)
          continue;
        // A column with a type of its own would keep the name's letter case.
        if (!column.type.empty()) column.own_type = std::exchange(column.type, "");
        session.alter_table(opened.relation, Alteration::add, column);
      }
      validity_ =
          columns_named(column_names(validity_), plan().builds_aside() ? columns_of(session, opened.relation) : stored,
                        "the column", model);
    });
    return opened;
  }

  void evaluate(const JobRead& read, Stages& stages) override { source_.stage(read, stages); }

  void replace_old_rows(Publish& publish, Records& /*records*/, const std::vector<Stages>& jobs) override {
    warehouse().call(reading_options_of(jobs.front().job()), [&](Session& session) {
      const VersionSql sql{session, *plan().model, destination(), validity_, union_of(session, jobs.front().kept())};
      const Relation changes = scratch_.new_table();
      session.stage({.relation = changes,
                     .role = Role::stage,
                     .query = sql.changes(task().request.now, task().facts.project.zone)});
      publish.stages = {scratch_.new_table()};
      publish.staged_rows =
          session.stage({.relation = publish.stages.front(), .role = Role::stage, .query = sql.versions(changes)});
      publish.key = sql.key();
    });
    publish.columns = column_names(destination().columns);
    for (const Column& column : validity_) publish.columns.push_back(column.name);
  }

  JobSource& source_;
  int attempts_ = 0;
  Stages scratch_;
  std::vector<Column> validity_;
};

}  // namespace

std::unique_ptr<Writer> make_history_writer(WriteTask task, JobSource& source) {
  return std::make_unique<HistoryWriter>(std::move(task), source);
}

}  // namespace sluice
