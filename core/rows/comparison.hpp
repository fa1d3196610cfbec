#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <sluice/sdk/session.hpp>

namespace sluice {

struct Difference {
  std::int64_t expected = 0;  ///< The rows that the model yields.
  std::int64_t missing = 0;   ///< Of those, the ones that the table lacks. A changed row is both missing and extra.
  std::int64_t extra = 0;

  [[nodiscard]] bool any() const { return missing > 0 || extra > 0; }
};

/// A query, and those of its columns that are compared.
struct ComparedRows {
  std::string query;  ///< Empty for no rows.
  std::vector<Column> columns;
};

/// The column, after `prefix`, in a form that the warehouse compares exactly.
std::string groupable(Session& session, const Column& column, std::string_view prefix = "");

/// A query of each distinct row, in the columns sluice_0 and so on, with how often it is expected (sluice_w) and how
/// often it is held (sluice_h).
std::string counted_rows_sql(Session& session, const ComparedRows& expected, const ComparedRows& actual);

/// Compares as multisets, in the warehouse and in one statement. The columns pair up by position, and NULLs are equal.
Difference compare_rows(Session& session, const ComparedRows& expected, const ComparedRows& actual);

}  // namespace sluice
