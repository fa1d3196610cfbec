#pragma once

#include <string>
#include <vector>

#include "core/base/json.hpp"
#include "core/plan/forecast.hpp"

namespace sluice {

struct PlanReport {
  const Project& project;
  const ConnectionConfig& connection;
  const Request& request;
  const std::vector<ModelPlan>& plans;
  Estimate estimate;
  /// Empty, or for each plan its queries.
  std::vector<std::vector<std::string>> queries;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string json() const;
};

/// "32 batches, staged, 8 workers"
std::string plan_headline(const ModelPlan& plan);
/// Why a table is reused or built.
std::vector<std::string> reuse_lines(const ReuseVerdict& verdict);

/// The members `start` and `end`.
void write_reuse(JsonWriter& json, const ReuseVerdict& verdict);
void write_interval(JsonWriter& json, const Interval& interval);
/// The member `partition`, if the job has one.
void write_partition(JsonWriter& json, const Model& model, const Job& job);
/// The members that say what a model is, and how it is loaded.
void write_model(JsonWriter& json, const Model& model, const ModeChoice& choice);

}  // namespace sluice
