#pragma once

#include <vector>

#include "core/write/writer.hpp"

namespace sluice {

/// The table that a plan's jobs write to.
struct JobDestination {
  Relation relation;
  std::vector<Column> columns;
  std::vector<Column> filled;  ///< Those that the model gives.
};

/// Where the plan's rows go: the model's table, or a rebuild beside it.
Relation destination_of(const ModelPlan& plan, const ModelFacts& facts, ClaimedTable& table);

/// Creates the plan's destination, empty, if it is new, and makes it fit the model's rows.
JobDestination prepare_destination(const WriteTask& task, JobSource& source);

/// To be called before a missing destination is created.
void record_creation(const WriteTask& task, const Relation& relation);

/// For a copy that is replaced as a whole, and so has no old rows whose types could be outgrown. Throws Error.
void check_same_names(const ModelFacts& facts, std::vector<Column> given);

}  // namespace sluice
