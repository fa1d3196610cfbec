#include "core/reuse/look.hpp"

#include <algorithm>

#include <boost/multiprecision/cpp_int.hpp>

#include <sluice/sdk/text.hpp>

#include "core/sql/uses.hpp"

namespace sluice {
namespace {

using Sum = boost::multiprecision::int256_t;

/// A count of rows, and the sum of their writers' numbers.
std::pair<Sum, Sum> count_and_sum(const std::string& row) {
  const std::size_t blank = row.find(' ');
  return {Sum{row.substr(0, blank)}, Sum{row.substr(blank + 1)}};
}

}  // namespace

std::string failure_of(const std::function<void()>& step) {
  try {
    step();
    return "";
  } catch (const Error& error) {
    if (error.kind == ErrorKind::cancelled) throw;
    return std::string{trim(split(error.what(), '\n').front())};
  }
}

Look::Look(Watch watch, const SqlRules& rules, RequiredCommits commits, Seconds cost)
    : watch_{std::move(watch)},
      shape_{sql::essence_of(watch_.shape, rules)},
      seen_{.rows = watch_.rows},
      commits_{commits},
      cost_{cost} {
  if (!watch_.checksum.empty()) contents_[0] = digest(formatted("{}\n{}", shape_, watch_.checksum));
  if (watch_.kind == TableKind::missing || !watch_.query.empty()) {
    set_version(sql::essence_of(watch_.query, rules));
  } else if (watch_.version_sql.empty() && !watch_.stamp.empty()) {
    set_version("");
  }
}

std::string Look::name() const {
  const Relation& relation = watch_.relation;
  return relation.schema.empty() ? relation.name : formatted("{}.{}", relation.schema, relation.name);
}

Relation Look::spelling() const {
  const auto quoted = [](const std::string& part) { return part.empty() ? part : quoted_name(part); };
  return {quoted(watch_.relation.catalog), quoted(watch_.relation.schema), quoted(watch_.relation.name)};
}

const std::vector<Column>& Look::columns(const WithSession& with_session) {
  const std::scoped_lock lock{mutex_};
  // A source that is a query has no definition in the catalog.
  if (!watch_.columns.empty() || watch_.shape.empty() || watch_.relation.schema.empty()) return watch_.columns;
  if (columns_) return *columns_;
  std::vector<Column> found;
  with_session(
      [&](Session& session) { found = session.describe_tables({spelling()}, Detail::only_columns).at(0).columns; });
  return columns_.emplace(std::move(found));
}

std::int64_t Look::about_rows() {
  const std::scoped_lock lock{mutex_};
  return seen_.rows;
}

void Look::set_version(const std::string& scanned) {
  scanned_ = scanned;
  seen_.version = digest(formatted("{}\n{}\n{}\n{}", name(), shape_, watch_.stamp, scanned));
}

Rows Look::timed_fetch(const std::string& query, const WithSession& with_session) {
  const auto start = std::chrono::steady_clock::now();
  Rows rows;
  commits_.add(with_session([&](Session& session) { rows = session.fetch(query); }));
  cost_ += std::chrono::steady_clock::now() - start;
  was_scanned_ = true;
  return rows;
}

Rows Look::scan(const std::string& query, const WithSession& with_session) {
  const std::scoped_lock lock{mutex_};
  return timed_fetch(query, with_session);
}

void Look::note_windows_used() {
  const std::scoped_lock lock{mutex_};
  was_scanned_ = true;
}

Row Look::fetch(const std::string& query, const WithSession& with_session) {
  Row row = timed_fetch(query, with_session).at(0);
  seen_.rows = to_integer(row.at(0));
  return row;
}

TableSeen Look::version(const WithSession& with_session) {
  const std::scoped_lock lock{mutex_};
  if (!seen_.version.empty()) return seen_;
  const std::string& query = watch_.version_sql.empty() ? watch_.checksum_sql : watch_.version_sql;
  const std::string scanned = row_text(fetch(query, with_session));
  set_version(scanned);
  const std::string content = digest(formatted("{}\n{}", shape_, scanned));
  if (query == watch_.checksum_sql) contents_[0] = content;
  if (query == watch_.ordered_checksum_sql) contents_[1] = content;
  return seen_;
}

std::string Look::content(bool in_order, const WithSession& with_session) {
  const bool has_order = in_order && !watch_.ordered_checksum_sql.empty();
  const std::string& query = has_order ? watch_.ordered_checksum_sql : watch_.checksum_sql;
  const std::scoped_lock lock{mutex_};
  std::string& content = contents_[has_order ? 1 : 0];
  if (!content.empty() || query.empty()) return content;
  const bool is_stamped = watch_.version_sql.empty() && !watch_.stamp.empty() && !watch_.relation.schema.empty();
  const std::string checksum = is_stamped ? checksum_of_stamp(with_session) : row_text(fetch(query, with_session));
  if (!checksum.empty()) content = digest(formatted("{}\n{}", shape_, checksum));
  return content;
}

std::string Look::checksum_of_stamp(const WithSession& with_session) {
  const auto start = std::chrono::steady_clock::now();
  Watch again;
  with_session([&](Session& session) { again = session.watch({spelling()}, {.checksum = true}).at(0); });
  cost_ += std::chrono::steady_clock::now() - start;
  if (again.stamp != watch_.stamp) return "";
  return again.checksum.empty() ? row_text(fetch(watch_.checksum_sql, with_session)) : again.checksum;
}

std::string Look::known_content(bool in_order) {
  const std::scoped_lock lock{mutex_};
  return contents_[in_order && !watch_.ordered_checksum_sql.empty() ? 1 : 0];
}

void Look::remember_content(bool in_order, const std::string& content) {
  const std::scoped_lock lock{mutex_};
  std::string& known = contents_[in_order && !watch_.ordered_checksum_sql.empty() ? 1 : 0];
  if (known.empty()) known = content;
}

void Look::note_built(std::int64_t rows, bool for_changed_input) {
  const std::scoped_lock lock{mutex_};
  was_written_ = is_own_ = true;
  follows_a_change_ = for_changed_input;
  if (rows <= 0 || watch_.creator.empty()) return;
  seen_.rows = rows;
  set_version(formatted("{} {}", rows, Sum{Sum{watch_.creator} * rows}.str()));
}

// A version that is worked out, and not scanned, does not take in what others wrote meanwhile.
void Look::note_reloaded(Look& before, const Published& published) {
  note_built(-1, true);
  if (published.writer.empty()) return;
  const std::scoped_lock lock{mutex_, before.mutex_};
  const auto [rows_before, sum_before] = count_and_sum(before.scanned_);
  const auto [rows_removed, sum_removed] = count_and_sum(published.removed);
  seen_.rows = Sum{rows_before - rows_removed + published.rows}.convert_to<std::int64_t>();
  set_version(formatted("{} {}{}", seen_.rows,
                        Sum{sum_before - sum_removed + Sum{published.writer} * published.rows}.str(),
                        before.watch_.stamp == watch_.stamp && before.shape_ == shape_ ? "" : " 0"));
}

void Look::note_written() {
  const std::scoped_lock lock{mutex_};
  was_written_ = true;
}

void Look::note_own() {
  const std::scoped_lock lock{mutex_};
  is_own_ = true;
}

bool Look::is_built_here() {
  const std::scoped_lock lock{mutex_};
  return is_own_;
}

void Look::add_reader() {
  const std::scoped_lock lock{mutex_};
  ++readers_;
}

void Look::add_cost_of(Look& other) {
  const std::scoped_lock lock{mutex_, other.mutex_};
  cost_ += other.cost_;
}

Seconds Look::cost_for_each() {
  const std::scoped_lock lock{mutex_};
  return cost_ / std::max(readers_, 1);
}

RequiredCommits Look::commits() {
  const std::scoped_lock lock{mutex_};
  return commits_;
}

bool Look::needs_confirming() {
  const std::scoped_lock lock{mutex_};
  return was_scanned_ && !was_written_;
}

bool Look::follows_a_change() {
  const std::scoped_lock lock{mutex_};
  return follows_a_change_;
}

}  // namespace sluice
