#include "plugins/postgres/replacement.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "plugins/postgres/syntax.hpp"

namespace sluice::postgres {
namespace {

constexpr std::string_view family_query = R"(
WITH RECURSIVE reader (id, depth) AS (
  SELECT {}::regclass::oid, 0
  UNION
  SELECT v.oid, depth + 1 FROM reader
  JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = id AND d.classid = 'pg_rewrite'::regclass
  JOIN pg_rewrite r ON r.oid = d.objid AND r.rulename = '_RETURN' AND r.ev_class <> id
  JOIN pg_class v ON v.oid = r.ev_class AND v.relkind = 'v'
  WHERE depth < 100)
SELECT c.oid, c.oid::regclass, CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'TABLE' END, relowner::regrole,
       format('CREATE VIEW %s %s AS %s', c.oid::regclass, 'WITH (' || array_to_string(reloptions, ', ') || ')',
              pg_get_viewdef(c.oid))
FROM (SELECT id, max(depth) AS depth FROM reader GROUP BY id) members JOIN pg_class c ON c.oid = id
ORDER BY depth, id)";

// Whatever depends on the family and is not among the attachments below. The second column says whether a DELETE would
// harm it too: a foreign key would block it, or cascade.
constexpr std::string_view obstacles_query = R"(
SELECT DISTINCT CASE WHEN r.rulename = '_RETURN' THEN pg_describe_object('pg_class'::regclass, r.ev_class, 0)
                     ELSE pg_describe_object(d.classid, d.objid, d.objsubid) END, k.contype IS NOT DISTINCT FROM 'f'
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
SELECT format(problem, oid::regclass), false FROM family, LATERAL (VALUES
  (NOT pg_has_role(relowner, 'USAGE'), '%s, which another role owns'),
  (relpersistence = 't', 'the temporary view %s'),
  (relkind = 'p' OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = family.oid), 'the partitioning of %s'),
  (relkind IN ('m', 'f'), 'the definition of %s, which is not a plain table or view'),
  (relrowsecurity OR relforcerowsecurity, 'the row security of %s'),
  (relkind = 'r' AND relreplident <> 'd', 'the replica identity of %s'),
  (reltablespace <> 0, 'the tablespace of %s'),
  (EXISTS (SELECT FROM pg_attribute WHERE attrelid = family.oid AND (attidentity <> '' OR attgenerated <> '')),
   'the generated columns of %s')) checks (found, problem)
WHERE found)";

// Each row: the relation, the column it needs if any, what it is, and its statement.
constexpr std::string_view attachments_query = R"(
SELECT f.oid, a.needs, a.what, a.statement FROM family f, LATERAL (
  SELECT 0 AS step, NULL::name AS needs, 'its storage settings' AS what,
         format('ALTER TABLE %s SET (%s)', f.name, array_to_string(f.reloptions, ', ')) AS statement
  WHERE f.relkind = 'r' AND f.reloptions IS NOT NULL
  UNION ALL
  SELECT 1, attname, format('NOT NULL on %I', attname), format('ALTER TABLE %s ALTER %I SET NOT NULL', f.name, attname)
  FROM pg_attribute WHERE attrelid = f.oid AND attnum > 0 AND attnotnull AND NOT attisdropped
  UNION ALL
  SELECT 2, NULL, format('index %s', indexrelid::regclass), pg_get_indexdef(indexrelid) FROM pg_index
  WHERE indrelid = f.oid AND indisvalid AND NOT EXISTS (
    SELECT FROM pg_constraint WHERE conindid = indexrelid AND conrelid = f.oid AND contype <> 'f')
  UNION ALL
  SELECT CASE contype WHEN 'f' THEN 4 ELSE 3 END, NULL, format('constraint %I', conname),
         format('ALTER TABLE %s ADD CONSTRAINT %I %s', f.name, conname, pg_get_constraintdef(oid))
  FROM pg_constraint WHERE conrelid = f.oid AND contype NOT IN ('t', 'n')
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
         format('COMMENT ON %s IS %L',
                CASE WHEN objsubid > 0 THEN format('COLUMN %s.%I', f.name, attname)
                     WHEN f.oid = {} THEN '{} ' || f.name ELSE 'VIEW ' || f.name END, description)
  FROM pg_description LEFT JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid
  WHERE classoid = 'pg_class'::regclass AND objoid = f.oid
) a ORDER BY a.step)";

