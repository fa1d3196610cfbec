// Reads ledger versions 1 and 2. The first claim on a model replaces such entries with a checkpoint, in the claim's own
// transaction, so a kill leaves one format or the other.
#pragma once

#include "core/ledger/storage.hpp"

namespace sluice {

// These throw std::invalid_argument for an entry of an unknown kind.
History replay_old_formats(const Entries& entries);
RequestLog replay_old_requests(const Entries& entries);

/// Version 1 stored no time zone, and only the first part of a definition. Its loads are taken to have had these.
void complete_version_1(History& history, const std::string& definition, const std::string& zone);

}  // namespace sluice
