#include "plugins/odbc/dialect_file.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <functional>

#include <sluice/sdk/text.hpp>

#include "plugin-api/toml/parser.hpp"
#include "plugins/odbc/sql_pattern.hpp"

namespace sluice::generic {
namespace {

constexpr std::int64_t format_version = 1;
constexpr std::uintmax_t most_bytes = 1U << 20U;

template <class Value>
using Named = std::pair<std::string_view, Value>;

constexpr auto bundled = std::to_array<Named<std::string_view>>({
#include "bundled_dialects.inc"
});

constexpr auto type_kinds = std::to_array<Named<TypeKind>>({{"boolean", TypeKind::boolean},
                                                            {"integer", TypeKind::integer},
                                                            {"decimal", TypeKind::decimal},
                                                            {"float", TypeKind::floating},
                                                            {"text", TypeKind::text},
                                                            {"binary", TypeKind::binary},
                                                            {"date", TypeKind::date},
                                                            {"time", TypeKind::time},
                                                            {"timestamp", TypeKind::timestamp},
                                                            {"zoned_timestamp", TypeKind::timestamp_tz},
                                                            {"other", TypeKind::other}});
constexpr auto locks = std::to_array<Named<Lock>>({{"table", Lock::table}, {"row", Lock::row}, {"none", Lock::none}});
constexpr auto foldings =
    std::to_array<Named<Folding>>({{"none", Folding::none}, {"lower", Folding::lower}, {"upper", Folding::upper}});
constexpr auto servers = std::to_array<Named<Server>>({{"other", Server::other}, {"mariadb", Server::mariadb}});
constexpr auto name_quotes = std::to_array<Named<std::string_view>>({{"\"", "\"\""}, {"`", "``"}, {"[", "[]"}});
constexpr auto transactions = std::to_array<Named<odbc::Transactions>>(
    {{"driver", odbc::Transactions::driver}, {"statements", odbc::Transactions::statements}});

struct SqlKey {
  enum Form { optional, required, required_list };

  std::string_view name;
  std::string_view placeholders;
  std::string_view standard;
  Form form = optional;
};

constexpr auto sql_keys = std::to_array<SqlKey>({
    {"now_ms", "", "", SqlKey::required},
    {"swap", "table build old name old_name", "", SqlKey::required_list},
    {"rename", "table build name", "ALTER TABLE {build} RENAME TO {name}"},
    {"list_tables", "schema",
     "SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = {schema}"},
    {"create_schema", "schema", "CREATE SCHEMA IF NOT EXISTS {schema}"},
    {"create_table", "table columns", "CREATE TABLE IF NOT EXISTS {table} ({columns})"},
    {"create_empty", "table query",
     "CREATE TABLE IF NOT EXISTS {table} AS SELECT * FROM ({query}) sluice_rows WHERE 1 = 0"},
    {"create_filled", "table query", "CREATE TABLE {table} AS {query}"},
    {"create_ledger", "table columns", "CREATE TABLE IF NOT EXISTS {table} ({columns})"},
    {"create_fence", "table key query", "CREATE TABLE IF NOT EXISTS {table} AS {query}"},
    {"create_view", "view query", "CREATE OR REPLACE VIEW {view} AS {query}"},
    {"index_event_time", "table column", ""},
    {"drop_table", "table", "DROP TABLE IF EXISTS {table}"},
    {"drop_view", "view", "DROP VIEW IF EXISTS {view}"},
    {"add_column", "table column type", "ALTER TABLE {table} ADD COLUMN {column} {type}"},
    {"drop_column", "table column", "ALTER TABLE {table} DROP COLUMN {column}"},
    {"widen_column", "table column type", "ALTER TABLE {table} ALTER COLUMN {column} SET DATA TYPE {type}"},
    {"select_row", "values", "SELECT {values}"},
    {"first_row", "query", "{query} LIMIT 1"},
    {"identical", "column value", "{column} = {value}"},
    {"hash_slot", "column modulus", ""},
    {"delete_matching", "table stage condition",
     "DELETE FROM {table} WHERE EXISTS (SELECT 1 FROM {stage} sluice_new WHERE {condition})"},
    {"update_matching", "table stage condition assignments", ""},
    {"assignment", "table column", "{column} = sluice_new.{column}"},
    {"checksum", "values", ""},
    {"checksum_value", "column", "{column}"},
    {"time_group", "column step", "FLOOR(EXTRACT(EPOCH FROM {column}) / {step})"},
    {"mark_session", "run", ""},
    {"find_sessions", "run", ""},
    {"end_session", "session", ""},
});

[[noreturn]] void refuse(const std::string& file, std::size_t line, const std::string& problem) {
  throw Error::bad_option("dialect",
                          formatted("has a mistake at {}:{}: {}", file, std::max<std::size_t>(line, 1), problem));
}

/// A table of the file. It notes the keys that are asked for, so that `finish` can refuse the rest.
class Section {
 public:
  Section(const std::string& file, const toml::table& table) : file_{file}, table_{table} {}

