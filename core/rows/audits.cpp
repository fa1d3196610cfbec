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

  void check_columns() {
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
    expect_none("audit " + audit.name, sql, "rows");
  }

 private:
  void expect_none(const std::string& title, const std::string& offenders, std::string_view what) {
    const Rows example = session_.fetch(session_.select_sql({.query = offenders, .shape = Shape::first_row}));
    if (example.empty()) return;
    constexpr std::size_t shown = 40;
    throw Error{ErrorKind::fatal, formatted("{} failed, so nothing was published; offending {}: {}\n  such as: {}",
                                            title, what, count_rows(session_, {.query = offenders}),
                                            join(example.front(), ", ", [&](const Cell& cell) {
                                              return !cell ? "NULL" : cell->size() > shown ? "(a long value)" : *cell;
                                            }))};
  }

  Session& session_;
  const Model& model_;
  std::vector<Column> columns_;
  Select rows_;
};

}  // namespace

bool has_audits(const ModelPlan& plan) {
  const Model& model = *plan.model;
  // The source of a copy enforces its own primary key.
  return !model.audits.empty() || plan.method.merges || (!plan.method.moving_key.empty() && !model.unique_key.empty());
}

void run_audits(Session& session, const ModelPlan& plan, const std::vector<InputTable>& inputs,
                const std::vector<Relation>& tables, const std::vector<Column>& columns) {
  const Model& model = *plan.model;
  if (tables.empty() || !has_audits(plan)) return;
  Auditor auditor{session, model, tables, columns};
  // If a key came twice, Sluice would have to choose which row stays.
  if (plan.method.merges) auditor.unique("unique_key", model.unique_key);
  if (const std::vector<std::string>& key = plan.method.moving_key; !key.empty() && !model.unique_key.empty()) {
    for (const std::string& column : key) auditor.not_null("unique_key: not_null", column);
    auditor.unique("unique_key", key);
  }
  auditor.check_columns();
  for (const Audits::Query& audit : model.audits.sql) auditor.custom(audit, inputs);
}

void audit_query(Session& session, const ModelPlan& plan, const std::string& query,
                 const std::vector<Column>& columns) {
  Auditor{session, *plan.model, query, columns}.check_columns();
}

}  // namespace sluice
