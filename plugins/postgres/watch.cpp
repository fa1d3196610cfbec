// A table is watched by the transactions that wrote its rows. Those of one transaction can only become fewer, so a
// count for each transaction shows every write. https://www.postgresql.org/docs/current/ddl-system-columns.html

#include <sluice/sdk/text.hpp>

#include "plugins/postgres/column_type.hpp"
#include "plugins/postgres/dialect.hpp"
#include "plugins/postgres/syntax.hpp"

namespace sluice::postgres {
namespace {

// The stamp has what changes rows with no write: partitions and rewrites. The shape has the columns' numbers, which
// show one that was dropped and added again.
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
  shape, CASE relkind WHEN 'v' THEN pg_get_viewdef(c.oid) END, parts,
  (SELECT hashtextextended(xmin::text, 0) FROM pg_attribute WHERE attrelid = c.oid AND attnum = -1), row_estimate, {},
  columns
FROM c JOIN pg_namespace ON pg_namespace.oid = relnamespace,
LATERAL (SELECT string_agg(concat_ws(':', id, relfilenode, link), ' ' ORDER BY id) AS parts,
           bool_or(part.relkind = 'f') AS is_foreign, bool_or(relrowsecurity) AS has_row_security,
           sum(pg_relation_size(id) / 64)::bigint AS row_estimate
         FROM tree JOIN pg_class part ON part.oid = id WHERE tree.place = c.place) storage,
LATERAL (SELECT string_agg(concat_ws(' ', attnum, quote_ident(attname), format_type(atttypid, atttypmod), attcollation),
                           ', ' ORDER BY attnum) AS shape,
           string_agg(concat(replace(replace(attname, '~', '~0'), '/', '~1'), '/',
                             CASE WHEN atttypid < 16384 THEN format_type(atttypid, NULL) END), '/' ORDER BY attnum) AS columns,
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
    "SELECT coalesce(sum(n), 0), coalesce(sum(n::numeric * hashtextextended(writer::text, 0)), 0){} "
    "FROM (SELECT xmin AS writer, count(*) AS n FROM {} GROUP BY 1) writers";

// Each partition's file counts for its own windows only, so a new partition leaves the others as they were.
constexpr std::string_view window_versions_query =
    "SELECT place, sum(n), sum(hashtextextended(concat_ws(':', part, pg_relation_filenode(part), writer, n), 0)) "
    "FROM (SELECT {} AS place, tableoid AS part, xmin AS writer, count(*) AS n FROM {} GROUP BY 1, 2, 3) writers "
    "GROUP BY 1 LIMIT {}";

constexpr std::string_view window_checksums_query =
    "SELECT {}, count(*), sum(hashtextextended(ROW(sluice_rows.*)::text, 0)) FROM {} sluice_rows GROUP BY 1 LIMIT {}";

// A trigger, a rule or a foreign key would act on the deleted rows, which a rebuild would not set off. Only a
// trigger that runs before each statement sees no row. The lock is an advisory one, since a lock on the table would
// wait for its autovacuum.
constexpr std::string_view reload_guard = R"(
PERFORM pg_advisory_xact_lock({0}::regclass::oid::bigint + (x'536c75'::bigint << 32));
IF (SELECT relhasrules OR relhassubclass FROM pg_class WHERE oid = {0}::regclass)
  OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = {0}::regclass AND tgtype & 3 <> 2) THEN
  RAISE 'it has a trigger, a rule, a foreign key or a partition';
END IF;)";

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

/// From names and types, parted by slashes. A name has ~1 for a slash, and ~0 for a tilde.
std::vector<Column> columns_in(const std::string& text) {
  std::vector<Column> columns;
  const auto parts = split(text, '/');
  for (std::size_t at = 0; at + 1 < parts.size(); at += 2) {
    const std::string& type{parts[at + 1]};
    columns.push_back(to_column(replace_all(replace_all(std::string{parts[at]}, "~1", "/"), "~0", "~"), {type, type}));
  }
  return columns;
}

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
             .query = text(6),
             .columns = columns_in(text(11))};
    if (watch.kind == TableKind::view) continue;
    const std::string table = formatted("{}.{}", quote(text(1)), quote(text(2)));
    watch.stamp = text(7);
    watch.version_sql = catalog_read(formatted(version_query, "", table));
    watch.creator = text(8);
    watch.checksum_sql = formatted(checksum_query, "", table);
    watch.ordered_checksum_sql = formatted(checksum_query, "sluice_rows.ctid, ", table);
    watch.rows = to_integer(row.at(9));
    watch.attachments = text(10);
    constexpr int limit = SLUICE_MOST_WINDOWS + 1;
    watch.window_checksums_sql = catalog_read(formatted(window_checksums_query, SLUICE_WINDOW_OF_ROW, table, limit));
    watch.window_versions_sql = catalog_read(formatted(window_versions_query, SLUICE_WINDOW_OF_ROW, table, limit));
  }
  return watches;
}

Published PostgresDialect::remove_windows(Connection& connection, const Relation& table,
                                          const std::string& condition) const {
  connection.queue(code_block("", formatted(reload_guard, quoted_text(relation(table)))), Step::remove);
  const std::string sums =
      formatted(version_query, ", hashtextextended(mod(txid_current(), 4294967296)::text, 0)", "removed");
  const Row row =
      connection
          .fetch(catalog_read(formatted("WITH removed AS ({} RETURNING xmin) {}", delete_rows(table, condition), sums)))
          .at(0);
  return {.removed = row_text({row.at(0), row.at(1)}), .writer = row.at(2).value_or("")};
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