  [[noreturn]] void refuse(const toml::node& at, const std::string& problem) const {
    generic::refuse(file_, at.source().begin.line, problem);
  }

  const toml::node* find(std::string_view key) {
    known_.emplace_back(key);
    return table_.get(key);
  }

  void require(std::string_view key) const {
    if (!table_.contains(key)) refuse(table_, formatted("`{}` is required; see docs/odbc.md", key));
  }

  void section(std::string_view key, const std::function<void(Section&)>& read) {
    const toml::node* node = find(key);
    const toml::table none;
    if (node != nullptr && !node->is_table()) refuse(*node, formatted("`{0}` must be a table; write [{0}]", key));
    Section inner{file_, node != nullptr ? *node->as_table() : none};
    read(inner);
    inner.finish();
  }

  [[nodiscard]] std::vector<std::string> keys() const {
    std::vector<std::string> names;
    for (const auto& [key, value] : table_) names.emplace_back(key.str());
    return names;
  }

  /// One value counts as a list of one.
  std::vector<const toml::node*> list(std::string_view key) {
    const toml::node* node = find(key);
    if (node == nullptr) return {};
    if (!node->is_array()) return {node};
    std::vector<const toml::node*> items;
    for (const toml::node& item : *node->as_array()) items.push_back(&item);
    return items;
  }

  [[nodiscard]] std::string pattern_of(const toml::node& node, std::string_view key,
                                       std::string_view placeholders) const {
    if (!node.is_string()) refuse(node, formatted("`{}` must be text in quotes", key));
    const std::string& pattern = node.as_string()->get();
    for (const std::string& name : placeholders_in(pattern)) {
      if (std::ranges::contains(split(placeholders, ' '), name)) continue;
      refuse(node, formatted("`{}` has no placeholder {{{}}}; it has {}", key, name,
                             placeholders.empty() ? "none" : replace_all(placeholders, " ", ", ")));
    }
    return std::string{trim(pattern)};
  }

  std::vector<std::string> texts(std::string_view key, std::string_view placeholders = "") {
    std::vector<std::string> all;
    for (const toml::node* item : list(key)) all.push_back(pattern_of(*item, key, placeholders));
    return all;
  }

  std::string text(std::string_view key, std::string_view placeholders = "", std::string_view fallback = "") {
    const toml::node* node = find(key);
    return node != nullptr ? pattern_of(*node, key, placeholders) : std::string{fallback};
  }

  bool flag(std::string_view key, bool fallback = false) {
    const toml::node* node = find(key);
    if (node != nullptr && !node->is_boolean())
      refuse(*node, formatted("`{}` must be true or false, without quotes", key));
    return node != nullptr ? node->as_boolean()->get() : fallback;
  }

  std::int64_t number(std::string_view key, std::int64_t fallback) {
    const toml::node* node = find(key);
    if (node == nullptr) return fallback;
    const std::int64_t value = node->value_exact<std::int64_t>().value_or(-1);
    if (value < 0 || value > INT32_MAX)
      refuse(*node, formatted("`{}` must be a whole number from 0 to {}", key, INT32_MAX));
    return value;
  }

