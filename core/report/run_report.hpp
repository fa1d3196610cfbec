#pragma once

#include <string>
#include <string_view>

#include "core/run/results.hpp"

namespace sluice {

/// "32 batches, 3,200 rows", or what went wrong.
std::string outcome_text(const ModelResult& result);

/// A line for each model, the first failures in full, and then, unless the run succeeded, `next_step`.
std::string run_summary(const RunResult& run, std::string_view next_step);

/// The model's failures, each after an empty line.
std::string failure_details(const ModelResult& result);

/// How many of the tables were reused, and what that saved. Empty if the run could have reused none.
std::string reuse_summary(const std::vector<ReuseVerdict>& tables, const std::vector<ReuseVerdict>& tests = {});

}  // namespace sluice
