#pragma once

// What both directions of a binary COPY share. The manual's page on COPY describes the format.

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace sluice::postgres {

__extension__ using Int128 = __int128;

/// The signature, no flags and no extension.
constexpr std::string_view copy_header{"PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19};

// PostgreSQL counts from 2000, and Arrow from 1970.
constexpr std::int32_t days_before_2000 = 10'957;
constexpr std::int64_t microseconds_before_2000 = days_before_2000 * 86'400'000'000;

/// A numeric's digits are in this base.
constexpr int numeric_base = 10'000;
constexpr int numeric_base_digits = 4;
enum class NumericSign : std::uint16_t {
  positive = 0,
  negative = 0x4000,
  nan = 0xC000,
  infinity = 0xD000,
  minus_infinity = 0xF000
};

static_assert(std::endian::native == std::endian::little);

template <class Number>
Number from_bytes(const char* bytes) {
  Number number{};
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

template <class Number>
Number from_bytes(std::string_view bytes) {
  return from_bytes<Number>(&bytes.front());
}

}  // namespace sluice::postgres
