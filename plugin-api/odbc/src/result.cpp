#include "plugin-api/odbc/src/result.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <utility>

#include <sluice/rows/spelling.hpp>
#include <sluice/sdk/text.hpp>

#include "plugin-api/odbc/src/wide_text.hpp"

namespace sluice::odbc {
namespace {

// A block that stays in the processor's cache is read faster than a larger one.
constexpr std::size_t block_bytes = std::size_t{512} << 10U;
constexpr std::size_t most_block_rows = 512;
/// Holds any number, date or time as text. Other buffers start here, and grow with the values.
constexpr std::size_t first_width = 64;
constexpr std::size_t widest_buffer = std::size_t{64} << 10U;

SQLSMALLINT c_type_for(SQLSMALLINT sql_type, TypeKind kind, bool wide) {
  switch (sql_type) {
    case SQL_REAL:
    case SQL_FLOAT:
    case SQL_DOUBLE: return kind == TypeKind::floating ? SQL_C_DOUBLE : SQL_C_CHAR;  // Otherwise it is a decimal.
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY: return SQL_C_BINARY;
    // Numbers and times are ASCII in any locale.
    default: return wide && (kind == TypeKind::text || kind == TypeKind::other) ? SQL_C_WCHAR : SQL_C_CHAR;
  }
}

/// The binary form that holds every value of the column, or else `usual`.
SQLSMALLINT binary_type_for(const Described& described, const Column& column, SQLSMALLINT usual) {
  if (column.kind == TypeKind::integer && column.length <= 64) return SQL_C_SBIGINT;
  return described.sql_type == SQL_TYPE_TIMESTAMP ? SQLSMALLINT{SQL_C_TYPE_TIMESTAMP} : usual;
}

char* spell_timestamp(const SQL_TIMESTAMP_STRUCT& time, char* out) {
  const auto put = [&](unsigned number, int digits, char after) {
    for (int place = digits; place-- > 0; number /= 10) out[place] = static_cast<char>('0' + (number % 10));
    out += digits;
    *out++ = after;
  };
  put(static_cast<unsigned>(time.year), 4, '-');
  put(time.month, 2, '-');
  put(time.day, 2, ' ');
  put(time.hour, 2, ':');
  put(time.minute, 2, ':');
  put(time.second, 2, '.');
  if (time.fraction != 0) put(time.fraction, 9, ' ');
  return out - 1;
}

bool has_variable_length(const Column& column) {
  return column.kind == TypeKind::text || column.kind == TypeKind::binary || column.kind == TypeKind::other ||
         (column.kind == TypeKind::decimal && column.length == Column::unlimited);
}

/// `unit` is the width of a character, or 0 for binary, which has no NUL at its end.
std::size_t length_before_nul(std::string_view bytes, std::size_t unit) {
  for (std::size_t at = 0; unit > 0 && at < bytes.size(); at += unit) {
    if (bytes.substr(at, unit).find_first_not_of('\0') == std::string_view::npos) return at;
  }
  return bytes.size();
}

SQLUSMALLINT number_of(std::size_t column) { return static_cast<SQLUSMALLINT>(column + 1); }

Error cut_short(const Column& column) {
  return {ErrorKind::fatal, formatted("the ODBC driver cut a value of column {} short, and cannot give the rest; cast "
                                      "the column to text of a stated length",
                                      column.name)};
}

}  // namespace

Result::Result(Statement& statement, const Correction& correct) : statement_{statement} {
  for (const Described& described : statement.describe()) {
    columns_.push_back(statement.channel().profile().column(described));
    const Profile& profile = statement.channel().profile();
    SQLSMALLINT c_type = c_type_for(described.sql_type, columns_.back().kind, profile.wide_calls);
    if (profile.rereads_single_rows) c_type = binary_type_for(described, columns_.back(), c_type);
    fields_.push_back({.c_type = c_type, .width = c_type == SQL_C_DOUBLE ? sizeof(double) : first_width});
  }
  if (correct) correct(columns_);
  ended_ = fields_.empty();
  in_blocks_ = statement.channel().rereads_in_blocks() || std::ranges::none_of(columns_, has_variable_length);
  is_bound_ = in_blocks_ || statement.channel().profile().rereads_single_rows;
  // A driver that goes back for single rows is asked for no others, as its blocks are slower.
  if (statement.channel().profile().rereads_single_rows) in_blocks_ = false;
}

Result::~Result() {
  if (row_states_.empty()) return;
  SQLFreeStmt(statement_.get(), SQL_UNBIND);
  SQLSetStmtAttr(statement_.get(), SQL_ATTR_ROWS_FETCHED_PTR, nullptr, 0);
  SQLSetStmtAttr(statement_.get(), SQL_ATTR_ROW_STATUS_PTR, nullptr, 0);
  SQLSetStmtAttr(statement_.get(), SQL_ATTR_ROW_ARRAY_SIZE, as_attribute(1), 0);
}

/// Binds before the first block, and again after a block whose values outgrew their buffers.
void Result::bind() {
  bool changed = row_states_.empty();
  std::size_t row_bytes = 0;
  for (Field& field : fields_) {
    const std::size_t wanted = std::min(std::bit_ceil(field.longest + field.terminator()), widest_buffer);
    changed = changed || wanted > field.width;
    field.width = std::max(field.width, wanted);
    row_bytes += std::max(field.width, field.longest);
  }
  if (!changed) return;

  const std::size_t rows = in_blocks_ ? std::clamp<std::size_t>(block_bytes / row_bytes, 1, most_block_rows) : 1;
  row_states_.resize(rows);
  statement_.set(SQL_ATTR_ROW_ARRAY_SIZE, as_attribute(rows));
  statement_.set(SQL_ATTR_ROWS_FETCHED_PTR, &row_count_);
  statement_.set(SQL_ATTR_ROW_STATUS_PTR, row_states_.data());
  for (std::size_t column = 0; column < fields_.size(); ++column) {
    Field& field = fields_[column];
    field.buffer.resize(rows * field.width);
    field.lengths.resize(rows);
    statement_.check(SQLBindCol(statement_.get(), number_of(column), field.c_type, field.buffer.data(),
                                static_cast<SQLLEN>(field.width), field.lengths.data()));
  }
}

bool Result::fetch_from_driver() {
  ended_ = statement_.wait_for([&] { return SQLFetch(statement_.get()); }) == SQL_NO_DATA;
  // A cancel may close the cursor, which must not be mistaken for the end of the rows.
  statement_.channel().throw_if_cancelled();
  return !ended_;
}

bool Result::fetch(std::size_t most_rows) {
  if (ended_) return false;
  if (is_bound_) bind();
  long_values_.clear();
  if (!in_blocks_) {
    gather_rows(std::min(most_rows, most_block_rows));
  } else if (fetch_from_driver()) {
    collect_block();
  } else {
    return false;
  }
  convert_wide_text();
  return row_count_ > 0;
}

void Result::gather_rows(std::size_t most_rows) {
  for (Field& field : fields_) {
    field.gathered.clear();
    field.gathered_lengths.clear();
  }
  std::size_t rows = 0;
  for (std::size_t bytes = 0; rows < most_rows && bytes < block_bytes && fetch_from_driver(); ++rows) {
    for (std::size_t column = 0; column < fields_.size(); ++column) {
      const rows::CellView value = is_bound_ ? bound_value(0, column) : read_whole(column);
      fields_[column].gathered_lengths.push_back(value ? std::ssize(*value) : SQL_NULL_DATA);
      if (!value) continue;
      fields_[column].gathered += *value;
      bytes += value->size();
    }
    if (!long_values_.empty()) long_values_.clear();
  }
  row_count_ = rows;
  for (Field& field : fields_) {
    field.cells.assign(rows, std::nullopt);
    const char* next = field.gathered.data();
    for (std::size_t row = 0; row < rows; ++row) {
      const SQLLEN length = field.gathered_lengths[row];
      if (length != SQL_NULL_DATA) next += field.cells[row].emplace(next, static_cast<std::size_t>(length)).size();
    }
  }
}

void Result::convert_wide_text() {
  for (Field& field : fields_) {
    if (field.c_type != SQL_C_WCHAR) continue;
    for (rows::CellView& cell : field.cells) {
      if (cell) cell = long_values_.emplace_back(from_wide_bytes(*cell));
    }
  }
}

void Result::collect_block() {
  if (std::ranges::contains(std::span{row_states_}.first(row_count_), SQL_ROW_ERROR)) {
    throw statement_.channel().failure(statement_.handle());
  }
  for (std::size_t column = 0; column < fields_.size(); ++column) {
    Field& field = fields_[column];
    field.cells.resize(row_count_);
    for (std::size_t row = 0; row < row_count_; ++row) field.cells[row] = bound_value(row, column);
  }
}

rows::CellView Result::bound_value(std::size_t row, std::size_t column) {
  const Field& field = fields_[column];
  if (field.is_spelled()) return spelled_value(column);
  const SQLLEN length = field.lengths[row];
  if (length == SQL_NULL_DATA) return std::nullopt;
  const std::size_t size = field.c_type == SQL_C_DOUBLE ? sizeof(double) : static_cast<std::size_t>(length);
  if (length < 0 || size + field.terminator() > field.width) return read_again(row, column);
  return std::string_view{&field.buffer[row * field.width], size};
}

/// The text takes the value's place in its buffer.
rows::CellView Result::spelled_value(std::size_t column) {
  Field& field = fields_[column];
  char* const text = field.buffer.data();
  const bool is_null = std::exchange(field.lengths[0], 0) == SQL_NULL_DATA;
  if (field.c_type == SQL_C_SBIGINT) {
    if (is_null) return std::nullopt;
    std::int64_t number = 0;
    std::memcpy(&number, text, sizeof number);
    return std::string_view{text, std::to_chars(text, text + field.width, number).ptr};
  }
  if (!is_null) {
    SQL_TIMESTAMP_STRUCT time{};
    std::memcpy(&time, text, sizeof time);
    return std::string_view{text, spell_timestamp(time, text)};
  }
  // In binary, MariaDB's driver gives NULL for a zero date too.
  SQLLEN length = 0;
  statement_.check(
      SQLGetData(statement_.get(), number_of(column), SQL_C_CHAR, text, static_cast<SQLLEN>(field.width), &length));
  if (length == SQL_NULL_DATA) return std::nullopt;
  return std::string_view{text, static_cast<std::size_t>(length)};
}

rows::CellView Result::read_again(std::size_t row, std::size_t column) {
  if (in_blocks_) {
    if (!statement_.channel().rereads_in_blocks()) throw cut_short(columns_[column]);
    statement_.check(SQLSetPos(statement_.get(), row + 1, SQL_POSITION, SQL_LOCK_NO_CHANGE));
  }
  const rows::CellView value = read_whole(column);
  // A driver that resumed after the bound part, or gave nothing, would otherwise lose text silently.
  const SQLLEN announced = fields_[column].lengths[row];
  if (!value || (announced != SQL_NO_TOTAL && std::ssize(*value) != announced)) throw cut_short(columns_[column]);
  return value;
}

rows::CellView Result::read_whole(std::size_t column) {
  Field& field = fields_[column];
  std::string& value = long_values_.emplace_back();
  std::size_t room = std::max(field.width - field.terminator(), std::min(field.longest, widest_buffer));
  for (std::size_t filled = 0;;) {
    value.resize(filled + room + field.terminator());
    SQLLEN left = 0;
    const SQLRETURN result =
        statement_.check(SQLGetData(statement_.get(), number_of(column), field.c_type, &value[filled],
                                    static_cast<SQLLEN>(room + field.terminator()), &left));
    if (result == SQL_NO_DATA) throw cut_short(columns_[column]);
    if (left == SQL_NULL_DATA) return std::nullopt;
    if (field.c_type == SQL_C_DOUBLE) return value;
    if (left >= 0 && std::cmp_less_equal(left, room)) {
      value.resize(filled + static_cast<std::size_t>(left));
      field.longest = std::max(field.longest, value.size());
      return value;
    }
    // Some drivers end a piece early, so as not to split a character. Others give a NUL within the text.
    const std::size_t received = length_before_nul({&value[filled], room}, field.terminator());
    constexpr std::size_t longest_character = 4;
    const bool ends_early = room - received < longest_character && !statement_.channel().profile().rereads_single_rows;
    const std::size_t piece = ends_early ? received : room;
    filled += piece;
    room = std::max(left == SQL_NO_TOTAL ? filled : static_cast<std::size_t>(left) - piece, first_width);
  }
}

Row Result::last_row_from(std::size_t column) const {
  Row row;
  for (; column < fields_.size(); ++column) row.push_back(text(row_count_ - 1, column));
  return row;
}

bool Result::append_to(rows::Builder& builder, std::size_t columns) {
  if (!fetch(SIZE_MAX)) return false;
  for (std::size_t column = 0; column < columns; ++column) {
    builder.append(column, fields_[column].cells, fields_[column].encoding());
  }
  return true;
}

Cell Result::text(std::size_t row, std::size_t column) const {
  const rows::CellView& cell = fields_[column].cells[row];
  if (!cell) return std::nullopt;
  if (fields_[column].encoding() == rows::Encoding::text) return rows::canonical(columns_[column], *cell);
  if (fields_[column].c_type == SQL_C_BINARY) return rows::to_hex(*cell);
  double number = 0;
  std::memcpy(&number, cell->data(), sizeof number);
  return columns_[column].length == 32 ? rows::float_text(static_cast<float>(number)) : rows::float_text(number);
}

Rows Result::read_all(std::size_t most_rows) {
  Rows all;
  while (all.size() < most_rows && fetch(most_rows - all.size())) {
    for (std::size_t row = 0; row < row_count_ && all.size() < most_rows; ++row) {
      Row& cells = all.emplace_back();
      for (std::size_t column = 0; column < fields_.size(); ++column) cells.push_back(text(row, column));
    }
  }
  return all;
}

}  // namespace sluice::odbc
