#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <sluice/sdk/text.hpp>

namespace sluice {

/// 64-bit FNV-1a as 16 hex digits. Digests are stored in ledgers and in table names, so this must never change.
inline std::string digest(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
  return formatted("{:016x}", hash);
}

}  // namespace sluice
