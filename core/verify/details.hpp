#pragma once

// How the rows that a model gives differ from those that its table has.

#include <array>
#include <map>

#include "core/rows/comparison.hpp"

namespace sluice {

struct Details {
  enum Kind { added, removed, changed };
  static constexpr std::size_t most_examples = 3;

  struct Example {
    Row before;  ///< Empty for a row that would be added.
    Row after;
  };

  std::vector<std::string> columns;
  std::vector<std::size_t> key;        ///< Positions among them. With none, a changed row is one removed and one added.
  std::array<std::int64_t, 3> rows{};  ///< By kind.
  std::map<std::size_t, std::int64_t> changed_by_column;
  std::array<std::vector<Example>, 3> examples;

  /// Compares in the warehouse, and adds what it finds. It takes a second statement while examples are wanted.
  void add(Session& session, const ComparedRows& expected, const ComparedRows& actual);
};

}  // namespace sluice
