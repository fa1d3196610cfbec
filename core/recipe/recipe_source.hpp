#pragma once

#include <memory>
#include <optional>

#include "core/plan/columns.hpp"
#include "core/recipe/read_columns.hpp"
#include "core/rows/listing.hpp"
#include "core/state/facts.hpp"

namespace sluice {

/// The table that a recipe copies: what is asked of it, and from which snapshot.
class RecipeSource {
 public:
  RecipeSource(const Project& project, const Model& model, Warehouse& target, InputTable table);

  [[nodiscard]] Warehouse& warehouse() const { return warehouse_; }
  /// As `select` gives them.
  [[nodiscard]] const ReadColumns& read_columns() const { return read_; }
  [[nodiscard]] const std::vector<Column>& key() const { return key_; }

  [[nodiscard]] Slice slice(const Job& job, HashBucket bucket) const;
  [[nodiscard]] std::string select(Session& session, const std::vector<std::string>& columns, const Slice& slice) const;
  [[nodiscard]] KeyedRows keyed_rows(const Window& range) const;
  /// For a call that reads the table.
  [[nodiscard]] CallOptions in_snapshot(CallOptions call_options) const;

  /// Whether a query for one partition costs as much as a query for all.
  bool is_scanned_for_each_partition(const ModelFacts& facts, const CallOptions& call_options);
  std::int64_t count(const CallOptions& call_options);
  Ranges ranges(const ModelFacts& facts, const Request& request, std::int64_t row_bytes,
                const CallOptions& call_options);

  /// Why its queries cannot share a snapshot; empty if they can.
  [[nodiscard]] std::string why_no_snapshot() const;
  void hold_snapshot(const CallOptions& call_options);
  /// Throws Error if the snapshot has lost the table's rows.
  void end_snapshot(const CallOptions& call_options);

 private:
  bool is_scanned_for(const std::vector<Column>& columns, const ModelFacts& facts, const CallOptions& call_options);
  bool has_row(const Slice& slice, const CallOptions& call_options);

  const Project& project_;
  const Model& model_;
  Warehouse& warehouse_;
  InputTable table_;
  ReadColumns read_;
  std::vector<Column> key_;
  std::optional<Column> split_;
  std::optional<TimeColumn> time_;
  std::optional<bool> scanned_for_each_;

  std::unique_ptr<Session> holder_;
  std::string snapshot_;
  bool snapshot_failed_ = false;
  bool had_rows_ = false;
};

}  // namespace sluice
