#pragma once

// Turns a driver's values into a RowStream, for Connection::query.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <sluice/sdk/stream.hpp>
#include <sluice/sdk/types.hpp>

namespace sluice::rows {

/// Streams the rows that `next_row` gives, until it gives none. Cells are spelled as SluiceRows describes.
std::unique_ptr<RowStream> stream_of(std::vector<Column> columns, std::function<std::optional<Row>()> next_row);

/// A value that someone else owns. Empty is SQL NULL.
using CellView = std::optional<std::string_view>;

enum class Encoding {
  /// As in SluiceRows, or as drivers vary it: `1` and `t` for true, a decimal comma, `T` before the time, and any
  /// offset. A zoned timestamp without an offset is in UTC.
  text,
  /// The bytes themselves for a binary column, and the bytes of a `double` for a floating one.
  native,
  /// As Arrow stores the column's type: a byte for a boolean, a number of the column's width, 128 bits of a decimal's
  /// units, 32 of days, 64 of microseconds or nanoseconds. The greatest date or timestamp, and its negative, are
  /// infinity.
  stored,
};

/// Collects values column by column, and hands them over in Arrow batches. A value that its column cannot hold exactly
/// throws an Error that names the column. Columns of kind `other`, and decimals that are unlimited or have more than 38
/// digits, travel as text.
class Builder {
 public:
  explicit Builder(std::vector<Column> columns);
  ~Builder();

  void append(std::size_t column, std::span<const CellView> values, Encoding encoding = Encoding::text);

  /// Of the batch in progress.
  [[nodiscard]] std::size_t row_count() const;
  [[nodiscard]] std::size_t byte_count() const;
  /// Whether the batch is large enough to hand over.
  [[nodiscard]] bool full() const;

  [[nodiscard]] Owned<ArrowSchema> schema() const;
  /// Takes the batch, and starts another. Empty if it has no rows, which is how a RowStream ends.
  Owned<ArrowArray> finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::rows
