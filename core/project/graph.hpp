#pragma once

#include <string_view>
#include <vector>

#include "core/project/model_draft.hpp"
#include "core/project/project.hpp"

namespace sluice {

/// Looks up what each model reads, and gives the enabled ones, each after its inputs. Throws ConfigError.
std::vector<Model> link_models(std::vector<ModelDraft> drafts, const std::vector<Source>& sources);

/// Refuses two models that write one table, and a model that would overwrite its own source. The connection and its
/// schema are empty while the target is not yet known.
void check_relations(const Project& project, std::string_view connection, std::string_view schema);

}  // namespace sluice
