#include "plugins/odbc/mariadb/rebuild.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

namespace sluice::generic::mariadb {
namespace {

/// Whether the table fills the column by itself, so that the model need not give it.
bool fills_itself(const ColumnDefinition& column) { return column.is_generated || column.is_invisible; }

bool is_foreign_to_sluice(const KeyDefinition& key) { return !key.is_ours(); }

}  // namespace

Rebuild::Rebuild(Connection& connection, const MariaDbDialect& dialect, const Relation& target, const Table& old,
                 const TableSpec& build)
    : connection_{connection},
      dialect_{dialect},
      target_{target},
      old_columns_{old.columns},
      build_{build},
      old_{TableDefinition::read(connection, dialect.relation(target))},
      built_{TableDefinition::read(connection, dialect.relation(build.relation))} {
  // The search opens every table of the server, and both ends of a foreign key need an index.
  if (has_index()) read_foreign_keys();
  anchor_ = find_anchor();
}

void Rebuild::read_foreign_keys() {
  const auto is_target = [&](std::string_view schema, std::string_view table) {
    return formatted("{} AND (@@lower_case_table_names OR BINARY {} = {})", dialect_.is_table(target_, schema, table),
                     table, dialect_.text_literal(dialect_.exact(target_.name)));
  };
  const Rows rows = connection_.fetch(formatted(
      "SELECT constraint_name, table_schema, table_name, referenced_table_schema, referenced_table_name, column_name, "
      "referenced_column_name FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL "
      "AND (({}) OR ({})) ORDER BY table_schema, table_name, constraint_name, ordinal_position",
      is_target("table_schema", "table_name"), is_target("referenced_table_schema", "referenced_table_name")));
  for (const Row& row : rows) {
    const auto name = [&](std::size_t i) { return dialect_.quote(row.at(i).value_or("")); };
    const ForeignKey key{name(0), formatted("{}.{}", name(1), name(2)), formatted("{}.{}", name(3), name(4))};
    if (foreign_keys_.empty() || foreign_keys_.back().name != key.name || foreign_keys_.back().child != key.child)
      foreign_keys_.push_back(key);
    foreign_keys_.back().columns.emplace_back(name(5), name(6));
  }
}

std::string Rebuild::find_anchor() const {
  if (!foreign_keys_.empty())
    return formatted("the foreign key {} of {}", foreign_keys_.front().name, foreign_keys_.front().child);
  if (old_.is_versioned) return "its system versioning";
  const Rows triggers = connection_.fetch("SELECT trigger_name FROM information_schema.triggers WHERE " +
                                          dialect_.is_table(target_, "event_object_schema", "event_object_table"));
  return triggers.empty() ? "" : "the trigger " + dialect_.quote(triggers[0].at(0).value_or(""));
}

// A strict session refuses a value that is too long or too large, but rounds one that is too fine.
bool Rebuild::holds_new_values(const std::string& column) const {
  const Column* stored = find_column(old_columns_, column);
  const Column* given = find_column(build_.columns, column);
  if (stored == nullptr || given == nullptr) return false;
  if (stored->kind == TypeKind::decimal && given->kind == TypeKind::integer) return true;
  return stored->kind == given->kind && stored->scale >= given->scale &&
         (stored->kind != TypeKind::floating || stored->length >= given->length);
}

std::string Rebuild::insert_into(const Relation& table) const {
  std::vector<std::string> names;
  for (const ColumnDefinition& column : built_.columns) {
    const ColumnDefinition* old = old_.column(column.name);
    if (old == nullptr || !old->is_generated) names.push_back(column.name);
  }
  return dialect_.insert_query(table, names, dialect_.select({.relation = build_.relation, .columns = names}));
}

std::string Rebuild::orphan_check(const ForeignKey& key) const {
  const auto is_set = [](const auto& pair) { return formatted("c.{} IS NOT NULL", pair.first); };
  const auto matches = [](const auto& pair) { return formatted("p.{} = c.{}", pair.second, pair.first); };
  const std::string message = formatted(
      "rows of {} would lose their parent under foreign key {}; delete them, or drop the key", key.child, key.name);
  return formatted(
      "BEGIN NOT ATOMIC IF EXISTS (SELECT 1 FROM {} c WHERE {} AND NOT EXISTS (SELECT 1 FROM {} p WHERE {})) "
      "THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = {}; END IF; END",
      key.child, join(key.columns, " AND ", is_set), key.parent, join(key.columns, " AND ", matches),
      dialect_.text_literal(message));
}

std::vector<std::string> Rebuild::refill() const {
  const auto refuse = [&](const std::string& column, std::string_view problem) {
    throw Error{ErrorKind::fatal,
                formatted("{} must stay in place to keep {}, but its column {} {}; make the table match the model with "
                          "ALTER TABLE, or drop what holds it",
                          to_string(target_), anchor_, column, problem)};
  };
  for (const ColumnDefinition& column : built_.columns) {
    if (old_.column(column.name) == nullptr) refuse(column.name, "is missing");
    if (!holds_new_values(column.name)) refuse(column.name, "cannot hold the model's " + column.type);
  }
  for (const ColumnDefinition& column : old_.columns) {
    if (built_.column(column.name) == nullptr && !fills_itself(column)) refuse(column.name, "is gone from the model");
  }
  check_can_roll_back(connection_, dialect_, target_);

  // With its checks on, the DELETE would be refused, or would cascade into other tables. And rows that point at each
  // other cannot be inserted in any order. So the keys are checked once the new rows are in.
  constexpr std::string_view unchecked = "SET STATEMENT foreign_key_checks = 0 FOR ";
  const bool points_at_itself =
      std::ranges::any_of(foreign_keys_, [](const ForeignKey& key) { return key.child == key.parent; });
  const std::string table = dialect_.relation(target_);
  std::vector<std::string> statements{formatted("{}DELETE FROM {}", unchecked, table),
                                      formatted("{}{}", points_at_itself ? unchecked : "", insert_into(target_))};
  for (const ForeignKey& key : foreign_keys_) {
    if (points_at_itself || equals_ignoring_case(key.parent, table)) statements.push_back(orphan_check(key));
  }
  return statements;
}

bool Rebuild::has_additions() const {
  const auto differs = [&](const ColumnDefinition& column) {
    const ColumnDefinition* built = built_.column(column.name);
    return built == nullptr ? fills_itself(column) : column.has_attributes() && column.attributes != built->attributes;
  };
  return old_.options != built_.options || std::ranges::any_of(old_.keys, is_foreign_to_sluice) ||
         std::ranges::any_of(old_.columns, differs);
}

std::string Rebuild::column_sql(const ColumnDefinition& built) const {
  const ColumnDefinition* old = old_.column(built.name);
  const ColumnDefinition& described = old != nullptr && old->has_attributes() ? *old : built;
  // A key on text depends on the column's length and collation, so those stay unless the model outgrows them.
  const bool is_keyed = std::ranges::any_of(old_.keys, [&](const KeyDefinition& key) {
    return is_foreign_to_sluice(key) && std::ranges::contains(key.terms, to_lower(built.name));
  });
  bool keeps_type = old != nullptr && old->is_generated;
  if (is_keyed && holds_new_values(built.name)) {
    const Column& given = *find_column(build_.columns, built.name);
    keeps_type =
        keeps_type || (given.kind == TypeKind::text && given.length <= find_column(old_columns_, built.name)->length);
  }
  return formatted("{} {} {}", dialect_.quote(built.name), keeps_type ? old->type : built.type, described.attributes);
}

void Rebuild::copy_with_additions(const Relation& copy) const {
  std::vector<std::string> lines;
  lines.reserve(built_.columns.size());
  for (const ColumnDefinition& column : built_.columns) lines.push_back(column_sql(column));
  for (const ColumnDefinition& column : old_.columns) {
    if (built_.column(column.name) == nullptr && fills_itself(column))
      lines.push_back(formatted("{} {} {}", dialect_.quote(column.name), column.type, column.attributes));
  }
  for (const KeyDefinition& key : old_.keys) {
    if (is_foreign_to_sluice(key)) lines.push_back(key.sql);
  }
  for (const KeyDefinition& key : built_.keys) lines.push_back(key.sql);
  try {
    connection_.execute(formatted("CREATE OR REPLACE TABLE {} ({}) {} {}", dialect_.relation(copy), join(lines, ", "),
                                  old_.collation.empty() ? "" : "COLLATE " + old_.collation, old_.options),
                        Step::define);
    connection_.execute(insert_into(copy), Step::stage);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::fatal) throw;
    dialect_.drop(connection_, {copy}, TableKind::table);
    throw Error{error.kind,
                formatted("the new columns or rows do not fit a key, check or NOT NULL of {0}, which is left as it "
                          "was; correct the model, or remove what `SHOW CREATE TABLE {0}` shows to be in the way: {1}",
                          to_string(target_), error.what()),
                error.native_code};
  }
}

}  // namespace sluice::generic::mariadb
