// The catalog, names, conditions and error kinds.

#include <algorithm>
#include <array>

#include "plugin-api/conformance/fixture.hpp"

namespace sluice::conformance {
namespace {

std::string count_of(Session& session, const Relation& relation) {
  return text_of(session.fetch(session.select_sql({.relation = relation, .shape = Shape::count})));
}

TableKind listed_kind(Fixture& fixture, std::string_view name) {
  for (const Table& table : fixture.session().list_tables(fixture.subject().schema)) {
    if (equals_ignoring_case(table.name, name)) return table.kind;
  }
  return TableKind::missing;
}

void expect_kind(Fixture& fixture, const Relation& relation, TableKind kind, std::string_view what) {
  expect(fixture.session().describe_table(relation).kind == kind, formatted("describe_table is wrong about {}", what));
  expect(listed_kind(fixture, relation.name) == kind, formatted("list_tables is wrong about {}", what));
}

void tables_come_and_go(Fixture& fixture) {
  const TableSpec spec{.relation = fixture.scratch(), .query = "SELECT batch_day, row_id FROM " + fixture.source().sql};
  expect_kind(fixture, spec.relation, TableKind::missing, "a missing table");
  fixture.session().create_table(spec);
  expect_kind(fixture, spec.relation, TableKind::table, "a new table");
  const ScratchTable table = fixture.describe(spec.relation);
  expect_same("a new table's columns", to_lower(join(column_names(table.columns), " ")), "batch_day row_id");
  expect(table.column("batch_day").kind == TypeKind::date, "a date column of a query did not make a date column");
  expect(column_names(fixture.session().describe_query(spec.query)) == column_names(table.columns),
         "describe_query and describe_table spell the same columns differently");
  expect_same("the rows of a new table", count_of(fixture.session(), spec.relation), "0");

  const std::string insert = formatted("INSERT INTO {} {}", table.sql, spec.query);
  expect_same("the count that an INSERT reports", std::to_string(fixture.session().execute(insert)), "8");
  fixture.session().create_table(spec);
  expect_same("the rows of a table that was created again", count_of(fixture.session(), spec.relation), "8");
  const std::string update = formatted("UPDATE {} SET row_id = 0 WHERE row_id < 0", table.sql);
  expect_same("the count that an UPDATE of no rows reports", std::to_string(fixture.session().execute(update)), "0");

  fixture.session().drop({spec.relation}, TableKind::table);
  expect_kind(fixture, spec.relation, TableKind::missing, "a dropped table");
  fixture.session().drop({spec.relation}, TableKind::table);
  expect(fixture.session().list_tables({fixture.subject().schema.catalog, spec.relation.name, ""}).empty(),
         "a missing schema has tables");
}

void columns_are_altered(Fixture& fixture) {
  const Column short_text{.name = "label_text", .kind = TypeKind::text, .length = 3};
  const ScratchTable before = fixture.create({integer_column("row_id"), integer_column("old_value"), short_text});
  const ScratchTable wanted = fixture.create({text_column("label_text"), integer_column("new_value")});
  const Column& wide = wanted.column("label_text");
  fixture.insert(before, {{"1", "2", "abc"}});
  unless_unsupported([&] {
    Session& session = fixture.session();
    session.alter_table(before.relation, Alteration::add, wanted.column("new_value"));
    session.alter_table(before.relation, Alteration::drop, before.column("old_value"));
    // A warehouse that keeps no lengths is never asked to widen text.
    if (before.column("label_text").length != wide.length)
      session.alter_table(before.relation, Alteration::widen, wide);
  });

  const ScratchTable after = fixture.describe(before.relation);
  expect_same("the columns after altering them", to_lower(join(column_names(after.columns), " ")),
              "row_id label_text new_value");
  expect_same("the length of a widened column", std::to_string(after.column("label_text").length),
              std::to_string(wide.length));
  fixture.insert(after, {{"4", "abcdef", "5"}});
  expect_same("the rows after altering the columns", text_of(fixture.session().fetch("SELECT * FROM " + after.sql)),
              "1:abc:NULL 4:abcdef:5");
}

void views_are_replaced(Fixture& fixture) {
  const Relation view = fixture.scratch_view();
  for (const int rows : {3, 5}) {
    fixture.session().create_view(view,
                                  formatted("SELECT row_id FROM {} WHERE row_id < {}", fixture.source().sql, rows));
    expect_same("the rows of a view", count_of(fixture.session(), view), std::to_string(rows));
  }
  expect_kind(fixture, view, TableKind::view, "a view");
  fixture.session().drop({view}, TableKind::view);
  expect_kind(fixture, view, TableKind::missing, "a dropped view");
}

/// Whether the statement succeeds.
bool is_taken(Session& session, const std::string& sql) {
  try {
    session.execute(sql);
    return true;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::fatal) throw;
    return false;
  }
}

void primary_keys_are_enforced(Fixture& fixture) {
  Session& session = fixture.session();
  const Relation view = fixture.scratch_view();
  session.create_view(view, "SELECT row_id FROM " + fixture.source().sql);
  expect_same("the key of a view", join(session.primary_key(view), " "), "");
  expect_same("the key of a table without one", join(session.primary_key(fixture.source().relation), " "), "");

  const Relation keyed = fixture.scratch();
  if (!is_taken(session, formatted("CREATE TABLE {} (shop INTEGER NOT NULL, amount INTEGER, line INTEGER NOT NULL, "
                                   "PRIMARY KEY (shop, line))",
                                   session.relation_sql(keyed)))) {
    throw CheckEnded{Verdict::skipped, "the warehouse takes no PRIMARY KEY"};
  }
  const ScratchTable table = fixture.describe(keyed);
  const std::vector<std::string> key = session.primary_key(keyed);
  if (key.empty()) {
    fixture.remark = "none is reported";
    return;
  }
  expect(std::ranges::is_permutation(key, std::array{table.column("shop").name, table.column("line").name}),
         formatted("the key (shop, line) is reported as ({})", join(key, ", ")));
  fixture.insert(table, {{"1", "2", "3"}});
  expect(!is_taken(session, formatted("INSERT INTO {} VALUES (1, 4, 3)", table.sql)),
         "a key is reported, but the table takes it twice");
  fixture.remark = "reported and enforced";
}

void models_are_wrapped(Fixture& fixture) {
  const std::string model = formatted(
      "-- a comment\nWITH early AS (SELECT row_id FROM {} WHERE row_id < 3)\nSELECT row_id FROM early -- another",
      fixture.source().sql);
  Session& session = fixture.session();
  const std::vector<Column> columns = session.describe_query(model);
  const Select filtered{.query = model, .where = {{columns.at(0), Test::at_least, "1"}}};
  expect_same("a filtered model", text_of(session.fetch(session.select_sql(filtered))), "1 2");
  const Rows first = session.fetch(session.select_sql({.query = model, .shape = Shape::first_row}));
  expect_same("the number of first rows", std::to_string(first.size()), "1");
  const std::int64_t staged = session.stage({.relation = fixture.scratch(), .role = Role::stage, .query = model});
  expect_same("the rows staged", std::to_string(staged), "3");
}

void awkward_names(Fixture& fixture) {
  const std::vector<std::string> names{"order", "Mixed Case", "a\"quote", "it's; -- 50%", "größe"};
  std::vector<Column> columns;
  columns.reserve(names.size());
  for (const std::string& name : names) columns.push_back(integer_column(quoted_name(name)));
  const Relation relation = fixture.scratch(" T.\"'");
  fixture.session().create_table({.relation = relation, .columns = columns});
  const ScratchTable table = fixture.describe(relation);
  expect_same("the column names", join(column_names(table.columns), "|"), join(names, "|"));
  fixture.insert(table, {{"1", "2", "3", "4", "5"}, {"6", "7", "8", "9", "10"}});
  const Select select{.relation = relation, .columns = names, .where = {{table.columns.at(2), Test::equals, "3"}}};
  expect_same("the row picked by name", text_of(fixture.session().fetch(fixture.session().select_sql(select))),
              "1:2:3:4:5");
}

void awkward_text(Fixture& fixture) {
  const ScratchTable table = fixture.create({integer_column("row_id"), text_column("label_text")});
  const Row texts{"it's",
                  "''",
                  "\"",
                  "back\\slash\\n",
                  "ends in \\",
                  "\\'; DROP TABLE t; --",
                  "/* open",
                  "? :x $1 $$ %s _",
                  "{d '2024-01-01'}",
                  "two\nlines\r\n\ttab",
                  "NULL"};
  Rows rows;
  for (const Cell& text : texts) rows.push_back({std::to_string(rows.size()), text});
  fixture.insert(table, rows);
  const Rows found = fixture.session().fetch(formatted("SELECT label_text FROM {} ORDER BY row_id", table.sql));
  expect_same("the number of rows", std::to_string(found.size()), std::to_string(texts.size()));
  for (std::size_t i = 0; i < texts.size(); ++i)
    expect_same("a text literal", found[i].at(0).value_or("no value"), *texts[i]);
}

/// A table of `row_id` and `sample_key`, numbered from 0.
class KeyedTable {
 public:
  KeyedTable(Fixture& fixture, Column type, const Row& keys) : session_{fixture.session()}, size_{keys.size()} {
    type.name = "sample_key";
    table_ = fixture.create({integer_column("row_id"), type});
    Rows rows;
    for (const Cell& value : keys) rows.push_back({std::to_string(rows.size()), value});
    fixture.insert(table_, rows);
  }

