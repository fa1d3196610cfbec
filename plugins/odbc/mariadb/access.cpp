// Grants, indexes, and post-hooks that add keys.

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "plugins/ddl/grants.hpp"
#include "plugins/ddl/index.hpp"
#include "plugins/ddl/statements.hpp"
#include "plugins/odbc/mariadb/dialect.hpp"

namespace sluice::generic::mariadb {
namespace {

using KeyKind = KeyDefinition::Kind;

constexpr int table_access_denied = 1142;

/// One spelling for each account: `bob` for a role or for bob at any host, and otherwise `bob@host`.
std::string account_name(std::string account) {
  std::erase_if(account, [](char c) { return c == '\'' || c == '`'; });
  if (account.ends_with("@%") || account.ends_with('@')) account.erase(account.rfind('@'));
  return equals_ignoring_case(account, "public") ? "PUBLIC" : account;
}

KeyDefinition declared_key(const MariaDbDialect& dialect, const Relation& target, const Index& index,
                           const TableDefinition& table) {
  const std::string type = to_lower(index.type);
  const bool is_special = type == "fulltext" || type == "spatial";
  if (!is_special && !type.empty() && type != "btree" && type != "hash") {
    throw Error{ErrorKind::fatal,
                formatted("MariaDB has no index of type `{}`; use btree, hash, fulltext or spatial", index.type)};
  }
  const auto part = [&](const std::string& name) {
    const ColumnDefinition* column = table.column(name);
    const std::string word = column != nullptr ? column->type.substr(0, column->type.find(' ')) : "";
    // An ordinary index takes only the start of a long value. A unique one hashes all of it.
    const bool needs_prefix = !index.unique && !is_special && (word.ends_with("text") || word.ends_with("blob"));
    return dialect.quote(name) + (needs_prefix ? "(191)" : "");
  };
  const std::string sql =
      formatted("{} KEY {} ({})", is_special ? type : (index.unique ? "UNIQUE" : ""),
                dialect.quote(ddl::declared_index(dialect, target, index).name), join(index.columns, ", ", part));
  return KeyDefinition::parse(sql, tokenize(sql));
}

/// Rewrites a hook so that it can run again on a table that has kept what it made.
class HookRewriter {
 public:
  HookRewriter(Connection& connection, const MariaDbDialect& dialect, const Relation& table, const std::string& sql)
      : connection_{connection}, dialect_{dialect}, table_{table}, sql_{sql}, all_{tokenize(sql)} {}

  /// Empty if the table has all that the hook adds.
  std::string rewritten() {
    const std::vector<ddl::Tokens> statements = ddl::split_at(all_, ";");
    if (statements.empty() || statements[0].size() < 4) return sql_;
    const ddl::Tokens tokens = statements[0];
    const ddl::Tokens head = tokens.first(tokens.size() - ddl::from_first(tokens, {"on"}).size());
    const auto head_has = [&](std::string_view word) { return !ddl::from_first(head, {word}).empty(); };
    if (tokens[0].is("alter") && tokens[1].is("table") && statements.size() == 1) return alter_table(tokens.subspan(2));
    if (!tokens[0].is("create") || head_has("replace") || head_has("exists") || head.size() == tokens.size())
      return sql_;
    const ddl::Tokens name = ddl::leading_name(tokens.subspan(head.size() + 1));
    if (!is_this_table(name) || (!head_has("index") && !head_has("trigger"))) return sql_;
    if (head_has("index")) {
      const std::string key = formatted("{} {}", ddl::text_of(sql_, head.subspan(1)),
                                        ddl::text_of(sql_, tokens.subspan(head.size() + 1 + name.size())));
      if (has(read_table(), KeyDefinition::parse(key, tokenize(key)))) return "";
    }
    return std::string{sql_}.insert(tokens[0].end, " OR REPLACE");
  }

 private:
  [[nodiscard]] bool is_this_table(ddl::Tokens name) const {
    return !name.empty() && equals_ignoring_case(name.back().value, dialect_.exact(table_.name)) &&
           (name.size() == 1 || equals_ignoring_case(name.front().value, dialect_.exact(table_.schema)));
  }

  TableDefinition read_table() { return TableDefinition::read(connection_, dialect_.relation(table_)); }

  static bool has(const TableDefinition& table, const KeyDefinition& key) {
    return std::ranges::any_of(table.keys,
                               [&](const KeyDefinition& each) { return !each.is_ours() && each.is_like(key); });
  }

  /// The clause that must come before a key which takes the place of another. Empty if there is no other.
  [[nodiscard]] std::string make_way(const TableDefinition& table, const KeyDefinition& key) const {
    for (const KeyDefinition& old : table.keys) {
      if (old.kind == KeyKind::primary && key.kind == KeyKind::primary) return "DROP PRIMARY KEY, ";
      if (key.name.empty() || !equals_ignoring_case(old.name, key.name)) continue;
      const bool is_constraint = old.kind == KeyKind::check || old.kind == KeyKind::foreign;
      return formatted("DROP {} {}, ", is_constraint ? "CONSTRAINT" : "INDEX", dialect_.quote(old.name));
    }
    return "";
  }

