#include "plugins/snowflake/schema_facts.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <set>

#include <sluice/sdk/text.hpp>

namespace sluice::snowflake {
namespace {

using Clock = std::chrono::steady_clock;

// Someone may add a policy during a long run.
constexpr std::chrono::minutes lifetime{2};

std::vector<Definition> get_ddl(Connection& connection, const Dialect& dialect, std::string_view type,
                                const Relation& object) {
  const Rows text =
      connection.fetch(formatted("SELECT GET_DDL('{}', {})", type, dialect.text_literal(dialect.relation(object))));
  return read_definitions(text.at(0).at(0).value_or(""));
}

}  // namespace

struct SchemaFacts::Known {
  Clock::time_point expires = Clock::now() + lifetime;

  std::mutex mutex;  // Held while one session reads, so that the others need not.
  std::map<std::string, Object> objects;
  std::optional<Object> other_objects;  // Set once the schema has been read.
  std::optional<std::vector<Grant>> future_grants;
};

SchemaFacts::SchemaFacts(Connection& connection, const Dialect& dialect, const Relation& relation)
    : connection_{connection}, dialect_{dialect}, schema_{relation.sibling("")}, known_{std::make_shared<Known>()} {
  const std::string run = connection.invocation_id();
  if (run.empty()) {
    known_->other_objects = Object::unknown;
    return;
  }
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::string>, std::shared_ptr<Known>> by_run_and_schema;
  const std::scoped_lock lock{mutex};
  std::erase_if(by_run_and_schema, [](const auto& each) { return each.second->expires < Clock::now(); });
  known_ = by_run_and_schema.try_emplace({run, dialect.relation(schema_)}, known_).first->second;
}

void SchemaFacts::read_objects() {
  try {
    for (const Definition& each : get_ddl(connection_, dialect_, "SCHEMA", schema_)) {
      const Object plain = each.kind == TableKind::view ? Object::plain_view : Object::plain_table;
      const auto [entry, is_new] = known_->objects.try_emplace(each.name, plain);
      // The body of a task may create a table of the same name.
      if (!is_new || !each.any_rule().empty()) entry->second = Object::unknown;
    }
    known_->other_objects = Object::not_seen;
  } catch (const Error& error) {
    // The text may be too long, or some other object may be beyond this role.
    if (error.kind != ErrorKind::fatal && error.kind != ErrorKind::not_found) throw;
    known_->other_objects = Object::unknown;
  }
}

SchemaFacts::Object SchemaFacts::look_up(const Relation& relation) {
  const std::scoped_lock lock{known_->mutex};
  if (!known_->other_objects) read_objects();
  const auto found = known_->objects.find(dialect_.exact(relation.name));
  return found != known_->objects.end() ? found->second : known_->other_objects.value_or(Object::unknown);
}

void SchemaFacts::forget(const Relation& relation) {
  const std::scoped_lock lock{known_->mutex};
  known_->objects[dialect_.exact(relation.name)] = Object::unknown;
}

std::vector<Grant> SchemaFacts::future_grants() {
  const std::scoped_lock lock{known_->mutex};
  if (!known_->future_grants) known_->future_grants = read_future_grants(connection_, dialect_, schema_);
  return *known_->future_grants;
}

std::vector<Grant> SchemaFacts::try_to_close(const Relation& table) {
  if (future_grants().empty()) return {};
  std::set<std::string> grantees;
  for (const Grant& grant : read_grants(connection_, dialect_, table, TableKind::table)) grantees.insert(grant.grantee);
  if (grantees.empty()) return {};
  for (const std::string& grantee : grantees)
    connection_.execute(formatted("REVOKE ALL ON TABLE {} FROM {}", dialect_.relation(table), grantee), Step::define);
  // REVOKE succeeds even if this role may not revoke, as in a managed access schema.
  return read_grants(connection_, dialect_, table, TableKind::table);
}

void SchemaFacts::close(const Relation& table) {
  const std::vector<Grant> left = try_to_close(table);
  if (left.empty()) return;
  throw Error{ErrorKind::fatal,
              formatted("a future grant in schema {} would let {} read unpublished rows, and this role cannot revoke "
                        "it; let this role own the schema, or use a schema without future grants on tables",
                        dialect_.relation(schema_), left.front().grantee)};
}

// For GET_DDL, TABLE stands for a view too.
std::optional<Definition> definition_of(Connection& connection, const Dialect& dialect, const Relation& relation) {
  std::vector<Definition> found;
  try {
    found = get_ddl(connection, dialect, "TABLE", relation);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::not_found) throw;
    return std::nullopt;
  }
  if (found.empty()) throw Error{ErrorKind::fatal, formatted("{} is not a table or a view", to_string(relation))};
  return found.front();
}

}  // namespace sluice::snowflake