  [[nodiscard]] const Column& key() const { return table_.column("sample_key"); }
  [[nodiscard]] Condition condition(Test test, std::string value = "", int modulus = 0) const {
    return {key(), test, std::move(value), modulus};
  }
  [[nodiscard]] Rows ids(Slice where) const { return select("row_id", std::move(where), Shape::rows); }
  [[nodiscard]] Rows groups() const { return select("sample_key", {}, Shape::group_counts); }

  void expect_each_row_once(std::string_view what, const std::vector<Rows>& parts) const {
    Rows found;
    for (const Rows& part : parts) found.insert(found.end(), part.begin(), part.end());
    Rows wanted;
    while (wanted.size() < size_) wanted.push_back({std::to_string(wanted.size())});
    expect_same(what, text_of(found), text_of(wanted));
  }

 private:
  [[nodiscard]] Rows select(std::string_view column, Slice where, Shape shape) const {
    return session_.fetch(session_.select_sql({.relation = table_.relation,
                                               .columns = {table_.column(column).name},
                                               .where = std::move(where),
                                               .shape = shape}));
  }

  Session& session_;
  std::size_t size_;
  ScratchTable table_;
};

const Row& similar_texts() {
  static const Row texts{"a", "A", "a ", " a", "", std::nullopt, "a", "b"};
  return texts;
}

void values_partition_rows(Fixture& fixture) {
  const KeyedTable table{fixture, text_column(""), similar_texts()};
  if (table.key().compares_exactly) {
    expect_same("the number of groups in a column that promises to compare exactly",
                std::to_string(table.groups().size()), "7");
  }
  for (const auto& [text, ids] : {std::pair{"a", "0 6"}, {"A", "1"}, {"a ", "2"}, {" a", "3"}, {"", "4"}}) {
    expect_same(formatted("the rows identical to '{}'", text),
                text_of(table.ids({table.condition(Test::identical, text)})), ids);
  }
  expect_same("the rows that differ from 'a'", text_of(table.ids({table.condition(Test::differs, "a")})), "1 2 3 4 7");
  Condition either = table.condition(Test::identical, "A");
  either.alternatives = {"b"};
  expect_same("the rows identical to 'A' or 'b'", text_of(table.ids({either})), "1 7");

  std::vector<Rows> parts;
  for (const Row& group : table.groups()) {
    const Cell& key = group.at(0);
    parts.push_back(table.ids({key ? table.condition(Test::equals, *key) : table.condition(Test::is_null)}));
    expect_same(formatted("the number of rows equal to '{}'", key.value_or("NULL")),
                std::to_string(parts.back().size()), group.at(1).value_or("NULL"));
  }
  table.expect_each_row_once("the rows of all listed values", parts);
}

void expect_hash_partitions(const KeyedTable& table) {
  constexpr int slots = 3;
  std::vector<Rows> parts;
  parts.reserve(slots);
  for (int slot = 0; slot < slots; ++slot)
    parts.push_back(table.ids({table.condition(Test::hash_slot, std::to_string(slot), slots)}));
  table.expect_each_row_once("the rows of all hash slots", parts);
}

void hashes_partition_rows(Fixture& fixture) {
  unless_unsupported([&] {
    expect_hash_partitions({fixture, text_column(""), similar_texts()});
    expect_hash_partitions(
        {fixture, integer_column(""), {"-2147483647", "-2", "-1", "0", "1", "2", "77", std::nullopt}});
  });
}

void ranges_are_half_open(Fixture& fixture) {
  for (const TypeKind kind : {TypeKind::timestamp, TypeKind::timestamp_tz}) {
    const std::string zone = kind == TypeKind::timestamp_tz ? "+00:00" : "";
    const std::string start = "2024-03-10 00:00:00" + zone;
    const std::string end = "2024-03-11 00:00:00" + zone;
    const Row times{"2024-03-09 23:59:59.999999" + zone, start, "2024-03-10 23:59:59.999999" + zone, end, std::nullopt};
    try {
      const KeyedTable table{fixture, {.kind = kind, .scale = 6}, times};
      expect_same("the rows of one day",
                  text_of(table.ids({table.condition(Test::at_least, start), table.condition(Test::before, end)})),
                  "1 2");
    } catch (const Error& error) {
      // An adapter may have no zoned type, which the checks of types report.
      if (zone.empty() || !error.statement.empty()) throw;
    }
  }
}

void errors_have_kinds(Fixture& fixture) {
  Session& session = fixture.session();
  const std::string missing = session.relation_sql(fixture.scratch());
  expect_error("a query of a missing table", ErrorKind::not_found, [&] { session.fetch("SELECT n FROM " + missing); });
  expect_error("a DELETE on a missing table", ErrorKind::not_found,
               [&] { session.execute(formatted("DELETE FROM {} WHERE n = 1", missing)); });
  expect_error("a syntax error", ErrorKind::fatal, [&] { session.execute("SELECT ) FROM ("); });
  expect_error("a query of a missing column", ErrorKind::fatal,
               [&] { session.fetch("SELECT no_such_column FROM " + fixture.source().sql); });
  expect_same("a count after those errors", count_of(session, fixture.source().relation), "8");
}

}  // namespace

std::vector<Check> table_checks() {
  return {
      {"tables", "a table is created, listed, described and dropped", tables_come_and_go},
      {"tables", "a column is added, dropped and widened", columns_are_altered},
      {"tables", "a view is created and replaced", views_are_replaced},
      {"tables", "a primary key that is reported is enforced", primary_keys_are_enforced},
      {"tables", "a model may have WITH and comments", models_are_wrapped},
      {"quoting", "awkward names stay exact", awkward_names},
      {"quoting", "awkward text stays text", awkward_text},
      {"conditions", "listed values pick each row once", values_partition_rows},
      {"conditions", "hash slots pick each row once", hashes_partition_rows},
      {"conditions", "time ranges are half-open", ranges_are_half_open},
      {"errors", "errors have the right kind", errors_have_kinds},
  };
}

}  // namespace sluice::conformance
