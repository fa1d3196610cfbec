#include "plugins/postgres/connection.hpp"

#include <ranges>
#include <utility>

#include <sluice/rows/load.hpp>
#include <sluice/rows/spelling.hpp>
#include <sluice/sdk/label.hpp>
#include <sluice/sdk/text.hpp>

#include "plugins/postgres/client.hpp"
#include "plugins/postgres/copy_in.hpp"
#include "plugins/postgres/copy_out.hpp"
#include "plugins/postgres/describe.hpp"
#include "plugins/postgres/hidden_rows.hpp"
#include "plugins/postgres/login.hpp"
#include "plugins/postgres/replica_identity.hpp"
#include "plugins/postgres/settings.hpp"
#include "plugins/postgres/snapshot_check.hpp"
#include "plugins/postgres/syntax.hpp"

namespace sluice::postgres {
namespace {

constexpr std::string_view read_committed = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED";
constexpr std::string_view repeatable_read = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ";
constexpr std::string_view fence_alarm = "sluice_fenced";
// Shown in place of its text, which would hide the message.
constexpr std::string_view own_block = "a PL/pgSQL block of Sluice's own";

constexpr int oldest_version = 12;
constexpr int first_with_transaction_timeout = 17;

constexpr Oid boolean_type = 16;
constexpr Oid bytea_type = 17;
constexpr Oid zoned_timestamp_type = 1184;

std::string set_name(std::string_view name) { return "SET LOCAL application_name = " + quoted_text(name); }

/// VACUUM, CREATE INDEX CONCURRENTLY and procedures that commit must be alone in their request.
bool must_run_alone(const Error& error, const std::string& sql) {
  return (has_state(error, "25001") || has_state(error, "2D000")) && split_at(tokenize(sql), ";").size() == 1;
}

/// Spells a zoned timestamp in UTC, as a session in UTC would. False if only the server can respell the value: a year
/// outside 1 to 9999, or an array, range or row that may hold a timestamp.
bool respell_in_utc(std::string& value, Oid type) {
  if (type != zoned_timestamp_type) return value.find_first_of("{[(") != 0 || !value.contains(':');
  if (value.find_first_of("+-", value.find(' ')) == std::string::npos) return true;
  const std::string utc = rows::canonical({.kind = TypeKind::timestamp_tz}, value);
  if (!utc.ends_with("+00:00")) return false;
  value = utc.substr(0, utc.rfind(':'));
  return true;
}

// The statements of one request share a transaction. So the settings go first in each request that is outside a
// transaction, which costs no round trip and leaves nothing in the session. BEGIN, and statements whose answer nobody
// waits for, travel with the next request too.
class PostgresConnection final : public Connection {
 public:
  explicit PostgresConnection(const Options& options)
      : client_{login_parameters(options)},
        settings_{transaction_settings(options)},
        zone_{time_zone(options)},
        read_only_{options.flag("read_only")} {
    if (version() < oldest_version) {
      throw Error{ErrorKind::fatal, formatted("the server is PostgreSQL {}, and Sluice needs {} or later",
                                              client_.reported("server_version"), oldest_version)};
    }
    settings_.push_back(set_name("sluice"));
    settle_session();
  }

  void cancel() noexcept override { client_.cancel(); }

  std::int64_t execute(const std::string& sql, Step step) override {
    try {
      return execute_with_settings(step == Step::remove ? with_survivor_check(sql) : sql, step);
    } catch (Error& error) {
      if (is_code_block(sql)) error.statement = own_block;
      if (in_transaction_) throw;
      if (client_.lost()) {
        error.kind = ErrorKind::outcome_unknown;
      } else if (client_.is_in_transaction()) {
        send("ROLLBACK");  // A hook has begun one of its own, which would now refuse every statement.
      }
      throw;
    }
  }

  void queue(const std::string& sql, Step step) override {
    queued_.push_back(step == Step::remove ? with_survivor_check(sql) : sql);
  }

  bool pass_fence(const std::string& update) override {
    queue(
        formatted("WITH passed AS ({} RETURNING 1) SELECT CASE count(*) WHEN 1 THEN '1' ELSE '{}' END::int FROM passed",
                  update, fence_alarm),
        Step::fence);
    return true;
  }

  void begin() override { in_transaction_ = begin_is_unsent_ = true; }

  void commit() override {
    const std::string first = queued_.empty() ? "COMMIT" : queued_.front();
    try {
      queued_.emplace_back("COMMIT");
      send_queued();
    } catch (Error& error) {
      error.statement = is_code_block(first) ? std::string{own_block} : first;
      if (client_.lost()) error.kind = ErrorKind::outcome_unknown;
      if (!std::string_view{error.what()}.contains(fence_alarm)) throw;
      throw Error{ErrorKind::fenced, "another run has taken over this model, so nothing more was written"};
    }
    in_transaction_ = false;
  }

