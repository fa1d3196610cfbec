#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sluice/sdk/session.hpp>

#include "core/plan/columns.hpp"
#include "core/plan/planner.hpp"
#include "core/run/warehouse.hpp"

namespace sluice {

/// A table that a model reads, as far as it is known.
struct InputTable {
  Relation relation;
  std::vector<Column> columns;  ///< Needed only if the input is filtered, or predicted.
  bool predicted = false;       ///< It is yet to be built, and `columns` are those it will have.
};

/// Whether each batch reads only its own part of the input.
bool is_filtered(const Project& project, const Model& model, const Input& input);

/// The model's inputs, in order, without their columns.
std::vector<InputTable> named_inputs(const Project& project, const Model& model, const Warehouse& warehouse);

/// A view, a table or a hook: SQL that belongs to no batch.
std::string render_whole(Session& session, const SqlTemplate& sql, const std::vector<InputTable>& inputs,
                         const Relation& this_relation, bool incremental);

/// Writes a model's SQL for one warehouse. The sessions it is given only spell things: nothing is sent.
class ModelSql {
 public:
  /// `destination` is what `this` means, and `starts_table` says that the first job is the first that it gets. `inputs`
  /// are in the order of Model::inputs. Throws ConfigError if an input's time column cannot serve the batches.
  ModelSql(const Project& project, const Model& model, std::vector<InputTable> inputs, Relation destination,
           bool starts_table);

  /// A query with the model's columns, which can be described or create its table, but is not meant to be run.
  [[nodiscard]] std::string shape(Session& session) const;
  /// Fixes the columns of the destination. Throws ConfigError if its time column cannot serve the batches.
  void write_to(const std::vector<Column>& columns);

  // These need `write_to`.
  [[nodiscard]] const std::vector<std::string>& columns() const { return columns_; }
  [[nodiscard]] Slice slice(const Window& window) const { return output_time_->slice(window); }
  /// The job's rows: its inputs filtered, and its output held to its window. `first` is the plan's first job.
  [[nodiscard]] std::string query(Session& session, const Job& job, bool first) const;

 private:
  enum class Inputs { real, stand_ins };

  [[nodiscard]] std::string render_sql(Session& session, const Job* job, bool incremental, Inputs inputs) const;
  [[nodiscard]] RenderContext::InputSql input_sql(Session& session, std::size_t index, const Job* job,
                                                  Inputs inputs) const;

  const Project& project_;
  const Model& model_;
  std::vector<InputTable> inputs_;
  std::vector<std::optional<TimeColumn>> input_times_;
  Relation destination_;
  bool starts_table_;
  std::optional<Calendar> calendar_;
  std::optional<TimeColumn> output_time_;
  std::vector<std::string> columns_;
};

}  // namespace sluice
