#pragma once

// What a query reads, and which of those rows each of its own can depend on.

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/sql/syntax.hpp"

namespace sluice::sql {

/// How far a time may have been rounded down.
enum class Grain { exact, minute, hour, day, week, month, quarter, year };

/// A column of one of the query's scans.
struct Origin {
  std::size_t scan = 0;
  std::string column;
  Grain grain = Grain::exact;
  std::size_t formula = 0;  ///< If set, a hash of the expression that is computed from the column, and then rounded.

  bool operator==(const Origin&) const = default;
};

/// Where a value comes from.
struct Lineage {
  std::vector<Origin> origins;     ///< It equals each of these, to their grain, in the rows that have them.
  std::vector<Origin> mentions;    ///< It may equal these, or is computed from them.
  std::set<std::size_t> formulas;  ///< Every expression on its way.
};

/// The scans from `first` up to `end`. A query's scans are numbered in a row, so those of any part of it are a range.
struct Scans {
  std::size_t first = 0;
  std::size_t end = 0;

  [[nodiscard]] bool has(std::size_t scan) const { return first <= scan && scan < end; }
};

/// A clause that compares rows with each other, but only those that agree in its keys.
struct Grouping {
  std::string clause;
  Scans scans;
  Lineage keys;
  std::set<std::size_t> by_every_column;  ///< The scans all of whose columns are keys, as in DISTINCT *.
  bool is_unclear = false;                ///< It may have other keys.
};

/// A clause that puts the rows of some scans together with those of others.
struct Meeting {
  std::string clause;
  Scans left;
  Scans right;
  std::vector<std::pair<Lineage, Lineage>> equalities;
  bool matches_rows = true;  ///< False for a UNION.
  bool keeps_left = false;   ///< A row of that side gives a result even where the other has none.
  bool keeps_right = false;
};

/// How a query might be run in parts: each of these scans would read only the rows with some values of a column.
struct Slicing {
  std::map<std::size_t, std::string> columns;
  Grain coarsest = Grain::exact;    ///< Values that agree to this grain are in the same part.
  bool output_is_filtered = false;  ///< Each part keeps only its own rows, so rows that every part gives do no harm.
  /// A value that fails the part unless it lies within it. So its columns, and what it is computed from, are keys too.
  Lineage checked;
};

/// A clause whose result would change if the query were run in parts.
struct Mixing {
  std::string clause;
  bool is_seen = false;  ///< Otherwise it could only not be ruled out.
};

struct Reading {
  std::string problem;                          ///< Why it is not understood, in which case the rest is empty.
  std::vector<std::vector<std::string>> scans;  ///< A table's name, for each time that the query reads one.
  std::set<std::string> functions;              ///< Also any text that a cast would take for the clock, as 'now' is.
  std::vector<Grouping> groupings;
  std::vector<Meeting> meetings;
  /// Of a column of the result. Where `*` stands for the column, it is taken that the table has it.
  std::function<Lineage(const std::string& column)> lineage_of = [](const std::string&) { return Lineage{}; };

  /// The scans in which a row affects only the result's rows that have its own value in this column, to some grain.
  [[nodiscard]] std::vector<Origin> aligned_with(const std::string& column) const;
  /// Nothing if the parts together are sure to give the rows of the whole. A clause that is seen to mix comes first.
  [[nodiscard]] std::optional<Mixing> mixing(const Slicing& slicing) const;
};

/// The grain of a time that is rounded to both. Nothing for weeks and months, since neither holds the other.
std::optional<Grain> coarser(Grain one, Grain other);

}  // namespace sluice::sql
