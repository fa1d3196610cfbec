#pragma once

// Asks the warehouses what the planner's second step needs to know. Nothing here writes.

#include "core/rows/row_source.hpp"

namespace sluice {

/// Null for a model whose rows dbt gives. `destination` is what `this` means. Throws ConfigError if the inputs cannot
/// serve the model, and Error.
std::unique_ptr<RowSource> make_row_source(const Project& project, const Work& work, Warehouse& target,
                                           const std::function<std::vector<InputTable>()>& read_inputs,
                                           const Relation& destination);

/// These throw ConfigError and Error.
class Prober {
 public:
  Prober(const Work& work, const ModelFacts& facts, const Request& request, Warehouse& warehouse,
         CallOptions call_options)
      : work_{work}, facts_{facts}, request_{request}, warehouse_{warehouse}, call_options_{std::move(call_options)} {}

  /// Without a source, partitions are left unlisted.
  [[nodiscard]] Findings find_all(RowSource* source) const;
  /// With `finds_gone`, it also lists the partitions that only the destination still has.
  [[nodiscard]] SourceFindings list_source(JobSource& source, bool finds_gone) const;

 private:
  [[nodiscard]] bool has_row(const Relation& relation, const Table& table, const Window& range) const;
  [[nodiscard]] bool is_empty(const std::vector<Window>& ranges) const;
  [[nodiscard]] bool redoes_windows() const;
  [[nodiscard]] std::vector<Window> unrecorded_history(const IntervalSet& empty) const;
  [[nodiscard]] bool has_unrecorded_frozen_rows() const;
  [[nodiscard]] std::optional<IntervalSet> empty_windows(Splitter* source) const;

  const Work& work_;
  const ModelFacts& facts_;
  const Request& request_;
  Warehouse& warehouse_;
  CallOptions call_options_;
};

}  // namespace sluice
