#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/digest.hpp"
#include "core/ledger/fingerprint.hpp"
#include "core/time/interval_set.hpp"

namespace sluice {

/// The number of a claim, which rises with every claim in a ledger and follows the server's clock. Claims that overlap
/// are never held at once, so it gives both the order of records and the version of the rows that a claim published.
using ClaimEpoch = std::int64_t;

/// What a load saw of one input.
struct InputSeen {
  std::optional<ClaimEpoch> version;  ///< All that was published under this epoch or an earlier one.
  bool had_gaps = false;              ///< Another run was still filling some of its windows.
  std::optional<Instant> first;       ///< The time of its oldest row, from which a later purge shows.
  // Only for a window that stays open.
  std::optional<Instant> last;
  std::optional<std::int64_t> newest_rows;  ///< In the window of `last`, if the input had gone quiet.

  bool operator==(const InputSeen&) const = default;
};

struct InputsRead {
  std::map<std::string, InputSeen> by_digest;
  std::optional<Instant> latest_start;  ///< The latest `first` of the inputs that are not just joined.
  ClaimEpoch read_under = 0;            ///< The claim under which all rows were read; 0 if there were several.
  std::optional<ClaimEpoch> own_table;  ///< For a rebuild, the version of the table that it will replace.

  InputSeen& operator[](std::string_view input) { return by_digest[key_of(input)]; }
  [[nodiscard]] InputSeen of(std::string_view input) const {
    const auto found = by_digest.find(key_of(input));
    return found != by_digest.end() ? found->second : InputSeen{};
  }
  static std::string key_of(std::string_view input) { return digest(input).substr(6); }
  bool operator==(const InputsRead&) const = default;
};

/// How some rows came to be in a table.
struct Load {
  bool closed = true;         ///< False if more rows may come for the window.
  bool awaits_input = false;  ///< The window is open although it had ended, because an input had not passed it.
  ClaimEpoch version = 0;     ///< 0 for rows that were there before the ledger.
  std::string definition;
  InputsRead inputs;
  std::string request;
  std::string zone;
  Fingerprint fingerprint;

  [[nodiscard]] bool had_ended() const { return closed || awaits_input; }
  bool operator==(const Load&) const = default;
};

}  // namespace sluice
