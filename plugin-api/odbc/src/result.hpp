#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include <sluice/odbc/channel.hpp>
#include <sluice/rows/builder.hpp>

namespace sluice::odbc {

/// Reads the current result of a statement, whole values only. Floats and binary come as they are, and all else as
/// text, the one form in which every driver gives 38 digits and nanoseconds.
///
/// A described length is never trusted. Rows come in blocks if the driver can go back for a value that outgrew its
/// buffer, or if no column has a variable length. Otherwise they come one by one, each value in as many pieces as it
/// needs, and are gathered into blocks here.
class Result {
 public:
  /// May change the types that the profile gave the columns. That does not change how they are fetched.
  using Correction = std::function<void(std::vector<Column>&)>;

  explicit Result(Statement& statement, const Correction& correct = {});
  Result(const Result&) = delete;
  Result& operator=(const Result&) = delete;
  ~Result();

  /// As the profile maps them.
  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }

  /// Appends the first `columns` of the next block. False at the end.
  bool append_to(rows::Builder& builder, std::size_t columns);
  /// The last row of the current block, from this column on.
  [[nodiscard]] Row last_row_from(std::size_t column) const;
  /// The remaining rows, spelled as SluiceRows describes.
  Rows read_all(std::size_t most_rows = SIZE_MAX);

 private:
  /// One column of the current block.
  struct Field {
    SQLSMALLINT c_type = SQL_C_CHAR;
    /// Bytes for each row, and the most that a value has needed.
    std::size_t width = 0;
    std::size_t longest = 0;
    std::vector<char> buffer;
    std::vector<SQLLEN> lengths;
    std::vector<rows::CellView> cells;
    /// Where rows come one by one, the block's values end to end.
    std::string gathered;
    std::vector<SQLLEN> gathered_lengths;

    /// The driver ends text with a NUL.
    [[nodiscard]] std::size_t terminator() const {
      return c_type == SQL_C_WCHAR ? sizeof(SQLWCHAR) : c_type == SQL_C_CHAR ? 1 : 0;
    }
    /// Whether it is fetched in binary, and spelled here.
    [[nodiscard]] bool is_spelled() const { return c_type == SQL_C_SBIGINT || c_type == SQL_C_TYPE_TIMESTAMP; }
    [[nodiscard]] rows::Encoding encoding() const {
      return terminator() > 0 || is_spelled() ? rows::Encoding::text : rows::Encoding::native;
    }
  };

  bool fetch(std::size_t most_rows);
  bool fetch_from_driver();
  void gather_rows(std::size_t most_rows);
  void bind();
  rows::CellView bound_value(std::size_t row, std::size_t column);
  void collect_block();
  void convert_wide_text();
  rows::CellView spelled_value(std::size_t column);
  rows::CellView read_again(std::size_t row, std::size_t column);
  rows::CellView read_whole(std::size_t column);
  [[nodiscard]] Cell text(std::size_t row, std::size_t column) const;

  Statement& statement_;
  std::vector<Column> columns_;
  std::vector<Field> fields_;
  bool in_blocks_ = false;
  bool is_bound_ = false;
  bool ended_ = false;
  SQLULEN row_count_ = 0;
  std::vector<SQLUSMALLINT> row_states_;
  /// The current block's values that are in no buffer. A deque, so that views of them stay valid.
  std::deque<std::string> long_values_;
};

}  // namespace sluice::odbc
