#include "plugins/postgres/copy_out.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include <sluice/rows/builder.hpp>
#include <sluice/rows/spelling.hpp>
#include <sluice/sdk/text.hpp>

#include "plugins/postgres/copy_format.hpp"
#include "plugins/postgres/describe.hpp"

namespace sluice::postgres {
namespace {

// A block that stays in the processor's cache is converted faster than a larger one.
constexpr std::size_t block_rows = 512;
constexpr std::size_t block_bytes = std::size_t{512} << 10U;

bool comes_as_text(const Column& column) {
  constexpr std::int64_t most_digits = 38;
  if (column.kind == TypeKind::decimal) return column.length < 1 || column.length > most_digits;
  return column.kind == TypeKind::other || (column.kind == TypeKind::text && column.family != "bpchar");
}

template <class Integer>
Integer take_integer(const char*& bytes) {
  const auto value = std::byteswap(from_bytes<Integer>(bytes));
  bytes += sizeof value;
  return value;
}

Int128 power_of_ten(int exponent) {
  Int128 power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

/// In units of the column's scale. The column's own type keeps it within 38 digits.
Int128 decode_numeric(const Column& column, const char* bytes) {
  const int count = take_integer<std::int16_t>(bytes);
  const int weight = take_integer<std::int16_t>(bytes);
  const auto sign = NumericSign{take_integer<std::uint16_t>(bytes)};
  take_integer<std::int16_t>(bytes);
  if (sign != NumericSign::positive && sign != NumericSign::negative)
    throw rows::inexact(column, "NaN", "is no decimal; add a `cast` step to DOUBLE or VARCHAR");
  Int128 units = 0;
  int exponent = column.scale + (numeric_base_digits * (weight + 1));
  for (int digit = 0; digit < count && exponent > 0; ++digit) {
    const int places = std::min(exponent, numeric_base_digits);
    const auto factor = static_cast<int>(power_of_ten(places));
    units = (units * factor) + (take_integer<std::int16_t>(bytes) / (numeric_base / factor));
    exponent -= places;
  }
  units *= power_of_ten(exponent);
  return sign == NumericSign::negative ? -units : units;
}

template <class Integer>
void move_to_1970(const Column& column, char* bytes, Integer offset) {
  using Limits = std::numeric_limits<Integer>;
  auto value = from_bytes<Integer>(bytes);
  if (value == Limits::min()) {
    value = -Limits::max();
  } else if (value != Limits::max()) {
    if (value >= Limits::max() - offset)
      throw rows::inexact(column, "a year after 294246", "Arrow cannot hold; cast it to text in a view");
    value += offset;
  }
  std::memcpy(bytes, &value, sizeof value);
}

class CopyStream final : public RowStream {
 public:
  CopyStream(Client& client, std::vector<Column> columns, std::function<void()> on_end)
      : client_{client},
        columns_{std::move(columns)},
        builder_{columns_},
        cells_(columns_.size()),
        on_end_{std::move(on_end)} {
    decimals_.reserve(block_rows * columns_.size());
  }
  CopyStream(const CopyStream&) = delete;
  CopyStream& operator=(const CopyStream&) = delete;
  ~CopyStream() override {
    client_.abandon_copy();
    on_end_();
  }

  Owned<ArrowSchema> schema() override { return builder_.schema(); }

  Owned<ArrowArray> next() override {
    if (failure_) throw Error{*failure_};
    try {
      while (!ended_ && !builder_.full()) read_block();
      return builder_.finish();
    } catch (const Error& error) {
      failure_ = error;
      throw;
    }
  }

 private:
  void read_block() {
    // Each row is freed at once, so that libpq's next one takes its place. Holding them made malloc a tenth of a copy.
    while (starts_.size() < block_rows && block_.size() < block_bytes) {
      const Client::CopyRow row = client_.read_copy();
      ended_ = !row.bytes;
      if (ended_) break;
      starts_.push_back(block_.size() + std::exchange(header_left_, 0));
      block_.append(row.bytes.get(), row.size);
    }
    for (const std::size_t start : starts_) split(&block_[start]);
    for (auto [index, cells] : std::views::enumerate(cells_)) {
      builder_.append(static_cast<std::size_t>(index), cells, rows::Encoding::stored);
      cells.clear();
    }
    block_.clear();
    starts_.clear();
    decimals_.clear();
  }

  /// Most values are converted where they lie.
  void split(char* row) {
    const char* at = row;
    if (take_integer<std::int16_t>(at) < 0) return;  // The trailer.
    for (auto [column, cells] : std::views::zip(columns_, cells_)) {
      const auto size = take_integer<std::int32_t>(at);
      if (size < 0) {
        cells.emplace_back();
        continue;
      }
      cells.emplace_back(convert(column, {row + (at - row), static_cast<std::size_t>(size)}));
      at += size;
    }
  }

  std::string_view convert(const Column& column, std::span<char> value) {
    const std::string_view in_place{value.data(), value.size()};
    if (column.kind == TypeKind::text || column.kind == TypeKind::binary || comes_as_text(column)) return in_place;
    if (column.kind == TypeKind::decimal)
      return {reinterpret_cast<const char*>(&decimals_.emplace_back(decode_numeric(column, value.data()))),
              sizeof(Int128)};
    std::ranges::reverse(value);
    if (column.kind == TypeKind::date) move_to_1970(column, value.data(), days_before_2000);
    if (column.kind == TypeKind::timestamp || column.kind == TypeKind::timestamp_tz)
      move_to_1970(column, value.data(), microseconds_before_2000);
    return in_place;
  }

  Client& client_;
  std::vector<Column> columns_;
  rows::Builder builder_;
  std::vector<std::vector<rows::CellView>> cells_;
  std::function<void()> on_end_;
  // The cells are views of these two. The second never grows past its reserve.
  std::string block_;
  std::vector<Int128> decimals_;
  std::vector<std::size_t> starts_;  // Of the rows in the block.
  std::size_t header_left_ = copy_header.size();
  std::optional<Error> failure_;
  bool ended_ = false;
};

}  // namespace

std::string copy_out_sql(const std::string& query, const std::vector<Column>& columns) {
  const auto value = [&](std::size_t i) {
    // A cast to text is not always what the type itself would print, nor read back.
    if (columns[i].kind == TypeKind::other)
      return formatted("CASE WHEN num_nulls(c{0}) = 0 THEN format('%s', c{0}) END", i);
    return formatted("c{}{}", i, comes_as_text(columns[i]) ? "::text" : "");
  };
  return formatted("COPY (SELECT {} FROM {} ({})) TO STDOUT (FORMAT binary)",
                   join(std::views::iota(std::size_t{0}, columns.size()), ", ", value), derived_table(query),
                   numbered_columns(columns.size()));
}

std::unique_ptr<RowStream> read_copy(Client& client, std::vector<Column> columns, std::function<void()> on_end) {
  return std::make_unique<CopyStream>(client, std::move(columns), std::move(on_end));
}

}  // namespace sluice::postgres
