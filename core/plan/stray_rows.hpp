#pragma once

#include <cstdint>
#include <string>

#include "core/project/project.hpp"

namespace sluice {

/// The time in which a batch's rows may lie and still be loaded by another batch. It is the window itself unless the
/// model has `reads`, or reads itself. A row beyond it comes from input that the batch of its own time does not read.
Window time_left_to_neighbours(const Project& project, const Model& model, const Window& window);

/// Whether a row that the model gives beyond that is lost. With no input cut down to the batch, such rows are simply
/// those of other batches.
bool stray_rows_are_lost(const Project& project, const Model& model);

/// Says that a model gave rows outside their batch, and what to do about it.
std::string stray_rows_message(const Project& project, const Model& model, std::int64_t rows);

}  // namespace sluice
