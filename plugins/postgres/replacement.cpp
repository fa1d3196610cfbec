#include "plugins/postgres/replacement.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "plugins/postgres/connection.hpp"
#include "plugins/postgres/keys.hpp"
#include "plugins/postgres/privileges.hpp"
#include "plugins/postgres/syntax.hpp"

namespace sluice::postgres {
namespace {

using Member = DependentViews::Member;

constexpr int most_catalog_reads = 20;

// All in one round trip. Each row is a member, an obstacle or an attachment, and only the last names its relation.
constexpr std::string_view catalog_query = R"({},
family AS (SELECT oid::regclass::text AS name, * FROM pg_class WHERE oid = ANY(ARRAY(SELECT member FROM members {})))
SELECT * FROM members FULL JOIN (SELECT *, NULL::oid, NULL::text, 0 AS step FROM ({}) obstacles UNION ALL {}) rest
ON false ORDER BY member, step)";

// Whatever depends on the relations in `family` and is not among the attachments below. The second column says whether
// a DELETE would harm it too: a foreign key would block it, or cascade. The third drops a key that a post-hook made.
constexpr std::string_view obstacles_query = R"(
SELECT DISTINCT CASE WHEN r.rulename = '_RETURN' THEN pg_describe_object('pg_class'::regclass, r.ev_class, 0)
                     ELSE pg_describe_object(d.classid, d.objid, d.objsubid) END, k.contype IS NOT DISTINCT FROM 'f',
       CASE WHEN starts_with(obj_description(k.oid, 'pg_constraint'), {0})
            THEN format('ALTER TABLE %s DROP CONSTRAINT %I', k.conrelid::regclass, k.conname) END
FROM family f
JOIN pg_depend d ON d.deptype IN ('n', 'a') AND d.refobjid IN (f.oid, f.reltype)
                AND d.refclassid = CASE d.refobjid WHEN f.oid THEN 'pg_class' ELSE 'pg_type' END::regclass
LEFT JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid
LEFT JOIN pg_constraint k ON d.classid = 'pg_constraint'::regclass AND k.oid = d.objid
WHERE NOT (r.rulename = '_RETURN' AND r.ev_class IN (SELECT oid FROM family)) IS TRUE
  AND k.conrelid IS DISTINCT FROM f.oid
  AND NOT (d.classid = 'pg_class'::regclass AND EXISTS (SELECT FROM pg_index WHERE indexrelid = d.objid))
  AND NOT (d.classid = 'pg_trigger'::regclass AND
           EXISTS (SELECT FROM pg_trigger WHERE oid = d.objid AND tgrelid = f.oid AND tgenabled = 'O'))
UNION ALL
SELECT format(problem, oid::regclass), false, NULL FROM family, LATERAL (VALUES
  (NOT pg_has_role(relowner, 'USAGE') OR
   NOT pg_has_role(relowner, CASE WHEN current_setting('server_version_num')::int < 160000 THEN 'MEMBER' ELSE 'SET' END),
   '%s, which another role owns'),
  (NOT (has_schema_privilege(relnamespace, 'CREATE') AND has_schema_privilege(relnamespace, 'USAGE') AND
        (has_schema_privilege(relowner, relnamespace, 'CREATE') OR current_setting('is_superuser')::boolean)),
   '%s, in whose schema this role or its owner may not create'),
  (EXISTS (SELECT FROM pg_rewrite w JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = w.oid
           JOIN pg_class used ON refclassid = 'pg_class'::regclass AND used.oid = refobjid
           WHERE ev_class = family.oid AND NOT has_schema_privilege(used.relnamespace, 'USAGE')),
   '%s, which reads a schema that this role may not use'),
  (relpersistence = 't', 'the temporary view %s'),
  (relkind = 'p' OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = family.oid), 'the partitioning of %s'),
  (relkind IN ('m', 'f'), 'the definition of %s, which is not a plain table or view'),
  (relrowsecurity OR relforcerowsecurity, 'the row security of %s'),
  (relkind = 'r' AND relreplident NOT IN ('d', 'f'), 'the replica identity of %s'),
  (EXISTS (SELECT FROM pg_seclabel WHERE objoid = family.oid AND classoid = 'pg_class'::regclass),
   'the security labels of %s'),
  (reltablespace <> 0, 'the tablespace of %s'),
  (EXISTS (SELECT FROM pg_attribute WHERE attrelid = family.oid AND (attidentity <> '' OR attgenerated <> '')),
   'the generated columns of %s')) checks (found, problem)
WHERE found)";

