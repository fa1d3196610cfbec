#pragma once

// Runs the files in sql/, and reads their results.

#include <map>
#include <string>

#include "core/advisor/graph.hpp"
#include "core/advisor/resolution.hpp"
#include "core/advisor/store.hpp"

namespace sluice::advisor {

/// Ties the facts to the graph's models. The other functions need this first, and use its settings.
void relate_facts(Store& store, const ModelGraph& graph, const Settings& settings, Date as_of);

/// The models, the warehouses, and the jobs that have an id.
std::map<std::string, EntityState> read_entities(Store& store);
std::map<std::string, Trace> read_traces(Store& store, const std::map<std::string, Date>& since);

Metrics measure(Store& store, const Settings& settings, const std::map<std::string, Instant>& window_starts);

}  // namespace sluice::advisor
