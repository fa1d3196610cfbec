// Runs a post-hook, so that each index or constraint that it adds to the model's table is there exactly once.

#include <algorithm>
#include <map>
#include <set>

#include <sluice/sdk/text.hpp>
#include <sluice/sdk/transaction.hpp>

#include "plugins/postgres/dialect.hpp"
#include "plugins/postgres/hook_syntax.hpp"
#include "plugins/postgres/keys.hpp"
#include "plugins/postgres/locking.hpp"
#include "plugins/postgres/syntax.hpp"

namespace sluice::postgres {
namespace {

using Adds = HookStatement::Adds;

/// A hash of the statement. It goes in the comment on the key that it made, so that a later run can skip the statement.
std::string fingerprint(const std::string& sql) {
  return formatted("(statement {})", short_hash(join(tokenize(sql), " ", std::identity{})));
}

bool is_from_a_hook(const Key& key) { return key.is_ours() && key.comment.contains("(statement "); }

bool is_among(const std::vector<Key>& keys, const Key& key) { return std::ranges::contains(keys, key.oid, &Key::oid); }

class HookRun {
 public:
  HookRun(Connection& connection, const Dialect& dialect, const Relation& table, Hook hook)
      : connection_{connection},
        table_{dialect.relation(table)},
        probe_table_{dialect.relation(table.sibling("sluice_probe_" + short_hash(table_)))},
        hook_{std::move(hook)},
        keys_{read_keys(connection, table_)} {}

  /// Runs SQL that cannot be parsed for keys, and finds what it added by comparing the table's keys before and after.
  void run_whole(const std::string& sql) {
    const std::vector<Key> before = keys_;
    connection_.execute(sql, Step::user);
    keys_ = read_keys(connection_, table_);
    for (const Key& key : keys_) {
      // By name, since changing a column's type gives its indexes new OIDs.
      if (std::ranges::contains(before, key.name, &Key::name) || !key.comment.empty()) continue;
      const bool repeated = key.has_default_name && std::ranges::any_of(keys_, [&](const Key& other) {
                              return is_among(before, other) && other.is_valid && other.definition == key.definition;
                            });
      if (repeated) {
        drop(key);
      } else {
        claim(key, sql);
      }
    }
  }

  void run_statements() {
    for (HookStatement& statement : hook_.statements) {
      if (statement.adds != Adds::nothing && !is_own_table(statement.table)) statement.adds = Adds::nothing;
      if (statement.adds == Adds::nothing || keys_.empty() || made_earlier(statement) != nullptr) continue;
      definitions_[statement.sql] = probe(statement);
    }
    const auto run_all = [&] {
      for (const HookStatement& statement : hook_.statements) {
        if (statement.adds == Adds::nothing) {
          run_whole(statement.sql);
        } else {
          ensure(statement);
        }
      }
      drop_outdated();
    };
    if (std::ranges::any_of(hook_.statements, &HookStatement::is_concurrent)) return run_all();
    in_transaction(connection_, run_all);
  }

 private:
  bool is_own_table(const std::string& written) {
    return written == table_ || connection_
                                        .fetch(formatted("SELECT to_regclass({}) = to_regclass({})",
                                                         quoted_text(written), quoted_text(table_)))
                                        .at(0)
                                        .at(0) == "true";
  }

  [[nodiscard]] const Key* made_earlier(const HookStatement& statement) const {
    const std::string mark = fingerprint(statement.sql);
    const auto found = std::ranges::find_if(keys_, [&](const Key& key) { return key.comment.contains(mark); });
    return found == keys_.end() ? nullptr : &*found;
  }

  /// How the catalog would spell the addition, found on an empty copy of the table. Empty if it cannot be made there.
  std::string probe(const HookStatement& statement) {
    // Nothing is rolled back, because an earlier hook may have begun the transaction. A real mistake in the statement
    // shows when the statement itself runs.
    const std::string attempt = code_block(
        "", formatted(
                "EXECUTE {}; EXCEPTION WHEN lock_not_available OR deadlock_detected THEN RAISE; WHEN OTHERS THEN NULL;",
                quoted_text(statement.on_table(probe_table_))));
    std::string definition;
    in_transaction(connection_, [&] {
      connection_.execute(formatted("CREATE TABLE {} (LIKE {}); {}", probe_table_, table_, attempt), Step::define);
      for (const Key& key : read_keys(connection_, probe_table_)) definition = key.definition;
      execute_yielding(connection_, "DROP TABLE " + probe_table_);
    });
    return definition;
  }

  [[nodiscard]] std::string comment_start() const { return formatted("{}{} ", made_by_sluice, hook_.place); }

  /// Whether an earlier version of this hook made it, and no statement of this version has asked for it yet.
  [[nodiscard]] bool is_unclaimed(const Key& key) const {
    return key.comment.starts_with(comment_start()) && !claimed_.contains(key.oid);
  }

