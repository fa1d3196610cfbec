#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "core/state/write_context.hpp"

// A batch's ledger entry says which definition built it, and that includes the views that it reads through. So those
// views must be what this project says, from before the first batch until after the last.

namespace sluice {

/// The views that an incremental model reads through.
std::vector<const Model*> views_read_by(const Project& project, const Model& model);

/// A run's claims on views, which last until its end. Runs that agree on a view's definition share it. Thread-safe.
class ViewClaims {
 public:
  explicit ViewClaims(WriteContext& run);

  /// Whether the ledger follows the view: an incremental model reads through it, or other targets may share its schema.
  [[nodiscard]] bool is_recorded(const Model& view) const { return recorded_.contains(&view); }
  static Claim claim_for(const Model& view) { return {.view = view.whole_definition()}; }

  /// Calls `create` under the claim, and records the definition. Throws Error.
  void make(const Model& view, const std::function<void()>& create);
  /// Throws Error unless the model's views are as the project has them, and will stay so.
  void require_current(const Model& reader);
  void release_all();

 private:
  struct Held {
    LedgerWriter* writer = nullptr;
    Release release;
    std::string definition;  ///< Of the view in the warehouse. Empty if it is not known.
  };
  Held& hold(const Model& view);

  WriteContext& run_;
  std::set<const Model*> recorded_;
  std::mutex mutex_;
  std::map<const Model*, Held> held_;
};

}  // namespace sluice
