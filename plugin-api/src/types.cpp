#include <sluice/sdk/error.hpp>
#include <sluice/sdk/text.hpp>
#include <sluice/sdk/types.hpp>

namespace sluice {

Error Error::bad_option(std::string_view key, const std::string& problem) {
  Error error{ErrorKind::config, formatted("`{}` {}", key, problem)};
  error.option = key;
  return error;
}

std::string_view to_string(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::transient: return "transient";
    case ErrorKind::lock: return "lock";
    case ErrorKind::out_of_spool: return "out_of_spool";
    case ErrorKind::outcome_unknown: return "outcome_unknown";
    case ErrorKind::fenced: return "fenced";
    case ErrorKind::cancelled: return "cancelled";
    case ErrorKind::not_found: return "not_found";
    case ErrorKind::config: return "config";
    case ErrorKind::unsupported: return "unsupported";
    case ErrorKind::fatal: break;
  }
  return "fatal";
}

std::string_view to_string(Lock lock) {
  switch (lock) {
    case Lock::none: return "none";
    case Lock::row: return "row";
    case Lock::partition: return "partition";
    case Lock::table: return "table";
    case Lock::unknown: break;
  }
  return "unknown";
}

std::string to_string(const Relation& relation) {
  std::vector<std::string> parts{relation.catalog, relation.schema, relation.name};
  std::erase(parts, "");
  return join(parts, ".");
}

bool Column::operator==(const Column& other) const {
  return name == other.name && type == other.type && kind == other.kind && length == other.length &&
         scale == other.scale;
}

const Column* find_column(const std::vector<Column>& columns, std::string_view name) {
  const Column* similar = nullptr;
  int similar_count = 0;
  for (const Column& column : columns) {
    if (column.name == name) return &column;
    if (equals_ignoring_case(column.name, name)) {
      similar = &column;
      ++similar_count;
    }
  }
  return similar_count == 1 ? similar : nullptr;
}

std::vector<std::string> column_names(const std::vector<Column>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

Rows pick_columns(const std::vector<std::string>& names, const Rows& rows, const std::vector<std::string>& wanted) {
  Rows picked(rows.size());
  for (const std::string& name : wanted) {
    const auto found = std::ranges::find(names, to_lower(name), to_lower);
    if (found == names.end()) {
      throw Error{ErrorKind::fatal, formatted("the result has no column {}; it has: {}", name, join(names, ", "))};
    }
    for (std::size_t row = 0; row < rows.size(); ++row)
      picked[row].push_back(rows[row].at(static_cast<std::size_t>(found - names.begin())));
  }
  return picked;
}

std::string row_text(const Row& row) {
  return join(row, " ", [](const Cell& cell) { return cell.value_or(""); });
}

std::int64_t to_integer(const Cell& cell) {
  if (const auto number = parse_integer(trim(cell.value_or("")))) return *number;
  throw Error{ErrorKind::fatal, formatted("expected an integer from the warehouse, and got {}", cell.value_or("NULL"))};
}

}  // namespace sluice
