#include <utility>

#include <arrow/array/array_binary.h>
#include <arrow/array/array_decimal.h>
#include <arrow/array/array_dict.h>
#include <arrow/array/array_primitive.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/util/decimal.h>

#include <sluice/rows/reader.hpp>
#include <sluice/rows/spelling.hpp>
#include <sluice/sdk/text.hpp>

#include "plugin-api/rows/src/parsing.hpp"

namespace sluice::rows {
namespace {

using Type = arrow::Type;

template <class T>
T checked(arrow::Result<T> result) {
  if (!result.ok()) throw Error{ErrorKind::fatal, "cannot read the rows: " + result.status().message()};
  return std::move(result).ValueUnsafe();
}

template <class Derived, class Base>
const Derived& as(const Base& base) {
  return static_cast<const Derived&>(base);
}

int digits_of(arrow::TimeUnit::type unit) {
  switch (unit) {
    case arrow::TimeUnit::SECOND: return 0;
    case arrow::TimeUnit::MILLI: return 3;
    case arrow::TimeUnit::MICRO: return microsecond_digits;
    case arrow::TimeUnit::NANO: break;
  }
  return nanosecond_digits;
}

Column to_column(const std::string& name, const arrow::DataType& type) {
  const auto column = [&](TypeKind kind, std::int64_t length = Column::unlimited, int scale = 0) {
    return Column{.name = name, .kind = kind, .length = length, .scale = scale};
  };
  const Type::type id = type.id();
  if (arrow::is_integer(id)) {
    // An unsigned integer is given one more bit, which is the width of the signed integer that can hold it.
    return column(TypeKind::integer, type.bit_width() + (arrow::is_unsigned_integer(id) ? 1 : 0));
  }
  if (arrow::is_decimal(id)) {
    return column(TypeKind::decimal, as<arrow::DecimalType>(type).precision(), as<arrow::DecimalType>(type).scale());
  }
  switch (id) {
    case Type::DICTIONARY: return to_column(name, *as<arrow::DictionaryType>(type).value_type());
    case Type::BOOL: return column(TypeKind::boolean);
    case Type::FLOAT:
    case Type::DOUBLE: return column(TypeKind::floating, type.bit_width());
    case Type::NA:
    case Type::STRING:
    case Type::LARGE_STRING:
    case Type::STRING_VIEW: return column(TypeKind::text);
    case Type::BINARY:
    case Type::LARGE_BINARY:
    case Type::BINARY_VIEW:
    case Type::FIXED_SIZE_BINARY: return column(TypeKind::binary);
    case Type::DATE32:
    case Type::DATE64: return column(TypeKind::date);
    case Type::TIME32:
    case Type::TIME64: return column(TypeKind::time, Column::unlimited, digits_of(as<arrow::TimeType>(type).unit()));
    case Type::TIMESTAMP: {
      const auto& timestamp = as<arrow::TimestampType>(type);
      return column(timestamp.timezone().empty() ? TypeKind::timestamp : TypeKind::timestamp_tz, Column::unlimited,
                    digits_of(timestamp.unit()));
    }
    default:
      throw Error{ErrorKind::fatal, formatted("column {} is {}, which cannot move between connections; cast it to text",
                                              name, type.ToString())};
  }
}

/// One element of an array.
class Element {
 public:
  Element(const Column& column, const arrow::Array& array, std::int64_t row)
      : column_{column}, array_{array}, row_{row} {}

  [[nodiscard]] Value value() const {
    if (array_.IsNull(row_)) return {};
    switch (array_.type_id()) {
      case Type::DICTIONARY: {
        const auto& coded = as<arrow::DictionaryArray>(array_);
        return Element{column_, *coded.dictionary(), coded.GetValueIndex(row_)}.value();
      }
      case Type::BOOL: return as<arrow::BooleanArray>(array_).Value(row_);
      case Type::INT8: return integer<std::int8_t>();
      case Type::INT16: return integer<std::int16_t>();
      case Type::INT32: return integer<std::int32_t>();
      case Type::INT64: return integer<std::int64_t>();
      case Type::UINT8: return integer<std::uint8_t>();
      case Type::UINT16: return integer<std::uint16_t>();
      case Type::UINT32: return integer<std::uint32_t>();
      case Type::UINT64: return integer<std::uint64_t>();
      case Type::FLOAT: return double{number<float>()};
      case Type::DOUBLE: return number<double>();
      case Type::DECIMAL32: return decimal<arrow::Decimal32>();
      case Type::DECIMAL64: return decimal<arrow::Decimal64>();
      case Type::DECIMAL128: return decimal<arrow::Decimal128>();
      case Type::DECIMAL256: return decimal<arrow::Decimal256>();
      case Type::STRING: return bytes<arrow::StringArray>();
      case Type::LARGE_STRING: return bytes<arrow::LargeStringArray>();
      case Type::STRING_VIEW: return bytes<arrow::StringViewArray>();
      case Type::BINARY: return Bytes{bytes<arrow::BinaryArray>()};
      case Type::LARGE_BINARY: return Bytes{bytes<arrow::LargeBinaryArray>()};
      case Type::BINARY_VIEW: return Bytes{bytes<arrow::BinaryViewArray>()};
      case Type::FIXED_SIZE_BINARY: return Bytes{bytes<arrow::FixedSizeBinaryArray>()};
      case Type::DATE32: return in_range(date_text(number<std::int32_t>()));
      case Type::DATE64: return in_range(date_text(number<std::int64_t>() / (seconds_per_day * 1000)));
      case Type::TIME32: return in_range(time_text(moment<std::int32_t>()));
      case Type::TIME64: return in_range(time_text(moment<std::int64_t>()));
      case Type::TIMESTAMP:
        return in_range(timestamp_text(moment<std::int64_t>(), column_.kind == TypeKind::timestamp_tz));
      default: return {};
    }
  }

