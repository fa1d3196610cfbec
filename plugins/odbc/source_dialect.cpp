#include "plugins/odbc/source_dialect.hpp"

#include <sluice/sdk/text.hpp>

#include "plugins/odbc/file_dialect.hpp"

namespace sluice::generic {
namespace {

Error needs_dialect(std::string_view what) {
  return {ErrorKind::unsupported, formatted("{} needs the connection's `dialect`; see docs/odbc.md", what)};
}

}  // namespace

Column source_column(const odbc::Described& described) {
  constexpr std::int64_t widest = 64;
  constexpr int microsecond_digits = 6;
  Column column = odbc::standard_column(described);
  if (column.kind == TypeKind::integer || column.kind == TypeKind::floating)
    column.length = std::max(column.length, widest);
  if (column.kind == TypeKind::text || column.kind == TypeKind::binary) column.length = Column::unlimited;
  if (column.kind == TypeKind::time || column.kind == TypeKind::timestamp)
    column.scale = std::max(column.scale, microsecond_digits);
  return column;
}

std::string SourceDialect::now_ms() const { throw needs_dialect("reading the clock"); }

std::vector<Table> SourceDialect::list_tables(Connection& /*connection*/, const Relation& /*schema*/) const {
  throw needs_dialect("listing tables");
}

Table SourceDialect::describe_table(Connection& connection, const Relation& relation) const {
  Table table{.name = exact(relation.name)};
  try {
    table.columns = connection.describe("SELECT * FROM " + this->relation(relation));
    table.kind = TableKind::table;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::not_found) throw;
  }
  return table;
}

std::string SourceDialect::fold(std::string_view plain_name) const { return fold_name(traits_.folding, plain_name); }

std::string SourceDialect::quote(std::string_view exact_name) const {
  const std::string& mark = traits_.name_quote;
  if (!mark.empty()) return formatted("{0}{1}{0}", mark, replace_all(exact_name, mark, mark + mark));
  if (!is_plain_identifier(exact_name)) throw needs_dialect(formatted("the name {}", quoted_name(exact_name)));
  return std::string{exact_name};
}

std::string SourceDialect::text_literal(std::string_view text) const {
  return quoted_text(traits_.backslash_escapes ? replace_all(text, "\\", "\\\\") : text);
}

std::string SourceDialect::literal(const Column& type, std::string_view value) const {
  switch (type.kind) {
    case TypeKind::boolean: return value == "true" ? "1" : "0";
    case TypeKind::date: return formatted("{{d {}}}", text_literal(value));
    case TypeKind::timestamp: return formatted("{{ts {}}}", text_literal(value));
    case TypeKind::text:
    case TypeKind::integer:
    case TypeKind::decimal: return Dialect::literal(type, value);
    default: throw needs_dialect(formatted("picking rows by column {}", type.name));
  }
}

// `=` may ignore case or blanks, and no way round that is portable.
std::string SourceDialect::condition(const Condition& condition) const {
  if (condition.test == Test::identical && condition.column.kind == TypeKind::text) {
    throw needs_dialect(formatted("telling the values of column {} apart", condition.column.name));
  }
  return Dialect::condition(condition);
}

std::string SourceDialect::select(const Select& select) const {
  if (select.shape != Shape::first_row) return Dialect::select(select);
  Select all = select;
  all.shape = Shape::rows;
  return formatted("{}{}", Dialect::select(all), first_row_mark);
}

}  // namespace sluice::generic
