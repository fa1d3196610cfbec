#pragma once

#include "core/write/writer.hpp"

namespace sluice {

/// The one transaction that replaces a plain table's changed windows, evaluating its query within it.
Publish reload_of(Session& session, const Relation& table, const std::string& query, const Reload& reload);

/// Replaces the windows of the task's verdict, and commits the record with that. Nothing if it has failed in a way
/// that a rebuild may not, in which case the table is as it was.
std::optional<Published> reload_windows(const WriteTask& task, const Reload& reload, const Record& record);

}  // namespace sluice
