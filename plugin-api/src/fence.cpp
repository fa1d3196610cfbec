#include "plugin-api/src/fence.hpp"

#include <ranges>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

// Never empty, because some warehouses store an empty string as NULL.
constexpr std::string_view nobody = "-";
constexpr std::int64_t fence_rows = SLUICE_WRITER_SLOTS + 1;
constexpr int rows_per_side = 16;
static_assert(std::int64_t{rows_per_side} * rows_per_side == fence_rows);

}  // namespace

Error lease_lost() { return {ErrorKind::fenced, "another run has taken over this model, so nothing more was written"}; }

Fence::Fence(Connection& connection, const Dialect& dialect, Relation table)
    : connection_{connection}, dialect_{dialect}, relation_{std::move(table)}, table_{dialect.relation(relation_)} {}

std::string Fence::held_by(const Lease& lease) const {
  return formatted("lease_epoch = {} AND lease_owner = {}", lease.epoch, dialect_.text_literal(lease.owner));
}

// The rows come with the table: seeding them afterwards would race where unique keys are not enforced.
void Fence::create() {
  const std::string digits = join(std::views::iota(0, rows_per_side), " UNION ALL ",
                                  [&](int n) { return dialect_.select_row(formatted("{} AS n", n)); });
  const Column big{.kind = TypeKind::integer, .length = 64};
  const std::string rows = formatted(
      "SELECT {0} * {1} + b.n AS slot_id, {2} AS lease_owner, {3} AS lease_epoch, {3} AS renewed_ms, "
      "{3} AS commit_sequence FROM ({4}) a CROSS JOIN ({4}) b",
      dialect_.cast("a.n", big), rows_per_side,
      dialect_.cast(dialect_.text_literal(nobody), {.kind = TypeKind::text, .length = 512}), dialect_.cast("0", big),
      digits);
  dialect_.create_table(connection_, {.relation = relation_, .role = Role::state, .query = rows, .key = {"slot_id"}});
}

Lease Fence::read() {
  Rows rows;
  try {
    rows = connection_.fetch(
        formatted("SELECT lease_owner, lease_epoch, renewed_ms, {} AS now_ms FROM {} WHERE slot_id = 0",
                  dialect_.now_ms(), table_));
  } catch (const Error& error) {
    if (error.kind != ErrorKind::not_found) throw;
    const Rows clock = connection_.fetch(dialect_.select_row(dialect_.now_ms() + " AS now_ms"));
    return {.fence = relation_, .now_ms = to_integer(clock.at(0).at(0))};
  }
  if (rows.size() != 1) {
    throw Error{ErrorKind::fatal,
                formatted("{} is damaged; drop it while no run is active, and Sluice will make it again", table_)};
  }
  const Row& row = rows.front();
  return {.fence = relation_,
          .owner = row.at(0) == nobody ? "" : row.at(0).value_or(""),
          .epoch = to_integer(row.at(1)),
          .renewed_ms = to_integer(row.at(2)),
          .now_ms = to_integer(row.at(3))};
}

void Fence::take(const Lease& seen, const Lease& wanted) {
  if (seen.epoch == 0) create();
  // Matching our own claim too makes the statement safe to repeat after a lost reply.
  // The sequence restarts from a value that it never had: DuckDB skips an update that changes nothing, and a stalled
  // writer, whose snapshot still shows its own lease, would then meet no conflict.
  const std::string claim =
      formatted("lease_owner = {}, lease_epoch = {}, renewed_ms = {}, commit_sequence = {}",
                dialect_.text_literal(wanted.owner), wanted.epoch, dialect_.now_ms(), -wanted.epoch);
  const std::int64_t moved = connection_.execute(
      dialect_.update_rows(relation_, claim, formatted("lease_epoch = {} OR ({})", seen.epoch, held_by(wanted))),
      Step::lease);
  if (moved != fence_rows) throw Error{ErrorKind::fenced, "another run took this model first"};
}

void Fence::renew(const Lease& lease) {
  const std::string sql =
      dialect_.update_rows(relation_, "renewed_ms = " + dialect_.now_ms(), "slot_id = 0 AND " + held_by(lease));
  if (connection_.execute(sql, Step::lease) != 1) throw lease_lost();
}

void Fence::release(const Lease& lease) {
  connection_.execute(dialect_.update_rows(relation_, "lease_owner = " + dialect_.text_literal(nobody), held_by(lease)),
                      Step::lease);
}

bool Fence::pass(const Commit& commit) {
  return connection_.pass_fence(dialect_.update_rows(
      relation_, formatted("commit_sequence = {}", commit.sequence),
      formatted("slot_id = {} AND commit_sequence < {} AND {}", commit.slot, commit.sequence, held_by(commit.lease))));
}

bool Fence::has_passed(const Commit& commit) {
  return !connection_
              .fetch(
                  formatted("SELECT slot_id FROM {} WHERE slot_id = {} AND commit_sequence = {} AND lease_epoch = {}",
                            table_, commit.slot, commit.sequence, commit.lease.epoch))
              .empty();
}

}  // namespace sluice
