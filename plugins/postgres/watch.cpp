// A table is watched by the transactions that wrote its rows. Those of one transaction can only become fewer, so a
// count for each transaction shows every write. https://www.postgresql.org/docs/current/ddl-system-columns.html

#include <sluice/sdk/text.hpp>

#include "plugins/postgres/dialect.hpp"
#include "plugins/postgres/syntax.hpp"

namespace sluice::postgres {
namespace {

// The stamp has what changes rows with no write: partitions, rewrites, and columns that were dropped and added again.
// The creator is the transaction that entered the table's system columns, which nothing updates afterwards.
constexpr std::string_view watch_query = R"(
WITH RECURSIVE c AS MATERIALIZED (
  SELECT place, pg_class.oid, relname, relnamespace, relkind, relowner, relacl, reloptions, relpersistence
  FROM unnest({}) WITH ORDINALITY wanted (name, place) JOIN pg_class ON pg_class.oid = to_regclass(name)),
tree (place, id, link) AS (
  SELECT place, oid, '' FROM c
  UNION ALL SELECT place, inhrelid, pg_inherits.xmin::text FROM pg_inherits JOIN tree ON inhparent = id)
SELECT place, nspname::text, relname::text, relkind::text,
  CASE WHEN relkind NOT IN ('r', 'p', 'm', 'v', 'f') THEN 'it is no table'
       WHEN nspname = 'pg_catalog' THEN 'it is part of the catalog'
       WHEN is_foreign THEN 'it is a foreign table, or has one as a partition'
       WHEN has_row_security THEN 'it has row security'
       WHEN names_objects THEN 'it has a column that names objects of the catalog'
       WHEN NOT has_table_privilege(c.oid, 'SELECT') THEN 'this role may not read all of it' END,
  shape, CASE relkind WHEN 'v' THEN pg_get_viewdef(c.oid) END, concat(parts, ' ', numbers),
  (SELECT xmin::text FROM pg_attribute WHERE attrelid = c.oid AND attnum = -1), row_estimate, {}
FROM c JOIN pg_namespace ON pg_namespace.oid = relnamespace,
LATERAL (SELECT string_agg(concat_ws(':', id, relfilenode, link), ' ' ORDER BY id) AS parts,
           bool_or(part.relkind = 'f') AS is_foreign, bool_or(relrowsecurity) AS has_row_security,
           sum(pg_relation_size(id) / 64)::bigint AS row_estimate
         FROM tree JOIN pg_class part ON part.oid = id WHERE tree.place = c.place) storage,
LATERAL (SELECT string_agg(concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod), attcollation), ', '
                           ORDER BY attnum) AS shape, string_agg(attnum::text, ',' ORDER BY attnum) AS numbers,
           bool_or(atttypid < 16384 AND format_type(atttypid, NULL) LIKE 'reg%') AS names_objects
         FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) attributes)";

constexpr std::string_view attachments = R"(
(SELECT concat_ws(' ', relowner, reloptions, relpersistence, string_agg(item, ',' ORDER BY item)) FROM (
  SELECT concat_ws(' ', grantee, privilege_type, is_grantable) AS item FROM aclexplode(relacl) WHERE grantee <> relowner
  UNION ALL SELECT concat(attname, attacl, attnotnull, atthasdef) FROM pg_attribute WHERE attrelid = c.oid
  UNION ALL SELECT concat(classid, ' ', objid) FROM pg_depend
    WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid AND deptype = 'a'
  UNION ALL SELECT inhparent::text FROM pg_inherits WHERE inhrelid = c.oid
  UNION ALL SELECT concat(objsubid, description) FROM pg_description
    WHERE classoid = 'pg_class'::regclass AND objoid = c.oid) items))";

constexpr std::string_view version_query =
    "SELECT coalesce(sum(n), 0), CASE count(*) WHEN 1 THEN min(writer::text) "
    "ELSE '#' || sum(hashtextextended(writer::text || ':' || n, 0)) END "
    "FROM (SELECT xmin AS writer, count(*) AS n FROM {} GROUP BY 1) writers";

constexpr std::string_view checksum_query =
    "SELECT count(*), sum(hashtextextended(ROW({}sluice_rows.*)::text, 0)) FROM {} sluice_rows";

// Objects that users create have numbers from 16384. An extension's are trusted as far as they say that they are
// immutable. A function of a row can be called as if it were a column.
constexpr std::string_view session_query = R"(
WITH own AS (
  SELECT oid, proname, proargtypes FROM pg_proc WHERE oid >= 16384 AND NOT (provolatile = 'i' AND EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = pg_proc.oid AND deptype = 'e')))
