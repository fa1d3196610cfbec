#pragma once

#include "core/plan/planner.hpp"

namespace sluice {

/// What the user should know about a plan's jobs, such as inputs that every batch reads whole.
void add_job_warnings(ModelPlan& plan, const ModelFacts& facts, const Request& request);

/// The model's keys that this adapter cannot apply. For `grants`, that is a failure.
void add_adapter_warnings(ModelPlan& plan, const Capabilities& capabilities);

}  // namespace sluice
