#pragma once

// Reads a RowStream value by value, for Connection::load.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <sluice/sdk/stream.hpp>
#include <sluice/sdk/types.hpp>

namespace sluice::rows {

struct Bytes {
  std::string data;
  bool operator==(const Bytes&) const = default;
};

/// NULL, or a value. Decimals, dates, times and integers beyond 64 bits are text, spelled as SluiceRows describes.
using Value = std::variant<std::monostate, bool, std::int64_t, double, std::string, Bytes>;

/// Takes Arrow's flat types in any layout: large, view and dictionary forms, unsigned integers, and every time unit. A
/// nested column, or a date outside the years 1 to 9999, throws an Error that names the column.
class Reader {
 public:
  explicit Reader(std::unique_ptr<RowStream> rows);
  ~Reader();

  /// Their `type` is empty, as for any column that comes from elsewhere.
  [[nodiscard]] const std::vector<Column>& columns() const;

  /// Moves to the first row, or the next. False at the end.
  bool next();
  [[nodiscard]] Value value(std::size_t column) const;
  /// Spelled as SluiceRows describes. A zoned timestamp is in UTC, and ends in +00:00.
  [[nodiscard]] Cell text(std::size_t column) const;

  /// Whether the column has the layout that Encoding::stored describes.
  [[nodiscard]] bool is_plain(std::size_t column) const;
  /// The bytes of a plain column's value, unchecked, until the next batch. It is much faster than `value`.
  [[nodiscard]] std::optional<std::string_view> stored(std::size_t column) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Every row as text. For small results.
Rows read_all(std::unique_ptr<RowStream> rows);

}  // namespace sluice::rows
