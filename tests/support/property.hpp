#pragma once

// A suite that includes this must link ${RAPIDCHECK_LIBRARY}.

#include <cstdint>
#include <sstream>
#include <utility>

#include <catch2/catch_test_macros.hpp>
#include <rapidcheck.h>

namespace sluice::testing {

/// Tries a rapidcheck property on the same cases in every run, and fails the test with the smallest counterexample.
template <class Property>
void check_property(Property&& property, int cases = 200) {
  rc::detail::TestParams parameters;
  parameters.seed = 20240131;
  parameters.maxSuccess = cases;
  const rc::detail::TestResult result =
      rc::detail::checkTestable(std::forward<Property>(property), rc::detail::TestMetadata{}, parameters);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  INFO(report.str());
  REQUIRE(result.is<rc::detail::SuccessResult>());
}

/// Within a property, a number from `least` to `most`. Unlike a bare inRange, early cases use the whole range too.
inline std::int64_t any_between(std::int64_t least, std::int64_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

}  // namespace sluice::testing
