// An ODBC driver for the stand-in servers, loaded by the real driver manager. It only moves bytes: the server runs the
// statements, converts the values and decides the errors. StandinSocket in the connection string names the
// server, or else STANDIN_SOCKET in the environment does.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <string_view>

#include <boost/locale/encoding_utf.hpp>

#pragma GCC visibility push(default)
#include <sql.h>
#include <sqlext.h>
#include <sqlucode.h>
#pragma GCC visibility pop

#include "tests/plugins/standin/wire.hpp"

namespace {

using sluice::standin::Message;
using sluice::standin::Wire;

struct Handle {
  virtual ~Handle() = default;

  SQLRETURN report(SQLRETURN status, std::string sql_state, std::string text, int code = 0) {
    state = std::move(sql_state);
    message = std::move(text);
    native_code = code;
    return status;
  }

  std::string state;
  std::string message;
  int native_code = 0;
};

/// Each call but those that read diagnostics starts by clearing them.
template <class Kind>
Kind& enter(SQLHANDLE handle) {
  auto* base = static_cast<Handle*>(handle);
  base->state.clear();
  return *static_cast<Kind*>(base);
}

struct Link : Handle {
  /// Leaves the reply, without its status, in `reply`.
  SQLRETURN ask(Handle& caller, const Message& request, Message& reply) {
    reply = wire->ask(request);
    if (reply.empty()) return caller.report(SQL_ERROR, "08S01", "[Stand-in] Communication link failure");
    const auto status = static_cast<SQLRETURN>(std::stoi(*reply.front()));
    if (status == SQL_ERROR) return caller.report(status, *reply.at(1), *reply.at(3), std::stoi(*reply.at(2)));
    reply.erase(reply.begin());
    return status;
  }
  SQLRETURN tell(const Message& request) {
    Message ignored;
    return ask(*this, request, ignored);
  }

  std::string socket_path;
  std::string session_id;
  std::unique_ptr<Wire> wire;
};

struct Description {
  std::string name;
  std::string type_name;
  SQLSMALLINT sql_type;
  SQLLEN size;
  SQLSMALLINT digits;
};

/// A column-wise array of values.
struct Binding {
  SQLSMALLINT c_type;
  char* values;
  SQLLEN capacity;
  SQLLEN* lengths;
};

/// 0 for the types whose length varies.
SQLLEN fixed_width(SQLSMALLINT c_type) {
  switch (c_type) {
    case SQL_C_BIT:
    case SQL_C_STINYINT: return 1;
    case SQL_C_SSHORT: return 2;
    case SQL_C_SLONG:
    case SQL_C_FLOAT: return 4;
    case SQL_C_SBIGINT:
    case SQL_C_DOUBLE: return 8;
    case SQL_C_TYPE_DATE: return sizeof(SQL_DATE_STRUCT);
    case SQL_C_TYPE_TIMESTAMP: return sizeof(SQL_TIMESTAMP_STRUCT);
    default: return 0;
  }
}

SQLLEN terminator_width(SQLSMALLINT c_type) {
  if (c_type == SQL_C_WCHAR) return sizeof(SQLWCHAR);
  return c_type == SQL_C_CHAR ? 1 : 0;
}

SQLLEN stride(const Binding& binding) {
  const SQLLEN width = fixed_width(binding.c_type);
  return width != 0 ? width : binding.capacity;
}

/// Returns how many bytes of the value fitted.
SQLLEN copy_out(std::string_view value, SQLSMALLINT c_type, void* buffer, SQLLEN capacity) {
  const SQLLEN terminator = terminator_width(c_type);
  if (buffer == nullptr || capacity < terminator) return 0;
  SQLLEN count = std::min<SQLLEN>(std::ssize(value), capacity - terminator);
  if (terminator != 0) count -= count % terminator;
  std::memcpy(buffer, value.data(), count);
  std::memset(static_cast<char*>(buffer) + count, 0, terminator);
  return count;
}

template <class Number, class Value>
SQLRETURN give(Number* out, Value value) {
  if (out != nullptr) *out = static_cast<Number>(value);
  return SQL_SUCCESS;
}

SQLRETURN give_wide_text(std::string_view text, void* buffer, SQLLEN capacity_bytes, SQLSMALLINT* length,
                         std::size_t unit = 1) {
  const auto wide = boost::locale::conv::utf_to_utf<char16_t>(std::string{text});
  give(length, wide.size() * unit);
  const std::string_view bytes{reinterpret_cast<const char*>(wide.data()), wide.size() * sizeof(SQLWCHAR)};
  return copy_out(bytes, SQL_C_WCHAR, buffer, capacity_bytes) == std::ssize(bytes) || buffer == nullptr
             ? SQL_SUCCESS
             : SQL_SUCCESS_WITH_INFO;
}

std::string text_of(const SQLWCHAR* text, SQLLEN length) {
  const auto* characters = reinterpret_cast<const char16_t*>(text);
  return boost::locale::conv::utf_to_utf<char>(length == SQL_NTS ? std::u16string{characters}
                                                                 : std::u16string{characters, characters + length});
}

/// What the vendors' drivers make of a narrow call in the C locale.
std::string in_c_locale(std::string text) {
  std::ranges::replace_if(text, [](char c) { return static_cast<unsigned char>(c) > 127; }, '\x1a');
  return text;
}

std::string text_of(const SQLCHAR* text, SQLLEN length) {
  const auto* characters = reinterpret_cast<const char*>(text);
  return length == SQL_NTS ? std::string{characters} : std::string{characters, characters + length};
}

struct Statement : Handle {
  explicit Statement(Link& owner) : link{owner} {}