// A reader locks a view and a table in either order, and would be the victim of a deadlock. So this waits long only
// while it holds nothing. When a later lock is busy it lets go of all, and starts again from that one.
constexpr std::string_view lock_variables = R"(
patience text := current_setting('lock_timeout');
deadline timestamptz := clock_timestamp() + NULLIF(patience::interval, '0');
total int := cardinality(locks); first int := 0; latest int;)";
constexpr std::string_view lock_loop = R"(
LOOP
  BEGIN
    FOR i IN 0 .. total - 1 LOOP
      latest := (first + i) % total;
      PERFORM set_config('lock_timeout', CASE i WHEN 0 THEN patience ELSE greatest(400 / total, 1)::text END, true);
      EXECUTE locks[latest + 1];
    END LOOP;
    EXIT;
  EXCEPTION WHEN lock_not_available THEN
    IF latest = first OR clock_timestamp() > deadline THEN RAISE; END IF;
    first := latest;
  END;
END LOOP;
PERFORM set_config('lock_timeout', patience, true);)";

}  // namespace

Replacement::Replacement(Connection& connection, std::string relation)
    : connection_{connection}, relation_{std::move(relation)} {
  for (const Row& row : connection.fetch(formatted(family_query, quoted_text(relation_)))) {
    family_.push_back({*row.at(0), *row.at(1), *row.at(2), *row.at(3), *row.at(4)});
  }
  for (const Row& row : connection.fetch(about_family(obstacles_query))) {
    obstacles_.push_back({row.at(0).value_or(""), row.at(1) == "true"});
  }
}

std::string Replacement::about_family(std::string_view query) const {
  return formatted("WITH family AS (SELECT oid::regclass::text AS name, * FROM pg_class WHERE oid IN ({})) {}",
                   join(family_, ", ", [](const Member& member) { return member.oid; }), query);
}

bool Replacement::only_refill_is_safe() const {
  return !obstacles_.empty() && std::ranges::none_of(obstacles_, &Obstacle::stops_refill);
}

// LOCK TABLE on a view would lock all that it reads. Giving it the owner that it has locks the view alone.
std::string Replacement::lock_family() const {
  const std::string locks = join(family_ | std::views::reverse, ", ", [](const Member& member) {
    return quoted_text(formatted("ALTER {} {} OWNER TO {}", member.keyword, member.name, member.owner));
  });
  return code_block(formatted("locks text[] := ARRAY[{}]; {}", locks, lock_variables), lock_loop);
}

// Default privileges must not give back what someone revoked from the old relation.
std::string Replacement::revoke_default_grants() const {
  const std::string names =
      join(family_, ", ", [](const Member& member) { return quoted_text(member.name) + "::regclass"; });
  return code_block("revocation text;",
                    formatted("FOR revocation IN SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', oid::regclass, "
                              "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END) "
                              "FROM pg_class, aclexplode(relacl) WHERE oid IN ({}) AND grantee <> relowner "
                              "LOOP EXECUTE revocation; END LOOP;",
                              names));
}

std::string Replacement::explained(const std::string& sql, const std::string& what) const {
  const std::string message =
      formatted("{} was left as it is, because {} does not fit its replacement; drop or change that first. The cause: ",
                relation_, what);
  return code_block(
      "", formatted("EXECUTE {}; EXCEPTION WHEN syntax_error_or_access_rule_violation OR "
                    "integrity_constraint_violation OR data_exception THEN RAISE USING MESSAGE = {} || SQLERRM;",
                    quoted_text(sql), quoted_text(message)));
}

std::vector<std::string> Replacement::statements(const std::string& create, TableKind kind,
                                                 const std::vector<Column>& columns) const {
  if (!obstacles_.empty()) {
    throw Error{ErrorKind::fatal,
                formatted("{} was left as it is, because replacing it would lose {}; remove that, run again, and then "
                          "restore it",
                          relation_, join(obstacles_, " and ", [](const Obstacle& each) { return each.description; }))};
  }
  const Member& old = family_.front();
  std::vector<std::string> all{lock_family()};
  for (const Member& member : family_ | std::views::reverse) {
    all.push_back(formatted("DROP {} {}", member.keyword, member.name));
  }
  all.push_back(create);
  for (const Member& view : family_ | std::views::drop(1)) all.push_back(explained(view.create, "view " + view.name));
  all.push_back(revoke_default_grants());

  const std::vector<std::string> names = column_names(columns);
  const std::string attachments = formatted(attachments_query, old.oid, kind == TableKind::view ? "VIEW" : "TABLE");
  for (const Row& row : connection_.fetch(about_family(attachments))) {
    if (row.at(0) == old.oid && row.at(1) && !std::ranges::contains(names, *row.at(1))) continue;
    all.push_back(explained(*row.at(3), *row.at(2)));
  }
  // ALTER TABLE takes views too.
  for (const Member& member : family_)
    all.push_back(formatted("ALTER TABLE {} OWNER TO {}", member.name, member.owner));
  return all;
}

}  // namespace sluice::postgres
