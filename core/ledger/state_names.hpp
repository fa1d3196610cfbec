#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/sdk/types.hpp>

#include "core/ledger/load.hpp"

namespace sluice {

/// The tables that the models of one schema share, or all those of a connection with a `state_schema`.
struct StateTables {
  Relation schema;

  [[nodiscard]] Relation ledger() const { return schema.sibling("sluice_ledger"); }
  [[nodiscard]] Relation gate() const { return schema.sibling("sluice_gate"); }
  /// From 1. There are as many as there have been runs at once.
  [[nodiscard]] Relation lease(int number) const { return schema.sibling("sluice_lease_" + std::to_string(number)); }
  /// Holds an unfinished request's variables and partitions, which the ledger's readers may not be allowed to see.
  [[nodiscard]] Relation private_flags(std::string_view request) const;

  auto operator<=>(const StateTables&) const = default;
};

/// The names of Sluice's own tables for one target. They stay under 63 characters, where PostgreSQL would cut them,
/// however long the model's name is.
class StateNames {
 public:
  explicit StateNames(Relation target, const std::string& state_schema = "");

  [[nodiscard]] const Relation& target() const { return target_; }
  [[nodiscard]] const StateTables& tables() const { return tables_; }
  /// The target's name in the ledger.
  [[nodiscard]] const std::string& key() const { return key_; }
  /// The names that it had without a `state_schema`, if those are others.
  [[nodiscard]] std::optional<StateNames> former() const;

  /// Beside the target, since a swap may be a rename.
  [[nodiscard]] Relation build(ClaimEpoch epoch, std::size_t attempt = 0) const;
  [[nodiscard]] Relation stage(ClaimEpoch epoch, std::size_t job, int attempt) const;

  /// Holds rows for `undo`. Its name says until when, so that dropping it takes no look at the ledger.
  [[nodiscard]] Relation saved(ClaimEpoch epoch, int number, Instant expires) const;
  /// The epoch of the claim under which the table was made, if it is a stage or a build of this target.
  [[nodiscard]] std::optional<ClaimEpoch> epoch_of_scratch(std::string_view table) const;

 private:
  Relation target_;
  StateTables tables_;
  std::string key_;
  std::string digest_;
};

/// What the name of a table of saved rows says.
struct SavedName {
  Relation table;
  std::string model_digest;  ///< Of its key.
  ClaimEpoch epoch = 0;
  std::int64_t number = 0;
  Instant expires;

  static std::optional<SavedName> parse(const Relation& table);
};

/// The same however the name is quoted or cased, so that two spellings of one table share their claims.
std::string folded_name(std::string_view name);

/// Whether the table is a stage or a build of any target.
bool is_scratch_name(std::string_view table);
inline bool is_private_flags_name(std::string_view table) { return folded_name(table).starts_with("sluice_flags_"); }

}  // namespace sluice
