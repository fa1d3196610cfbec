// CREATE INDEX and DROP INDEX are from the manual SQL Data Definition Language, at https://docs.teradata.com. This was
// tested on a stand-in, not on Teradata itself.

#include "plugins/teradata/indexes.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "plugins/teradata/dictionary.hpp"

namespace sluice::teradata {
namespace {

using ddl::IndexDefinition;

/// The order of an index's columns means nothing to Teradata, and the dictionary does not keep it.
IndexDefinition sorted(IndexDefinition index) {
  std::ranges::sort(index.columns, {},
                    [](const std::string& column) { return replace_all(to_lower(column), "\"", ""); });
  return index;
}

}  // namespace

Indexes::Indexes(Connection& connection, const Dialect& dialect, const Relation& table)
    : connection_{connection},
      dialect_{dialect},
      table_{table},
      existing_{Dictionary{connection, dialect}.indexes(table)} {
  for (StoredIndex& index : existing_) index.columns = sorted(index).columns;
}

bool Indexes::primary_index_uses(std::string_view column) const {
  return std::ranges::any_of(existing_,
                             [&](const StoredIndex& each) { return each.is_primary_index && each.uses(column); });
}

IndexDefinition Indexes::declared(const Index& index) const {
  return sorted(ddl::declared_index(dialect_, table_, {index.columns, index.unique, ""}));
}

std::vector<std::string> Indexes::drop_if(const std::function<bool(const StoredIndex&)>& is_unwanted) {
  const std::string table = dialect_.relation(table_);
  std::vector<std::string> statements;
  std::erase_if(existing_, [&](const StoredIndex& index) {
    if (index.is_primary_index || !is_unwanted(index)) return false;
    if (index.name.empty()) {
      statements.push_back(formatted("DROP INDEX ({}) ON {}", join(index.columns, ", "), table));
    } else if (index.form == IndexDefinition::Form::index) {
      statements.push_back(formatted("DROP INDEX {} ON {}", dialect_.quote(index.name), table));
    } else {
      statements.push_back(formatted("ALTER TABLE {} DROP CONSTRAINT {}", table, dialect_.quote(index.name)));
    }
    return true;
  });
  return statements;
}

std::vector<std::string> Indexes::drop_unlisted(const std::vector<Index>& listed) {
  return drop_if([&](const StoredIndex& index) {
    return ddl::is_generated_name(index.name) &&
           std::ranges::none_of(listed, [&](const Index& each) { return index.is_like(declared(each)); });
  });
}

std::vector<std::string> Indexes::drop_on(std::string_view column) {
  return drop_if([&](const StoredIndex& index) {
    if (!index.uses(column)) return false;
    if (index.unique && !ddl::is_generated_name(index.name)) {
      throw Error{ErrorKind::fatal,
                  formatted("{} was left as it is, because column {} is gone, and {} needs it; drop that first",
                            to_string(table_), column, index.description())};
    }
    connection_.warn(formatted("{} is dropped, since column {} is gone", index.description(), column));
    return true;
  });
}

// A table has one primary key, and one secondary index on a set of columns.
std::vector<std::string> Indexes::add(const IndexDefinition& wanted, const std::string& sql) {
  if (std::ranges::any_of(existing_, [&](const StoredIndex& each) { return each.serves_as(wanted); })) return {};
  std::vector<std::string> statements = drop_if([&](const StoredIndex& each) {
    return each.has_name_of(wanted) || each.has_columns_of(wanted) || (each.is_primary() && wanted.is_primary());
  });
  statements.push_back(sql);
  existing_.push_back({wanted});
  return statements;
}

std::vector<std::string> Indexes::add(const ddl::IndexStatement& hook) { return add(sorted(hook.index), hook.sql); }

std::vector<std::string> Indexes::create_missing(const std::vector<Index>& listed) {
  std::vector<std::string> statements;
  for (const Index& index : listed) {
    if (!index.type.empty()) connection_.warn("an index's `type` has no effect, as each is a secondary index here");
    const IndexDefinition wanted = declared(index);
    const std::string sql =
        formatted("CREATE {}INDEX {} ({}) ON {}", wanted.unique ? "UNIQUE " : "", dialect_.quote(wanted.name),
                  join(wanted.columns, ", "), dialect_.relation(table_));
    std::ranges::move(add(wanted, sql), std::back_inserter(statements));
  }
  return statements;
}

}  // namespace sluice::teradata