// Each row is an Attachment. Keys and indexes that Sluice made are left out, since the model makes them again.
constexpr std::string_view attachments_query = R"(
SELECT a.what, a.step >= 6, a.statement, f.oid, a.needs::text, a.step FROM family f, LATERAL (
  SELECT 0 AS step, NULL::name AS needs, 'its storage settings' AS what,
         format('ALTER TABLE %s SET (%s)', f.name, array_to_string(f.reloptions, ', ')) AS statement
  WHERE f.relkind = 'r' AND f.reloptions IS NOT NULL
  UNION ALL
  SELECT 0, NULL, 'its replica identity', format('ALTER TABLE %s REPLICA IDENTITY FULL', f.name)
  WHERE f.relkind = 'r' AND f.relreplident = 'f'
  UNION ALL
  -- The other views are made with their options.
  SELECT 5, NULL, 'the option ' || setting, format('ALTER VIEW %s SET (%s)', f.name, setting)
  FROM unnest(f.reloptions) setting WHERE f.relkind = 'v' AND setting !~* '=(false|off)$'
    AND f.oid IN (SELECT member FROM members WHERE parents IS NULL)
  UNION ALL
  SELECT 1, attname, format('NOT NULL on %I', attname), format('ALTER TABLE %s ALTER %I SET NOT NULL', f.name, attname)
  FROM pg_attribute WHERE attrelid = f.oid AND attnum > 0 AND attnotnull AND NOT attisdropped AND NOT EXISTS (
    SELECT FROM pg_constraint WHERE conrelid = f.oid AND contype = 'p' AND attnum = ANY (conkey)
                                AND starts_with(obj_description(oid, 'pg_constraint'), {0}))
  UNION ALL
  SELECT 2, NULL, format('index %s', indexrelid::regclass), pg_get_indexdef(indexrelid) FROM pg_index
  WHERE indrelid = f.oid AND indisvalid AND starts_with(obj_description(indexrelid, 'pg_class'), {0}) IS NOT TRUE
    AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND conrelid = f.oid AND contype <> 'f')
  UNION ALL
  SELECT CASE contype WHEN 'f' THEN 4 ELSE 3 END, NULL, format('constraint %I', conname),
         format('ALTER TABLE %s ADD CONSTRAINT %I %s', f.name, conname, pg_get_constraintdef(oid))
  FROM pg_constraint WHERE conrelid = f.oid AND contype NOT IN ('t', 'n')
    AND starts_with(obj_description(oid, 'pg_constraint'), {0}) IS NOT TRUE
  UNION ALL
  -- An event trigger may have given the new relation this trigger already.
  SELECT 5, NULL, format('trigger %I', tgname),
         format('DROP TRIGGER IF EXISTS %I ON %s; %s', tgname, f.name, pg_get_triggerdef(oid))
  FROM pg_trigger WHERE tgrelid = f.oid AND NOT tgisinternal
  UNION ALL
  SELECT 6, attname, 'a grant',
         format('GRANT %s %s ON %s TO %s %s', privilege_type, '(' || quote_ident(attname) || ')', f.name,
                CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
  FROM (SELECT NULL::name AS attname, f.relacl AS acl
        UNION ALL SELECT attname, attacl FROM pg_attribute WHERE attrelid = f.oid AND NOT attisdropped) lists,
       aclexplode(acl)
  WHERE grantee <> f.relowner
  UNION ALL
  SELECT 7, attname, 'a comment',
         CASE WHEN objsubid > 0 THEN format('COMMENT ON COLUMN %s.%I IS %L', f.name, attname, description)
              -- The new relation may be of the other kind.
              ELSE format('DO %L', format(
                'BEGIN COMMENT ON TABLE %1$s IS %2$L; '
                'EXCEPTION WHEN wrong_object_type THEN COMMENT ON VIEW %1$s IS %2$L; END', f.name, description)) END
  FROM pg_description LEFT JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid
  WHERE classoid = 'pg_class'::regclass AND objoid = f.oid
) a)";

}  // namespace

// Two tables that share a view may be rebuilt at the same time, and each rebuild makes that view again.
Replacement::Replacement(Connection& connection, std::string relation, const ProjectModels& project, std::string column)
    : relation_{std::move(relation)}, column_{std::move(column)} {
  for (int reads = 1; reads <= most_catalog_reads; ++reads) {
    try {
      if (read_catalog(connection, project)) return;
    } catch (const Error& error) {
      // The catalog's functions give this code for an object that is dropped while they read it.
      if (!has_state(error, "XX000") || reads == most_catalog_reads) throw;
    }
  }
  throw Error{ErrorKind::lock, formatted("other sessions keep replacing the views on {}", relation_)};
}

