#pragma once

#include "core/state/claimed_table.hpp"

namespace sluice {

/// Copies the rows that a load is about to replace, for `undo`. The claim keeps them as they are until the load's own
/// commit, so that commit never lands without its copy. It does nothing for a model without `undo_for`.
class RowSaver {
 public:
  RowSaver(const Project& project, ClaimedTable& table, const Request& request);

  /// After this, the others have nothing more to save.
  void save_table();
  void save_windows(const IntervalSet& windows);
  void save_where(const std::string& condition);
  /// The rows that have the key of a row in the publish's stages, which lie in `windows`.
  void save_keys(const Publish& publish, const IntervalSet& windows, const CallOptions& call_options);

 private:
  /// Gives a query of the rows, from the table's columns. It may make a table of keys under the name that it is given.
  using Query = std::function<std::string(Session&, const std::vector<Column>&, const Relation&)>;

  void save(SavedRows saved, const CallOptions& call_options, const Query& query);

  const Project& project_;
  ClaimedTable& table_;
  std::string request_;
  bool is_done_;
  int tables_made_ = 0;
};

/// Where the keys of SavedRows::Scope::keys are.
inline Relation keys_of(const Relation& saved) { return saved.sibling(saved.name + "_k"); }

/// The rows of these windows, in a table with these columns.
std::vector<Slice> slices_of(const SavedRows& saved, const Zone& zone, const std::vector<Column>& columns);

/// Drops the saved rows in the models' ledgers that have expired, with their records.
void drop_expired_rows(WriteContext& run, const std::vector<std::size_t>& models);

}  // namespace sluice