  std::string alter_table(ddl::Tokens tokens) {
    const ddl::Tokens name = ddl::leading_name(tokens);
    // A hook that drops before it adds is already written to be repeated.
    if (!is_this_table(name) || !ddl::from_first(tokens, {"drop"}).empty()) return sql_;
    const TableDefinition table = read_table();
    std::vector<std::string> clauses;
    for (const ddl::Tokens clause : ddl::split_at(tokens.subspan(name.size()), ",")) {
      const ddl::Tokens added = clause[0].is("add") ? ddl::skip(clause.subspan(1), {"column"}) : ddl::Tokens{};
      std::string before;
      if (!added.empty() && ddl::is_any(added[0], {"constraint", "primary", "unique", "index", "key", "fulltext",
                                                   "spatial", "foreign", "check"})) {
        const KeyDefinition key = KeyDefinition::parse(sql_, added);
        if (has(table, key)) continue;
        before = make_way(table, key);
      } else if (!added.empty() &&
                 (added[0].is("system") ? table.is_versioned : is_kept(table.column(added[0].value)))) {
        continue;
      }
      clauses.push_back(before + ddl::text_of(sql_, clause));
    }
    return clauses.empty() ? "" : formatted("ALTER TABLE {} {}", ddl::text_of(sql_, name), join(clauses, ", "));
  }

  static bool is_kept(const ColumnDefinition* column) {
    return column != nullptr && (column->is_generated || column->is_invisible);
  }

  Connection& connection_;
  const MariaDbDialect& dialect_;
  const Relation& table_;
  const std::string& sql_;
  std::vector<ddl::Token> all_;
};

}  // namespace

// information_schema shows other accounts' grants only to a user who may read the schema `mysql`, and otherwise leaves
// them out without a word. Reading that schema directly fails instead.
std::vector<std::string> MariaDbDialect::grant_statements(Connection& connection, const Relation& table,
                                                          const Options& grants) const {
  if (grants.entries.empty()) return {};
  Rows accounts;
  try {
    accounts = connection.fetch(formatted(
        "SELECT CONCAT(user, '@', host), CONCAT(table_priv), CONCAT(column_priv) FROM mysql.tables_priv "
        "WHERE db = IF(@@lower_case_table_names, LOWER({0}), {0}) "
        "AND table_name = IF(@@lower_case_table_names, LOWER({1}), {1}) AND CONCAT(user, '@', host) <> CURRENT_USER()",
        text_literal(exact(table.schema)), text_literal(exact(table.name))));
  } catch (const Error& error) {
    if (error.native_code != table_access_denied) throw;
    throw Error{ErrorKind::fatal,
                "`grants` needs to see who has rights on the table; grant SELECT on "
                "mysql.tables_priv to Sluice's user, or remove `grants`"};
  }
  const ddl::GrantRules rules{
      .privileges = {"SELECT", "INSERT", "UPDATE", "DELETE", "REFERENCES", "INDEX", "ALTER", "TRIGGER", "SHOW VIEW"},
      .grantee_sql = [&](const std::string& account) {
        const std::size_t at = account.rfind('@');
        if (at == std::string::npos) return account == "PUBLIC" ? account : text_literal(account);
        return formatted("{}@{}", text_literal(account.substr(0, at)), text_literal(account.substr(at + 1)));
      }};
  Options wanted;
  for (const auto& [privilege, grantee] : grants.entries) {
    for (const std::string& each : equals_ignoring_case(privilege, "all") ? rules.privileges : std::vector{privilege})
      wanted.entries.push_back({to_upper(each), account_name(exact(grantee))});
  }
  std::vector<ddl::Grant> held;
  for (const Row& row : accounts) {
    const std::string account = account_name(row.at(0).value_or(""));
    for (const std::string& privilege : split(to_upper(row.at(1).value_or("")), ','))
      held.push_back({privilege, account});
    // A right on some columns is revoked with that on the table, but does not stand in for it.
    for (const std::string& privilege : split(to_upper(row.at(2).value_or("")), ',')) {
      if (!std::ranges::contains(wanted.entries, Option{privilege, account})) held.push_back({privilege, account});
    }
  }
  return ddl::plan_grants(*this, rules, relation(table), wanted, held);
}

void MariaDbDialect::sync_indexes(Connection& connection, const Relation& table, const Relation& target,
                                  const std::vector<Index>& indexes) const {
  TableDefinition definition = TableDefinition::read(connection, relation(table));
  std::vector<KeyDefinition> wanted;
  wanted.reserve(indexes.size());
  for (const Index& index : indexes) wanted.push_back(declared_key(*this, target, index, definition));
  std::vector<std::string> clauses;
  for (const KeyDefinition& key : definition.keys) {
    const auto is_it = [&](const KeyDefinition& each) { return each.is_like(key); };
    if (ddl::is_generated_name(key.name) && std::ranges::none_of(wanted, is_it))
      clauses.push_back("DROP INDEX " + quote(key.name));
  }
  for (const KeyDefinition& key : wanted) {
    if (definition.has_key_like(key)) continue;
    clauses.push_back("ADD " + key.sql);
    definition.keys.push_back(key);
  }
  if (!clauses.empty())
    connection.execute(formatted("ALTER TABLE {} {}", relation(table), join(clauses, ", ")), Step::define);
}

void MariaDbDialect::configure(Connection& connection, const TableSpec& spec, TableKind kind) const {
  ddl::execute_all(connection, grant_statements(connection, spec.relation, spec.grants));
  if (kind == TableKind::table) sync_indexes(connection, spec.relation, spec.relation, spec.indexes);
}

void MariaDbDialect::run_post_hook(Connection& connection, const Relation& table, const std::string& sql,
                                   const std::string& /*place*/) const {
  if (const std::string needed = HookRewriter{connection, *this, table, sql}.rewritten(); !needed.empty())
    connection.execute(needed, Step::user);
}

}  // namespace sluice::generic::mariadb
