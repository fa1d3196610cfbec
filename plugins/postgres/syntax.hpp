#pragma once

// PostgreSQL's text: its type names, its literals and its row values. Nothing here talks to a server.

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/rows/builder.hpp>
#include <sluice/sdk/types.hpp>

namespace sluice::postgres {

/// `type` is spelled as format_type spells it.
Column to_column(std::string name, std::string type, bool is_enum);

/// A statement that runs PL/pgSQL.
std::string code_block(std::string_view declarations, std::string_view body);

/// Whether `?` or `{` stands outside quotes and comments. psqlODBC takes those for its own, whatever it is asked.
bool has_odbc_syntax(std::string_view sql);

/// Splits the text of row values, such as `(1,,"a ""b""")`, into columns of cells.
class RecordSplitter {
 public:
  explicit RecordSplitter(std::size_t width) : columns_(width) {}

  /// The cells are views of `record`, or of this object until it is cleared. Throws if the width is wrong.
  void add(std::string_view record);
  [[nodiscard]] std::span<const rows::CellView> column(std::size_t index) const { return columns_[index]; }
  void clear();

 private:
  std::string_view take_quoted(std::string_view& rest);

  std::vector<std::vector<rows::CellView>> columns_;
  std::deque<std::string> unescaped_;  // A deque, so that views of them stay valid.
};

}  // namespace sluice::postgres
