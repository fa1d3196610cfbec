// Grants, indexes, keys and hidden rows, in each warehouse's own SQL.

#include <algorithm>

#include "tests/plugins/standin/loads.hpp"

namespace sluice::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr const char* as_table = "materialized='table'";
constexpr const char* as_merge = "materialized='incremental', incremental_strategy='merge', unique_key='id'";

class Configured : public Loads {
 public:
  explicit Configured(const std::string& adapter) : Loads{adapter}, on_snowflake_{adapter == "snowflake"} {}

  void set(const std::string& config, const std::string& columns = "id, ts, edition") const {
    model("m", formatted("{{{{ config({}) }}}} select {} from {{{{ source('raw', 'events') }}}}", config, columns));
  }

  /// Each of `m`'s, as the privilege's initial and its holder.
  std::string grants() {
    if (on_snowflake_) {
      std::vector<std::string> held;
      for (const Row& row : session().fetch("SHOW GRANTS ON TABLE " + table("m"))) {
        if (row.at(0) != "OWNERSHIP") held.push_back(formatted("{},{}", row[0]->front(), to_upper(*row.at(2))));
      }
      std::ranges::sort(held);
      return join(held, " ");
    }
    constexpr const char* initial = "CASE WHEN AccessRight = 'R ' THEN 'S' ELSE TRIM(AccessRight) END";
    return read(
        formatted("SELECT {0}, UserName FROM DBC.AllRightsV WHERE {1} AND UserName <> 'ETL' UNION ALL "
                  "SELECT {0}, RoleName FROM DBC.AllRoleRightsV WHERE {1} ORDER BY 1, 2",
                  initial, about_m()));
  }

  /// The columns of `m`'s secondary indexes and keys.
  std::string indexed() {
    if (!on_snowflake_) {
      return read(formatted("SELECT ColumnName FROM DBC.IndicesV WHERE {} AND IndexNumber > 1 ORDER BY 1", about_m()));
    }
    return shown("PRIMARY KEYS", {1}) + shown("UNIQUE KEYS", {1});
  }

  /// Some columns of a SHOW about `m`, with the rows in order.
  std::string shown(const std::string& what, const std::vector<std::size_t>& columns) {
    std::vector<std::string> lines;
    for (const Row& row : session().fetch(formatted("SHOW {} IN TABLE {}", what, table("m"))))
      lines.push_back(join(columns, ",", [&](std::size_t column) { return *row.at(column); }));
    std::ranges::sort(lines);
    return join(lines, " ");
  }

  /// Whether every statement with the first text came before the first one with the second.
  [[nodiscard]] bool came_before(std::string_view first, std::string_view second) const {
    const std::vector<std::string> all = statements();
    const auto has = [](std::string_view text) {
      return [text](const std::string& sql) { return sql.contains(text); };
    };
    const auto later = std::ranges::find_if(all, has(second));
    return later != all.end() && std::any_of(all.begin(), later, has(first)) &&
           std::none_of(later, all.end(), has(first));
  }

 private:
  [[nodiscard]] std::string about_m() const {
    return formatted("DatabaseName = '{}' AND TableName = 'M'", to_upper(schema()));
  }

  bool on_snowflake_;
};

TEST_CASE("the listed privileges are held by the listed grantees, and others are left alone") {
  const std::string adapter = GENERATE("snowflake", "teradata");
  const std::string config = GENERATE(as_table, as_merge, "materialized='view'");
  CAPTURE(adapter, config);
  Configured loads{adapter};
  loads.set(config + ", grants={'select': ['analyst', 'auditor'], 'insert': ['public']}");
  loads.succeed("run");
  CHECK(loads.grants() == "I,PUBLIC S,ANALYST S,AUDITOR");
  loads.forget();
  loads.succeed("run");
  CHECK(loads.statements("GRANT SELECT").empty());
  CHECK(loads.statements("REVOKE").empty());

  loads.set(config + R"(, grants={'select': ['auditor', 'odd "role"; --']})");
  loads.succeed("run");
  CHECK(loads.grants() == R"(I,PUBLIC S,AUDITOR S,ODD "ROLE"; --)");
  loads.set(config + ", grants={'select': []}");
  loads.succeed("run --full-refresh");
  CHECK(loads.grants() == "I,PUBLIC");
}

TEST_CASE("grants change before a rebuild's rows can be seen, and a wrong one leaves the old rows") {
  const std::string adapter = GENERATE("snowflake", "teradata");
  CAPTURE(adapter);
  Configured loads{adapter};
  loads.set("materialized='table', grants={'select': ['analyst']}");
  loads.succeed("run");
  CHECK(loads.came_before("GRANT SELECT", "RENAME"));
  loads.forget();
  loads.set("materialized='table', grants={'select': ['auditor']}");
  loads.succeed("run --full-refresh");
  const std::string swap =
      adapter == "snowflake" ? " COPY GRANTS" : formatted(R"(DELETE FROM "{}"."m")", loads.schema());
  CHECK(loads.came_before("REVOKE SELECT", swap));
  CHECK(loads.came_before("GRANT SELECT", swap));

  loads.change_source();
  for (const std::string wrong : {"'select': ['nobody']", "'select on table t to role x': ['auditor']"}) {
    loads.set(formatted("materialized='table', grants={{{}}}", wrong));
    CHECK(loads.sluice("run").exit != 0);
    CHECK(loads.rows() == Loads::all_of_edition(1));
  }
}

