#include <sluice/odbc/profile.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice::odbc {

std::vector<std::string> with_common_options(std::vector<std::string> own) {
  own.insert(own.end(), {"driver", "dsn", "connect_timeout", "odbc."});
  return own;
}

std::string required_without_dsn(const Options& options, std::string_view key) {
  return options.find("dsn") ? options.text(key) : options.required(key);
}

std::string port_of(const Options& options) {
  const std::int64_t port = options.integer("port", 0, 1, 65'535);
  return port == 0 ? "" : std::to_string(port);
}

ErrorKind standard_kind(const Diagnostic& diagnostic) {
  const std::string& state = diagnostic.sqlstate;
  if (state == "08007" || state == "40003") return ErrorKind::outcome_unknown;
  if (state.starts_with("08") || state == "HYT01") return ErrorKind::transient;
  if (state == "40001") return ErrorKind::lock;
  if (state == "HY008") return ErrorKind::cancelled;
  if (state == "42S02" || state == "3F000") return ErrorKind::not_found;
  return ErrorKind::fatal;
}

Column standard_column(const Described& described) {
  const std::int64_t size = described.size > 0 ? described.size : Column::unlimited;
  const auto column = [&](TypeKind kind, std::int64_t length = Column::unlimited, int scale = 0,
                          const std::string& arguments = "") {
    const bool spelled = arguments.empty() || described.type_name.contains('(');
    return Column{described.name, spelled ? described.type_name : formatted("{}({})", described.type_name, arguments),
                  kind, length, scale};
  };
  const auto sized = [&](TypeKind kind) { return column(kind, size, 0, size > 0 ? std::to_string(size) : ""); };
  const auto timed = [&](TypeKind kind) {
    return column(kind, Column::unlimited, described.digits, std::to_string(described.digits));
  };
  // An unsigned integer is given one more bit, which is the width of the signed integer that can hold it.
  const auto integer = [&](int bits) { return column(TypeKind::integer, bits + (described.is_unsigned ? 1 : 0)); };
  switch (described.sql_type) {
    case SQL_BIT: return column(TypeKind::boolean);
    case SQL_TINYINT: return integer(8);
    case SQL_SMALLINT: return integer(16);
    case SQL_INTEGER: return integer(32);
    case SQL_BIGINT: return integer(64);
    case SQL_DECIMAL:
    case SQL_NUMERIC:
      if (size == Column::unlimited) return column(TypeKind::decimal);
      return column(TypeKind::decimal, size, described.digits, formatted("{},{}", size, described.digits));
    case SQL_REAL: return column(TypeKind::floating, 32);
    case SQL_FLOAT:
    case SQL_DOUBLE: return column(TypeKind::floating, 64);
    case SQL_CHAR:
    case SQL_VARCHAR:
    case SQL_WCHAR:
    case SQL_WVARCHAR: return sized(TypeKind::text);
    case SQL_LONGVARCHAR:
    case SQL_WLONGVARCHAR: return column(TypeKind::text);
    case SQL_BINARY:
    case SQL_VARBINARY: return sized(TypeKind::binary);
    case SQL_LONGVARBINARY: return column(TypeKind::binary);
    case SQL_TYPE_DATE: return column(TypeKind::date);
    case SQL_TYPE_TIME: return timed(TypeKind::time);
    case SQL_TYPE_TIMESTAMP: return timed(TypeKind::timestamp);
    default: return column(TypeKind::other);
  }
}

}  // namespace sluice::odbc