  [[nodiscard]] std::string id() const { return std::to_string(reinterpret_cast<std::uintptr_t>(this)); }

  SQLRETURN send(const Message& request) {
    close();
    columns.clear();
    Message reply;
    const SQLRETURN status = link.ask(*this, request, reply);
    if (status == SQL_ERROR) return status;
    changed = std::stol(*reply.at(0));
    rows = std::stol(*reply.at(1));
    for (std::size_t i = 2; i < reply.size(); i += 5) {
      columns.push_back({*reply[i], *reply[i + 1], static_cast<SQLSMALLINT>(std::stoi(*reply[i + 2])),
                         std::stol(*reply[i + 3]), static_cast<SQLSMALLINT>(std::stoi(*reply[i + 4]))});
    }
    return status;
  }

  SQLRETURN execute() {
    Message request{"execute", id(), sql, std::to_string(parameters.size())};
    for (const auto& [number, binding] : parameters) {
      request.emplace_back(std::to_string(binding.c_type));
      for (SQLLEN row = 0; row < parameter_rows; ++row) request.push_back(parameter(binding, row));
    }
    const SQLRETURN status = send(request);
    give(parameters_processed, parameter_rows);
    if (parameter_statuses != nullptr) {
      std::fill_n(parameter_statuses, parameter_rows, status == SQL_ERROR ? SQL_PARAM_ERROR : SQL_PARAM_SUCCESS);
    }
    return status;
  }

  static std::optional<std::string> parameter(const Binding& binding, SQLLEN row) {
    const SQLLEN length = binding.lengths != nullptr ? binding.lengths[row] : SQL_NTS;
    if (length == SQL_NULL_DATA) return std::nullopt;
    const SQLLEN width = fixed_width(binding.c_type);
    return text_of(reinterpret_cast<SQLCHAR*>(binding.values + row * stride(binding)), width != 0 ? width : length);
  }

  /// Writes the part of a cell from `offset` on, and moves `offset` past what it wrote.
  SQLRETURN read(SQLUSMALLINT column, SQLLEN row, const Binding& to, SQLLEN& offset) {
    const auto [entry, is_new] = converted.try_emplace({column, to.c_type});
    if (is_new && link.ask(*this, {"column", id(), std::to_string(column - 1), std::to_string(to.c_type)},
                           entry->second) == SQL_ERROR) {
      converted.erase(entry);
      return SQL_ERROR;
    }
    const auto& cell = entry->second.at(row);
    if (!cell) return give(to.lengths, SQL_NULL_DATA);
    const std::string_view rest = std::string_view{*cell}.substr(offset);
    give(to.lengths, rest.size());
    offset += copy_out(rest, to.c_type, to.values, stride(to));
    if (offset == std::ssize(*cell)) return SQL_SUCCESS;
    return report(SQL_SUCCESS_WITH_INFO, "01004", "[Stand-in] String data, right truncated");
  }

  SQLRETURN fetch() {
    position = next;
    next = std::min(rows, position + block_rows);
    offsets.clear();
    give(rows_fetched, next - position);
    SQLRETURN result = position == rows ? SQL_NO_DATA : SQL_SUCCESS;
    for (SQLLEN i = 0; i < next - position; ++i) {
      if (row_statuses != nullptr) row_statuses[i] = SQL_ROW_SUCCESS;
      for (const auto& [column, all] : bound) {
        SQLLEN offset = 0;
        const Binding one{all.c_type, all.values + i * stride(all), all.capacity, all.lengths + i};
        const SQLRETURN status = read(column, position + i, one, offset);
        if (status == SQL_ERROR) return status;
        if (status != SQL_SUCCESS) result = status;
      }
    }
    return result;
  }

