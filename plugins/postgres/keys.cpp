#include "plugins/postgres/keys.hpp"

#include <sluice/sdk/text.hpp>

#include "plugins/postgres/dependent_views.hpp"
#include "plugins/postgres/syntax.hpp"

namespace sluice::postgres {
namespace {

constexpr std::string_view keys_query = R"(
WITH indexes AS (
  SELECT indexrelid, i.relname, indisvalid, obj_description(indexrelid, 'pg_class') AS comment,
         CASE WHEN indisunique THEN 'UNIQUE ' ELSE '' END ||
         substr(created, strpos(created, format('.%I USING ', t.relname)) + length(format('.%I ', t.relname))) AS form
  FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_class t ON t.oid = indrelid,
       pg_get_indexdef(indexrelid) created
  WHERE indrelid = to_regclass({0})),
constraints AS (
  SELECT oid, conname, CASE WHEN contype <> 'f' THEN conindid END AS index FROM pg_constraint
  WHERE conrelid = to_regclass({0}) AND contype NOT IN ('t', 'n'))
SELECT coalesce(k.oid, indexrelid), t.relnamespace::regnamespace, name, k.oid IS NOT NULL, indisvalid IS NOT FALSE,
       starts_with(name, left(t.relname, 10)) AND name ~ '_(idx|key|pkey|fkey|check|excl)[0-9]*$',
       coalesce(pg_get_constraintdef(k.oid), form), form,
       concat_ws(' ', obj_description(k.oid, 'pg_constraint'), comment)
FROM constraints k FULL JOIN indexes i ON indexrelid = index, pg_class t,
     LATERAL (SELECT coalesce(conname, i.relname)::text AS name) named
WHERE t.oid = to_regclass({0}) ORDER BY 1)";

// Each row: what it is, whether Sluice made it, and the statement that drops it if it is a foreign key.
constexpr std::string_view keys_on_column_query = R"(
SELECT DISTINCT pg_describe_object(classid, objid, 0),
       starts_with(obj_description(objid, CASE WHEN k.oid IS NULL THEN 'pg_class' ELSE 'pg_constraint' END::name), {2}),
       CASE WHEN k.contype = 'f' THEN format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) END
FROM pg_attribute JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = attrelid AND refobjsubid = attnum
LEFT JOIN pg_constraint k ON classid = 'pg_constraint'::regclass AND k.oid = objid
WHERE attrelid = {0}::regclass AND attname = {1}
  AND (k.contype <> 'n' OR classid = 'pg_class'::regclass AND objid IN (SELECT indexrelid FROM pg_index)))";

}  // namespace

std::string Key::drop() const {
  return is_constraint ? formatted("ALTER TABLE {} DROP CONSTRAINT {}", table, quoted_name(name))
                       : formatted("DROP INDEX {}.{}", schema, quoted_name(name));
}

std::string Key::rename(std::string_view exact_name) const {
  return is_constraint
             ? formatted("ALTER TABLE {} RENAME CONSTRAINT {} TO {}", table, quoted_name(name), quoted_name(exact_name))
             : formatted("ALTER INDEX {}.{} RENAME TO {}", schema, quoted_name(name), quoted_name(exact_name));
}

std::string Key::set_comment(std::string_view text) const {
  return is_constraint ? formatted("COMMENT ON CONSTRAINT {} ON {} IS {}", quoted_name(name), table, quoted_text(text))
                       : formatted("COMMENT ON INDEX {}.{} IS {}", schema, quoted_name(name), quoted_text(text));
}

std::vector<Key> read_keys(Connection& connection, const std::string& table) {
  std::vector<Key> keys;
  for (const Row& row : connection.fetch(catalog_read(formatted(keys_query, quoted_text(table))))) {
    const auto text = [&](std::size_t i) { return row.at(i).value_or(""); };
    keys.push_back({.oid = text(0),
                    .table = table,
                    .schema = text(1),
                    .name = text(2),
                    .is_constraint = text(3) == "true",
                    .is_valid = text(4) == "true",
                    .has_default_name = text(5) == "true",
                    .definition = text(6),
                    .index_definition = text(7),
                    .comment = text(8)});
  }
  return keys;
}

std::vector<std::string> release_column(Connection& connection, const std::string& table, const std::string& column) {
  std::vector<std::string> statements;
  for (const Row& row : connection.fetch(
           formatted(keys_on_column_query, quoted_text(table), quoted_text(column), quoted_text(made_by_sluice)))) {
    if (row.at(1) != "true") throw Error{ErrorKind::fatal, does_not_fit(table, row.at(0).value_or(""))};
    if (const Cell& drop = row.at(2)) statements.push_back(*drop);
  }
  return statements;
}

// The value may differ between builds of Sluice. That costs one more look at the catalog, and changes no result.
std::string short_hash(std::string_view text) {
  return formatted("{:08x}", static_cast<std::uint32_t>(std::hash<std::string_view>{}(text)));
}

}  // namespace sluice::postgres
