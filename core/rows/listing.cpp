#include "core/rows/listing.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <sluice/sdk/text.hpp>

#include "core/state/checksum_scan.hpp"

namespace sluice {
namespace {

constexpr std::size_t values_per_probe = 200;
constexpr std::size_t most_spellings = 200;

class Lister {
 public:
  Lister(const KeyedRows& from, CallOptions call_options) : from_{from}, call_options_{std::move(call_options)} {
    call_options_.label.snapshot = from.snapshot;
  }

  std::vector<Partition> list() {
    const Rows listed = groups(from_.key, {});
    std::vector<Partition> partitions;
    partitions.reserve(listed.size());
    for (const Row& row : listed) partitions.push_back({.rows = to_integer(row.at(from_.key.size()))});

    for (std::size_t i = 0; i < from_.key.size(); ++i) {
      const Column& column = from_.key[i];
      std::map<std::string, std::vector<std::string>> spellings;
      if (column.kind == TypeKind::text && !column.compares_exactly) {
        spellings = spellings_of(column, from_.key.size() == 1 ? listed : groups({column}, {}));
      }
      for (auto [row, partition] : std::views::zip(listed, partitions)) {
        auto& values = partition.spellings.emplace_back();
        if (row[i]) values = spellings.contains(*row[i]) ? spellings[*row[i]] : std::vector{*row[i]};
      }
    }
    return partitions;
  }

  /// The column of some row in the slice, if there is one.
  Rows any_row(const Slice& slice, const Column& column) {
    return from_.warehouse.call(call_options_, [&](Session& session) {
      return session.fetch(session.select_sql(select({column}, slice, Shape::first_row)));
    });
  }

 private:
  [[nodiscard]] Select select(const std::vector<Column>& columns, const Slice& slice, Shape shape) const {
    Select select = from_.rows;
    select.columns = column_names(columns);
    select.where.insert(select.where.end(), slice.begin(), slice.end());
    select.shape = shape;
    return select;
  }

  /// Each distinct value and its count, in the server's order. If even that runs out of spool, it is done in halves.
  Rows groups(const std::vector<Column>& columns, HashBucket piece) {
    Rows rows;
    try {
      rows = from_.warehouse.call(call_options_, [&](Session& session) {
        const Slice slice = piece.is_whole() ? Slice{} : Slice{piece.in(columns.front())};
        return fetch_partitions(session, session.select_sql(select(columns, slice, Shape::group_counts)),
                                columns.front());
      });
    } catch (const Error& error) {
      if (error.kind != ErrorKind::out_of_spool || piece.modulus >= max_pieces) throw;
      for (const HashBucket half : piece.halves()) std::ranges::move(groups(columns, half), std::back_inserter(rows));
    }
    check_partition_count(rows.size(), from_.key);
    return rows;
  }

  static void add_differs(Slice& slice, const Column& column, const auto& values) {
    for (const std::string& value : values) slice.push_back({column, Test::differs, value});
  }

  /// Whether some row has a spelling that the listing lacks. Each probe covers a range of values, and together they
  /// cover all.
  bool has_unlisted_spelling(const Column& column, const std::vector<std::string>& values) {
    for (std::size_t first = 0; first < values.size(); first += values_per_probe) {
      const std::size_t next = first + values_per_probe;
      Slice slice;
      if (first > 0) slice.push_back({column, Test::at_least, values[first]});
      if (next < values.size()) slice.push_back({column, Test::before, values[next]});
      add_differs(slice, column, values | std::views::drop(first) | std::views::take(values_per_probe));
      if (!any_row(slice, column).empty()) return true;
    }
    return false;
  }

  std::vector<std::string> every_spelling(const Column& column, const std::string& value) {
    std::vector<std::string> found{value};
    while (found.size() <= most_spellings) {
      Slice slice{{column, Test::equals, value}};
      add_differs(slice, column, found);
      const Rows other = any_row(slice, column);
      if (other.empty()) {
        std::ranges::sort(found);
        return found;
      }
      found.push_back(other.front().front().value_or(""));
    }
    throw Error{ErrorKind::fatal, formatted("column {} spells the value '{}' in over {} ways; partition by a column "
                                            "that is cleaned up",
                                            column.name, value, most_spellings)};
  }

  /// A server that ignores case or trailing blanks lists one spelling for several. Usually one query shows that there
  /// are no others. Otherwise each spelling maps to all those that are equal to it.
  std::map<std::string, std::vector<std::string>> spellings_of(const Column& column, const Rows& listed) {
    std::vector<std::string> values;
    for (const Row& row : listed) {
      if (row.front()) values.push_back(*row.front());
    }
    std::map<std::string, std::vector<std::string>> spellings;
    if (!has_unlisted_spelling(column, values)) return spellings;
    for (const std::string& value : values) {
      const std::vector<std::string> equal = every_spelling(column, value);
      for (const std::string& spelling : equal) spellings[spelling] = equal;
    }
    return spellings;
  }

  const KeyedRows& from_;
  CallOptions call_options_;
};

}  // namespace

std::vector<Partition> list_partitions(const KeyedRows& from, const CallOptions& call_options) {
  return Lister{from, call_options}.list();
}

std::vector<Partition> list_gone(const KeyedRows& target, const KeyedRows& source,
                                 const std::vector<Partition>& present, const CallOptions& call_options) {
  std::set<std::vector<std::vector<std::string>>> known;
  for (const Partition& partition : present) {
    for (const Partition& exact : partition.each_spelling()) known.insert(exact.spellings);
  }
  std::vector<Partition> gone;
  for (const Partition& partition : list_partitions(target, call_options)) {
    for (const Partition& exact : partition.each_spelling()) {
      if (known.contains(exact.spellings)) continue;
      // Two warehouses may write one number or time differently, so only the source can say that it lacks a value.
      if (Lister{source, call_options}.any_row(exact.identical_in(source.key), source.key.front()).empty())
        gone.push_back(exact);
    }
  }
  return gone;
}

}  // namespace sluice
