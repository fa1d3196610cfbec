#include "plugin-api/odbc/src/insert.hpp"

#include <algorithm>

#include <sluice/rows/load.hpp>
#include <sluice/rows/spelling.hpp>
#include <sluice/sdk/text.hpp>

#include "plugin-api/odbc/src/wide_text.hpp"

namespace sluice::odbc {
namespace {

/// One column's values, laid out as SQLBindParameter wants them.
struct ParameterArray {
  std::vector<char> buffer;
  std::vector<SQLLEN> lengths;
};

class Inserter {
 public:
  Inserter(Channel& channel, const std::vector<Column>& columns,
           const std::function<std::string(const std::string&)>& statement_for)
      : channel_{channel}, limits_{channel.profile().insert_limits}, columns_{columns}, widths_(columns.size(), 1) {
    for (const Column& column : columns) parameters_.push_back(channel.profile().parameter(column));
    sql_ = statement_for(join(parameters_, ", ", [](const Parameter& parameter) { return parameter.marker; }));
  }

  void add(const rows::Reader& reader) {
    Row row;
    for (std::size_t column = 0; column < columns_.size(); ++column) row.push_back(value_of(reader, column));
    if (!has_room_for(row)) flush();
    for (std::size_t column = 0; column < row.size(); ++column) widths_[column] = width_with(row, column);
    pending_.push_back(std::move(row));
  }

  std::int64_t finish() {
    flush();
    return inserted_;
  }

 private:
  [[nodiscard]] bool is_binary(std::size_t column) const { return columns_[column].kind == TypeKind::binary; }

  [[nodiscard]] bool is_wide(std::size_t column) const {
    return channel_.profile().wide_calls &&
           (columns_[column].kind == TypeKind::text || columns_[column].kind == TypeKind::other);
  }

  [[nodiscard]] Cell value_of(const rows::Reader& reader, std::size_t column) const {
    Cell cell = rows::text_for(columns_[column], reader, column);
    if (!cell) return cell;
    if (is_binary(column)) return rows::from_hex(*cell);
    if (parameters_[column].spell) cell = parameters_[column].spell(*std::move(cell));
    return is_wide(column) ? to_wide_bytes(*cell) : cell;
  }

  [[nodiscard]] std::size_t width_with(const Row& row, std::size_t column) const {
    return std::max(widths_[column], row[column] ? row[column]->size() : 0);
  }

  [[nodiscard]] bool has_room_for(const Row& row) const {
    std::size_t row_bytes = 0;
    for (std::size_t column = 0; column < row.size(); ++column) row_bytes += width_with(row, column) + sizeof(SQLLEN);
    const std::size_t rows = pending_.size() + 1;
    return rows <= limits_.rows && rows * row.size() <= limits_.parameters &&
           sql_.size() + (rows * row_bytes) <= limits_.bytes;
  }

  [[nodiscard]] SQLSMALLINT sql_type(std::size_t column) const {
    if (parameters_[column].sql_type != SQL_UNKNOWN_TYPE) return parameters_[column].sql_type;
    const bool is_long = widths_[column] > limits_.long_value_bytes;
    if (is_binary(column)) return is_long ? SQL_LONGVARBINARY : SQL_VARBINARY;
    if (is_wide(column)) return is_long ? SQL_WLONGVARCHAR : SQL_WVARCHAR;
    return is_long ? SQL_LONGVARCHAR : SQL_VARCHAR;
  }

  void bind(Statement& statement, std::size_t column, ParameterArray& array) const {
    // Room for a NUL, which some drivers look for whatever the length says.
    const std::size_t unit = is_wide(column) ? sizeof(SQLWCHAR) : 1;
    const std::size_t characters = (widths_[column] + unit - 1) / unit;
    const std::size_t stride = (characters + 1) * unit;
    const SQLSMALLINT text_type = is_wide(column) ? SQL_C_WCHAR : SQL_C_CHAR;
    array.buffer.resize(pending_.size() * stride);
    for (std::size_t row = 0; row < pending_.size(); ++row) {
      const Cell& cell = pending_[row][column];
      array.lengths.push_back(cell ? std::ssize(*cell) : SQL_NULL_DATA);
      if (cell) std::ranges::copy(*cell, &array.buffer[row * stride]);
    }
    statement.check(SQLBindParameter(statement.get(), static_cast<SQLUSMALLINT>(column + 1), SQL_PARAM_INPUT,
                                     is_binary(column) ? SQLSMALLINT{SQL_C_BINARY} : text_type, sql_type(column),
                                     characters, 0, array.buffer.data(), static_cast<SQLLEN>(stride),
                                     array.lengths.data()));
  }

  void flush() {
    if (pending_.empty()) return;
    std::vector<ParameterArray> arrays(columns_.size());
    std::vector<SQLUSMALLINT> states(pending_.size(), SQL_PARAM_SUCCESS);
    Statement statement{channel_};
    statement.set(SQL_ATTR_PARAMSET_SIZE, as_attribute(pending_.size()));
    statement.set(SQL_ATTR_PARAM_STATUS_PTR, states.data());
    for (std::size_t column = 0; column < columns_.size(); ++column) bind(statement, column, arrays[column]);
    statement.run(sql_);
    // When only some rows fail, or a value is cut, the call itself reports a mere warning.
    if (std::ranges::contains(states, SQL_PARAM_ERROR) || std::ranges::contains(states, SQL_PARAM_UNUSED) ||
        std::ranges::contains(statement.handle().diagnostics(channel_.profile().wide_calls), "01004",
                              &Diagnostic::sqlstate)) {
      throw channel_.failure(statement.handle());
    }
    inserted_ += std::ssize(pending_);
    pending_.clear();
    std::ranges::fill(widths_, 1);
  }

  Channel& channel_;
  const InsertLimits& limits_;
  const std::vector<Column>& columns_;
  std::vector<Parameter> parameters_;
  std::string sql_;
  Rows pending_;
  std::vector<std::size_t> widths_;
  std::int64_t inserted_ = 0;
};

}  // namespace

std::int64_t insert_arrays(Channel& channel, const std::vector<Column>& columns, rows::Reader& reader,
                           const std::function<std::string(const std::string&)>& statement_for) {
  Inserter inserter{channel, columns, statement_for};
  while (reader.next()) inserter.add(reader);
  return inserter.finish();
}

}  // namespace sluice::odbc
