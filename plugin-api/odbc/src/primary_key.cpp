#include <algorithm>
#include <array>

#include <sluice/odbc/connection.hpp>
#include <sluice/sdk/text.hpp>

#include "plugin-api/odbc/src/result.hpp"
#include "plugin-api/odbc/src/wide_text.hpp"

namespace sluice::odbc {
namespace {

/// Some warehouses record a primary key and do not enforce it. ODBC has no way to ask but the product's name.
bool enforces_keys(SQLHDBC connection) {
  std::array<char, 128> product{};
  SQLGetInfo(connection, SQL_DBMS_NAME, product.data(), product.size() - 1, nullptr);
  const std::string name = to_lower(product.data());
  return std::ranges::none_of(
      std::array{"snowflake", "redshift", "bigquery", "spark", "databricks", "hive", "impala", "vertica", "netezza"},
      [&](const char* each) { return name.contains(each); });
}

/// Where a database has no schemas, as MariaDB has none, what Sluice calls a schema is ODBC's catalog.
Relation as_driver_names(SQLHDBC connection, const Relation& table) {
  SQLUINTEGER schema_usage = 0;
  SQLGetInfo(connection, SQL_SCHEMA_USAGE, &schema_usage, sizeof schema_usage, nullptr);
  return schema_usage == 0 && table.catalog.empty() ? Relation{table.schema, "", table.name} : table;
}

template <class Call, class Encode>
SQLRETURN ask_for_key(const Call& call, SQLHSTMT statement, const Relation& table, const Encode& encode) {
  auto catalog = encode(table.catalog);
  auto schema = encode(table.schema);
  auto name = encode(table.name);
  const auto text = [](auto& part) { return part.size() > 1 ? part.data() : nullptr; };
  const auto length = [](const auto& part) -> SQLSMALLINT { return part.size() > 1 ? SQL_NTS : 0; };
  return call(statement, text(catalog), length(catalog), text(schema), length(schema), text(name), length(name));
}

std::vector<SQLCHAR> to_narrow(const std::string& text) { return {text.c_str(), text.c_str() + text.size() + 1}; }

}  // namespace

std::vector<std::string> Connection::primary_key(const Relation& table) {
  SQLUSMALLINT is_offered = SQL_FALSE;
  SQLGetFunctions(channel_.handle(), SQL_API_SQLPRIMARYKEYS, &is_offered);
  if (is_offered == SQL_FALSE || !enforces_keys(channel_.handle())) return {};
  start_statement();
  const Relation named = as_driver_names(channel_.handle(), table);
  Statement statement{channel_};
  statement.wait_for([&] {
    return channel_.profile().wide_calls ? ask_for_key(SQLPrimaryKeysW, statement.get(), named, to_wide)
                                         : ask_for_key(SQLPrimaryKeys, statement.get(), named, to_narrow);
  });
  // Each row has a catalog, a schema, a table and a column. Some drivers take the name as a pattern, or search every
  // schema, so the rows may be those of several tables.
  Rows rows = Result{statement}.read_all();
  const bool has_exact_name = std::ranges::any_of(rows, [&](const Row& row) { return row.at(2) == table.name; });
  std::erase_if(rows, [&](const Row& row) {
    return has_exact_name ? row.at(2) != table.name : !equals_ignoring_case(row.at(2).value_or(""), table.name);
  });
  std::vector<std::string> names;
  for (const Row& row : rows) {
    if (row.at(0) != rows[0][0] || row.at(1) != rows[0][1]) return {};
    names.push_back(row.at(3).value_or(""));
  }
  return names;
}

}  // namespace sluice::odbc
