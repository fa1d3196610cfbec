#pragma once

#include <optional>
#include <string>

#include "core/ledger/entry.hpp"

namespace sluice {

/// The project and target that last claimed a table. Both parts are digests.
struct TableOwner {
  std::string place;   ///< Of the project's name, the target's schema and the table's name.
  std::string target;  ///< Of the target's name, which a project may change.

  static std::optional<TableOwner> of(const LedgerEntry& entry) {
    if (!has_note(entry, "owner")) return std::nullopt;
    return TableOwner{std::string{note(entry, "owner")}, std::string{note(entry, "target")}};
  }
  void note_in(LedgerEntry& entry) const {
    add_note(entry, "owner", place);
    add_note(entry, "target", target);
  }
  bool operator==(const TableOwner&) const = default;
};

}  // namespace sluice
