#include "core/reuse/watcher.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/ledger/state_names.hpp"
#include "core/reuse/payoff.hpp"

namespace sluice {
namespace {

constexpr std::size_t most_tables_read = 2'000;

std::string folded(const Relation& relation) {
  return formatted("{}.{}", folded_name(relation.schema), folded_name(relation.name));
}

/// Whether two spellings may name one table.
bool may_be_same(const Relation& one, const Relation& other) {
  return folded_name(one.name) == folded_name(other.name);
}

std::string why_unwatchable(const Look& look) {
  const Watch& watch = look.watch();
  const bool has_means = watch.kind == TableKind::missing || !watch.query.empty() || !watch.stamp.empty() ||
                         !watch.version_sql.empty() || !watch.checksum_sql.empty();
  if (watch.obstacle.empty() && has_means) return "";
  return formatted("{} cannot be watched{}{}", look.name(), watch.obstacle.empty() ? "" : ": ", watch.obstacle);
}

}  // namespace

std::vector<Relation> meanings_in(const Relation& view, const Relation& name) {
  Relation beside = name;
  if (name.catalog.empty() && !view.catalog.empty()) beside.catalog = quoted_name(view.catalog);
  if (name.schema.empty() && !view.schema.empty()) beside.schema = quoted_name(view.schema);
  return beside == name ? std::vector{name} : std::vector{name, beside};
}

std::vector<std::shared_ptr<Look>> Watcher::look_anew(const std::vector<Relation>& relations,
                                                      const WithSession& with_session, WatchExtras extras) const {
  if (relations.empty()) return {};
  extras.attachments = wants_attachments_;
  const auto start = std::chrono::steady_clock::now();
  std::vector<Watch> watches;
  const RequiredCommits commits = with_session([&](Session& session) { watches = session.watch(relations, extras); });
  const Seconds cost = (std::chrono::steady_clock::now() - start) / relations.size();
  std::vector<std::shared_ptr<Look>> looks;
  for (auto [relation, watch] : std::views::zip(relations, watches)) {
    if (watch.relation.name.empty()) watch.relation = {"", unquoted(relation.schema), unquoted(relation.name)};
    looks.push_back(std::make_shared<Look>(std::move(watch), rules_, commits, cost));
  }
  return looks;
}

std::vector<std::shared_ptr<Look>> Watcher::look_at(const std::vector<Relation>& relations,
                                                    const WithSession& with_session, WatchExtras extras) {
  std::unique_lock lock{mutex_};
  std::map<Relation, std::shared_ptr<Look>> found;
  std::vector<Relation> unknown;
  for (const Relation& relation : relations) {
    const auto known = by_spelling_.find(relation);
    if (found.emplace(relation, known != by_spelling_.end() ? known->second : nullptr).second && !found[relation])
      unknown.push_back(relation);
  }
  const std::uint64_t asked_at = writes_;
  lock.unlock();
  std::vector<std::shared_ptr<Look>> fresh = look_anew(unknown, with_session, extras);

  lock.lock();
  for (auto [relation, look] : std::views::zip(unknown, fresh)) {
    if (std::max(all_written_at_, written_at_[folded_name(relation.name)]) <= asked_at) {
      // Another spelling, or another thread, may have come first.
      std::weak_ptr<Look>& same = by_table_[look->watch().relation];
      if (const auto earlier = same.lock(); earlier && earlier->watch().kind == look->watch().kind) look = earlier;
      same = by_spelling_[relation] = look;
    }
    if (written_.contains(folded(look->watch().relation))) look->note_written();
    found[relation] = look;
    if (look->watch().kind == TableKind::table && is_cheap_to_sum(look->watch().rows)) small_.insert(relation);
  }
  return relations | std::views::transform([&](const Relation& each) { return found.at(each); }) |
         std::ranges::to<std::vector>();
}

void Watcher::look_ahead(const std::vector<Relation>& relations, const WithSession& with_session) {
  if (!can_watch() || !capabilities_.describes_many || relations.empty()) return;
  session(with_session);
  look_at(relations, with_session, {});
}

std::shared_ptr<Look> Watcher::look(const Relation& relation, const WithSession& with_session, WatchExtras extras) {
  return look_at({relation}, with_session, extras).front();
}

SessionFacts Watcher::session(const WithSession& with_session) {
  std::unique_lock lock{mutex_};
  if (session_) return *session_;
  const std::uint64_t asked_at = writes_;
  lock.unlock();
  SessionFacts facts;
  with_session([&](Session& session) { facts = session.describe_session(); });
  lock.lock();
  if (all_written_at_ <= asked_at) session_ = facts;
  return facts;
}

bool Watcher::are_small(const std::vector<Relation>& relations) {
  const std::scoped_lock lock{mutex_};
  return std::ranges::all_of(
      relations, [&](const Relation& each) { return small_.contains(each) || by_spelling_.contains(each); });
}

Reads Watcher::follow(const sql::Uses& uses, const WithSession& with_session) {
  if (const std::string why = sql::why_unrepeatable(uses, rules_, {}); !why.empty()) return {"it " + why};
  const SessionFacts facts = session(with_session);
  if (!facts.obstacle.empty()) return {facts.obstacle};
  if (const std::string why = sql::why_unrepeatable(uses, rules_, facts); !why.empty()) return {"it " + why};

  Reads reads{.session = digest(facts.settings), .depends_on_order = uses.depends_on_order};
  // Each is one name, as the tables that it may mean.
  std::vector<std::vector<Relation>> names;
  names.reserve(uses.tables.size());
  for (const Relation& table : uses.tables) names.push_back({table});
  while (!names.empty()) {
    const std::vector<std::vector<Relation>> level = std::exchange(names, {});
    const auto relations = level | std::views::join | std::ranges::to<std::vector>();
    const auto looks = look_at(relations, with_session, {.checksum = are_small(relations)});
    for (const auto& [relation, look] : std::views::zip(relations, looks)) {
      if (!reads.looks.emplace(relation, look).second) continue;
      if (std::string why = why_unwatchable(*look); !why.empty()) return {std::move(why)};
      if (look->watch().query.empty()) continue;
      const sql::Uses inner = sql::find_uses(look->watch().query, rules_);
      if (const std::string why = sql::why_unrepeatable(inner, rules_, facts); !why.empty())
        return {formatted("the view {} {}", look->name(), why)};
      reads.depends_on_order |= inner.depends_on_order;
      for (const Relation& table : inner.tables) names.push_back(meanings_in(look->watch().relation, table));
    }
    const auto is_there = [&](const Relation& each) {
      const Look& look = *reads.looks.at(each);
      return look.watch().kind != TableKind::missing || is_expected_written(look) || !made_with(look).empty();
    };
    for (const std::vector<Relation>& meanings : level) {
      if (std::ranges::none_of(meanings, is_there))
        return {formatted("{} does not exist, or is no table or view", reads.looks.at(meanings.front())->name())};
    }
    if (reads.looks.size() > most_tables_read) return {formatted("it reads over {} tables", most_tables_read)};
  }
  return reads;
}

void Watcher::note_written(const Relation& relation, const std::string& query) {
  const std::string essence = sql::essence_of(query, rules_);
  const std::scoped_lock lock{mutex_};
  if (!query.empty()) views_made_[folded(relation)] = digest(essence);
  written_at_[folded_name(relation.name)] = ++writes_;
  written_.insert(folded(relation));
  // Where the catalog keeps a view's own text, one that is made again as it was needs no second look.
  const auto is_outdated = [&](const Look& look) {
    return may_be_same(look.watch().relation, relation) &&
           (query.empty() || sql::essence_of(look.watch().query, rules_) != essence);
  };
  std::erase_if(by_table_, [&](const auto& each) { return each.second.expired() || is_outdated(*each.second.lock()); });
  std::erase_if(by_spelling_, [&](const auto& each) { return is_outdated(*each.second); });
}

void Watcher::forget_all() {
  const std::scoped_lock lock{mutex_};
  all_written_at_ = ++writes_;
  by_spelling_.clear();
  by_table_.clear();
  session_.reset();
}

void Watcher::expect_written(const Relation& relation, const std::string& query) {
  const std::scoped_lock lock{mutex_};
  if (query.empty()) {
    expected_.insert(folded(relation));
  } else {
    views_made_[folded(relation)] = digest(sql::essence_of(query, rules_));
  }
}

bool Watcher::is_expected_written(const Look& look) {
  const std::scoped_lock lock{mutex_};
  return expected_.contains(folded(look.watch().relation));
}

std::string Watcher::made_with(const Look& view) {
  const std::scoped_lock lock{mutex_};
  const auto found = views_made_.find(folded(view.watch().relation));
  return found != views_made_.end() ? found->second : "";
}

}  // namespace sluice
