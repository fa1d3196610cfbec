// https://docs.snowflake.com/en/sql-reference/sql/create-index. Tested on a stand-in, not on Snowflake itself.

#include "plugins/snowflake/indexes.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

namespace sluice::snowflake {

using ddl::IndexDefinition;
using Form = IndexDefinition::Form;

Indexes::Definitions Indexes::keys(Form form) {
  Definitions found;
  Rows rows = connection_.fetch_columns(
      formatted("SHOW {} KEYS IN TABLE {}", form == Form::primary_key ? "PRIMARY" : "UNIQUE", table_),
      {"constraint_name", "column_name", "key_sequence"});
  std::ranges::sort(rows, {}, [](const Row& row) { return std::pair{row.at(0), to_integer(row.at(2))}; });
  for (const Row& row : rows) {
    const std::string name = row.at(0).value_or("");
    if (found.empty() || found.back().name != name) found.push_back({.form = form, .unique = true, .name = name});
    found.back().columns.push_back(dialect_.quote(row.at(1).value_or("")));
  }
  return found;
}

Indexes::Definitions Indexes::indexes() {
  Definitions found;
  for (const Row& row :
       connection_.fetch_columns("SHOW INDEXES IN TABLE " + table_, {"name", "is_unique", "columns"})) {
    IndexDefinition index{.unique = row.at(1) == "Y", .name = row.at(0).value_or("")};
    const std::string list = row.at(2).value_or("[]");  // As in [A, B].
    for (const std::string& column : split(list.substr(1, list.size() - 2), ',')) {
      index.columns.push_back(dialect_.name(trim(column)));
    }
    found.push_back(std::move(index));
  }
  return found;
}

std::string Indexes::drop(const IndexDefinition& index) const {
  if (index.is_primary()) return formatted("ALTER TABLE {} DROP PRIMARY KEY", table_);
  if (index.unique) return formatted("ALTER TABLE {} DROP CONSTRAINT {}", table_, dialect_.quote(index.name));
  return formatted("DROP INDEX {}.{}", table_, dialect_.quote(index.name));
}

std::vector<std::string> Indexes::statements_for(const std::vector<Index>& indexes, bool hybrid) {
  if (indexes.empty()) return {};
  if (!hybrid) {
    connection_.warn(
        "`indexes` has no effect, and enforces nothing: on Snowflake only hybrid tables have indexes. Use cluster_by "
        "or a `unique` audit, or set `hybrid`");
    return {};
  }
  Definitions wanted;
  for (const Index& index : indexes) {
    if (!index.type.empty()) connection_.warn("an index's `type` has no effect, as Snowflake has one kind of index");
    wanted.push_back(ddl::declared_index(dialect_, relation_, {index.columns, index.unique, ""}));
  }
  // CREATE INDEX cannot make a unique one, so that is a constraint, and is dropped by the constraint's name.
  Definitions has = this->indexes();
  std::erase_if(has, [](const IndexDefinition& each) { return each.unique && !each.name.ends_with("_PRIMARY"); });
  std::ranges::move(keys(Form::unique_key), std::back_inserter(has));

  std::vector<std::string> statements;
  std::erase_if(has, [&](const IndexDefinition& index) {
    const auto is_like = [&](const IndexDefinition& each) { return each.is_like(index); };
    if (!ddl::is_generated_name(index.name) || std::ranges::any_of(wanted, is_like)) return false;
    statements.push_back(drop(index));
    return true;
  });
  for (const IndexDefinition& index : wanted) {
    if (std::ranges::any_of(has, [&](const IndexDefinition& each) { return each.serves_as(index); })) continue;
    const std::string name = dialect_.quote(index.name);
    const std::string columns = join(index.columns, ", ");
    statements.push_back(index.unique ? formatted("ALTER TABLE {} ADD CONSTRAINT {} UNIQUE ({})", table_, name, columns)
                                      : formatted("CREATE INDEX {} ON {} ({})", name, table_, columns));
    has.push_back(index);
  }
  return statements;
}

void Indexes::add(const ddl::IndexStatement& hook) {
  const IndexDefinition& wanted = hook.index;
  const Definitions has = wanted.form == Form::index ? indexes() : keys(wanted.form);
  if (std::ranges::any_of(has, [&](const IndexDefinition& each) { return each.serves_as(wanted); })) return;
  if (wanted.is_primary() && !has.empty() &&
      dialect_.describe_tables(connection_, {relation_}, Detail::no_columns).front().hybrid) {
    throw Error{ErrorKind::fatal,
                formatted("a hook cannot change the primary key of {}, which is a hybrid table; remove the hook, or "
                          "change unique_key and drop the table",
                          table_)};
  }
  for (const IndexDefinition& each : has) {
    if (wanted.is_primary() || each.has_name_of(wanted)) connection_.execute(drop(each), Step::define);
  }
  connection_.execute(hook.sql, Step::user);
}

}  // namespace sluice::snowflake
