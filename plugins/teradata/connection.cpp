// What this file says of Teradata comes from its manuals. It was tested on a stand-in, not on Teradata itself.

#include "plugins/teradata/connection.hpp"

#include <algorithm>

#include <sluice/odbc/connection.hpp>
#include <sluice/rows/spelling.hpp>
#include <sluice/sdk/text.hpp>

#include "plugins/teradata/dialect.hpp"
#include "plugins/teradata/dictionary.hpp"

namespace sluice::teradata {
namespace {

// By native code, which the driver negates. SQLSTATEs differ between driver versions. The codes that allow another try
// are from "Responding to Error and Failure Parcels" in the Call-Level Interface reference.
ErrorKind classify(const odbc::Diagnostic& diagnostic) {
  switch (std::abs(diagnostic.native_code)) {
    case 2646: return ErrorKind::out_of_spool;
    case 2631:  // A deadlock.
    case 3598:  // Another session's DDL in the same database.
    case 7423: return ErrorKind::lock;
    case 2639:
    case 2641:
    case 2825:
    case 2828:
    case 2835:
    case 3111:
    case 3120:
    case 8024: return ErrorKind::transient;        // The last is a logon for which the gateway has no session free.
    case 2826: return ErrorKind::outcome_unknown;  // It finished, and a restart lost the answer.
    case 3110: return ErrorKind::cancelled;
    case 3802:
    case 3807: return ErrorKind::not_found;
    case 3156:                           // A workload rule, which would abort it again.
    case 8017: return ErrorKind::fatal;  // A refused logon. Retrying it locks the user out.
    default: return odbc::standard_kind(diagnostic);
  }
}

/// The type of an interval, a period or a zoned time, whose sizes the driver leaves out of its name. An interval's
/// first field is given the most digits: they hold every value, and too few would be an error and not a rounding.
std::string with_sizes(std::string name, int second_digits) {
  // For an interval, newer drivers give its length in place of its digits. That too tells two types apart.
  if (second_digits > 6) return formatted("{} /* {} characters */", name, second_digits);
  const auto insert_after = [&](std::string_view word, std::size_t at, const std::string& sizes) {
    if (at != std::string::npos && !name.substr(at + word.size()).starts_with('('))
      name.insert(at + word.size(), sizes);
  };
  const std::string digits = formatted("({})", second_digits);
  if (name.starts_with("INTERVAL ")) {
    const std::string first = split(name, ' ').at(1);
    insert_after(" TO SECOND", name.find(" TO SECOND"), digits);
    if (!first.contains('('))
      insert_after(first, name.find(first), first == "SECOND" ? formatted("(4,{})", second_digits) : "(4)");
  } else {
    insert_after(name.contains("TIMESTAMP") ? "TIMESTAMP" : "TIME", name.find("TIME"), digits);
  }
  return name;
}

Column column_of(const odbc::Described& described) {
  Column column = odbc::standard_column(described);
  const std::string name = to_upper(described.type_name);
  if (name.starts_with("PERIOD") || name.starts_with("INTERVAL") || name.starts_with("TIME WITH")) {
    return {.name = column.name, .type = with_sizes(replace_all(name, "_", " "), described.digits)};
  }
  if (name.starts_with("TIMESTAMP") && name.ends_with("ZONE")) {
    // Where the driver calls it text, only the width tells the digits: 25 characters have none.
    const int digits = column.kind == TypeKind::timestamp
                           ? described.digits
                           : static_cast<int>(std::clamp<std::int64_t>(described.size - 26, 0, 6));
    return {column.name, formatted("TIMESTAMP({}) WITH TIME ZONE", digits), TypeKind::timestamp_tz, Column::unlimited,
            digits};
  }
  // The driver calls a NUMBER of no stated precision a double, which would round its 38 digits.
  if (name == "NUMBER" && column.kind == TypeKind::floating) return {column.name, "NUMBER", TypeKind::decimal};
  if (column.kind == TypeKind::text && column.length <= longest_varchar && (name.contains("CHAR") || name == "CLOB")) {
    column.type += " CHARACTER SET UNICODE";
  }
  return column;
}

// Values go as text. Teradata would read a date by its column's FORMAT, and only 15 digits of a float.
odbc::Parameter parameter_for(const Column& column) {
  const std::string cast = formatted("CAST(? AS {})", column.type);
  switch (column.kind) {
    case TypeKind::integer:
      return {.spell = [](const std::string& value) { return value == "true" ? "1" : value == "false" ? "0" : value; }};
    case TypeKind::floating:
      return {.sql_type = SQL_DOUBLE, .spell = [column](std::string value) {
                if (value == "nan" || value.ends_with("inf"))
                  throw rows::inexact(column, value, "Teradata's FLOAT lacks");
                return value;
              }};
    case TypeKind::date: return {.sql_type = SQL_TYPE_DATE};
    case TypeKind::time:
    case TypeKind::timestamp: return {.marker = cast};
    case TypeKind::timestamp_tz: return {.marker = cast, .spell = odbc::with_offset_minutes};
    default: return {};
  }
}

// The keys are those of the ODBC Driver for Teradata User Guide.
odbc::Profile profile(const Options& options) {
  const std::string mechanism = options.text("logmech");
  const auto credential = [&](std::string_view key) {
    return mechanism.empty() ? odbc::required_without_dsn(options, key) : options.text(key);
  };
  return {
      .driver = {.names = {"Teradata Database ODBC Driver", "Teradata"},
                 .files = {"tdataodbc_sb64.so"},
                 .folders = {"/opt/teradata/client/ODBC_64/lib"},
                 .advice = "install Teradata's ODBC driver for Linux (https://downloads.teradata.com)"},
      .attributes = {{"DBCName", odbc::required_without_dsn(options, "host")},
                     {"TdmstPortNumber", odbc::port_of(options)},
                     {"UID", credential("user")},
                     {"PWD", credential("password")},
                     {"MechanismName", mechanism},
                     {"DefaultDatabase", options.text("database")},
                     {"UseDataEncryption", "1"},
                     {"MaxRespSize", "1048576"}},
      // In Teradata mode, text is cut and duplicate rows are dropped silently. The default character set is
      // ASCII.
      .pinned = {{"SessionMode", "ANSI"}, {"CharacterSet", "UTF8"}, {"DateTimeFormat", "AAA"}},
      // Even a timestamp without a zone is shifted by the session's. Without pass-through, an emoji is an error.
      .setup = {"SET TIME ZONE INTERVAL '00:00' HOUR TO MINUTE", "SET SESSION CHARACTER SET UNICODE PASS THROUGH ON"},
      .classify = classify,
      .column = column_of,
      .without_rows = [](const std::string& query) { return select_from(query, "*", " WHERE 1 = 0"); },
      .parameter = parameter_for,
      // "Array Requests Limit" in the driver's guide allows 1 MB, and the driver adds bytes of its own.
      .insert_limits = {.bytes = 900'000, .rows = 16'000}};
}

/// `name=value;`, as SET QUERY_BAND takes it.
std::string band_pair(std::string_view name, std::string value) {
  constexpr std::size_t longest_value = 256;
  if (value.empty()) return "";
  std::ranges::replace_if(value, [](char c) { return c == ';' || c == '='; }, '_');
  std::size_t end = std::min(value.size(), longest_value);
  while (end < value.size() && (static_cast<unsigned char>(value[end]) & 0xC0U) == 0x80U) --end;  // Whole characters.
  return formatted("{}={};", name, value.substr(0, end));
}

std::string users_band(const Options& options) {
  // Of 2,048 characters, the rest are for Sluice's own pairs.
  constexpr std::size_t longest_band = 1400;
  std::string band;
  for (const auto& [name, value] : options.table("query_band").entries) {
    band += band_pair(name, value);
    const std::string lower = to_lower(name);
    if (!is_plain_identifier(name) || lower == "applicationname" || lower.starts_with("sluice_")) {
      throw Error::bad_option("query_band." + name, "must be a plain name, and not one that Sluice sets itself");
    }
    if (!band.ends_with(formatted("={};", value)) || band.size() > longest_band) {
      throw Error::bad_option("query_band." + name,
                              "must have 1 to 256 bytes and no ; or =, and all pairs 1,400 bytes");
    }
  }
  return band;
}

class TeradataConnection final : public odbc::Connection {
 public:
  TeradataConnection(const Options& options, std::string users_band)
      : odbc::Connection{profile(options), options}, dialect_{options}, users_band_{std::move(users_band)} {}

