#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/util/decimal.h>

#include <sluice/rows/builder.hpp>
#include <sluice/rows/spelling.hpp>
#include <sluice/sdk/text.hpp>

#include "plugin-api/rows/src/parsing.hpp"

namespace sluice::rows {
namespace {

constexpr std::size_t batch_rows = 32'768;
constexpr std::size_t batch_bytes = std::size_t{4} << 20U;

void check(const arrow::Status& status, std::string_view subject) {
  if (!status.ok()) throw Error{ErrorKind::fatal, formatted("{}: {}", subject, status.message())};
}

int second_digits(const Column& column) {
  return column.scale > microsecond_digits ? nanosecond_digits : microsecond_digits;
}

std::shared_ptr<arrow::DataType> integer_type(std::int64_t bits) {
  if (bits > 64) return arrow::decimal128(most_decimal_digits, 0);
  if (bits > 32 || bits == Column::unlimited) return arrow::int64();
  if (bits > 16) return arrow::int32();
  return bits > 8 ? arrow::int16() : arrow::int8();
}

std::shared_ptr<arrow::DataType> arrow_type(const Column& column) {
  const auto unit = second_digits(column) == nanosecond_digits ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO;
  switch (column.kind) {
    case TypeKind::boolean: return arrow::boolean();
    case TypeKind::integer: return integer_type(column.length);
    case TypeKind::decimal:
      if (column.length < 1 || column.length > most_decimal_digits) break;
      if (column.scale < 0 || column.scale > column.length) break;
      return arrow::decimal128(static_cast<int>(column.length), column.scale);
    case TypeKind::floating: return column.length == 32 ? arrow::float32() : arrow::float64();
    case TypeKind::binary: return arrow::binary();
    case TypeKind::date: return arrow::date32();
    case TypeKind::time: return arrow::time64(unit);
    case TypeKind::timestamp: return arrow::timestamp(unit);
    case TypeKind::timestamp_tz: return arrow::timestamp(unit, "UTC");
    case TypeKind::text:
    case TypeKind::other: break;
  }
  return arrow::utf8();
}

template <class Integer>
std::optional<Integer> read_integer(std::string_view text) {
  constexpr int most_digits = 19;
  using Limits = std::numeric_limits<Integer>;
  const auto value = parse_scaled(text, most_digits, 0);
  if (!value || *value < Limits::min() || *value > Limits::max()) return std::nullopt;
  return static_cast<Integer>(*value);
}

template <class Number>
std::optional<Number> read_stored(std::string_view bytes) {
  Number value{};
  if (bytes.size() != sizeof value) return std::nullopt;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

template <class Float>
std::optional<Float> read_native_float(std::string_view bytes) {
  const auto value = read_stored<double>(bytes);
  if (!value || (static_cast<Float>(*value) != *value && !std::isnan(*value))) return std::nullopt;
  return static_cast<Float>(*value);
}

arrow::Decimal128 to_decimal(Int128 value) {
  return {static_cast<std::int64_t>(value >> 64), static_cast<std::uint64_t>(value)};
}

class ColumnBuilder {
 public:
  explicit ColumnBuilder(Column column)
      : column_{std::move(column)}, subject_{"column " + column_.name}, type_{arrow_type(column_)} {
    // Arrow's own allocators keep freed batches to themselves, and the process would seem to grow.
    check(arrow::MakeBuilder(arrow::system_memory_pool(), type_, &builder_), subject_);
  }

  [[nodiscard]] std::shared_ptr<arrow::Field> field() const { return arrow::field(column_.name, type_); }
  [[nodiscard]] std::int64_t length() const { return builder_->length(); }

  void append(std::span<const CellView> values, Encoding encoding) {
    // A batch is likely to be as large as the last, and growing to that size would copy it several times.
    check(builder_->Reserve(std::max(std::ssize(values), std::exchange(last_length_, 0))), subject_);
    if (encoding == Encoding::stored) return append_stored(values);
    const bool native = encoding == Encoding::native;
    switch (type_->id()) {
      case arrow::Type::BOOL: return fill<arrow::BooleanBuilder>(values, parse_boolean);
      case arrow::Type::INT8: return fill<arrow::Int8Builder>(values, read_integer<std::int8_t>);
      case arrow::Type::INT16: return fill<arrow::Int16Builder>(values, read_integer<std::int16_t>);
      case arrow::Type::INT32: return fill<arrow::Int32Builder>(values, read_integer<std::int32_t>);
      case arrow::Type::INT64: return fill<arrow::Int64Builder>(values, read_integer<std::int64_t>);
      case arrow::Type::FLOAT:
        return fill<arrow::FloatBuilder>(values, native ? read_native_float<float> : parse_float<float>);
      case arrow::Type::DOUBLE:
        return fill<arrow::DoubleBuilder>(values, native ? read_native_float<double> : parse_float<double>);
      case arrow::Type::DECIMAL128: return fill_decimals(values);
      case arrow::Type::DATE32: return fill<arrow::Date32Builder>(values, parse_date);
      case arrow::Type::TIME64:
        return fill<arrow::Time64Builder>(values, [&](std::string_view text) { return ticks(parse_time(text)); });
      case arrow::Type::TIMESTAMP:
        return fill<arrow::TimestampBuilder>(values, [&](std::string_view text) {
          return ticks(parse_timestamp(text, column_.kind == TypeKind::timestamp_tz));
        });
      case arrow::Type::BINARY: return native ? fill_bytes(values, verbatim) : fill_bytes(values, from_hex);
      default: break;
    }
    if (column_.kind != TypeKind::decimal) return fill_bytes(values, verbatim);
    fill_bytes(values, [&](std::string_view text) { return std::optional{canonical(column_, text)}; });
  }

  std::shared_ptr<arrow::Array> finish() {
    std::shared_ptr<arrow::Array> array;
    last_length_ = length();
    check(builder_->Finish(&array), subject_);
    if (type_->id() == arrow::Type::STRING && !array->ValidateFull().ok()) {
      throw Error{ErrorKind::fatal, formatted("{} holds text that is not UTF-8; check the connection's character set, "
                                              "or cast the column to a binary type",
                                              subject_)};
    }
    return array;
  }

 private:
  static CellView verbatim(std::string_view bytes) { return bytes; }

  void append_stored(std::span<const CellView> values) {
    switch (type_->id()) {
      case arrow::Type::BOOL: return fill<arrow::BooleanBuilder>(values, read_stored<bool>);
      case arrow::Type::INT8: return fill<arrow::Int8Builder>(values, read_stored<std::int8_t>);
      case arrow::Type::INT16: return fill<arrow::Int16Builder>(values, read_stored<std::int16_t>);
      case arrow::Type::INT32: return fill<arrow::Int32Builder>(values, read_stored<std::int32_t>);
      case arrow::Type::INT64: return fill<arrow::Int64Builder>(values, read_stored<std::int64_t>);
      case arrow::Type::FLOAT: return fill<arrow::FloatBuilder>(values, read_stored<float>);
      case arrow::Type::DOUBLE: return fill<arrow::DoubleBuilder>(values, read_stored<double>);
      case arrow::Type::DECIMAL128:
        return fill<arrow::Decimal128Builder>(
            values, [](std::string_view bytes) { return read_stored<Int128>(bytes).transform(to_decimal); });
      case arrow::Type::DATE32: return fill<arrow::Date32Builder>(values, read_stored<std::int32_t>);
      case arrow::Type::TIME64: return fill<arrow::Time64Builder>(values, read_stored<std::int64_t>);
      case arrow::Type::TIMESTAMP: return fill<arrow::TimestampBuilder>(values, read_stored<std::int64_t>);
      default: return fill_bytes(values, verbatim);
    }
  }

  [[nodiscard]] std::optional<std::int64_t> ticks(const std::optional<Moment>& moment) const {
    return moment ? moment->ticks(second_digits(column_)) : std::nullopt;
  }

  template <class Parse>
  auto parsed(std::string_view text, const Parse& parse) const {
    auto value = parse(text);
    if (!value) throw inexact(column_, text, "cannot travel exactly as " + type_->ToString());
    return *std::move(value);
  }

  template <class Typed, class Parse>
  void fill(std::span<const CellView> values, const Parse& parse) {
    auto& builder = static_cast<Typed&>(*builder_);
    for (const CellView& value : values) {
      if (value) {
        builder.UnsafeAppend(parsed(*value, parse));
      } else {
        check(builder.AppendNull(), subject_);
      }
    }
  }

  void fill_decimals(std::span<const CellView> values) {
    const auto& type = static_cast<const arrow::Decimal128Type&>(*type_);
    fill<arrow::Decimal128Builder>(values, [&](std::string_view text) {
      return parse_scaled(text, type.precision(), type.scale()).transform(to_decimal);
    });
  }

  template <class Parse>
  void fill_bytes(std::span<const CellView> values, const Parse& parse) {
    auto& builder = static_cast<arrow::BinaryBuilder&>(*builder_);
    for (const CellView& value : values) {
      check(value ? builder.Append(std::string_view{parsed(*value, parse)}) : builder.AppendNull(), subject_);
    }
  }

  Column column_;
  std::string subject_;
  std::shared_ptr<arrow::DataType> type_;
  std::unique_ptr<arrow::ArrayBuilder> builder_;
  std::int64_t last_length_ = 0;
};

class TextStream final : public RowStream {
 public:
  TextStream(std::vector<Column> columns, std::function<std::optional<Row>()> next_row)
      : width_{columns.size()}, builder_{std::move(columns)}, next_row_{std::move(next_row)} {}

  Owned<ArrowSchema> schema() override { return builder_.schema(); }

  Owned<ArrowArray> next() override {
    while (!ended_ && !builder_.full()) {
      const std::optional<Row> row = next_row_();
      ended_ = !row;
      if (row) append(*row);
    }
    return builder_.finish();
  }

 private:
  void append(const Row& row) {
    if (row.size() != width_) {
      throw Error{ErrorKind::fatal, formatted("a row has {} cells for {} columns", row.size(), width_)};
    }
    for (std::size_t i = 0; i < width_; ++i) {
      const CellView cell = row[i];
      builder_.append(i, {&cell, 1});
    }
  }

  std::size_t width_;
  Builder builder_;
  std::function<std::optional<Row>()> next_row_;
  bool ended_ = false;
};

}  // namespace

struct Builder::State {
  std::vector<ColumnBuilder> columns;
  std::shared_ptr<arrow::Schema> schema;
  std::size_t bytes = 0;
};

Builder::Builder(std::vector<Column> columns) : state_{std::make_unique<State>()} {
  if (columns.empty()) throw Error{ErrorKind::fatal, "the query gives no columns"};
  arrow::FieldVector fields;
  for (Column& column : columns) fields.push_back(state_->columns.emplace_back(std::move(column)).field());
  state_->schema = arrow::schema(std::move(fields));
}

Builder::~Builder() = default;

void Builder::append(std::size_t column, std::span<const CellView> values, Encoding encoding) {
  state_->columns.at(column).append(values, encoding);
  // Even a NULL takes room.
  constexpr std::size_t bytes_per_cell = 4;
  for (const CellView& value : values) state_->bytes += bytes_per_cell + (value ? value->size() : 0);
}

std::size_t Builder::row_count() const { return static_cast<std::size_t>(state_->columns.front().length()); }
std::size_t Builder::byte_count() const { return state_->bytes; }
bool Builder::full() const { return row_count() >= batch_rows || byte_count() >= batch_bytes; }

Owned<ArrowSchema> Builder::schema() const {
  Owned<ArrowSchema> schema;
  check(arrow::ExportSchema(*state_->schema, schema.get()), "cannot describe the rows");
  return schema;
}

Owned<ArrowArray> Builder::finish() {
  Owned<ArrowArray> exported;
  const std::int64_t rows = state_->columns.front().length();
  if (rows == 0) return exported;
  arrow::ArrayVector arrays;
  for (ColumnBuilder& column : state_->columns) arrays.push_back(column.finish());
  state_->bytes = 0;
  const auto batch = arrow::RecordBatch::Make(state_->schema, rows, std::move(arrays));
  check(batch->Validate(), "the columns do not make whole rows");
  check(arrow::ExportRecordBatch(*batch, exported.get()), "cannot hand the rows over");
  return exported;
}

std::unique_ptr<RowStream> stream_of(std::vector<Column> columns, std::function<std::optional<Row>()> next_row) {
  return std::make_unique<TextStream>(std::move(columns), std::move(next_row));
}

}  // namespace sluice::rows
