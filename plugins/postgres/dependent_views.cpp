#include "plugins/postgres/dependent_views.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "plugins/postgres/syntax.hpp"

namespace sluice::postgres {
namespace {

using Member = DependentViews::Member;

constexpr std::string_view placeholder_words = "is a placeholder, because its query no longer fits";

constexpr std::string_view members_query = R"(
WITH RECURSIVE edge (id, parent) AS (
  SELECT {0}::regclass::oid, NULL::oid
  UNION
  SELECT v.oid, id FROM edge
  JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = id AND d.classid = 'pg_rewrite'::regclass
  JOIN pg_rewrite r ON r.oid = d.objid AND r.rulename = '_RETURN' AND r.ev_class <> id
  JOIN pg_class v ON v.oid = r.ev_class AND v.relkind = 'v'
  WHERE parent IS NOT NULL OR {1} = ''
     OR d.refobjsubid = (SELECT attnum FROM pg_attribute WHERE attrelid = id AND attname = {1})),
members AS (
SELECT c.oid AS member, format('%I.%I', nspname, relname), relkind, relowner::regrole,
       'WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(c.oid),
       (SELECT string_agg(format('NULL::%s %s AS %I', format_type(atttypid, atttypmod),
                                 'COLLATE ' || (SELECT format('%s.%I', collnamespace::regnamespace, collname)
                                                FROM pg_collation WHERE oid = attcollation), attname),
                          ', ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND relkind = 'v'),
       parents, nspname::text, relname::text, nspname = current_schema(), c.oid::regclass
FROM (SELECT id, string_agg(parent::text, ' ') AS parents FROM edge GROUP BY id) found
JOIN pg_class c ON c.oid = id JOIN pg_namespace n ON n.oid = relnamespace))";

Member to_member(const Row& row, const ProjectModels& project) {
  const auto text = [&](std::size_t i) { return row.at(i).value_or(""); };
  return {.oid = text(0),
          .name = text(1),
          .label = text(11),
          .relkind = text(2),
          .owner = text(3),
          .options = text(4),
          .query = text(5),
          .null_columns = text(6),
          .in_project = project.contains({text(8), text(9)}) || (text(10) == "true" && project.contains({"", text(9)})),
          .reads = row.at(7) ? split(text(7), ' ') : std::vector<std::string>{}};
}

/// Puts each member after all that it reads.
std::vector<Member> in_creation_order(std::vector<Member> members, const std::string& relation) {
  std::set<std::string> placed;
  const auto is_placed = [&](const std::string& oid) { return placed.contains(oid); };
  for (auto rest = members.begin(); rest != members.end();) {
    const auto waiting = std::stable_partition(
        rest, members.end(), [&](const Member& member) { return std::ranges::all_of(member.reads, is_placed); });
    if (waiting == rest) {
      throw Error{ErrorKind::fatal, formatted("{} was left as it is, because views on it read each other in a circle, "
                                              "at or below {}; drop one of them",
                                              relation, rest->name)};
    }
    for (; rest != waiting; ++rest) placed.insert(rest->oid);
  }
  return members;
}

void find_outside_readers(std::vector<Member>& views) {
  std::map<std::string, std::string> reader_of;
  for (Member& view : views | std::views::reverse) {
    view.outside_reader = reader_of[view.oid];
    const std::string& reader = view.in_project ? view.outside_reader : view.label;
    if (reader.empty()) continue;
    for (const std::string& oid : view.reads) reader_of[oid] = reader;
  }
}

}  // namespace

std::string Member::drop() const { return formatted("DROP {} {}", is_view() ? "VIEW" : "TABLE", name); }

// LOCK TABLE on a view would also lock all that it reads. Setting its present owner again locks the view alone.
std::string Member::lock() const {
  return relkind == "r" || relkind == "p" ? "LOCK TABLE " + name : formatted("ALTER TABLE {} OWNER TO {}", name, owner);
}

std::string DependentViews::with_members(const std::string& relation, const std::string& column) {
  return formatted(members_query, quoted_text(relation), quoted_text(column));
}

DependentViews::DependentViews(const Rows& members, const std::string& relation, const ProjectModels& project)
    : relation_{relation} {
  for (const Row& row : members) views_.push_back(to_member(row, project));
  if (views_.empty()) throw Error{ErrorKind::lock, formatted("another session is replacing {}", relation)};
  views_ = in_creation_order(std::move(views_), relation);
  root_ = std::move(views_.front());
  views_.erase(views_.begin());
  find_outside_readers(views_);
}

std::vector<std::string> DependentViews::drop_statements() const {
  std::vector<std::string> statements;
  for (const Member& view : views_ | std::views::reverse) {
    statements.push_back(code_block(
        "", formatted("IF pg_get_viewdef({0}::regclass) <> {1} THEN RAISE serialization_failure USING MESSAGE = "
                      "'another session has just changed view ' || {0}; END IF; EXECUTE {2};",
                      quoted_text(view.name), quoted_text(view.query), quoted_text(view.drop()))));
  }
  return statements;
}

std::string DependentViews::create_statement(const Member& view) const {
  const std::string head = formatted("CREATE VIEW {} {} AS ", view.name, view.options);
  // A placeholder cannot be updated, so it could not keep a check option.
  if (!view.in_project || view.options.contains("check_option"))
    return explained(head + view.query, does_not_fit(relation_, "view " + view.label));
  if (!view.outside_reader.empty()) {
    return explained(head + view.query,
                     formatted("{} was left as it is, because view {} does not fit its new columns, and view {} is "
                               "built on that one; drop {}, run again, and then restore it",
                               relation_, view.label, view.outside_reader, view.outside_reader));
  }
  // Reading the placeholder fails on a cast, whose error shows this message. The cast is in a subquery, which planning
  // does not evaluate, so the view can still be described.
  const std::string message =
      formatted("{} {} {}; run its model with `sluice run`", view.name, placeholder_words, relation_);
  const std::string placeholder =
      formatted("{}SELECT {} WHERE (SELECT {}::text)::boolean", head, view.null_columns, quoted_text(message));
  return code_block("", formatted("EXECUTE {}; EXCEPTION WHEN {} THEN EXECUTE {};", quoted_text(head + view.query),
                                  misfit_conditions, quoted_text(placeholder)));
}

std::vector<std::string> DependentViews::create_statements() const {
  const auto create = [&](const Member& view) { return create_statement(view); };
  return views_ | std::views::transform(create) | std::ranges::to<std::vector>();
}

std::vector<std::string> DependentViews::placeholder_warnings(Connection& connection) const {
  std::vector<std::string> names;
  for (const Member& view : views_) {
    if (view.in_project) names.push_back(view.name);
  }
  std::vector<std::string> warnings;
  if (names.empty()) return warnings;
  for (const Row& row : connection.fetch(
           formatted("SELECT name FROM unnest({}) name WHERE strpos(pg_get_viewdef(name::regclass), {}) > 0",
                     text_array(names), quoted_text(placeholder_words)))) {
    warnings.push_back(
        formatted("view {} does not fit the new columns of {}; once they are in place, it cannot be "
                  "read until its own model has run",
                  row.at(0).value_or(""), root_.name));
  }
  return warnings;
}

std::string does_not_fit(const std::string& relation, const std::string& what) {
  return formatted("{} was left as it is, because {} does not fit its new columns or rows; drop or change that first",
                   relation, what);
}

}  // namespace sluice::postgres