 private:
  template <class Number>
  [[nodiscard]] Number number() const {
    return array_.data()->GetValues<Number>(1)[row_];
  }

  template <class Integer>
  [[nodiscard]] Value integer() const {
    const auto value = number<Integer>();
    return std::in_range<std::int64_t>(value) ? Value{static_cast<std::int64_t>(value)} : Value{std::to_string(value)};
  }

  template <class Decimal>
  [[nodiscard]] std::string decimal() const {
    return scaled_text(Decimal{as<arrow::FixedSizeBinaryArray>(array_).GetValue(row_)}.ToIntegerString(),
                       column_.scale);
  }

  template <class Array>
  [[nodiscard]] std::string bytes() const {
    return std::string{as<Array>(array_).GetView(row_)};
  }

  template <class Ticks>
  [[nodiscard]] Moment moment() const {
    const std::int64_t ticks = number<Ticks>();
    // DuckDB's infinities. In nanoseconds they would pass for moments in 1677 and 2262.
    if (ticks == INT64_MAX || ticks == -INT64_MAX) throw out_of_range();
    return Moment::from_ticks(ticks, column_.scale);
  }

  [[nodiscard]] std::string in_range(std::optional<std::string> text) const {
    if (!text) throw out_of_range();
    return *std::move(text);
  }

  [[nodiscard]] Error out_of_range() const {
    const std::string_view problem =
        column_.kind == TypeKind::time ? "a time outside the day" : "infinity, or a date outside the years 1 to 9999";
    return {ErrorKind::fatal,
            formatted("column {} holds {}; add a `cast` step to VARCHAR, or a `filter` step that leaves the value out",
                      column_.name, problem)};
  }

  const Column& column_;
  const arrow::Array& array_;
  std::int64_t row_;
};

}  // namespace

struct Reader::State {
  std::unique_ptr<RowStream> stream;
  std::shared_ptr<arrow::Schema> schema;
  std::vector<Column> columns;
  arrow::ArrayVector arrays;
  std::int64_t row = -1;
  std::int64_t row_count = 0;
};

Reader::Reader(std::unique_ptr<RowStream> rows) : state_{std::make_unique<State>(std::move(rows))} {
  state_->schema = checked(arrow::ImportSchema(state_->stream->schema().get()));
  for (const auto& field : state_->schema->fields())
    state_->columns.push_back(to_column(field->name(), *field->type()));
}

Reader::~Reader() = default;

const std::vector<Column>& Reader::columns() const { return state_->columns; }

bool Reader::next() {
  State& state = *state_;
  for (++state.row; state.row >= state.row_count; state.row = 0) {
    state.arrays.clear();
    Owned<ArrowArray> exported = state.stream->next();
    if (!exported) return false;
    const auto batch = checked(arrow::ImportRecordBatch(exported.get(), state.schema));
    state.arrays = batch->columns();
    state.row_count = batch->num_rows();
  }
  return true;
}

Value Reader::value(std::size_t column) const {
  return Element{state_->columns.at(column), *state_->arrays.at(column), state_->row}.value();
}

Cell Reader::text(std::size_t column) const {
  Value cell = value(column);
  if (auto* text = std::get_if<std::string>(&cell)) return std::move(*text);
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) return std::to_string(*integer);
  if (const auto* truth = std::get_if<bool>(&cell)) return *truth ? "true" : "false";
  if (const auto* bytes = std::get_if<Bytes>(&cell)) return to_hex(bytes->data);
  if (const auto* number = std::get_if<double>(&cell)) {
    return state_->columns[column].length == 32 ? float_text(static_cast<float>(*number)) : float_text(*number);
  }
  return std::nullopt;
}

bool Reader::is_plain(std::size_t column) const {
  const Type::type id = state_->schema->field(static_cast<int>(column))->type()->id();
  const auto is = [&](auto... ids) { return ((id == ids) || ...); };
  return arrow::is_signed_integer(id) ||
         is(Type::BOOL, Type::FLOAT, Type::DOUBLE, Type::DECIMAL128, Type::DATE32, Type::TIME64, Type::STRING,
            Type::BINARY) ||
         (id == Type::TIMESTAMP && state_->columns[column].scale >= microsecond_digits);
}

std::optional<std::string_view> Reader::stored(std::size_t column) const {
  const arrow::Array& array = *state_->arrays[column];
  const std::int64_t row = state_->row;
  if (array.IsNull(row)) return std::nullopt;
  switch (array.type_id()) {
    case Type::BOOL: return std::string_view{as<arrow::BooleanArray>(array).Value(row) ? "\1" : "", 1};
    case Type::STRING:
    case Type::BINARY: return as<arrow::BinaryArray>(array).GetView(row);
    default: break;
  }
  const std::int64_t width = array.type()->byte_width();
  return std::string_view{array.data()->GetValues<char>(1, (array.offset() + row) * width),
                          static_cast<std::size_t>(width)};
}

Rows read_all(std::unique_ptr<RowStream> rows) {
  Rows all;
  for (Reader reader{std::move(rows)}; reader.next();) {
    Row& row = all.emplace_back();
    for (std::size_t i = 0; i < reader.columns().size(); ++i) row.push_back(reader.text(i));
  }
  return all;
}

}  // namespace sluice::rows
