#include "plugins/postgres/copy_in.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <ranges>
#include <utility>

#include <sluice/rows/load.hpp>
#include <sluice/rows/spelling.hpp>
#include <sluice/sdk/sql_scanner.hpp>
#include <sluice/sdk/text.hpp>

#include "plugins/postgres/copy_format.hpp"

namespace sluice::postgres {
namespace {

constexpr std::size_t bytes_per_write = std::size_t{128} << 10U;

/// Whether the value needs no check but its length, and no conversion that only the server knows.
bool goes_as_binary(const Column& target, const Column& source) {
  switch (target.kind) {
    case TypeKind::other: return false;
    // In binary form, XML is read in the encoding that it declares.
    case TypeKind::text: return source.kind == TypeKind::text && target.family != "xml";
    case TypeKind::integer:
    case TypeKind::floating:
      return source.kind == target.kind &&
             (target.kind == TypeKind::integer ? source.length <= target.length : source.length == target.length);
    case TypeKind::decimal:
      return target.family.empty() &&
             (source.kind == TypeKind::text || (source.kind == TypeKind::decimal && source.scale >= 0 &&
                                                (target.length == Column::unlimited || source.scale <= target.scale)));
    default: return source.kind == target.kind && source.scale <= target.scale;
  }
}

void refuse_nul(const Column& column, std::string_view text) {
  if (text.contains('\0'))
    throw rows::inexact(column, text, "has a NUL character, and PostgreSQL's text cannot; add a `replace` step");
}

class RowWriter {
 public:
  RowWriter(const std::vector<Column>& columns, const rows::Reader& reader)
      : columns_{columns}, reader_{reader}, sources_{reader.columns()} {
    for (std::size_t i = 0; i < columns.size(); ++i)
      is_binary_ = is_binary_ && reader.is_plain(i) && goes_as_binary(columns[i], sources_[i]);
    if (is_binary_) out = copy_header;
  }

  [[nodiscard]] bool is_binary() const { return is_binary_; }

  void add_row() {
    if (is_binary_) add(static_cast<std::int16_t>(columns_.size()));
    for (std::size_t i = 0; i < columns_.size(); ++i) is_binary_ ? add_binary(i) : add_text(i);
  }

  void finish() {
    if (is_binary_) add(std::int16_t{-1});
  }

  std::string out;

