#include "core/run/results.hpp"

#include <algorithm>

namespace sluice {

std::size_t ModelResult::batch_count() const {
  return std::ranges::fold_left(jobs, std::size_t{0},
                                [](std::size_t sum, const JobResult& each) { return sum + each.job.batch_count; });
}

std::size_t ModelResult::batch_count(Status with) const {
  return std::ranges::fold_left(jobs, std::size_t{0}, [&](std::size_t sum, const JobResult& each) {
    return each.status == with ? sum + each.job.batch_count : sum;
  });
}

bool RunResult::succeeded() const {
  return std::ranges::all_of(
      models, [](const ModelResult& model) { return model.status == Status::success || model.deferred; });
}

bool RunResult::finished() const {
  return std::ranges::all_of(models, [](const ModelResult& model) { return model.status == Status::success; });
}

}  // namespace sluice
