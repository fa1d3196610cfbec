#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include <sluice/sdk/types.hpp>

namespace sluice {

inline constexpr std::size_t max_partitions = 100'000;

/// One value of a partition key, as the server that listed it groups values.
struct Partition {
  /// For each column of the key, every spelling that the server counts as this value, sorted. A server that ignores
  /// case gives 'KIT' and 'kit' here. No spelling means NULL.
  std::vector<std::vector<std::string>> spellings;
  std::int64_t rows = 0;

  /// As SQL would show it: 'kit', NULL, or ('kit', '7').
  [[nodiscard]] std::string label() const;
  /// Tells it from every other partition in the ledger, whose readers may not be allowed to see its values.
  [[nodiscard]] std::string ledger_key() const;
  /// Its `partition_number`s. There are several only if the warehouse takes unlike names for one.
  [[nodiscard]] std::set<std::int64_t> numbers() const;
  /// As --partition names it: its values joined by commas, with NULL for none.
  [[nodiscard]] std::string name() const;
  /// Whether that is its name, in any of its spellings.
  [[nodiscard]] bool is_named(const std::string& value) const;
  /// One partition for each combination of spellings.
  [[nodiscard]] std::vector<Partition> each_spelling() const;

  /// Its rows by the server's own rule, for the tables that it was listed from.
  [[nodiscard]] Slice equal_in(const std::vector<Column>& key) const;
  /// Its rows to the letter, for any other table, whose rule may be stricter or looser.
  [[nodiscard]] Slice identical_in(const std::vector<Column>& key) const;
};

/// A column's values, cut into stretches that together have every row.
struct Ranges {
  struct Range {
    std::string first;  ///< Its least value, as the server spells it.
    std::int64_t rows = 0;
  };

  Column column;
  std::vector<Range> ranges;  ///< In order.
  std::int64_t nulls = 0;
};

/// A share of a job's rows, by hash of `split_by`; users see it called a piece. Its two halves together have its rows.
struct HashBucket {
  int modulus = 1;
  int slot = 0;

  [[nodiscard]] bool is_whole() const { return modulus == 1; }
  [[nodiscard]] std::array<HashBucket, 2> halves() const {
    return {{{2 * modulus, slot}, {2 * modulus, slot + modulus}}};
  }
  [[nodiscard]] Condition in(const Column& column) const {
    return {column, Test::hash_slot, std::to_string(slot), modulus};
  }
};

/// A job's pieces are published as one UNION ALL, and warehouses limit a statement's size.
inline constexpr int max_pieces = 256;

}  // namespace sluice