  SQLRETURN close() {
    rows = position = next = 0;
    converted.clear();
    return SQL_SUCCESS;
  }

  Link& link;
  std::string sql;
  std::vector<Description> columns;
  SQLLEN changed = -1;
  SQLLEN rows = 0;
  SQLLEN position = 0;
  SQLLEN next = 0;
  std::map<std::pair<SQLUSMALLINT, SQLSMALLINT>, Message> converted;
  /// How far SQLGetData has read each column of this row; -1 once it is all read.
  std::map<SQLUSMALLINT, SQLLEN> offsets;

  std::map<SQLUSMALLINT, Binding> bound;
  SQLLEN block_rows = 1;
  SQLULEN* rows_fetched = nullptr;
  SQLUSMALLINT* row_statuses = nullptr;

  std::map<SQLUSMALLINT, Binding> parameters;
  SQLLEN parameter_rows = 1;
  SQLULEN* parameters_processed = nullptr;
  SQLUSMALLINT* parameter_statuses = nullptr;
};

std::string socket_path_in(const std::string& connection_string) {
  constexpr std::string_view key = "StandinSocket=";
  const std::size_t found = connection_string.find(key);
  if (found == std::string::npos) {
    const char* inherited = std::getenv("STANDIN_SOCKET");  // NOLINT(concurrency-mt-unsafe): nothing here sets it
    return inherited != nullptr ? inherited : "";
  }
  const std::size_t start = connection_string.find_first_not_of('{', found + key.size());
  return connection_string.substr(start, connection_string.find_first_of(";}", start) - start);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): ODBC gives these names

SQLRETURN SQLAllocHandle(SQLSMALLINT kind, SQLHANDLE parent, SQLHANDLE* out) {
  Handle* handle = nullptr;
  switch (kind) {
    case SQL_HANDLE_DBC: handle = new Link; break;
    case SQL_HANDLE_STMT: handle = new Statement{enter<Link>(parent)}; break;
    default: handle = new Handle;
  }
  return give(out, handle);
}

SQLRETURN SQLFreeHandle(SQLSMALLINT /*kind*/, SQLHANDLE handle) {
  delete static_cast<Handle*>(handle);
  return SQL_SUCCESS;
}

SQLRETURN SQLSetEnvAttr(SQLHENV /*environment*/, SQLINTEGER /*name*/, SQLPOINTER /*value*/, SQLINTEGER /*length*/) {
  return SQL_SUCCESS;
}

SQLRETURN SQLDriverConnectW(SQLHDBC handle, SQLHWND /*window*/, SQLWCHAR* text, SQLSMALLINT length, SQLWCHAR* out,
                            SQLSMALLINT capacity, SQLSMALLINT* out_length, SQLUSMALLINT /*completion*/) {
  Link& link = enter<Link>(handle);
  const std::string connection_string = text_of(text, length);
  link.socket_path = socket_path_in(connection_string);
  link.wire = std::make_unique<Wire>(link.socket_path);
  Message reply;
  if (link.ask(link, {"connect", connection_string}, reply) == SQL_ERROR) return SQL_ERROR;
  link.session_id = *reply.at(0);
  return give_wide_text("", out, capacity, out_length);
}

SQLRETURN SQLDisconnect(SQLHDBC handle) {
  Link& link = enter<Link>(handle);
  link.tell({"disconnect"});
  link.wire.reset();
  return SQL_SUCCESS;
}

SQLRETURN SQLGetInfoW(SQLHDBC handle, SQLUSMALLINT name, SQLPOINTER value, SQLSMALLINT capacity, SQLSMALLINT* length) {
  switch (name) {
    case SQL_DRIVER_ODBC_VER: return give_wide_text("03.52", value, capacity, length, sizeof(SQLWCHAR));
    case SQL_CURSOR_COMMIT_BEHAVIOR:
    case SQL_CURSOR_ROLLBACK_BEHAVIOR: return give(static_cast<SQLUSMALLINT*>(value), SQL_CB_PRESERVE);
    // Without SQL_GD_BLOCK, which the vendors' drivers cannot be counted on for.
    case SQL_GETDATA_EXTENSIONS: return give(static_cast<SQLUINTEGER*>(value), SQL_GD_ANY_COLUMN | SQL_GD_ANY_ORDER);
    default: return enter<Link>(handle).report(SQL_ERROR, "HY096", "[Stand-in] Information type out of range");
  }
}

SQLRETURN SQLSetConnectAttrW(SQLHDBC handle, SQLINTEGER name, SQLPOINTER value, SQLINTEGER /*length*/) {
  Link& link = enter<Link>(handle);
  if (name != SQL_ATTR_AUTOCOMMIT || !link.wire) return SQL_SUCCESS;
  return link.tell({"autocommit", value != nullptr ? "on" : "off"});
}

SQLRETURN SQLEndTran(SQLSMALLINT /*kind*/, SQLHANDLE handle, SQLSMALLINT completion) {
  return enter<Link>(handle).tell({"end", completion == SQL_COMMIT ? "COMMIT" : "ROLLBACK"});
}

SQLRETURN SQLSetStmtAttrW(SQLHSTMT handle, SQLINTEGER name, SQLPOINTER value, SQLINTEGER /*length*/) {
  auto& statement = enter<Statement>(handle);
  switch (name) {
    case SQL_ATTR_ROW_ARRAY_SIZE: return give(&statement.block_rows, reinterpret_cast<SQLLEN>(value));
    case SQL_ATTR_ROWS_FETCHED_PTR: return give(&statement.rows_fetched, value);
    case SQL_ATTR_ROW_STATUS_PTR: return give(&statement.row_statuses, value);
    case SQL_ATTR_PARAMSET_SIZE: return give(&statement.parameter_rows, reinterpret_cast<SQLLEN>(value));
    case SQL_ATTR_PARAMS_PROCESSED_PTR: return give(&statement.parameters_processed, value);
    case SQL_ATTR_PARAM_STATUS_PTR: return give(&statement.parameter_statuses, value);
    case SQL_ATTR_NOSCAN: return SQL_SUCCESS;
    default:
      // Zero is the default of the rest: column-wise binding, a forward-only cursor, no timeout.
      return value == nullptr ? SQLRETURN{SQL_SUCCESS}
                              : statement.report(SQL_ERROR, "HYC00", "[Stand-in] Optional feature not implemented");
  }
}

SQLRETURN SQLPrepareW(SQLHSTMT handle, SQLWCHAR* text, SQLINTEGER length) {
  auto& statement = enter<Statement>(handle);
  statement.sql = text_of(text, length);
  return statement.send({"prepare", statement.id(), statement.sql});
}

SQLRETURN SQLExecute(SQLHSTMT handle) { return enter<Statement>(handle).execute(); }

SQLRETURN SQLExecDirectW(SQLHSTMT handle, SQLWCHAR* text, SQLINTEGER length) {
  auto& statement = enter<Statement>(handle);
  statement.sql = text_of(text, length);
  return statement.execute();
}

SQLRETURN SQLExecDirect(SQLHSTMT handle, SQLCHAR* text, SQLINTEGER length) {
  auto& statement = enter<Statement>(handle);
  statement.sql = in_c_locale(text_of(text, length));
  return statement.execute();
}

// Called while another thread is inside the statement, so it uses a socket of its own and leaves no diagnostics.
SQLRETURN SQLCancel(SQLHSTMT handle) {
  const Link& link = static_cast<Statement*>(static_cast<Handle*>(handle))->link;
  const Message reply = Wire{link.socket_path}.ask({"cancel", link.session_id});
  return static_cast<SQLRETURN>(reply.empty() ? SQL_ERROR : std::stoi(*reply.front()));
}

SQLRETURN SQLRowCount(SQLHSTMT handle, SQLLEN* count) { return give(count, enter<Statement>(handle).changed); }

SQLRETURN SQLNumResultCols(SQLHSTMT handle, SQLSMALLINT* count) {
  return give(count, enter<Statement>(handle).columns.size());
}

SQLRETURN SQLDescribeColW(SQLHSTMT handle, SQLUSMALLINT number, SQLWCHAR* name, SQLSMALLINT capacity,
                          SQLSMALLINT* length, SQLSMALLINT* sql_type, SQLULEN* size, SQLSMALLINT* digits,
                          SQLSMALLINT* nullable) {
  const Description& column = enter<Statement>(handle).columns.at(number - 1);
  give(sql_type, column.sql_type);
  give(size, column.size);
  give(digits, column.digits);
  give(nullable, SQL_NULLABLE);
  return give_wide_text(column.name, name, capacity * SQLLEN{2}, length);
}

SQLRETURN SQLColAttributeW(SQLHSTMT handle, SQLUSMALLINT number, SQLUSMALLINT field, SQLPOINTER text,
                           SQLSMALLINT capacity, SQLSMALLINT* length, SQLLEN* /*numeric*/) {
  auto& statement = enter<Statement>(handle);
  if (field == SQL_DESC_TYPE_NAME)
    return give_wide_text(statement.columns.at(number - 1).type_name, text, capacity, length, sizeof(SQLWCHAR));
  return statement.report(SQL_ERROR, "HY091", "[Stand-in] Invalid descriptor field identifier");
}

SQLRETURN SQLBindCol(SQLHSTMT handle, SQLUSMALLINT number, SQLSMALLINT c_type, SQLPOINTER values, SQLLEN capacity,
                     SQLLEN* lengths) {
  auto& bound = enter<Statement>(handle).bound;
  bound[number] = {c_type, static_cast<char*>(values), capacity, lengths};
  if (values == nullptr) bound.erase(number);
  return SQL_SUCCESS;
}

SQLRETURN SQLBindParameter(SQLHSTMT handle, SQLUSMALLINT number, SQLSMALLINT /*direction*/, SQLSMALLINT c_type,
                           SQLSMALLINT /*sql_type*/, SQLULEN /*size*/, SQLSMALLINT /*digits*/, SQLPOINTER values,
                           SQLLEN capacity, SQLLEN* lengths) {
  enter<Statement>(handle).parameters[number] = {c_type, static_cast<char*>(values), capacity, lengths};
  return SQL_SUCCESS;
}

SQLRETURN SQLFetch(SQLHSTMT handle) { return enter<Statement>(handle).fetch(); }

SQLRETURN SQLGetData(SQLHSTMT handle, SQLUSMALLINT number, SQLSMALLINT c_type, SQLPOINTER value, SQLLEN capacity,
                     SQLLEN* length) {
  auto& statement = enter<Statement>(handle);
  if (statement.block_rows > 1 || statement.bound.contains(number)) {
    return statement.report(SQL_ERROR, "HYC00", "[Stand-in] SQLGetData needs one row at a time, and an unbound column");
  }
  SQLLEN& offset = statement.offsets[number];
  if (offset < 0) return SQL_NO_DATA;
  const SQLRETURN status =
      statement.read(number, statement.position, {c_type, static_cast<char*>(value), capacity, length}, offset);
  if (status == SQL_SUCCESS) offset = -1;
  return status;
}

SQLRETURN SQLMoreResults(SQLHSTMT handle) {
  enter<Statement>(handle).close();
  return SQL_NO_DATA;
}

SQLRETURN SQLCloseCursor(SQLHSTMT handle) { return enter<Statement>(handle).close(); }

SQLRETURN SQLFreeStmt(SQLHSTMT handle, SQLUSMALLINT option) {
  auto& statement = enter<Statement>(handle);
  if (option == SQL_UNBIND) statement.bound.clear();
  if (option == SQL_RESET_PARAMS) statement.parameters.clear();
  if (option == SQL_CLOSE) statement.close();
  return SQL_SUCCESS;
}

SQLRETURN SQLGetDiagRecW(SQLSMALLINT /*kind*/, SQLHANDLE handle, SQLSMALLINT record, SQLWCHAR* state, SQLINTEGER* code,
                         SQLWCHAR* message, SQLSMALLINT capacity, SQLSMALLINT* length) {
  const Handle& source = *static_cast<Handle*>(handle);
  if (record != 1 || source.state.empty()) return SQL_NO_DATA;
  give_wide_text(source.state, state, (SQL_SQLSTATE_SIZE + 1) * SQLLEN{2}, nullptr);
  give(code, source.native_code);
  return give_wide_text(source.message, message, capacity * SQLLEN{2}, length);
}

// The driver manager reads records only from a driver that has this too.
SQLRETURN SQLGetDiagFieldW(SQLSMALLINT /*kind*/, SQLHANDLE handle, SQLSMALLINT /*record*/, SQLSMALLINT field,
                           SQLPOINTER value, SQLSMALLINT /*capacity*/, SQLSMALLINT* /*length*/) {
  if (field != SQL_DIAG_NUMBER) return SQL_NO_DATA;
  return give(static_cast<SQLINTEGER*>(value), !static_cast<Handle*>(handle)->state.empty());
}

// NOLINTEND(readability-identifier-naming)