  void claim(const Key& key, const std::string& sql) {
    claimed_.insert(key.oid);
    const std::string comment = comment_start() + fingerprint(sql);
    if (!key.comment.contains(comment)) connection_.execute(key.set_comment(comment), Step::define);
  }

  void drop(const Key& key) {
    std::string sql = key.drop();
    // A primary key's columns would otherwise stay NOT NULL.
    if (key.is_primary()) {
      const std::vector<std::string_view> tokens = tokenize(key.definition);
      const Tokens columns{std::ranges::find(tokens, "(") + 1, std::ranges::find(tokens, ")")};
      for (const Tokens column : split_at(columns, ",")) {
        sql += formatted("; ALTER TABLE {} ALTER {} DROP NOT NULL", table_, column.front());
      }
    }
    execute_yielding(connection_, sql, table_);
  }

  void ensure(const HookStatement& statement) {
    if (const Key* key = made_earlier(statement)) return claim(*key, statement.sql);
    const std::string& definition = definitions_[statement.sql];
    const auto equal = std::ranges::find_if(keys_, [&](const Key& key) {
      return key.is_valid && key.definition == definition &&
             (statement.name.empty() || key.name == statement.name || key.is_primary() || is_unclaimed(key));
    });
    if (equal == keys_.end()) return add(statement);
    reuse(*equal, statement);
    keys_ = read_keys(connection_, table_);
  }

  // An old table may have a hook's index with no comment on it, and an unnamed one several times.
  void reuse(Key key, const HookStatement& statement) {
    const auto could_be_ours = [&](const Key& each) {
      const bool named_alike = statement.name.empty() ? each.has_default_name : each.name == statement.name;
      return is_from_a_hook(each) || (each.comment.empty() && named_alike);
    };
    if (!could_be_ours(key)) return;
    if (!statement.name.empty() && key.name != statement.name) {
      execute_yielding(connection_, key.rename(statement.name), table_);
      key.name = statement.name;
    }
    claim(key, statement.sql);
    for (const Key& other : keys_) {
      if (other.oid != key.oid && other.definition == key.definition && other.has_default_name &&
          could_be_ours(other)) {
        drop(other);
      }
    }
  }

  void add(const HookStatement& statement) {
    std::vector<Key> retired;
    for (Key key : keys_) {
      const bool clashes = key.name == statement.name || (statement.is_primary && key.is_primary());
      // CREATE INDEX CONCURRENTLY leaves an invalid index when it fails.
      const bool is_left_over =
          !key.is_valid && (clashes || (key.has_default_name && key.definition == definitions_[statement.sql]));
      if (!is_left_over && !(clashes && is_from_a_hook(key))) continue;
      if (key.is_constraint || statement.is_concurrent) {
        drop(key);
        continue;
      }
      // Dropping the old index first would keep readers out while the new one is built.
      connection_.execute(key.rename("sluice_old_" + key.oid), Step::define);
      key.name = "sluice_old_" + key.oid;
      retired.push_back(key);
    }
    if (statement.adds == Adds::constraint) {
      execute_yielding(connection_, statement.sql, table_);
    } else {
      connection_.execute(statement.sql, Step::user);
    }
    for (const Key& key : retired) drop(key);

    const std::vector<Key> before = std::exchange(keys_, read_keys(connection_, table_));
    for (const Key& key : keys_) {
      if (is_among(before, key)) continue;
      claim(key, statement.sql);
      added_ = true;
    }
  }

  // A hook that adds nothing new may only have skipped a branch, such as one under `not is_incremental()`. One that
  // adds something new has been edited.
  void drop_outdated() {
    if (!added_ || hook_.place.empty()) return;
    for (const Key& key : keys_) {
      if (!is_unclaimed(key)) continue;
      drop(key);
      connection_.warn(formatted("dropped {} of {}, which {} no longer makes", key.name, table_, hook_.place));
    }
  }

  Connection& connection_;
  std::string table_;
  std::string probe_table_;
  Hook hook_;
  std::vector<Key> keys_;
  std::map<std::string, std::string> definitions_;  // By statement.
  std::set<std::string> claimed_;                   // OIDs.
  bool added_ = false;
};

}  // namespace

void PostgresDialect::run_post_hook(Connection& connection, const Relation& table, const std::string& sql,
                                    const std::string& place) const {
  Hook hook = parse_hook(sql);
  hook.place = place;
  if (!hook.statements.empty()) {
    HookRun{connection, *this, table, std::move(hook)}.run_statements();
  } else if (hook.may_add_unseen) {
    HookRun{connection, *this, table, std::move(hook)}.run_whole(sql);
  } else {
    connection.execute(sql, Step::user);
  }
}

}  // namespace sluice::postgres