SELECT 'setting', concat(current_user, ' ', current_schemas(true))
UNION ALL SELECT 'setting', concat(name, '=', current_setting(name)) FROM unnest(ARRAY[
  'TimeZone', 'DateStyle', 'IntervalStyle', 'extra_float_digits', 'bytea_output', 'lc_monetary', 'lc_numeric', 'lc_time',
  'array_nulls', 'standard_conforming_strings', 'timezone_abbreviations', 'transform_null_equals', 'server_version',
  'default_tablespace']) name
UNION ALL SELECT 'setting', md5(string_agg(item, ',' ORDER BY item)) FROM (
  SELECT concat(oid, enumlabel) AS item FROM pg_enum
  UNION ALL SELECT oid::text FROM pg_constraint WHERE contypid >= 16384
  UNION ALL SELECT concat(attrelid, attname, atttypid) FROM pg_attribute JOIN pg_class ON oid = attrelid AND relkind = 'c'
  UNION ALL SELECT concat(extname, extversion) FROM pg_extension
  UNION ALL SELECT concat(defaclnamespace, defaclacl) FROM pg_default_acl WHERE defaclobjtype = 'r') items
UNION ALL SELECT 'function', lower(proname) FROM own WHERE pg_function_is_visible(oid)
UNION ALL SELECT 'name', lower(proname) FROM own JOIN pg_type ON pg_type.oid = proargtypes[0] AND typtype IN ('c', 'p')
UNION ALL SELECT 'obstacle', concat('the operator ', oprname) FROM pg_operator JOIN own ON own.oid = oprcode
  WHERE pg_operator_is_visible(pg_operator.oid) AND NOT EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_operator'::regclass AND objid = pg_operator.oid AND deptype = 'e')
UNION ALL SELECT 'obstacle', concat('the cast to ', casttarget::regtype) FROM pg_cast JOIN own ON own.oid = castfunc
  WHERE NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_cast'::regclass AND objid = pg_cast.oid AND deptype IN ('e', 'i'))
ORDER BY 1, 2)";

}  // namespace

std::vector<Watch> PostgresDialect::watch(Connection& connection, const std::vector<Relation>& relations,
                                          WatchExtras extras) const {
  std::vector<std::string> names;
  names.reserve(relations.size());
  for (const Relation& each : relations) names.push_back(relation(each));
  std::vector<Watch> watches(relations.size());
  for (const Row& row : connection.fetch(
           catalog_read(formatted(watch_query, text_array(names), extras.attachments ? attachments : "''")))) {
    const auto text = [&](std::size_t at) { return row.at(at).value_or(""); };
    Watch& watch = watches.at(static_cast<std::size_t>(to_integer(row.at(0)) - 1));
    watch = {.relation = {"", text(1), text(2)},
             .kind = text(3) == "v" ? TableKind::view : TableKind::table,
             .obstacle = text(4),
             .shape = text(5),
             .query = text(6)};
    if (watch.kind == TableKind::view) continue;
    const std::string table = formatted("{}.{}", quote(text(1)), quote(text(2)));
    watch.stamp = text(7);
    watch.version_sql = catalog_read(formatted(version_query, table));
    watch.creator = text(8);
    watch.checksum_sql = formatted(checksum_query, "", table);
    watch.ordered_checksum_sql = formatted(checksum_query, "sluice_rows.ctid, ", table);
    watch.rows = to_integer(row.at(9));
    watch.attachments = text(10);
  }
  return watches;
}

SessionFacts PostgresDialect::describe_session(Connection& connection) const {
  SessionFacts facts{.names = {"cmax", "cmin", "ctid", "tableoid", "xmax", "xmin", "::regclass", "::regnamespace",
                               "::regproc", "::regprocedure", "::regrole", "::regtype", "user", "system_user"}};
  for (const Row& row : connection.fetch(catalog_read(session_query))) {
    const std::string value = row.at(1).value_or("");
    if (row[0] == "setting") facts.settings += value + "\n";
    if (row[0] == "function") facts.functions.push_back(value);
    if (row[0] == "name") facts.names.push_back(value);
    if (row[0] == "obstacle") facts.obstacle = value + " is the database's own, and may read anything";
  }
  return facts;
}

}  // namespace sluice::postgres
