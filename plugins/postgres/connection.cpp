#include "plugins/postgres/connection.hpp"

#include <ranges>

#include <sluice/sdk/dialect.hpp>
#include <sluice/sdk/text.hpp>

#include "plugins/odbc/connection.hpp"
#include "plugins/odbc/result.hpp"
#include "plugins/postgres/cursor_stream.hpp"
#include "plugins/postgres/profile.hpp"
#include "plugins/postgres/syntax.hpp"

namespace sluice::postgres {
namespace {

std::string derived_table(std::string_view query) { return Dialect::derived_table(odbc::without_terminator(query)); }

/// The query's rows as `sluice_rows`, beside NULLs of the same types as `sluice_types`. The union hides which table a
/// column is from, or the driver would look that table up, and remember it for too long.
std::string with_typed_nulls(std::string_view query) {
  return derived_table(query) +
         " LEFT JOIN LATERAL (SELECT sluice_rows.* UNION ALL SELECT sluice_rows.*) sluice_types ON false";
}

/// Names the columns of a derived table by position, since their own names may repeat.
std::string numbered_columns(std::size_t count) {
  return join(std::views::iota(std::size_t{0}, count), ", ", [](std::size_t i) { return formatted("c{}", i); });
}

/// Inside a string, the driver leaves a statement alone.
std::string executed_from_string(const std::string& sql) {
  return code_block("n bigint;", formatted("EXECUTE {}; GET DIAGNOSTICS n = ROW_COUNT; "
                                           "PERFORM set_config('sluice.rows', n::text, false);",
                                           quoted_text(sql)));
}

std::string declare_cursor(std::string_view name, const std::string& query) {
  const std::string sql = formatted("DECLARE {} NO SCROLL CURSOR FOR {}", name, query);
  return has_odbc_syntax(sql) ? executed_from_string(sql) : sql;
}

/// The server names a result column's type without its size, and the driver gives the size.
std::string with_size(const std::string& type, const odbc::Described& described) {
  const bool sized_text = described.size > 0 && described.size <= longest_varchar;
  if (type == "character varying" && sized_text) return formatted("{}({})", type, described.size);
  if (type == "bpchar" && sized_text) return formatted("character({})", described.size);
  if (type == "numeric" && described.sql_type == SQL_NUMERIC) {
    // The scale is an 11-bit signed number, which the driver reads as unsigned.
    constexpr int scale_range = 2048;
    const int scale = described.digits < scale_range / 2 ? described.digits : described.digits - scale_range;
    return formatted("numeric({},{})", described.size, scale);
  }
  constexpr int full_precision = 6;
  const bool timed = described.sql_type == SQL_TYPE_TIME || described.sql_type == SQL_TYPE_TIMESTAMP;
  if (!timed || described.digits == full_precision) return type;
  return std::string{type}.insert(type.find(' '), formatted("({})", described.digits));
}

/// A row as one value. The driver then cannot rewrite dates, times and UUIDs, silently turning infinity into 9999 and
/// 44 BC into 44, and its cost for each value is paid once a row.
std::string as_record(const std::vector<Column>& columns) {
  const auto cell = [&](std::size_t i) {
    return columns[i].kind == TypeKind::binary ? formatted("encode(c{}, 'hex')", i) : formatted("c{}", i);
  };
  return formatted("ROW({})", join(std::views::iota(std::size_t{0}, columns.size()), ", ", cell));
}

class PostgresConnection final : public odbc::Connection {
 public:
  explicit PostgresConnection(const Options& options) : odbc::Connection{profile_for(options), options} {}

  std::int64_t execute(const std::string& sql, Step step) override {
    try {
      if (!has_odbc_syntax(sql)) return odbc::Connection::execute(sql, step);
      odbc::Connection::execute(executed_from_string(sql), step);
      return to_integer(odbc::Connection::fetch("SHOW sluice.rows").at(0).at(0));
    } catch (Error& error) {
      if (transaction_is_open()) throw;
      if (channel().lost()) {
        error.kind = ErrorKind::outcome_unknown;
      } else if (step == Step::user) {
        rollback();  // A hook may have begun a transaction of its own, which would now refuse every statement.
      }
      throw;
    }
  }