  /// The first choice is the default.
  template <class Value, std::size_t Count>
  Value choice(std::string_view key, const std::array<Named<Value>, Count>& choices) {
    const auto found = std::ranges::find(choices, to_lower(text(key, "", choices.front().first)), &Named<Value>::first);
    if (found != choices.end()) return found->second;
    refuse(*table_.get(key),
           formatted("`{}` must be one of {}", key, join(choices, ", ", [](const auto& each) { return each.first; })));
  }

  std::vector<SizedPattern> sized_patterns(std::string_view key, std::string_view placeholders) {
    std::vector<SizedPattern> all;
    for (const toml::node* item : list(key)) {
      if (!item->is_table()) {
        all.push_back({.pattern = pattern_of(*item, key, placeholders)});
        continue;
      }
      Section sized{file_, *item->as_table()};
      sized.require("sql");
      all.push_back({sized.number("up_to", Column::unlimited), sized.text("sql", placeholders)});
      sized.finish();
    }
    return all;
  }

  void finish() const {
    for (const auto& [key, value] : table_) {
      if (!std::ranges::contains(known_, key.str()))
        refuse(value, formatted("unknown key `{}`; here there are {}", key.str(), join(known_, ", ")));
    }
  }

 private:
  const std::string& file_;
  const toml::table& table_;
  std::vector<std::string> known_;
};

void read_driver(Section& keys, odbc::Profile& profile) {
  profile.driver = {keys.texts("names"), keys.texts("files"), keys.texts("folders"),
                    keys.text("advice", "", "install the database's ODBC driver")};
  profile.wide_calls = keys.flag("wide_calls", true);
  profile.transactions = keys.choice("transactions", transactions);
  profile.prepares_queries = keys.flag("prepare_queries");
  profile.setup = keys.texts("setup");
  profile.insert_limits.parameters = static_cast<std::size_t>(keys.number("max_parameters", INT32_MAX));
  for (const auto& [name, attributes] : {std::pair{"attributes", &profile.attributes}, {"pinned", &profile.pinned}}) {
    keys.section(name, [attributes](Section& table) {
      for (const std::string& key : table.keys())
        attributes->push_back({key, table.text(key, "host port user password database")});
    });
  }
}

void read_syntax(Section& keys, DialectFile& file) {
  file.name_quotes = keys.choice("name_quote", name_quotes);
  file.folding = keys.choice("fold_names", foldings);
  file.rules = {.backslash_escapes = keys.flag("backslash_escapes"),
                .flat_comments = !keys.flag("nested_comments"),
                .slash_comments = keys.flag("slash_comments"),
                .hash_comments = keys.flag("hash_comments"),
                .dashes_need_blank = keys.flag("dashes_need_blank"),
                .backtick_names = file.name_quotes.starts_with('`'),
                .bracket_names = file.name_quotes.starts_with('['),
                .double_quoted_text = keys.flag("double_quoted_text"),
                .no_dollar_quotes = !keys.flag("dollar_quotes")};
}

void read_by_kind(Section& keys, std::string_view placeholders, DialectFile::ByKind& patterns) {
  for (const auto& [name, kind] : type_kinds) patterns[kind] = keys.sized_patterns(name, placeholders);
}

void read_sql(Section& keys, DialectFile& file) {
  for (const SqlKey& key : sql_keys) {
    if (key.form == SqlKey::required || key.form == SqlKey::required_list) keys.require(key.name);
    std::vector<std::string>& statements = file.sql[std::string{key.name}];
    statements = key.form == SqlKey::required_list ? keys.texts(key.name, key.placeholders)
                                                   : std::vector{keys.text(key.name, key.placeholders, key.standard)};
    std::erase(statements, "");
    if (statements.empty() && (key.form != SqlKey::optional || !key.standard.empty()))
      keys.refuse(*keys.find(key.name), formatted("`{}` must not be empty", key.name));
  }
}

void read_errors(Section& keys, DialectFile& file) {
  for (const ErrorKind kind : {ErrorKind::fatal, ErrorKind::transient, ErrorKind::lock, ErrorKind::out_of_spool,
                               ErrorKind::cancelled, ErrorKind::not_found}) {
    for (const toml::node* code : keys.list(to_string(kind))) {
      file.errors[code->is_integer() ? formatted("code {}", code->as_integer()->get())
                                     : keys.pattern_of(*code, to_string(kind), "")] = kind;
    }
  }
}

void read_capabilities(Section& keys, DialectFile& file) {
  file.ddl_in_transactions = keys.flag("ddl_in_transactions");
  file.capabilities = {.microbatch_concurrency = keys.flag("microbatch_concurrency"),
                       .delete_lock = keys.choice("delete_lock", locks),
                       .insert_lock = keys.choice("insert_lock", locks),
                       .partition_pushdown = keys.flag("partition_pushdown"),
                       .max_sessions = static_cast<int>(keys.number("max_sessions", 0)),
                       .max_lock_waiters = static_cast<int>(keys.number("max_lock_waiters", 0)),
                       .shared_spool = keys.flag("shared_spool"),
                       .stale_reads = keys.flag("stale_reads"),
                       .streaming_publish = true,
                       .update_by_key = !file.sql["update_matching"].empty(),
                       .select_alarm = keys.flag("select_alarm"),
                       .checksums = !file.sql["checksum"].empty()};
}

DialectFile parse(std::string_view text, const std::string& name) {
  if (const int line = line_with_endless_key(text); line > 0)
    refuse(name, static_cast<std::size_t>(line), formatted("this line has over {} dots", max_dots_in_a_line));
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    refuse(name, error.source().begin.line,
           formatted("{}; the file must be TOML, saved as UTF-8", error.description()));
  }
  Section root{name, table};
  root.require("format_version");
  if (root.number("format_version", 0) != format_version) {
    root.refuse(*table.get("format_version"),
                formatted("this Sluice reads format_version {}; a later one needs a newer Sluice", format_version));
  }
  DialectFile file;
  root.section("driver", [&](Section& keys) { read_driver(keys, file.profile); });
  // A file that was written before `server` existed still says which driver it is for.
  const bool names_mariadb = !table.contains("server") && std::ranges::contains(file.profile.driver.names, "MariaDB");
  file.server = root.choice("server", servers);
  if (names_mariadb) file.server = Server::mariadb;
  root.section("syntax", [&](Section& keys) { read_syntax(keys, file); });
  root.section("types", [&](Section& keys) { read_by_kind(keys, "length scale", file.types); });
  root.section("casts", [&](Section& keys) { read_by_kind(keys, "value length scale", file.casts); });
  root.section("literals", [&](Section& keys) { read_by_kind(keys, "text utc length scale", file.literals); });
  root.section("kinds", [&](Section& keys) {
    for (const std::string& type : keys.keys()) file.kinds[to_lower(type)] = keys.choice(type, type_kinds);
  });
  root.section("sql", [&](Section& keys) { read_sql(keys, file); });
  root.section("errors", [&](Section& keys) { read_errors(keys, file); });
  root.section("capabilities", [&](Section& keys) { read_capabilities(keys, file); });
  root.finish();
  return file;
}

}  // namespace

bool is_sqlite(const Options& options) { return equals_ignoring_case(options.text("dialect"), "sqlite"); }

std::optional<DialectFile> read_dialect(const Options& options) {
  const std::string name = options.text("dialect");
  if (name.empty() || is_sqlite(options)) return std::nullopt;
  for (const auto& [file, text] : bundled) {
    if (file == to_lower(name) + ".toml") return parse(text, std::string{file});
  }
  const auto path = std::filesystem::path{options.text("project_dir")} / name;
  std::error_code unreadable;
  const std::uintmax_t bytes = std::filesystem::file_size(path, unreadable);
  std::ifstream file{path, std::ios::binary};
  if (unreadable || !file) {
    const auto stem = [](const auto& each) { return std::filesystem::path{each.first}.stem().string(); };
    throw Error::bad_option(
        "dialect",
        formatted("must be {}, sqlite, or the path of a dialect file from the project folder; {} cannot be read",
                  join(bundled, ", ", stem), path.string()));
  }
  if (bytes > most_bytes) refuse(name, 1, "the file is over 1 MB");
  return parse(std::string{std::istreambuf_iterator{file}, {}}, name);
}

}  // namespace sluice::generic
