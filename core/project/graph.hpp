#pragma once

#include <string_view>
#include <vector>

#include "core/project/model_draft.hpp"
#include "core/project/project.hpp"

namespace sluice {

/// Looks up what each model reads, and gives the enabled ones, each after its inputs. Throws ConfigError.
std::vector<Model> link_models(std::vector<ModelDraft> drafts, const std::vector<Source>& sources);

}  // namespace sluice
