#include "core/rows/audits.hpp"

#include <sluice/sdk/text.hpp>

#include "core/plan/columns.hpp"
#include "core/rows/render.hpp"

namespace sluice {
namespace {

class Auditor {
 public:
  Auditor(Session& session, const Model& model, const std::vector<Relation>& tables, const std::vector<Column>& columns)
      : session_{session}, model_{model}, columns_{columns} {
    const bool names_columns =
        !model.audits.not_null.empty() || !model.audits.unique.empty() || !model.unique_key.empty();
    if (columns_.empty() && names_columns) columns_ = columns_of(session, tables.front());
    if (tables.size() == 1) {
      rows_.relation = tables.front();
    } else {
      rows_.query = union_of(session, tables);
    }
  }

  Auditor(Session& session, const Model& model, const std::string& query, std::vector<Column> columns)
      : session_{session}, model_{model}, columns_{std::move(columns)}, rows_{.query = query} {}

  /// Returns the warnings of all the checks so far.
  std::vector<std::string> take_warnings() { return std::move(warnings_); }

  void check_columns() {
    only_warns_ = model_.audits.only_warns;
    for (const std::string& column : model_.audits.not_null) not_null("audit not_null", column);
    for (const std::vector<std::string>& key : model_.audits.unique) unique("audit unique", key);
  }

  void not_null(std::string_view title, const std::string& name) {
    Select nulls = rows_;
    nulls.where = {{columns_named({name}, columns_, "the audit's column", model_).front(), Test::is_null}};
    expect_none(formatted("{}({})", title, name), session_.select_sql(nulls), "rows");
  }

  /// Keys that hold NULL count as equal, as they do in a merge.
  void unique(const std::string& title, const std::vector<std::string>& key) {
    Select keys = rows_;
    keys.columns = column_names(columns_named(key, columns_, "the audit's column", model_));
    const std::string list = join(keys.columns, ", ", [&](const std::string& column) {
      return session_.relation_sql({.name = quoted_name(column)});
    });
    expect_none(formatted("{}({})", title, join(key, ", ")),
                formatted("{} GROUP BY {} HAVING COUNT(*) > 1", session_.select_sql(keys), list), "repeated values");
  }

  void custom(const Audits::Query& audit, const std::vector<InputTable>& inputs) {
    // Several tables become a named query, because the audit may or may not give `this` an alias of its own.
    const Relation audited = rows_.query.empty() ? rows_.relation : Relation{.name = "sluice_audited"};
    std::string sql = render_whole(session_, audit.sql, inputs, audited);
    if (!rows_.query.empty())
      sql = formatted("WITH {} AS ({}) {}", session_.relation_sql(audited), rows_.query,
                      session_.select_sql({.query = sql}));
    only_warns_ = audit.only_warns;
    expect_none("audit " + audit.name, sql, "rows");
  }

 private:
  void expect_none(const std::string& title, const std::string& offenders, std::string_view what) {
    const Rows example = session_.fetch(session_.select_sql({.query = offenders, .shape = Shape::first_row}));
    if (example.empty()) return;
    constexpr std::size_t shown = 40;
    // A query cannot be described over dbt's connections.
    const std::vector<Column> columns =
        model_.delegate == nullptr ? session_.describe_query(offenders) : std::vector<Column>(example.front().size());
    const std::string values = join(std::views::zip(columns, example.front()), ", ", [&](const auto& each) {
      const auto& [column, cell] = each;
      return formatted("{}{}{}", column.name, column.name.empty() ? "" : "=",
                       !cell                  ? "NULL"
                       : cell->size() > shown ? "(a long value)"
                                              : *cell);
    });
    std::string message = formatted("{} failed, {}; offending {}: {}\n  such as: {}", title,
                                    only_warns_ ? "and only warns" : "so nothing was published", what,
                                    count_rows(session_, {.query = offenders}), values);
    if (!only_warns_) throw Error{ErrorKind::fatal, message};
    warnings_.push_back(std::move(message));
  }

  Session& session_;
  const Model& model_;
  std::vector<Column> columns_;
  Select rows_;
  bool only_warns_ = false;
  std::vector<std::string> warnings_;
};

}  // namespace

bool has_audits(const ModelPlan& plan) {
  const Model& model = *plan.model;
  // The source of a copy enforces its own primary key.
  return !model.audits.empty() || plan.method.merges || model.versioning ||
         (!plan.method.moving_key.empty() && !model.unique_key.empty());
}

std::vector<std::string> run_audits(Session& session, const ModelPlan& plan, const std::vector<InputTable>& inputs,
                                    const std::vector<Relation>& tables, const std::vector<Column>& columns) {
  const Model& model = *plan.model;
  if (tables.empty() || !has_audits(plan)) return {};
  Auditor auditor{session, model, tables, columns};
  // If a key came twice, Sluice would have to choose which row stays.
  if (plan.method.merges) auditor.unique("unique_key", model.unique_key);
  if (model.versioning && !model.versioning->updated_at.empty())
    auditor.not_null("updated_at: not_null", model.versioning->updated_at);
  const std::vector<std::string>& key = model.versioning ? model.unique_key : plan.method.moving_key;
  if (!key.empty() && !model.unique_key.empty()) {
    for (const std::string& column : key) auditor.not_null("unique_key: not_null", column);
    auditor.unique("unique_key", key);
  }
  auditor.check_columns();
  for (const Audits::Query& audit : model.audits.sql) auditor.custom(audit, inputs);
  return auditor.take_warnings();
}

std::vector<std::string> audit_query(Session& session, const ModelPlan& plan, const std::string& query,
                                     const std::vector<Column>& columns) {
  Auditor auditor{session, *plan.model, query, columns};
  auditor.check_columns();
  return auditor.take_warnings();
}

}  // namespace sluice