  Capabilities refine(const Capabilities& declared) override {
    Capabilities capabilities = declared;
    capabilities.spool_bytes = Dictionary{*this, dialect_}.spool_bytes();
    return capabilities;
  }

  // A failed cast does not quote its text, so a select's alarm is added to the message here. The cast that failed may
  // be the model's own, and the host then meets that error again when it runs the query without the alarm.
  std::int64_t execute(const std::string& sql, Step step) override {
    try {
      return odbc::Connection::execute(sql, step);
    } catch (const Error& error) {
      constexpr std::array bad_character{2620, 2621, 3535};
      const std::size_t end = sql.rfind("' END AS INTEGER) <> 0");
      if (end == std::string::npos || !std::ranges::contains(bad_character, std::abs(error.native_code))) throw;
      const std::size_t start = sql.rfind('\'', end - 1) + 1;
      throw Error{error.kind, formatted("{} ({})", error.what(), sql.substr(start, end - start)), error.native_code};
    }
  }

 private:
  // The comment goes last, because the query log keeps only the first 200 characters by default.
  [[nodiscard]] std::string decorate(const std::string& sql) const override {
    return formatted("{}\n{}", without_terminator(sql), label_comment(current_label()));
  }

  // Never within a transaction, where this would count as its one DDL statement. The band leaves out the batch, so that
  // it seldom changes.
  void prepare_session() override {
    const Label& label = current_label();
    const std::string band = band_pair("ApplicationName", "sluice") +
                             band_pair("sluice_invocation_id", label.invocation_id) +
                             band_pair("sluice_node_id", label.node_id) + users_band_;
    if (band == band_) return;
    execute(formatted("SET QUERY_BAND = {} FOR SESSION", dialect_.text_literal(band)), Step::define);
    band_ = band;
  }

  TeradataDialect dialect_;
  std::string users_band_;
  std::string band_;
};

}  // namespace

std::unique_ptr<Connection> connect(const Options& options) {
  return std::make_unique<TeradataConnection>(options, users_band(options));
}

}  // namespace sluice::teradata