  void rollback() override {
    queued_.clear();
    in_transaction_ = false;
    begin_is_unsent_ = false;
    if (client_.is_in_transaction()) send("ROLLBACK");
  }

  // COPY passes over rules, and is refused under row security. There the rows go through a temporary table.
  std::int64_t append(const Relation& /*relation*/, const std::string& table_sql, const std::vector<Column>& columns,
                      std::unique_ptr<RowStream> rows) override {
    rows::Reader reader{std::move(rows)};
    rows::check_column_count(reader, table_sql, columns);
    const std::string is_plain =
        formatted("SELECT NOT (relhasrules OR row_security_active(oid)) FROM pg_class WHERE oid = {}::regclass",
                  quoted_text(table_sql));
    if (select(is_plain).rows().at(0).at(0) == "t") return copy_in(client_, comment_, table_sql, columns, reader);
    copy_in(client_, formatted("{} CREATE TEMP TABLE sluice_load (LIKE {}) ON COMMIT DROP;", comment_, table_sql),
            "sluice_load", columns, reader);
    return send(formatted("INSERT INTO {} TABLE sluice_load", table_sql));
  }

  Rows fetch(const std::string& query) override {
    const Result result = select(with_snapshot_check(query), snapshot_.empty() ? 0 : 1);
    const std::vector<Result::Field> fields = result.fields();
    Rows rows = result.rows();
    for (Row& row : rows) {
      for (const auto& [cell, field] : std::views::zip(row, fields)) {
        if (cell && field.type == boolean_type) cell = cell == "t" ? "true" : "false";
        if (cell && field.type == bytea_type) cell->erase(0, std::string_view{"\\x"}.size());
      }
    }
    if (zone_ != "UTC" && !is_catalog_read(query)) respell_times(query, fields, rows);
    return rows;
  }

  std::vector<Column> describe(const std::string& query) override {
    return describe_query(query, [this](const std::string& sql) { return select(catalog_read(sql)); });
  }

  std::unique_ptr<RowStream> query(const std::string& query) override {
    // Describing inside the transaction takes the locks that keep the columns as they are.
    begin();
    try {
      std::vector<Column> columns = describe(query);
      if (columns.empty()) throw Error{ErrorKind::fatal, "the query gives no columns"};
      client_.start_copy(formatted("{} {}; COMMIT", comment_, with_snapshot_check(copy_out_sql(query, columns))));
      return read_copy(client_, std::move(columns), [this] { end_quietly(); });
    } catch (const Error&) {
      end_quietly();
      throw;
    }
  }

  std::string hold_snapshot() override {
    begin_is_unsent_ = false;
    in_transaction_ = true;
    try {
      return select(formatted("BEGIN; {}; {}; SET LOCAL idle_in_transaction_session_timeout = 0; {}"
                              "SELECT pg_export_snapshot()",
                              repeatable_read, join(settings_, "; "),
                              version() >= first_with_transaction_timeout ? "SET LOCAL transaction_timeout = 0; " : ""))
          .rows()
          .at(0)
          .at(0)
          .value_or("");
    } catch (const Error&) {
      end_quietly();
      throw;
    }
  }

  void label(const Label& label) override {
    comment_ = label_comment(label);
    snapshot_ = label.snapshot;
    // `recover` finds a dead run's transactions by this name.
    if (!label.invocation_id.empty()) settings_.back() = set_name(application_name(label.invocation_id));
  }

 private:
  [[nodiscard]] std::int64_t version() const {
    const std::string text = client_.reported("server_version");
    return parse_integer(text.substr(0, text.find_first_not_of("0123456789"))).value_or(oldest_version);
  }

  [[nodiscard]] std::string with_snapshot_check(const std::string& query) const {
    return snapshot_.empty() ? query : formatted("{}\n; {}", query, snapshot_check());
  }

  /// PgBouncer keeps these for each client, so they reach no other client even in transaction mode. Most servers have
  /// them already, which spares a round trip.
  void settle_session() {
    const std::string zone = client_.reported("TimeZone");
    if ((zone == zone_ || zone == "Etc/" + zone_) && client_.reported("DateStyle") == "ISO, MDY" &&
        client_.reported("standard_conforming_strings") == "on")
      return;
    client_.run(formatted("SET TimeZone = {}; SET DateStyle = 'ISO, MDY'; SET standard_conforming_strings = on",
                          quoted_text(zone_)));
  }

  void end_quietly() noexcept {
    try {
      rollback();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next statement reports the broken link
    }
  }

