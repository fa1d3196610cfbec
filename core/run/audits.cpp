#include "core/run/audits.hpp"

#include <sluice/sdk/text.hpp>

#include "core/plan/columns.hpp"
#include "core/run/model_rows.hpp"

namespace sluice {
namespace {

class Auditor {
 public:
  Auditor(Session& session, const Model& model, const std::vector<Relation>& tables)
      : session_{session}, model_{model}, columns_{session.describe_table(tables.front()).columns} {
    if (tables.size() == 1) {
      rows_.relation = tables.front();
    } else {
      rows_.query = join(tables, " UNION ALL ", [&](const Relation& table) { return session.select_sql({table}); });
    }
  }

  void not_null(const std::string& name) {
    Select nulls = rows_;
    nulls.where = {{columns_named({name}, columns_, "the audit's column", model_).front(), Test::is_null}};
    expect_none(formatted("audit not_null({})", name), session_.select_sql(nulls), "rows");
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
    expect_none("audit " + audit.name, render_over(session_, audit.sql, inputs, rows_), "rows");
  }

 private:
  void expect_none(const std::string& title, const std::string& offenders, std::string_view what) {
    const Rows example = session_.fetch(session_.select_sql({.query = offenders, .shape = Shape::first_row}));
    if (example.empty()) return;
    constexpr std::size_t shown = 40;
    const Rows count = session_.fetch(session_.select_sql({.query = offenders, .shape = Shape::count}));
    throw Error{ErrorKind::fatal,
                formatted("{} failed, so nothing was published; offending {}: {}\n  such as: {}", title, what,
                          to_integer(count.at(0).at(0)), join(example.front(), ", ", [&](const Cell& cell) {
                            return !cell ? "NULL" : cell->size() > shown ? "(a long value)" : *cell;
                          }))};
  }

  Session& session_;
  const Model& model_;
  std::vector<Column> columns_;
  Select rows_;
};

}  // namespace

void run_audits(Session& session, const Model& model, const std::vector<InputTable>& inputs,
                const std::vector<Relation>& tables) {
  if (tables.empty() || !has_audits(model)) return;
  Auditor auditor{session, model, tables};
  // With a key twice among the new rows, which one should stay is for the model to say.
  if (model.strategy == Strategy::merge) auditor.unique("unique_key", model.unique_key);
  for (const std::string& column : model.audits.not_null) auditor.not_null(column);
  for (const std::vector<std::string>& key : model.audits.unique) auditor.unique("audit unique", key);
  for (const Audits::Query& audit : model.audits.sql) auditor.custom(audit, inputs);
}

}  // namespace sluice
