#include "plugin-api/src/publish.hpp"

#include <algorithm>
#include <span>

#include <sluice/sdk/text.hpp>
#include <sluice/sdk/transaction.hpp>

#include "plugin-api/src/fence.hpp"
#include "plugin-api/src/ledger_table.hpp"
#include "plugin-api/src/merge.hpp"

namespace sluice {
namespace {

using Clock = std::chrono::steady_clock;
using Entries = std::vector<LedgerEntry>;

std::chrono::microseconds since(Clock::time_point start) {
  return std::chrono::duration_cast<std::chrono::microseconds>(Clock::now() - start);
}

/// Runs `change`, and records the entries that it returns, in a fenced transaction. Returns false if an earlier
/// attempt turns out to have committed already.
bool commit_once(Connection& connection, const Dialect& dialect, const Commit& commit,
                 const std::function<Entries()>& change) {
  Fence fence{connection, dialect, commit.lease.fence};
  if (commit.repeated && fence.has_passed(commit)) return false;
  try {
    in_transaction(connection, [&] {
      LedgerTable{connection, dialect, commit.ledger}.record(change(), commit.compact_models);
      // Last, so that where UPDATE locks the whole fence table, writers hold that lock only to commit.
      if (!fence.pass(commit)) throw lease_lost();
    });
    return true;
  } catch (const Error& error) {
    // The earlier attempt may have committed while this one ran, which would make this one fail.
    if (commit.repeated && error.kind != ErrorKind::cancelled && fence.has_passed(commit)) return false;
    throw;
  }
}

/// With `queued`, the time that it takes may be counted as the next statement's.
void remove_slices(Connection& connection, const Dialect& dialect, const Relation& target,
                   const std::vector<Slice>& slices, bool queued) {
  if (slices.empty()) return;
  const std::string any_slice =
      join(slices, " OR ", [&](const Slice& slice) { return formatted("({})", dialect.predicate(slice)); });
  const std::string sql = dialect.delete_rows(target, any_slice);
  if (queued) {
    connection.queue(sql, Step::remove);
  } else {
    connection.execute(sql, Step::remove);
  }
  dialect.check_removed(connection, target, any_slice);
}

void remove_rows(Connection& connection, const Dialect& dialect, const Publish& publish) {
  if (!publish.key.empty() && !publish.update) delete_by_key(connection, dialect, publish);
  remove_slices(connection, dialect, publish.target, publish.remove, false);
}

std::int64_t insert_rows(Connection& connection, const Dialect& dialect, const Publish& publish) {
  if (publish.update) return update_by_key(connection, dialect, publish);
  if (!publish.query.empty()) {
    return connection.execute(dialect.insert_query(publish.target, publish.columns, publish.query), Step::evaluate);
  }
  if (publish.stages.empty()) return 0;
  const std::string staged = join(publish.stages, " UNION ALL ", [&](const Relation& stage) {
    return dialect.select({.relation = stage, .columns = publish.columns});
  });
  const std::int64_t rows =
      connection.execute(dialect.insert_query(publish.target, publish.columns, staged), Step::insert);
  check_staged_rows(publish, rows);
  return rows;
}

Published remove_and_insert(Connection& connection, const Dialect& dialect, const Publish& publish,
                            const std::function<std::int64_t()>& insert) {
  for (const std::string& hook : publish.hooks) connection.execute(hook, Step::user);
  auto start = Clock::now();
  Published published =
      publish.windows.empty() ? Published{} : dialect.remove_windows(connection, publish.target, publish.windows);
  remove_rows(connection, dialect, publish);
  published.remove_time = since(start);
  start = Clock::now();
  published.rows = insert();
  published.insert_time = since(start);
  return published;
}

Entries with_count(std::span<const LedgerEntry> entries, std::int64_t rows_inserted) {
  Entries counted{entries.begin(), entries.end()};
  for (LedgerEntry& entry : counted) {
    if (entry.rows == LedgerEntry::rows_inserted) entry.rows = rows_inserted;
  }
  return counted;
}

/// What an earlier attempt, which the fence shows to have committed, has recorded.
Entries recorded_earlier(Connection& connection, const Dialect& dialect, const Commit& commit) {
  Entries recorded = LedgerTable{connection, dialect, commit.ledger}.recorded_by(commit);
  if (!recorded.empty() || !std::ranges::contains(commit.entries, LedgerEntry::rows_inserted, &LedgerEntry::rows))
    return recorded;
  // It committed after this session began. Transient, so that the next attempt is on a new one, which sees it.
  throw Error{ErrorKind::transient, "an earlier attempt has committed, but this session cannot see its rows yet"};
}

Published publish_once(Connection& connection, const Dialect& dialect, const Publish& publish,
                       const std::function<std::int64_t()>& insert) {
  Published published;
  if (!publish.windows.empty() && publish.commit.lease.fence.name.empty()) {
    in_transaction(connection, [&] { published = remove_and_insert(connection, dialect, publish, insert); });
    return published;
  }
  const bool committed_now = commit_once(connection, dialect, publish.commit, [&] {
    published = remove_and_insert(connection, dialect, publish, insert);
    return with_count(publish.commit.entries, published.rows);
  });
  if (committed_now) return published;
  published = {};
  for (const LedgerEntry& entry : recorded_earlier(connection, dialect, publish.commit)) {
    published.rows += entry.rows;
  }
  return published;
}

/// The entries of each part.
std::vector<std::span<const LedgerEntry>> divide_entries(const Parts& parts) {
  std::vector<std::span<const LedgerEntry>> shares;
  std::span<const LedgerEntry> rest = parts.commit.entries;
  for (const Part& part : parts.parts) {
    if (part.entry_count == 0 || part.entry_count > rest.size()) {
      throw Error{ErrorKind::fatal, formatted("part {} of a publish has no ledger entries of its own", part.batch)};
    }
    shares.push_back(rest.first(part.entry_count));
    rest = rest.subspan(part.entry_count);
  }
  return shares;
}

/// Reads from the ledger which parts an earlier attempt committed, as it may have had time for more or fewer.
std::vector<Published> parts_in(const Entries& recorded, const std::vector<std::span<const LedgerEntry>>& shares) {
  std::vector<Published> published;
  for (const auto share : shares) {
    std::int64_t rows = 0;
    for (const LedgerEntry& entry : share) {
      const auto found = std::ranges::find_if(recorded, [&](const LedgerEntry& each) {
        return each.window_start == entry.window_start && each.window_end == entry.window_end &&
               each.partition == entry.partition;
      });
      if (found == recorded.end()) return published;
      rows += found->rows;
    }
    published.push_back({.rows = rows});
  }
  return published;
}

}  // namespace

Published publish_rows(Connection& connection, const Dialect& dialect, const Publish& publish) {
  return publish_once(connection, dialect, publish, [&] { return insert_rows(connection, dialect, publish); });
}

Published publish_stream(Connection& connection, const Dialect& dialect, const Publish& publish,
                         const std::vector<Column>& columns, std::unique_ptr<RowStream> rows) {
  return publish_once(connection, dialect, publish, [&] {
    return connection.append(publish.target, dialect.relation(publish.target), columns, std::move(rows));
  });
}

std::vector<Published> publish_parts(Connection& connection, const Dialect& dialect, const Parts& parts, Label label) {
  const auto shares = divide_entries(parts);
  std::vector<Published> published;
  const bool committed_now = commit_once(connection, dialect, parts.commit, [&] {
    const auto deadline = Clock::now() + parts.budget;
    const bool takes_all = parts.budget.count() < 0;
    if (takes_all) {
      std::vector<Slice> slices;
      for (const Part& part : parts.parts) slices.insert(slices.end(), part.remove.begin(), part.remove.end());
      remove_slices(connection, dialect, parts.target, slices, true);
    }
    Entries entries;
    for (std::size_t i = 0; i < parts.parts.size() && (i == 0 || takes_all || Clock::now() < deadline); ++i) {
      const Part& part = parts.parts[i];
      label.batch = part.batch;
      connection.label(label);
      Publish one{.target = parts.target, .columns = parts.columns, .query = part.query};
      if (!takes_all) one.remove = part.remove;
      published.push_back(
          remove_and_insert(connection, dialect, one, [&] { return insert_rows(connection, dialect, one); }));
      std::ranges::move(with_count(shares[i], published.back().rows), std::back_inserter(entries));
    }
    return entries;
  });
  if (committed_now) return published;
  return parts_in(recorded_earlier(connection, dialect, parts.commit), shares);
}

void rehearse_publish(Connection& connection, const Dialect& dialect, const Publish& publish) {
  try {
    connection.begin();
    remove_rows(connection, dialect, publish);
    insert_rows(connection, dialect, publish);
  } catch (...) {
    connection.rollback();
    throw;
  }
}

Swap plan_swap(Connection& connection, const Dialect& dialect, const Replace& replace) {
  const std::vector<Table> tables =
      dialect.describe_tables(connection, {replace.target, replace.build.relation}, Detail::all);
  const Table& old = tables.at(0);
  if (tables.at(1).exists()) {
    TableSpec build = replace.build;
    build.columns = tables[1].columns;
    return dialect.swap(connection, replace.target, old, build);
  }
  // With the target in place, a missing build means that an earlier attempt renamed it, and only the record is left.
  if (old.exists()) return {};
  throw Error{ErrorKind::not_found,
              formatted("the rebuilt table {} is gone; run with --full-refresh", to_string(replace.build.relation))};
}

void replace_table(Connection& connection, const Dialect& dialect, const Replace& replace) {
  const Swap swap = plan_swap(connection, dialect, replace);
  if (!swap.alone.empty()) {
    try {
      commit_once(connection, dialect, replace.intent, [&] { return with_count(replace.intent.entries, 0); });
    } catch (const Error& error) {
      // An earlier attempt that finished has moved the fence beyond the intent.
      Fence fence{connection, dialect, replace.commit.lease.fence};
      if (error.kind == ErrorKind::fenced && replace.commit.repeated && fence.has_passed(replace.commit)) return;
      throw;
    }
    for (const std::string& sql : swap.alone) connection.execute(sql, Step::define);
  }
  commit_once(connection, dialect, replace.commit, [&] {
    for (const std::string& sql : swap.in_transaction) connection.queue(sql, Step::define);
    return with_count(replace.commit.entries, 0);
  });
}

}  // namespace sluice
