// What this file says of Snowflake comes from its documentation. It was tested on a stand-in, not on Snowflake itself.

#include "plugins/snowflake/connection.hpp"

#include <algorithm>
#include <filesystem>

#include <arrow/util/base64.h>
#include <boost/scope/scope_exit.hpp>

#include <sluice/odbc/connection.hpp>
#include <sluice/sdk/text.hpp>

#include "plugins/ddl/tokens.hpp"
#include "plugins/snowflake/bulk_load.hpp"
#include "plugins/snowflake/dialect.hpp"

namespace sluice::snowflake {
namespace {

/// A dead client's locks can last ten minutes, and a waiter should outlast them. Snowflake's own default is 12 hours.
constexpr std::int64_t default_lock_timeout_seconds = 900;

/// With more, the driver creates a temporary stage, which is DDL and might commit half of a load.
constexpr std::size_t most_bound_values = 65'279;

/// The driver takes a PEM file's text in base64. dbt also takes the key without PEM's first and last lines.
std::string encoded_private_key(const Options& options) {
  const std::string key{trim(options.text("private_key"))};
  if (key.starts_with('-')) return arrow::util::base64_encode(key + '\n');
  constexpr std::size_t line_length = 64;
  const std::string label = options.text("private_key_passphrase").empty() ? "PRIVATE KEY" : "ENCRYPTED PRIVATE KEY";
  const std::string body = replace_all(replace_all(key, "\n", ""), "\r", "");
  std::string pem = formatted("-----BEGIN {}-----\n", label);
  for (std::size_t at = 0; at < body.size(); at += line_length) pem += body.substr(at, line_length) + '\n';
  return arrow::util::base64_encode(formatted("{}-----END {}-----\n", pem, label));
}

// https://docs.snowflake.com/en/developer-guide/odbc/odbc-parameters
std::vector<Option> credentials(const Options& options) {
  std::vector<std::string> given{"password", "private_key", "private_key_path", "token"};
  std::erase_if(given, [&](const std::string& key) { return options.text(key).empty(); });
  if (given.size() > 1) {
    throw Error::bad_option(given[1], formatted("and `{}` are two ways to log in; keep one", given[0]));
  }
  if (given.empty()) {
    // With these, the credential is elsewhere: in the data source, or in the odbc table.
    if (options.find("dsn") || options.find("authenticator")) {
      return {{"authenticator", options.text("authenticator")}};
    }
    throw Error::bad_option("password", "is required, unless there is a `private_key_path` or a `token`");
  }
  if (given[0] == "password")
    return {{"pwd", options.text("password")}, {"authenticator", options.text("authenticator")}};
  if (given[0] == "token") {
    return {{"token", options.text("token")}, {"authenticator", options.text("authenticator", "oauth")}};
  }
  if (given[0] == "private_key") {
    return {{"authenticator", options.text("authenticator", "SNOWFLAKE_JWT")},
            {"PRIV_KEY_BASE64", encoded_private_key(options)},
            {"PRIV_KEY_PWD", options.text("private_key_passphrase")}};
  }
  const auto key_file = std::filesystem::path{options.text("project_dir")} / options.text("private_key_path");
  if (std::error_code unreadable; !std::filesystem::exists(key_file, unreadable)) {
    // The message leaves out the path, in case the user pasted the key itself there.
    throw Error::bad_option("private_key_path", "names no file; a relative path starts from the project folder");
  }
  return {{"authenticator", options.text("authenticator", "SNOWFLAKE_JWT")},
          {"PRIV_KEY_FILE", key_file},
          {"PRIV_KEY_FILE_PWD", options.text("private_key_passphrase")}};
}

std::string server_of(const Options& options) {
  if (std::string host = options.text("host"); !host.empty()) return host;
  if (options.find("dsn") && !options.find("account")) return "";
  constexpr std::string_view domain = ".snowflakecomputing.com";
  const std::string account = options.required("account");
  if (account.contains('/')) throw Error::bad_option("account", "is an identifier such as myorg-myaccount, not a URL");
  return to_lower(account).ends_with(domain) ? account : formatted("{}{}", account, domain);
}

std::vector<Option> attributes(const Options& options) {
  std::vector<Option> all{{"server", server_of(options)},
                          {"port", odbc::port_of(options)},
                          {"uid", options.text("user")},
                          {"database", odbc::required_without_dsn(options, "database")},
                          {"schema", options.text("schema")},
                          {"warehouse", options.text("warehouse")},
                          {"role", options.text("role")},
                          {"CLIENT_STORE_TEMPORARY_CREDENTIAL", "true"},
                          {"CLIENT_REQUEST_MFA_TOKEN", "true"},
                          {"USE_PROXY_ENV", "true"},
                          {"CLIENT_SESSION_KEEP_ALIVE", "true"},
                          {"disablePlatformDetection", "true"},
                          {"CLIENT_OUT_OF_BAND_TELEMETRY_ENABLED", "false"}};
  for (Option& each : credentials(options)) all.push_back(std::move(each));
  return all;
}

Column column_of(const odbc::Described& described) {
  Column standard = odbc::standard_column(described);
  const std::string& name = described.type_name;
  switch (standard.kind) {
    case TypeKind::decimal:
      return to_column(standard.name, formatted("NUMBER({},{})", described.size, described.digits));
    case TypeKind::text:
    case TypeKind::binary:
      // VARIANT and its like come as text, under their own names.
      if (!name.contains("CHAR") && !name.contains("BINARY") && name != "TEXT") return to_column(standard.name, name);
      return to_column(standard.name, standard.type);
    default: return standard;
  }
}

odbc::Profile profile(const Options& options) {
  return {.driver = {.names = {"Snowflake ODBC", "SnowflakeDSIIDriver"},
                     .files = {"libsfodbc.so", "libSnowflake.so"},
                     .folders = {"/usr/lib/snowflake/odbc/lib", "/usr/lib64/snowflake/odbc/lib"},
                     .advice = "install Snowflake's ODBC driver "
                               "(https://docs.snowflake.com/en/developer-guide/odbc/odbc-linux)"},
          .attributes = attributes(options),
          .transactions = odbc::Transactions::statements,
          .classify = classify,
          .column = column_of,
          .parameter =
              [](const Column& column) {
                return column.kind == TypeKind::timestamp_tz ? odbc::Parameter{.spell = odbc::with_offset_minutes}
                                                             : odbc::Parameter{};
              },
          .insert_limits = {.rows = 16'384, .parameters = most_bound_values, .long_value_bytes = SIZE_MAX}};
}

/// Values are SQL. An account's or a user's own settings of these would change what Sluice's statements mean.
/// https://docs.snowflake.com/en/sql-reference/parameters
Options session_parameters(const Options& options, bool for_hybrid_tables) {
  const std::string lock_timeout =
      std::to_string(options.integer("lock_timeout_seconds", default_lock_timeout_seconds));
  Options parameters{{{"TIMEZONE", SnowflakeDialect{}.text_literal(options.text("project_timezone", "UTC"))},
                      {"AUTOCOMMIT", "TRUE"},
                      {"LOCK_TIMEOUT", lock_timeout},
                      {"ABORT_DETACHED_QUERY", "TRUE"},
                      {"QUOTED_IDENTIFIERS_IGNORE_CASE", "FALSE"},
                      {"DATE_INPUT_FORMAT", "'AUTO'"},
                      {"TIME_INPUT_FORMAT", "'AUTO'"},
                      {"TIMESTAMP_INPUT_FORMAT", "'AUTO'"}}};
  if (for_hybrid_tables) {
    parameters.set("HYBRID_TABLE_LOCK_TIMEOUT", lock_timeout);
    parameters.set("READ_LATEST_WRITES", "TRUE");
  }
  for (const auto& [key, value] : options.table("session").entries) {
    const std::string name = to_upper(key);
    if (!is_plain_identifier(name)) throw Error::bad_option("session." + key, "is not the name of a session parameter");
    if (name == "TIMEZONE" || name == "AUTOCOMMIT") {
      throw Error::bad_option("session." + key, name == "TIMEZONE"
                                                    ? "is the project's `timezone`; set that, and remove this"
                                                    : "is set by Sluice, whose guarantees rest on it; remove it");
    }
    const bool bare = parse_integer(value) || value == "true" || value == "false";
    parameters.set(name, bare ? value : SnowflakeDialect{}.text_literal(value));
  }
  return parameters;
}

/// Thrown in place of reading a result whose zoned timestamps would arrive in the session's zone, with no offset.
struct ZonedResult : std::exception {
  explicit ZonedResult(std::vector<Column> described) : columns{std::move(described)} {}
  std::vector<Column> columns;
};

/// The ORDER BY that ends the query, by position. Empty unless it sorts by columns of the result.
std::string same_order(const std::string& query, const std::vector<Column>& columns) {
  const std::vector<ddl::Token> tokens = ddl::tokenize(query, sql_rules);
  const ddl::Tokens clause = ddl::skip(ddl::from_first(tokens, {"order"}), {"order", "by"});
  std::vector<std::string> keys;
  for (const ddl::Tokens key :
       ddl::split_at(clause.first(clause.size() - ddl::from_first(clause, {"limit"}).size()), ",")) {
    const Column* column = find_column(columns, key.front().value);
    if (column == nullptr || !ddl::skip(key.subspan(1), {"asc", "desc", "nulls", "first", "last"}).empty()) return "";
    keys.push_back(formatted("{} {}", column - columns.data() + 1, ddl::text_of(query, key.subspan(1))));
  }
  return keys.empty() ? "" : " ORDER BY " + join(keys, ", ");
}

/// A query that reads the second-to-last result again, with its zoned timestamps as plain ones in UTC, which no driver
/// shifts. RESULT_SCAN does not evaluate the query again, and need not keep its order.
/// https://docs.snowflake.com/en/sql-reference/functions/result_scan
std::string reread_in_utc(const std::vector<Column>& columns) {
  int position = 0;
  const auto value = [&](const Column& column) {
    ++position;
    if (column.kind != TypeKind::timestamp_tz) return formatted("${}", position);
    return formatted("CAST(CONVERT_TIMEZONE('UTC', ${}) AS TIMESTAMP_NTZ({}))", position, column.scale);
  };
  return formatted("SELECT {} FROM TABLE(RESULT_SCAN(LAST_QUERY_ID(-2)))", join(columns, ", ", value));
}

class SnowflakeConnection final : public odbc::Connection {
 public:
  /// The `session` table is checked before the login.
  SnowflakeConnection(const Options& options, Options parameters)
      : odbc::Connection{profile(options), options}, options_{options}, unsent_{std::move(parameters)} {}

  std::vector<Column> describe(const std::string& query) override {
    const std::string rows = Dialect::derived_table(without_terminator(query));
    execute(formatted("SELECT * FROM {} WHERE 1 = 0 LIMIT 0", rows), Step::read);
    return last_result_columns();
  }

  Rows fetch(const std::string& query) override {
    return read_in_utc(query, [&](const std::string& sql) { return odbc::Connection::fetch(sql); });
  }

  std::unique_ptr<RowStream> query(const std::string& query) override {
    return read_in_utc(query, [&](const std::string& sql) { return odbc::Connection::query(sql); });
  }

  // What one INSERT can carry is quicker that way. A hybrid table has no stage, and VARIANT and its like no Parquet
  // type.
  std::int64_t load(const Relation& relation, const std::string& table_sql, const std::vector<Column>& columns,
                    std::unique_ptr<RowStream> rows) override {
    PeekedRows peeked = peek(std::move(rows), most_bound_values / columns.size());
    if (peeked.is_whole || std::ranges::contains(columns, TypeKind::other, &Column::kind) ||
        dialect_.describe_tables(*this, {relation}, Detail::no_columns).front().hybrid) {
      return odbc::Connection::load(relation, table_sql, columns, std::move(peeked.rows));
    }
    // Parquet's instants take the session's offset, where bound ones have +00:00. The next statement restores the zone.
    const auto is_zoned = [](const Column& column) { return column.type.starts_with("TIMESTAMP_TZ"); };
    if (!options_.find("project_timezone") || std::ranges::none_of(columns, is_zoned))
      return load_parquet(*this, dialect_, relation, columns, std::move(peeked.rows));
    const boost::scope::scope_exit restore{[&] { has_left_zone_ = true; }};
    set_zone("UTC");
    return load_parquet(*this, dialect_, relation, columns, std::move(peeked.rows));
  }

  // A login succeeds without a role, warehouse or database that the user may not use.
  Capabilities refine(const Capabilities& declared) override {
    const Row current = fetch("SELECT CURRENT_ROLE(), CURRENT_WAREHOUSE(), CURRENT_DATABASE()").at(0);
    std::size_t position = 0;
    for (const std::string_view key : {"role", "warehouse", "database"}) {
      const std::string wanted = options_.text(key);
      const std::string found = current.at(position++).value_or("");
      const bool switched = key == "warehouse" && !model_warehouse_.empty();
      if (wanted.empty() || switched || equals_ignoring_case(found, dialect_.exact(wanted))) continue;
      throw Error::bad_option(key, formatted("is {}, which does not exist or which this user may not use", wanted));
    }
    Capabilities capabilities = declared;
    capabilities.stale_reads =
        options_.find("global_read_consistency") ? !options_.flag("global_read_consistency") : !reads_are_global(*this);
    return capabilities;
  }

 private:
  template <class Read>
  auto read_in_utc(const std::string& query, const Read& read) -> decltype(read(query)) {
    reread_columns_.clear();
    try {
      return read(query);
    } catch (const ZonedResult& result) {
      reread_columns_ = result.columns;
    }
    return read(reread_in_utc(reread_columns_) + same_order(query, reread_columns_));
  }

  // The comment goes last, because Snowflake drops a leading one from its query history.
  [[nodiscard]] std::string decorate(const std::string& sql) const override {
    const Label& label = current_label();
    const bool named = sql == "BEGIN" && !label.invocation_id.empty();
    return formatted("{}{}\n{}", without_terminator(sql), named ? " NAME " + transaction_name(label.invocation_id) : "",
                     label_comment(label));
  }

  void prepare_session() override {
    send_parameters();
    use_model_warehouse();
    if (has_left_zone_) set_zone(options_.text("project_timezone"));
  }

  void set_zone(const std::string& zone) {
    execute("ALTER SESSION SET TIMEZONE = " + dialect_.text_literal(zone), Step::define);
    has_left_zone_ = false;
  }

  /// A new session's settings and its tag share one round trip. The tag names only the run, since each change
  /// would cost a statement. The comment on each statement names the model and the batch.
  void send_parameters() {
    const Label& label = current_label();
    const std::string tag = label_json({.invocation_id = label.invocation_id});
    if (tag == tag_ || (label.invocation_id.empty() && !tag_.empty())) return;
    try {
      alter_session(unsent_, tag);
    } catch (const Error& error) {
      // An account that has no hybrid tables may not know their parameters.
      if (error.kind != ErrorKind::fatal || unsent_.entries.empty()) throw;
      alter_session(session_parameters(options_, false), tag);
    }
    unsent_ = {};
    tag_ = tag;
  }

  void alter_session(Options parameters, const std::string& tag) {
    constexpr std::size_t longest_tag = 2000;
    const bool users_own = std::ranges::any_of(
        options_.entries, [](const Option& each) { return equals_ignoring_case(each.key, "session.query_tag"); });
    if (!users_own)
      parameters.set("QUERY_TAG", dialect_.text_literal(tag.size() <= longest_tag ? tag : label_json({})));
    if (parameters.entries.empty()) return;
    const auto assignment = [](const Option& each) { return formatted("{} = {}", each.key, each.value); };
    const std::string sql = "ALTER SESSION SET " + join(parameters.entries, ", ", assignment);
    try {
      execute(sql, Step::define);
    } catch (Error& error) {
      error.statement = sql;  // Otherwise the error would show the statement that this one precedes.
      throw;
    }
  }

  void use_model_warehouse() {
    const std::string wanted = current_label().options.text("snowflake_warehouse");
    if (wanted == model_warehouse_) return;
    if (model_warehouse_.empty()) own_warehouse_ = fetch("SELECT CURRENT_WAREHOUSE()").at(0).at(0).value_or("");
    const std::string name = wanted.empty() ? own_warehouse_ : dialect_.exact(wanted);
    // A session cannot go back to having no warehouse, so this asks for a retry on a new session.
    if (name.empty())
      throw Error{ErrorKind::transient, "this session keeps another model's warehouse; set `warehouse`"};
    try {
      execute("USE WAREHOUSE " + dialect_.quote(name), Step::define);
    } catch (const Error& error) {
      // Callers would take not_found for a missing table.
      if (error.kind != ErrorKind::not_found) throw;
      throw Error{
          ErrorKind::fatal,
          formatted("warehouse {} does not exist, or this role may not use it; check snowflake_warehouse", name),
          error.native_code};
    }
    model_warehouse_ = wanted;
  }

  // The driver describes TIMESTAMP_NTZ, TIMESTAMP_LTZ and TIMESTAMP_TZ alike, so the server is asked.
  // https://docs.snowflake.com/en/developer-guide/odbc/odbc-api, "Custom SQL data types"
  void correct_columns(std::vector<Column>& columns) override {
    if (!reread_columns_.empty()) {
      columns = std::exchange(reread_columns_, {});
      return;
    }
    if (!std::ranges::contains(columns, TypeKind::timestamp, &Column::kind)) return;
    const std::vector<Column> exact = last_result_columns();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].kind == TypeKind::timestamp) columns[i] = exact.at(i);
    }
    if (options_.find("project_timezone") && std::ranges::contains(columns, TypeKind::timestamp_tz, &Column::kind)) {
      throw ZonedResult{columns};
    }
  }

