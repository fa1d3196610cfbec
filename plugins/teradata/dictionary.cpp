// The views are those of the manual Data Dictionary, at https://docs.teradata.com. This was tested on a stand-in, not
// on Teradata itself.

#include "plugins/teradata/dictionary.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include <sluice/sdk/text.hpp>

namespace sluice::teradata {
namespace {

constexpr int missing_right = 3523;

/// In upper case, with no blanks or double quotes.
std::string squeezed(std::string_view sql) {
  std::string text = to_upper(sql);
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t' || c == '"'; });
  return text;
}

/// Whether a partitioning constraint is one RANGE_N over the column, with one range, a day wide. A comma would add a
/// range of another width, or NO RANGE, in which many days share a partition.
bool is_by_day(std::string_view constraint, const Column& column) {
  const std::string text = squeezed(constraint);
  const std::size_t range = text.find(formatted("RANGE_N({}BETWEEN", squeezed(column.name)));
  return column.kind == TypeKind::date && range != std::string::npos && text.find("_N(") == text.rfind("_N(") &&
         !text.contains(',') && !text.contains("/*") && text.contains("EACHINTERVAL'1'DAY)");
}

}  // namespace

bool has_code(const Error& error, int code) { return std::abs(error.native_code) == code; }

// In ANSI mode a plain literal would make the comparison case-sensitive, and names are not.
std::string Dictionary::filter_for(const Relation& relation) const {
  const auto is = [&](std::string_view column, const std::string& name) {
    return formatted("{} = ({} (NOT CASESPECIFIC))", column, dialect_.text_literal(dialect_.exact(name)));
  };
  const std::string database = is("DatabaseName", relation.schema);
  return relation.name.empty() ? database : formatted("{} AND {}", database, is("TableName", relation.name));
}

// A view's X form shows only what the user has a right to, and some sites allow only that form.
Rows Dictionary::read(std::string_view columns, std::string_view view, std::string_view filter) {
  const auto from = [&](std::string_view form) {
    return connection_.fetch(formatted("SELECT {} FROM DBC.{}{} WHERE {}", columns, view, form, filter));
  };
  try {
    return from("");
  } catch (const Error& error) {
    if (!has_code(error, missing_right)) throw;
    return from("X");
  }
}

Rows Dictionary::read_if_allowed(std::string_view columns, std::string_view view, std::string_view filter) {
  try {
    return read(columns, view, filter);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::fatal && error.kind != ErrorKind::not_found) throw;
    return {};
  }
}

bool Dictionary::has_database(const Relation& schema) {
  return !read("DatabaseName", "DatabasesV", filter_for(schema.sibling(""))).empty();
}

// T is a table with a primary index, and O one without.
std::vector<Table> Dictionary::tables(const Relation& relation) {
  std::vector<Table> tables;
  for (const Row& row :
       read("TableName, TableKind", "TablesV", filter_for(relation) + " AND TableKind IN ('T', 'O', 'V')")) {
    const bool is_view = row.at(1).value_or("").starts_with('V');
    tables.push_back({.name = row.at(0).value_or(""), .kind = is_view ? TableKind::view : TableKind::table});
  }
  return tables;
}

std::string Dictionary::day_partition_column(const Relation& relation, const std::vector<Column>& columns) {
  if (!std::ranges::contains(columns, TypeKind::date, &Column::kind)) return "";
  const Rows rows = read_if_allowed("ConstraintText", "PartitioningConstraintsV", filter_for(relation));
  if (rows.size() != 1) return "";
  const auto found = std::ranges::find_if(
      columns, [&](const Column& column) { return is_by_day(rows[0].at(0).value_or(""), column); });
  return found != columns.end() ? found->name : "";
}

// A constraint column is a SMALLINT or a BYTE(n), so a table with neither needs no query.
std::string Dictionary::security_column(const Relation& relation, const std::vector<Column>& columns) {
  const auto could_be = [](const Column& column) {
    return column.type == "SMALLINT" || column.type.starts_with("BYTE(");
  };
  if (std::ranges::none_of(columns, could_be)) return "";
  const Rows rows = read("ColumnName", "ColumnsV", filter_for(relation) + " AND ConstraintId IS NOT NULL");
  return rows.empty() ? "" : rows[0].at(0).value_or("");
}

std::string Dictionary::any_rule(const Relation& relation) {
  const std::string filter = filter_for(relation);
  const Rows columns = read("ColumnName", "ColumnsV",
                            filter +
                                " AND (Nullable = 'N' OR DefaultValue IS NOT NULL OR ConstraintCount > 0 OR "
                                "ConstraintId IS NOT NULL)");
  if (!columns.empty()) return formatted("the constraint or default on column {}", columns[0].at(0).value_or(""));
  for (const StoredIndex& index : indexes(relation)) {
    if (index.unique && !ddl::is_generated_name(index.name)) return index.description();
  }
  return read("TableName", "Table_LevelConstraintsV", filter).empty() ? "" : "its CHECK constraint";
}

// The primary index is number 1. Of the types, K is a primary key and U a unique constraint.
std::vector<StoredIndex> Dictionary::indexes(const Relation& relation) {
  using Form = ddl::IndexDefinition::Form;
  std::map<std::int64_t, StoredIndex> by_number;
  for (const Row& row :
       read("IndexNumber, IndexType, UniqueFlag, IndexName, ColumnName", "IndicesV", filter_for(relation))) {
    const auto text = [&](std::size_t at) { return std::string{trim(row.at(at).value_or(""))}; };
    StoredIndex& index = by_number[to_integer(row.at(0))];
    index.is_primary_index = to_integer(row.at(0)) == 1;
    if (text(1) == "K") index.form = Form::primary_key;
    if (text(1) == "U") index.form = Form::unique_key;
    index.unique = text(2) == "Y";
    index.name = text(3);
    index.columns.push_back(dialect_.quote(text(4)));
  }
  return by_number | std::views::values | std::ranges::to<std::vector>();
}

std::vector<Dictionary::Right> Dictionary::rights(const Relation& relation) {
  const std::string filter = filter_for(relation) + " AND ColumnName = ('All' (NOT CASESPECIFIC))";
  std::vector<Right> all;
  for (const Rows& rows :
       {read("UserName, AccessRight", "AllRightsV", filter + " AND UserName <> USER AND UserName <> DatabaseName"),
        read("RoleName, AccessRight", "AllRoleRightsV", filter)}) {
    for (const Row& row : rows) all.push_back({row.at(0).value_or(""), std::string{trim(row.at(1).value_or(""))}});
  }
  return all;
}

// The quota is for each AMP, and one AMP over it fails the query. The profile's limit wins over the user's.
std::int64_t Dictionary::spool_bytes() {
  const Rows rows = read_if_allowed("CAST(MIN(COALESCE(MaxProfileSpool, MaxSpool)) AS BIGINT), HASHAMP() + 1",
                                    "DiskSpaceV", "DatabaseName = USER");
  if (rows.empty() || !rows[0].at(0)) return 0;
  return to_integer(rows[0].at(0)) * to_integer(rows[0].at(1));
}

}  // namespace sluice::teradata
