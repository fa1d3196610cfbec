// A post-hook that adds a key, a constraint or an index gives exactly one.

#include <catch2/generators/catch_generators.hpp>

#include "tests/plugins/postgres/database.hpp"

namespace sluice::testing {
namespace {

const std::string table_keys = "materialized='table'";
const std::string merge_keys =
    "materialized='incremental', incremental_strategy='merge', unique_key='id', on_schema_change='sync_all_columns', "
    "on_edit='forward'";

class Hooked : public OnPostgres {
 public:
  explicit Hooked(std::string config) : config_{std::move(config)} {}

  /// `@` in a hook stands for the model's table.
  void define(const std::vector<std::string>& hooks, const std::string& columns = "2 as a, 3 as b") const {
    const std::string list = join(
        hooks, ", ", [](const std::string& hook) { return formatted("'{}'", replace_all(hook, "@", "{{ this }}")); });
    model("m", formatted("{{{{ config({}, post_hook=[{}]) }}}} select 1 as id, {}", config_, list, columns));
  }

  std::string keys() {
    return read(R"(SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'analytics.m'::regclass
                   UNION ALL SELECT substring(pg_get_indexdef(indexrelid) FROM '\(.*') FROM pg_index
                   WHERE indrelid = 'analytics.m'::regclass AND indexrelid NOT IN (SELECT conindid FROM pg_constraint)
                   ORDER BY 1)");
  }
  std::string index_oids() {
    return read("SELECT indexrelid FROM pg_index WHERE indrelid = 'analytics.m'::regclass ORDER BY 1");
  }

 private:
  std::string config_;
};

}  // namespace

TEST_CASE("a hook's key or index is there once: on each run, after a rebuild, and after an edit") {
  const std::string config = GENERATE(table_keys, merge_keys);
  const auto [hook, key] = GENERATE(table<std::string, std::string>({
      {"create index on @ (#)", "(#)"},
      {"create unique index \"My;Index\" on @ using btree (#);", "(#)"},
      {"create index concurrently if not exists named on @ (#) where id > 0", "(#) WHERE (id > 0)"},
      {"drop index if exists analytics.named|create index named on @ (#)|analyze @", "(#)"},
      {"alter table @ add primary key (#)", "PRIMARY KEY (#)"},
      {"begin|alter table @ add constraint named unique (id, #), add check (# > 0)|commit",
       "CHECK ((# > 0)) UNIQUE (id, #)"},
  }));
  CAPTURE(config, hook);
  Hooked project{config};
  project.define(split(replace_all(hook, "#", "a"), '|'));
  for (const std::string command : {"run", "run", "run --full-refresh"}) {
    project.succeed(command);
    CHECK(project.keys() == replace_all(key, "#", "a"));
  }
  project.define(split(replace_all(hook, "#", "b"), '|'));
  project.succeed("run");
  CHECK(project.keys() == replace_all(key, "#", "b"));

  project.define(split(replace_all(hook, "#", "c"), '|'), "null::int as a, 3 as c");
  project.succeed("run --full-refresh");
  CHECK(project.keys() == replace_all(key, "#", "c"));
}

TEST_CASE("an equal index is not built again when hooks are respelled, renamed or joined by others") {
  Hooked project{merge_keys};
  project.define({"create index on @ (a)", "create index first on @ (b)"});
  project.succeed("run");
  const std::string oids = project.index_oids();
  project.define({"CREATE INDEX ON analytics.m USING btree (\"a\" ASC)", "create index second on @ (b)"});
  project.succeed("run");
  CHECK(project.index_oids() == oids);
  project.define({"create index on @ (id)", "create index on @ (a)", "create index second on @ (b)"});
  project.succeed("run");
  CHECK(project.index_oids() == oids + " " + project.read("SELECT 'analytics.m_id_idx'::regclass::oid"));
  CHECK(project.read("SELECT count(*) FROM pg_class WHERE relname = 'second' OR relname LIKE 'sluice_probe%'") == "1");
}

TEST_CASE("an index from a hook that runs only on a build stays when another hook is edited") {
  Hooked project{merge_keys};
  const std::string on_build = "{% if not is_incremental() %} create index on @ (id) {% endif %}";
  project.define({on_build, "create index on @ (a)"});
  project.succeed("run");
  project.define({on_build, "create index on @ (b)"});
  CHECK(project.succeed("run").says("dropped m_a_idx"));
  CHECK(project.keys() == "(b) (id)");
}

TEST_CASE("keys that a hook made without a comment are taken over, and repeats are dropped") {
  Hooked project{GENERATE(table_keys, merge_keys)};
  project.define({});
  project.succeed("run");
  project.sql(
      R"(CREATE INDEX ON analytics.m (a); CREATE INDEX ON analytics.m (a); CREATE INDEX named ON analytics.m (b);
                 ALTER TABLE analytics.m ADD PRIMARY KEY (id))");
  project.define({"create index on @ (a)", "create index named on @ (b)", "alter table @ add primary key (id)"});
  project.succeed("run");
  CHECK(project.keys() == "(a) (b) PRIMARY KEY (id)");
  project.define({}, "4 as c");
  project.succeed("run --full-refresh");
  CHECK(project.keys().empty());
}

TEST_CASE("a hook's index goes with its column, and someone else's stops the change") {
  Hooked project{GENERATE(table_keys, merge_keys)};
  project.define({"create index on @ (b)"});
  project.succeed("run");
  project.sql("CREATE INDEX theirs ON analytics.m (b, id)");
  project.succeed("run");
  project.define({"create index on @ (c)"}, "2 as a, 3 as c");
  CHECK_THAT(project.sluice("run").all(), ContainsSubstring("index analytics.theirs"));
  CHECK(project.keys() == "(b) (b, id)");
  project.sql("DROP INDEX analytics.theirs");
  project.succeed("run");
  CHECK(project.keys() == "(c)");
}

TEST_CASE("an index that a block of code adds is there once") {
  Hooked project{GENERATE(table_keys, merge_keys)};
  project.define({"do $$ begin create index on @ (a); end $$"});
  project.succeed("run");
  project.succeed("run");
  CHECK(project.keys() == "(a)");
}

TEST_CASE("a hook's foreign key does not stop the rebuild of the model that it points at") {
  Hooked project{GENERATE(table_keys, merge_keys)};
  project.model(
      "parent",
      "{{ config(materialized='table', post_hook='alter table {{ this }} add primary key (id)') }} select 1 as id");
  project.define({"alter table @ add foreign key (id) references analytics.parent (id)"},
                 "id as a from {{ ref('parent') }}");
  project.succeed("run");
  CHECK(project.succeed("run").says("drops constraint m_id_fkey"));
  CHECK(project.keys() == "FOREIGN KEY (id) REFERENCES analytics.parent(id)");
}

TEST_CASE("an edited hook that fails leaves the old key") {
  Hooked project{merge_keys};
  project.define({"alter table @ add constraint named check (a > 0)"});
  project.succeed("run");
  project.define({"alter table @ add constraint named check (a < 0)"});
  CHECK(project.sluice("run").exit == 1);
  CHECK(project.keys() == "CHECK ((a > 0))");
}

}  // namespace sluice::testing
