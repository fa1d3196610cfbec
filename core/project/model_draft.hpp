#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "core/base/setting.hpp"
#include "core/project/model.hpp"
#include "core/template/jinja.hpp"
#include "core/template/template_compiler.hpp"
#include "core/template/variables.hpp"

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

/// What the project gives to every model, recipe and seed.
struct DraftContext {
  Zone zone;
  std::chrono::weekday week_start = std::chrono::Monday;
  const Evaluator* evaluator = nullptr;
  /// The model keys that are passed on to adapters. Asked only about a table that has keys which are not Sluice's.
  std::function<std::vector<std::string>()> adapter_keys;
  std::optional<SqlRules> sql_rules;
  Reusing reuse = Reusing::by_window;
};

/// The keys of a model, a recipe or a seed.
struct NodeKeys : SettingsReader {
  Options adapter_options;
};

/// Accepts `own`, the keys that all three kinds have, and those of adapters. Throws ConfigError for any other.
NodeKeys read_node_keys(const Setting& table, std::string owner, std::vector<std::string_view> own,
                        const DraftContext& context);

/// `settings` is a table of the model's keys, in which later entries win. Throws ConfigError.
ModelDraft draft_model(const std::string& name, const Setting& settings, const ParsedTemplate& sql,
                       const DraftContext& context);

/// The part of a draft that models, recipes and seeds share: its table, tags and hooks. The hooks add to `references`.
ModelDraft draft_node(const std::string& name, const Location& where, const NodeKeys& keys, const DraftContext& context,
                      References& references);

/// The keys `event_time` and `event_time_format`, which sources have too.
Batching read_batching(const SettingsReader& keys, const DraftContext& context, const EventTime& event_time);
std::optional<EventTime> read_event_time(const SettingsReader& keys);

/// The keys `changes` and `changes_since`, which sources have too.
std::optional<Changes> read_changes(const SettingsReader& keys, const Zone& zone);
/// The keys of incremental_strategy = "history", which recipes have too. Any other model must have none.
void read_versioning(const SettingsReader& keys, bool keeps_history, Model& model);
/// The key `reuse`, which the project has too.
std::optional<Reusing> read_reuse(const SettingsReader& keys);
/// The value of `max_shrink`.
double read_max_shrink(const Setting& setting);
OnEdit parse_on_edit(std::string_view text);
/// Whether the column's format can show every boundary of batches or reads in this unit.
bool can_show(const EventTime& event_time, Unit unit);

}  // namespace sluice
