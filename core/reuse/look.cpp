#include "core/reuse/look.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/sql/uses.hpp"

namespace sluice {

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

void Look::set_version(const std::string& scanned) {
  seen_.version = digest(formatted("{}\n{}\n{}\n{}", name(), shape_, watch_.stamp, scanned));
}

Row Look::fetch(const std::string& query, const WithSession& with_session) {
  const auto start = std::chrono::steady_clock::now();
  Row row;
  commits_.add(with_session([&](Session& session) { row = session.fetch(query).at(0); }));
  cost_ += std::chrono::steady_clock::now() - start;
  was_scanned_ = true;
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
  const auto quoted = [](const std::string& part) { return part.empty() ? part : quoted_name(part); };
  const Relation table{quoted(watch_.relation.catalog), quoted(watch_.relation.schema), quoted(watch_.relation.name)};
  const auto start = std::chrono::steady_clock::now();
  Watch again;
  with_session([&](Session& session) { again = session.watch({table}, {.checksum = true}).at(0); });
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
  was_built_ = true;
  follows_a_change_ = for_changed_input;
  if (rows <= 0 || watch_.creator.empty()) return;
  seen_.rows = rows;
  set_version(formatted("{} {}", rows, watch_.creator));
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
  return was_scanned_ && !was_built_;
}

bool Look::follows_a_change() {
  const std::scoped_lock lock{mutex_};
  return follows_a_change_;
}

}  // namespace sluice
