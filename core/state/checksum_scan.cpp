#include "core/state/checksum_scan.hpp"

#include <algorithm>
#include <span>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

void add_partition_checksums(PartitionChecksums& into, const ScannedTable& table, const std::vector<Column>& key,
                             HashBucket piece, const CallOptions& call_options) {
  Rows rows;
  try {
    rows = table.home->call(call_options, [&](Session& session) {
      const std::string query =
          session.checksums_sql({.relation = table.relation,
                                 .where = piece.is_whole() ? Slice{} : Slice{piece.in(key.front())},
                                 .key = column_names(key),
                                 .columns = table.hashed});
      return key.empty() ? session.fetch(query) : fetch_partitions(session, query, key.front());
    });
  } catch (const Error& error) {
    if (error.kind != ErrorKind::out_of_spool || key.empty() || piece.modulus >= max_pieces) throw;
    for (const HashBucket half : piece.halves()) add_partition_checksums(into, table, key, half, call_options);
  }
  for (Row& row : rows) {
    if (!key.empty()) row.pop_back();
    std::vector<std::vector<std::string>> values(key.size());
    for (std::size_t i = 0; i < key.size(); ++i) {
      if (row.at(i)) values[i].push_back(row[i].value_or(""));
    }
    into[values] += Checksum::parse(std::span{row}.subspan(key.size()));
  }
  check_partition_count(into.size(), key);
}

}  // namespace

TimeChecksums::TimeChecksums(const ScannedTable& table, TimeColumn time, const Window& range, std::int64_t grain,
                             const Zone& zone, const CallOptions& call_options)
    : time_{std::move(time)}, range_{range.instants}, grain_{grain} {
  scan(table, range, zone, call_options);
  std::ranges::sort(groups_, {}, &Group::last);
}

void TimeChecksums::scan(const ScannedTable& table, const Window& range, const Zone& zone,
                         const CallOptions& call_options) {
  const Checksums wanted{table.relation, time_.slice(range), {}, time_.column(), time_.step_for(grain_), table.hashed};
  try {
    for (const Row& row : table.home->call(
             call_options, [&](Session& session) { return session.fetch(session.checksums_sql(wanted)); })) {
      groups_.push_back({time_.sort_key(row.at(0).value_or("")), time_.sort_key(row.at(1).value_or("")),
                         Checksum::parse(std::span{row}.subspan(2))});
    }
  } catch (const Error& error) {
    const auto [start, end] = range.instants;
    if (error.kind != ErrorKind::out_of_spool || end - start < 2 * std::chrono::seconds{grain_}) throw;
    const Instant middle = start + ((end - start) / 2);
    scan(table, {{start, middle}, range.wall_start, zone.wall_clock(middle)}, zone, call_options);
    scan(table, {{middle, end}, zone.wall_clock(middle), range.wall_end}, zone, call_options);
  }
}

// Malformed times may put a group on both sides of a boundary. It then counts for both windows.
Checksum TimeChecksums::of(const Window& window) const {
  const Slice bounds = time_.slice(window);
  const auto end = time_.sort_key(bounds.back().value);
  Checksum sum;
  for (auto group = std::ranges::lower_bound(groups_, time_.sort_key(bounds.front().value), {}, &Group::last);
       group != groups_.end() && group->first < end; ++group) {
    sum += group->checksum;
  }
  return sum;
}

PartitionChecksums partition_checksums(const ScannedTable& table, const std::vector<Column>& key,
                                       const CallOptions& call_options) {
  PartitionChecksums checksums;
  add_partition_checksums(checksums, table, key, {}, call_options);
  return checksums;
}

// ROW_NUMBER is a limit that every warehouse takes.
Rows fetch_partitions(Session& session, const std::string& query, const Column& order) {
  return session.fetch(
      formatted("SELECT * FROM (SELECT sluice_groups.*, ROW_NUMBER() OVER (ORDER BY {}) AS sluice_rank FROM ({}) "
                "sluice_groups) sluice_ranked WHERE sluice_rank <= {} ORDER BY sluice_rank",
                session.relation_sql({.name = quoted_name(order.name)}), query, max_partitions + 1));
}

void check_partition_count(std::size_t rows, const std::vector<Column>& key) {
  if (rows <= max_partitions) return;
  throw Error{ErrorKind::fatal, formatted("partition_key {} has over {} values; choose a coarser key, and use "
                                          "split_by to divide large partitions",
                                          join(column_names(key), ", "), max_partitions)};
}

}  // namespace sluice