  // Each row comes as one text, out of the driver's reach, after NULLs that show the columns' types. So one round trip
  // is enough, where casting each column would need a description first.
  Rows fetch(const std::string& query) override {
    auto [described, rows] =
        select(formatted("SELECT sluice_types.*, ROW(sluice_rows.*)::text FROM {}", with_typed_nulls(query)));
    RecordSplitter splitter{described.size() - 1};
    for (Row& row : rows) {
      const std::string record = row.back().value_or("");
      splitter.clear();
      splitter.add(record);
      row.pop_back();
      for (std::size_t i = 0; i < row.size(); ++i) row[i] = splitter.column(i).front();
      for (const auto& [cell, column] : std::views::zip(row, described)) {
        if (cell && column.sql_type == SQL_BIT) cell = cell == "t" ? "true" : "false";
        if (cell && column.sql_type == SQL_LONGVARBINARY) cell->erase(0, std::string_view{"\\x"}.size());
      }
    }
    return std::move(rows);
  }

  std::vector<Column> describe(const std::string& query) override {
    const std::string nothing = formatted("SELECT sluice_types.* FROM {} LIMIT 0", with_typed_nulls(query));
    const std::vector<odbc::Described> described = select(nothing).described;
    if (described.empty()) return {};
    // COALESCE with NULL turns a domain into the type that it is made of.
    const std::string type_list = join(std::views::iota(std::size_t{0}, described.size()), ", ",
                                       [](std::size_t i) { return formatted("pg_typeof(COALESCE(c{}, NULL))", i); });
    const Rows types =
        select(formatted("SELECT format_type(id, -1), (SELECT typtype::text FROM pg_type WHERE oid = id) FROM unnest(("
                         "SELECT ARRAY[{}] FROM (SELECT) one LEFT JOIN ({}) no_rows ({}) ON false)) id",
                         type_list, nothing, numbered_columns(described.size())))
            .rows;
    std::vector<Column> columns;
    for (const auto& [column, type] : std::views::zip(described, types)) {
      columns.push_back(to_column(column.name, with_size(type.at(0).value_or(""), column), type.at(1) == "e"));
    }
    return columns;
  }

  std::unique_ptr<RowStream> query(const std::string& query) override {
    // Describing inside the transaction takes the locks that keep the columns as they are.
    begin();
    try {
      std::vector<Column> columns = describe(query);
      execute(declare_cursor(stream_cursor, formatted("SELECT {} FROM {} ({})", as_record(columns),
                                                      derived_table(query), numbered_columns(columns.size()))),
              Step::read);
      return read_cursor(*this, channel(), std::move(columns), comment_);
    } catch (const Error&) {
      if (!channel().lost()) rollback();
      throw;
    }
  }

  void label(const Label& label) override {
    comment_ = odbc::label_comment(label);
    if (label.invocation_id.empty() || label.invocation_id == named_after_) return;
    // Once in a session's life, so that `recover` can find it.
    select(formatted("SELECT set_config('application_name', {}, false)",
                     quoted_text(application_name(label.invocation_id))));
    named_after_ = label.invocation_id;
  }

 private:
  struct Selected {
    std::vector<odbc::Described> described;
    Rows rows;
  };

  [[nodiscard]] std::string decorate(const std::string& sql) const override {
    return formatted("{} {}", comment_, sql);
  }

  Selected select(const std::string& query) {
    channel().forget_cancel();
    odbc::Statement statement{channel()};
    if (has_odbc_syntax(query)) {
      statement.run(
          decorate(declare_cursor("sluice_fetch", query) + "; FETCH ALL FROM sluice_fetch; CLOSE sluice_fetch"));
      statement.next_result();
    } else {
      statement.run(decorate(query));
    }
    return {statement.describe(), odbc::Result{statement}.read_all()};
  }

  std::string comment_ = odbc::label_comment({});
  std::string named_after_;
};

}  // namespace

std::unique_ptr<Connection> connect(const Options& options) { return std::make_unique<PostgresConnection>(options); }

std::string application_name(std::string_view invocation_id) { return formatted("sluice {}", invocation_id); }

bool has_state(const Error& error, std::string_view sqlstate) {
  return std::string_view{error.what()}.ends_with(formatted("(SQLSTATE {})", sqlstate));
}

}  // namespace sluice::postgres
