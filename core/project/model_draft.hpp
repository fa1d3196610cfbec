#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "core/project/jinja.hpp"
#include "core/project/model.hpp"
#include "core/project/setting.hpp"
#include "core/project/template_compiler.hpp"
#include "core/project/variables.hpp"

namespace sluice {

/// One entry of `reads`, whose input is not yet looked up.
struct WiderRead {
  std::string input;
  Span before;
  Span after;
  Location where;
};

/// A model on its own. link_models gives it `inputs` and `definition`.
struct ModelDraft {
  Model model;
  bool enabled = true;  ///< If not, only the model's name and place are set.
  std::vector<Reference> references;
  std::vector<WiderRead> reads;
  std::string essence;  ///< Of its SQL.
};

/// What the project gives to every model.
struct ModelDefaults {
  Zone zone;
  std::chrono::weekday week_start = std::chrono::Monday;
};

/// `settings` is a table of the model's keys, in which later entries win. Throws ConfigError.
ModelDraft draft_model(const std::string& name, const Setting& settings, const ParsedTemplate& sql,
                       const ModelDefaults& defaults, const Evaluator& evaluator);

/// Adds the keys that models, recipes and seeds all have.
std::vector<std::string_view> with_node_keys(std::vector<std::string_view> keys);

/// The part of a draft that they share: its table, tags and hooks. The hooks add to `references`.
ModelDraft draft_node(const std::string& name, const Location& where, const SettingsReader& keys,
                      const Evaluator& evaluator, References& references);

/// The keys `event_time` and `event_time_format`, which sources have too.
std::optional<EventTime> read_event_time(const SettingsReader& keys);

/// Whether the column's format can show every boundary of batches or reads in this unit.
bool can_show(const EventTime& event_time, Unit unit);

}  // namespace sluice
