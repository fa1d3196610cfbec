#pragma once

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/support/events.hpp"

namespace sluice::testing {

using Catch::Matchers::ContainsSubstring;

/// Events whose source has `changes`. Row n lies on day n / 10, counted from 0.
class Tracked : public Events {
 public:
  explicit Tracked(const std::string& keys = "changes = 'checksum'", const std::string& connection = embedded("duckdb"))
      : Events{connection} {
    configure(keys + "\n");
  }

  void correct(int id) { sql(formatted("UPDATE raw.events SET version = version + 1 WHERE id = {}", id)); }

  /// Runs, and returns the ids of the model's batches.
  std::string loaded(const std::string& model = "m", const std::string& flags = "") {
    succeed("run " + (flags.contains("--now") ? flags : flags + now));
    return ids(result_of(model));
  }

  /// The mock's checksum queries since this was last called.
  std::vector<std::string> scans() {
    std::vector<std::string> found;
    for (const Row& call : session().fetch("MOCK LOG")) {
      if (call.back().value_or("").contains("sum(hash(")) found.push_back(call.back().value_or(""));
    }
    sql("MOCK RESET");
    return found;
  }
};

}  // namespace sluice::testing
