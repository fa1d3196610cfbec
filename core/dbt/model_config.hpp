#pragma once

// A dbt model's config as Sluice's settings. The checks, and `strategy_of`, throw Refusal.

#include <string>
#include <string_view>
#include <vector>

#include "core/dbt/manifest.hpp"
#include "core/project/model_draft.hpp"

namespace sluice::dbt {

/// `meta: {sluice: {...}}`, where a dbt project keeps what only Sluice understands.
const Setting& own_settings(const Resource& resource);
/// Whether `meta.sluice.allow` lists this name.
bool allows(const Resource& resource, std::string_view what);
/// The end of a refusal that `allow` can lift.
std::string how_to_allow(std::string_view what);

/// Refuses all but a SQL model with a materialization that Sluice has.
void check_kind(const Resource& resource);
/// Refuses a config key that Sluice would not apply.
void check_config(const Resource& resource, std::string_view adapter);
/// Refuses a model whose build one of the project's own macros changes.
void check_not_overridden(const Resource& resource, const std::string& strategy,
                          const std::vector<std::string>& own_macros);

/// Sluice's name for what dbt would do; empty for a view or table.
std::string strategy_of(const Resource& resource, std::string_view adapter);
/// The model's config as Sluice's settings, without its hooks.
Setting settings_of(const Resource& resource, const std::string& strategy, std::string_view adapter);
Setting text_setting(std::string key, std::string value, const Resource& resource);

/// Of a source, or of any model, whoever builds it. Throws ConfigError.
std::optional<Changes> changes_of(const Resource& resource, const Zone& zone);

}  // namespace sluice::dbt