 private:
  template <class Integer>
  void add(Integer value) {
    value = std::byteswap(value);
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  template <class Integer>
  void add_field(Integer value) {
    add(std::int32_t{sizeof value});
    add(value);
  }

  void add_bytes(std::string_view bytes, std::string_view prefix = "") {
    add(static_cast<std::int32_t>(prefix.size() + bytes.size()));
    out.append(prefix).append(bytes);
  }

  static std::int64_t signed_integer(std::string_view bytes) {
    switch (bytes.size()) {
      case 1: return from_bytes<std::int8_t>(bytes);
      case 2: return from_bytes<std::int16_t>(bytes);
      case 4: return from_bytes<std::int32_t>(bytes);
      default: return from_bytes<std::int64_t>(bytes);
    }
  }

  /// A float goes as its bits.
  void add_number(std::int64_t value, std::int64_t bits) {
    if (bits == 16) return add_field(static_cast<std::int16_t>(value));
    bits == 32 ? add_field(static_cast<std::int32_t>(value)) : add_field(value);
  }

  template <class Integer>
  void add_moment(std::string_view bytes, Integer offset) {
    using Limits = std::numeric_limits<Integer>;
    const auto value = from_bytes<Integer>(bytes);
    if (value == Limits::max() || value == -Limits::max()) return add_field(value > 0 ? Limits::max() : Limits::min());
    // The server refuses what is out of its range.
    add_field(static_cast<Integer>(std::max<Integer>(value, Limits::min() + offset + 1) - offset));
  }

  void add_numeric(NumericSign sign, std::string_view whole, std::string_view fraction) {
    constexpr std::size_t width = numeric_base_digits;
    digits_.assign((width - (whole.size() % width)) % width, '0').append(whole);
    const std::size_t whole_groups = digits_.size() / width;
    digits_.append(fraction).append((width - (fraction.size() % width)) % width, '0');
    const std::size_t groups = digits_.size() / width;
    add(static_cast<std::int32_t>(sizeof(std::int16_t) * (4 + groups)));
    for (const std::size_t field : {groups, whole_groups - 1, std::size_t{std::to_underlying(sign)}, fraction.size()})
      add(static_cast<std::uint16_t>(field));
    for (std::size_t at = 0; at < digits_.size(); at += width) {
      int group = 0;
      for (const char digit : std::string_view{digits_}.substr(at, width)) group = (10 * group) + (digit - '0');
      add(static_cast<std::int16_t>(group));
    }
  }

  void add_decimal(Int128 units, int scale) {
    const NumericSign sign = units < 0 ? NumericSign::negative : NumericSign::positive;
    std::array<char, 80> buffer{};
    auto* first = buffer.end();
    // Unsigned, as the least HUGEINT has no signed opposite.
    __extension__ using Unsigned = unsigned __int128;
    Unsigned size = units < 0 ? -static_cast<Unsigned>(units) : static_cast<Unsigned>(units);
    // Dividing 128 bits is slow, and most values have no need of it.
    for (; size > INT64_MAX; size /= 10) *--first = static_cast<char>('0' + (size % 10));
    for (auto rest = static_cast<std::int64_t>(size); rest > 0 || buffer.end() - first <= scale; rest /= 10)
      *--first = static_cast<char>('0' + (rest % 10));
    add_numeric(sign, {first, buffer.end() - scale}, {buffer.end() - scale, buffer.end()});
  }

  void add_spelled_decimal(std::size_t i) {
    const std::string spelled = rows::text_for(columns_[i], reader_, i).value_or("");
    if (spelled == "NaN") return add_numeric(NumericSign::nan, "", "");
    const bool is_negative = spelled.starts_with('-');
    const std::string_view text = std::string_view{spelled}.substr(is_negative ? 1 : 0);
    if (text == "Infinity")
      return add_numeric(is_negative ? NumericSign::minus_infinity : NumericSign::infinity, "", "");
    const std::string_view whole = text.substr(0, text.find('.'));
    const std::string_view fraction = text.substr(std::min(text.size(), whole.size() + 1));
    if (whole.empty() || !std::ranges::all_of(whole, is_digit) || !std::ranges::all_of(fraction, is_digit))
      throw rows::inexact(columns_[i], spelled, "is not a plain number");
    add_numeric(is_negative ? NumericSign::negative : NumericSign::positive, whole, fraction);
  }

  void add_string(std::size_t i, std::string_view text) {
    const Column& column = columns_[i];
    refuse_nul(column, text);
    // The server would cut trailing blanks.
    if (column.length != Column::unlimited && std::ssize(text) > column.length) rows::text_for(column, reader_, i);
    if (column.family.empty()) return add_bytes(text);
    if (column.family != "uuid") return add_bytes(text, column.family == "jsonb" ? "\1" : "");
    const auto bytes = rows::from_hex(replace_all(text, "-", ""));
    if (!bytes) throw rows::inexact(column, text, "is not a uuid");
    add_bytes(*bytes);
  }

  void add_binary(std::size_t i) {
    const auto value = reader_.stored(i);
    if (!value) return add(std::int32_t{-1});
    switch (columns_[i].kind) {
      case TypeKind::integer:
      case TypeKind::floating: return add_number(signed_integer(*value), columns_[i].length);
      case TypeKind::decimal:
        return sources_[i].kind == TypeKind::text ? add_spelled_decimal(i)
                                                  : add_decimal(from_bytes<Int128>(*value), sources_[i].scale);
      case TypeKind::text: return add_string(i, *value);
      case TypeKind::date: return add_moment(*value, days_before_2000);
      case TypeKind::time: return add_field(signed_integer(*value));
      case TypeKind::timestamp:
      case TypeKind::timestamp_tz: return add_moment(*value, microseconds_before_2000);
      default: return add_bytes(*value);
    }
  }

  /// As `text_for`, which knows no infinity.
  [[nodiscard]] Cell text_of(std::size_t i) const {
    const TypeKind kind = sources_[i].kind;
    const bool may_be_infinite =
        kind == TypeKind::date || kind == TypeKind::timestamp || kind == TypeKind::timestamp_tz;
    if (const auto bytes = may_be_infinite && reader_.is_plain(i) ? reader_.stored(i) : std::nullopt) {
      const std::int64_t value = signed_integer(*bytes);
      const std::int64_t infinity = kind == TypeKind::date ? INT32_MAX : INT64_MAX;
      if (value == infinity || value == -infinity) return value > 0 ? "infinity" : "-infinity";
    }
    return rows::text_for(columns_[i], reader_, i);
  }

  void add_text(std::size_t i) {
    if (const Cell cell = text_of(i)) {
      refuse_nul(columns_[i], *cell);
      if (columns_[i].kind == TypeKind::binary) out += R"(\\x)";
      for (const char c : *cell) {
        if (c == '\\' || c == '\t' || c == '\n' || c == '\r') out += '\\';
        out += c;
      }
    } else {
      out += R"(\N)";
    }
    out += i + 1 < columns_.size() ? '\t' : '\n';
  }

  const std::vector<Column>& columns_;
  const rows::Reader& reader_;
  const std::vector<Column>& sources_;
  bool is_binary_ = true;
  std::string digits_;
};

}  // namespace

std::int64_t copy_in(Client& client, const std::string& before, const std::string& table_sql,
                     const std::vector<Column>& columns, rows::Reader& reader) {
  RowWriter writer{columns, reader};
  client.start_copy(
      formatted("{} COPY {} FROM STDIN (FORMAT {})", before, table_sql, writer.is_binary() ? "binary" : "text"));
  try {
    while (reader.next()) {
      writer.add_row();
      if (writer.out.size() < bytes_per_write) continue;
      client.write_copy(writer.out);
      writer.out.clear();
    }
    writer.finish();
    client.write_copy(writer.out);
  } catch (...) {
    client.abandon_copy();
    throw;
  }
  return client.end_copy();
}

}  // namespace sluice::postgres