  std::vector<Column> last_result_columns() { return to_columns(fetch("DESCRIBE RESULT LAST_QUERY_ID()")); }

  Options options_;
  SnowflakeDialect dialect_;
  Options unsent_;
  std::string tag_;
  bool has_left_zone_ = false;
  std::vector<Column> reread_columns_;  // Of the result that is about to be read again in UTC.
  /// The model's own warehouse while that is in use, and the one to return to.
  std::string model_warehouse_;
  std::string own_warehouse_;
};

}  // namespace

// By native code, since one SQLSTATE covers cancels, timeouts and locks alike.
ErrorKind classify(const odbc::Diagnostic& diagnostic) {
  switch (diagnostic.native_code) {
    case 604: return ErrorKind::cancelled;
    case 625: return ErrorKind::lock;  // Too many waiters, or a lock timeout.
    case 2003:
    case 2043: return ErrorKind::not_found;
    case 90232:   // The transaction was aborted from outside.
    case 390111:  // The session is gone, or its tokens have expired.
    case 390112:
    case 390114: return ErrorKind::transient;
    case 630:     // A statement timeout, which a retry would only pay for again.
    case 390100:  // Refused logins. Retrying them locks the user out.
    case 390303:
    case 390318: return ErrorKind::fatal;
    default:
      // Snowflake documents no code for a deadlock.
      return to_lower(diagnostic.message).contains("deadlock") ? ErrorKind::lock : odbc::standard_kind(diagnostic);
  }
}

// https://docs.snowflake.com/en/sql-reference/transactions, "Read consistency across sessions"
bool reads_are_global(Connection& connection) {
  try {
    const Rows shown = connection.fetch("SHOW PARAMETERS LIKE 'READ_CONSISTENCY_MODE' IN ACCOUNT");
    return !shown.empty() && equals_ignoring_case(shown.front().at(1).value_or(""), "GLOBAL");
  } catch (const Error& error) {
    // A role that may not see the account's parameters gets the safe answer.
    if (error.kind != ErrorKind::fatal && error.kind != ErrorKind::not_found) throw;
    return false;
  }
}

std::unique_ptr<Connection> connect(const Options& options) {
  return std::make_unique<SnowflakeConnection>(options, session_parameters(options, true));
}

}  // namespace sluice::snowflake