TEST_CASE("a post-hook that adds a key gives one, on every run and after an edit") {
  const std::string adapter = GENERATE("snowflake", "teradata");
  const std::string config = GENERATE(as_table, as_merge);
  const std::string key = GENERATE("primary key", "constraint m_key unique");
  CAPTURE(adapter, config, key);
  Configured loads{adapter};
  for (const std::string column : {"ID", "ID", "TS"}) {
    loads.set(formatted("{}, post_hook='alter table {{{{ this }}}} add {} ({})'", config, key, column));
    loads.succeed("run");
    CHECK(loads.indexed() == column);
  }
}

TEST_CASE("Teradata's secondary indexes follow the model, and do not block a dropped column") {
  const std::string config =
      GENERATE(as_table, as_merge) + std::string{", on_edit='forward', on_schema_change='sync_all_columns'"};
  CAPTURE(config);
  Configured loads{"teradata"};
  const std::string hook = ", post_hook='create index (edition) on {{ this }}'";
  for (const char* run : {"run", "run", "run --full-refresh"}) {
    loads.set(config + hook + ", indexes=[{'columns': ['ts'], 'unique': true}]");
    loads.succeed(run);
    CHECK(loads.indexed() == "EDITION TS");
  }
  loads.set(config + ", indexes=[{'columns': ['id'], 'unique': true}]", "id, ts");
  CHECK_THAT(loads.succeed("run").err, ContainsSubstring("is dropped, since column edition is gone"));
  CHECK(loads.indexed() == "ID");
}

TEST_CASE("on Teradata, rows that break a new unique index leave the table as it was") {
  Configured loads{"teradata"};
  loads.set(as_table);
  loads.succeed("run");
  loads.change_source();
  loads.set("materialized='table', indexes=[{'columns': ['edition'], 'unique': true}]");
  CHECK(loads.sluice("run").says("2803"));
  CHECK(loads.rows() == Loads::all_of_edition(1));
}

TEST_CASE("on Snowflake a hybrid table gets its indexes, and another gets a warning") {
  Configured loads{"snowflake"};
  loads.set("materialized='table', indexes=[{'columns': ['ts']}]");
  CHECK_THAT(loads.succeed("run").err, ContainsSubstring("only hybrid tables have indexes"));
  loads.sql("DROP TABLE " + loads.table("m"));

  const auto indexes = [&] { return loads.shown("INDEXES", {2, 1}); };
  const std::string hybrid = as_merge + std::string{", hybrid=true, post_hook='create index i on {{ this }} (ts, id)'"};
  for (const char* run : {"run", "run", "run --full-refresh"}) {
    loads.set(hybrid + ", indexes=[{'columns': ['edition']}, {'columns': ['ts'], 'unique': true}]");
    loads.succeed(run);
    CHECK(indexes() == "[EDITION],N [ID],Y [TS, ID],N [TS],Y");
  }
  loads.set(hybrid + ", indexes=[{'columns': ['ts']}]");
  loads.succeed("run");
  CHECK(indexes() == "[ID],Y [TS, ID],N [TS],N");
}

TEST_CASE("a table whose row access policy hides rows is refused, and one whose policy hides none is loaded") {
  Loads loads{"snowflake"};
  loads.succeed("run");
  loads.change_source();
  loads.succeed(Loads::restate);
  loads.change_source();
  // The stand-in's policies hide odd values.
  loads.sql(formatted("ALTER TABLE {} ADD ROW ACCESS POLICY p ON (id)", loads.table("m")));
  const Outcome refused = loads.sluice(Loads::restate);
  CHECK(refused.exit == 1);
  CHECK(refused.says("hides 3 of its 6 rows"));

  loads.sql(formatted("ALTER TABLE {} ADD ROW ACCESS POLICY p ON (edition)", loads.table("m")));
  loads.succeed(Loads::restate);
  loads.sql(formatted("ALTER TABLE {} DROP ALL ROW ACCESS POLICIES", loads.table("m")));
  CHECK(loads.rows() == Loads::all_of_edition(3));
}

TEST_CASE("a table under row-level security is refused, and the cure works") {
  Loads loads{"teradata"};
  loads.succeed("run");
  CHECK(loads.statements("ColumnsV").empty());
  loads.change_source();
  loads.sql(formatted("ALTER TABLE {} ADD clearance CONSTRAINT", loads.table("m")));
  const Outcome refused = loads.sluice(Loads::restate);
  CHECK(refused.exit == 1);
  CHECK(refused.says("row-level security constraint clearance"));
  loads.sql(formatted("ALTER TABLE {} DROP clearance", loads.table("m")));
  loads.succeed(Loads::restate);
  CHECK(loads.rows() == Loads::all_of_edition(2));
}

}  // namespace
}  // namespace sluice::testing
