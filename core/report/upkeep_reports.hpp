#pragma once

// What `diff`, `undo` and `ls` print.

#include "core/upkeep/trial.hpp"
#include "core/upkeep/undo.hpp"

namespace sluice {

std::string diff_text(const Project& project, const std::vector<TableDiff>& diffs);
std::string diff_json(const Project& project, const std::vector<TableDiff>& diffs);

std::string undo_text(const Project& project, const Undoing& undoing);
std::string undo_json(const Project& project, const Undoing& undoing);

std::string listing_text(const Project& project, const std::vector<std::size_t>& selected);
/// `schema` is that of the models which have none of their own.
std::string listing_json(const Project& project, const std::vector<std::size_t>& selected, const std::string& schema);

}  // namespace sluice