  /// What must go first in the next request.
  std::vector<std::string> take_preamble() {
    std::vector<std::string> preamble;
    if (!in_transaction_ || std::exchange(begin_is_unsent_, false)) {
      if (in_transaction_) preamble = {"BEGIN", std::string{snapshot_.empty() ? read_committed : repeatable_read}};
      if (!in_transaction_ && !snapshot_.empty()) preamble = {std::string{repeatable_read}};
      if (!snapshot_.empty()) preamble.push_back("SET TRANSACTION SNAPSHOT " + quoted_text(snapshot_));
      preamble.insert(preamble.end(), settings_.begin(), settings_.end());
    }
    std::ranges::move(std::exchange(queued_, {}), std::back_inserter(preamble));
    return preamble;
  }

  void send_queued() { send(join(take_preamble(), "; ")); }

  std::int64_t execute_with_settings(const std::string& sql, Step step) {
    std::vector<std::string> request = take_preamble();
    // A hook may be in a transaction that an earlier hook began, whose isolation level can no longer change.
    if (!in_transaction_ && step != Step::user) request.emplace_back(read_committed);
    request.push_back(sql);
    try {
      return send(join(request, "; "));
    } catch (const Error& error) {
      if (in_transaction_ || read_only_ || !must_run_alone(error, sql)) throw;
      return send(sql);
    }
  }

  std::vector<Result> run(const std::string& request) {
    try {
      return client_.run(formatted("{} {}", comment_, request));
    } catch (const Error& error) {
      if (lacks_replica_identity(error)) {
        if (client_.is_in_transaction()) client_.run("ROLLBACK");
        client_.run(formatted("{}; {}", join(settings_, "; "), set_replica_identity(request, error)));
        throw Error{ErrorKind::transient, error.what()};
      }
      if (snapshot_.empty() || !std::string_view{error.what()}.contains(snapshot_)) throw;
      throw Error{ErrorKind::fatal,
                  "the session that held the source's snapshot has ended; run again, to read all of it from a new one"};
    }
  }

  /// Returns the count of the last statement that has one.
  std::int64_t send(const std::string& request) {
    const std::vector<Result> results = run(request);
    if (request.ends_with(show_rows)) return to_integer(results.back().rows().at(0).at(0));
    std::int64_t rows = -1;
    for (const Result& result : results) rows = result.count() >= 0 ? result.count() : rows;
    return rows;
  }

  /// The result of the last statement, but for the checks that follow it.
  Result select(const std::string& query, std::size_t checks = 0) {
    std::vector<std::string> request = take_preamble();
    request.push_back(query);
    std::vector<Result> results = run(join(request, "; "));
    return std::move(results.at(results.size() - 1 - checks));
  }

  /// Partition values are stored in ledgers, so their spelling must not depend on the project's zone.
  void respell_times(const std::string& query, const std::vector<Result::Field>& fields, Rows& rows) {
    std::vector<Column> columns;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      std::vector<std::string*> left;
      for (Row& row : rows) {
        if (Cell& cell = row[i]; cell && !respell_in_utc(*cell, fields[i].type)) left.push_back(&*cell);
      }
      if (left.empty()) continue;
      if (columns.empty()) columns = describe(query);
      // The server cannot read an anonymous row back.
      if (columns[i].kind == TypeKind::text || columns[i].type == "record" || columns[i].type == "record[]") continue;
      respell_on_server(columns[i], left);
    }
  }

  void respell_on_server(const Column& column, const std::vector<std::string*>& values) {
    std::vector<std::string> request = take_preamble();
    request.push_back(formatted(
        "SET LOCAL TimeZone = 'UTC'; SELECT CAST(v AS {})::text FROM unnest(ARRAY[{}]) v; SET LOCAL TimeZone = {}",
        column.type, join(values, ", ", [](const std::string* value) { return quoted_text(*value); }),
        quoted_text(zone_)));
    const std::vector<Result> results = run(join(request, "; "));
    const Rows spelled = results.at(results.size() - 2).rows();
    for (const auto& [value, row] : std::views::zip(values, spelled)) *value = row.at(0).value_or("");
  }

  Client client_;
  std::vector<std::string> settings_;  // The last one sets the name.
  std::string zone_;
  bool read_only_;
  bool in_transaction_ = false;
  bool begin_is_unsent_ = false;
  std::vector<std::string> queued_;
  std::string snapshot_;
  std::string comment_ = label_comment({});
};

}  // namespace

std::unique_ptr<Connection> connect(const Options& options) {
  try {
    return std::make_unique<PostgresConnection>(options);
  } catch (const Error& error) {
    if (!has_state(error, "22023")) throw;
    throw Error{ErrorKind::fatal, formatted("the server does not know the project's timezone {}; update the server's "
                                            "time zone data, or use an older name for the zone. The cause: {}",
                                            time_zone(options), error.what())};
  }
}

std::string application_name(std::string_view invocation_id) { return formatted("sluice {}", invocation_id); }

bool has_state(const Error& error, std::string_view sqlstate) {
  return std::string_view{error.what()}.ends_with(formatted("(SQLSTATE {})", sqlstate));
}

}  // namespace sluice::postgres
