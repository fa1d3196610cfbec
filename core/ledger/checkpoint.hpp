// A checkpoint replaces a model's records, so that what a run reads does not grow with the model's age.
#pragma once

#include "core/ledger/history.hpp"
#include "core/ledger/requests.hpp"

namespace sluice {

bool is_checkpoint_due(const History& history);

/// Drops the details that only a running or unfinished request could need. No run may hold a claim on the model.
void forget_finished_work(History& history, const RequestLog& requests);

}  // namespace sluice
