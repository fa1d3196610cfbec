#pragma once

// What putting saved rows back means for a model's history. Pure.

#include "core/ledger/saved_rows.hpp"

namespace sluice {

/// The part of the saved time that a later request has written. `later_saves` is the time for which such requests have
/// saved rows of their own.
IntervalSet written_since(const History& history, const SavedRows& saved, const IntervalSet& later_saves);

/// The history once the rows are back. Their versions are the old ones, so that readers which are undone with them stay
/// current.
History history_after_undo(History history, const SavedRows& saved);

/// Whether a reader of the model may hold what it read after the rows were saved.
bool may_have_read(const History& reader, const std::string& model, const SavedRows& saved);

/// Gives the rows that are back a new version, for a reader that has loaded those which are gone.
void announce_undo(History& history, const SavedRows& saved, ClaimEpoch epoch);

}  // namespace sluice