bool Replacement::read_catalog(Connection& connection, const ProjectModels& project) {
  obstacles_.clear();
  hooked_keys_.clear();
  attachments_.clear();
  const std::string mark = quoted_text(made_by_sluice);
  Rows member_rows;
  for (Row& row : connection.fetch(
           catalog_read(formatted(catalog_query, DependentViews::with_members(relation_, column_),
                                  column_.empty() ? "" : "WHERE parents IS NOT NULL", formatted(obstacles_query, mark),
                                  formatted(attachments_query, mark))))) {
    const auto cells = std::span{row}.subspan(DependentViews::member_cells);
    const auto text = [&](std::size_t i) { return cells[i].value_or(""); };
    if (row.front()) {
      member_rows.push_back(std::move(row));
    } else if (cells[3]) {
      const std::int64_t step = to_integer(cells[5]);
      attachments_.push_back({.relation_oid = text(3),
                              .column = text(4),
                              .description = text(0),
                              .statement = text(2),
                              .fits_any_kind = text(1) == "true",
                              .is_key = step >= 1 && step <= 4,
                              .protects = step >= 1 && step <= 5 && !text(2).starts_with("CREATE INDEX")});
    } else if (cells[2]) {
      hooked_keys_.push_back({text(0), text(2)});
    } else {
      obstacles_.push_back({text(0), text(1) == "true"});
    }
  }
  dependents_ = {member_rows, relation_, project};
  if (dependents_.views().empty()) return true;
  // The catalog's functions see later commits than the query does.
  const std::vector<Member> members = remade();
  const std::string oids = join(members, ", ", [](const Member& member) { return member.oid; });
  return connection.fetch(formatted("SELECT oid FROM pg_class WHERE oid IN ({})", oids)).size() == members.size();
}

std::vector<Member> Replacement::remade() const {
  std::vector<Member> members = dependents_.views();
  if (column_.empty()) members.insert(members.begin(), dependents_.root());
  return members;
}

bool Replacement::only_refill_is_safe() const {
  return !obstacles_.empty() && std::ranges::none_of(obstacles_, &Obstacle::stops_refill);
}

std::vector<std::string> Replacement::foreign_key_drops() const {
  return hooked_keys_ | std::views::transform(&HookedKey::drop) | std::ranges::to<std::vector>();
}

void Replacement::warn_of_foreign_keys(Connection& connection) const {
  for (const HookedKey& key : hooked_keys_) {
    connection.warn(formatted("replacing {} drops {}, until the post-hook that made it runs again",
                              dependents_.root().name, key.description));
  }
}

Ddl Replacement::around(const std::vector<std::string>& change) const {
  if (!obstacles_.empty()) {
    throw Error{ErrorKind::fatal,
                formatted("{} was left as it is, because changing it would lose {}; remove that, run again, and then "
                          "restore it",
                          relation_, join(obstacles_, " and ", [](const Obstacle& each) { return each.description; }))};
  }
  const Member& root = dependents_.root();
  Ddl ddl{.table = root.name, .steps = dependents_.drop_statements()};
  for (const Member& view : dependents_.views() | std::views::reverse) ddl.locks.push_back(view.lock());
  ddl.locks.push_back(root.lock());
  for (const HookedKey& key : hooked_keys_) ddl.steps.push_back(key.drop);
  if (column_.empty()) ddl.steps.push_back(root.drop());
  std::ranges::copy(change, std::back_inserter(ddl.steps));
  std::ranges::move(dependents_.create_statements(), std::back_inserter(ddl.steps));
  return ddl;
}

void Replacement::forget_keys() {
  std::erase_if(attachments_,
                [&](const Attachment& each) { return each.is_key && each.relation_oid == dependents_.root().oid; });
}

std::vector<std::string> Replacement::restore(TableKind kind, const std::vector<Column>& columns) const {
  const std::vector<Member> members = remade();
  if (members.empty()) return {};
  const Member& root = dependents_.root();
  const bool same_kind = root.is_view() == (kind == TableKind::view);
  const std::vector<std::string> names = column_names(columns);
  const auto still_applies = [&](const Attachment& each) {
    return (same_kind || each.fits_any_kind) && (each.column.empty() || std::ranges::contains(names, each.column));
  };

  // Default privileges must not give back what someone revoked from the old relation.
  std::vector<std::string> statements{
      revoke_all(members | std::views::transform(&Member::name) | std::ranges::to<std::vector>())};
  for (const Attachment& each : attachments_) {
    if (each.relation_oid == root.oid && !same_kind && each.protects) {
      throw Error{
          ErrorKind::fatal,
          formatted("{} was left as it is, because a {} would not have {}; remove that, or keep the model a {}",
                    relation_, root.is_view() ? "table" : "view", each.description, root.is_view() ? "view" : "table")};
    }
    if (each.relation_oid == root.oid && !still_applies(each)) continue;
    statements.push_back(explained(each.statement, does_not_fit(relation_, each.description)));
  }
  // ALTER TABLE takes views too.
  for (const Member& member : members) {
    statements.push_back(formatted("ALTER TABLE {} OWNER TO {}", member.name, member.owner));
  }
  return statements;
}

}  // namespace sluice::postgres
