#pragma once

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/support/events.hpp"

namespace sluice::testing {

using Catch::Matchers::ContainsSubstring;

inline const std::string from_events = " from {{ source('raw', 'events') }}";

/// The table has exactly the rows of the query.
inline void check_rows(TestProject& project, const std::string& table, const std::string& query) {
  CHECK(project.read("SELECT * FROM analytics." + table + " ORDER BY ALL") ==
        project.read("SELECT * FROM (" + query + ") ORDER BY ALL"));
}

/// The first suggested command that starts with the words, without the program's name.
inline std::string suggested(const Outcome& outcome, const std::string& words) {
  const std::string all = outcome.all();
  const std::size_t start = all.find("`sluice " + words);
  REQUIRE(start != std::string::npos);
  const std::size_t first = start + std::string_view{"`sluice "}.size();
  return all.substr(first, all.find('`', first) - first);
}

}  // namespace sluice::testing
