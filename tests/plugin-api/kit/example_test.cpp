// The guide's SQLite example, in a project with every kind of model.

#include <catch2/catch_test_macros.hpp>

#include "tests/support/sessions.hpp"
#include "tests/support/test_project.hpp"

namespace sluice::testing {
namespace {

class OnSqlite : public TestProject {
 public:
  OnSqlite()
      : TestProject{"adapter = 'sqlite'\npath = 'lite.db'",
                    "[sources.main.events]\nevent_time = 'day'\npartition_key = 'kind'"} {
    folder().write("sluice.toml",
                   replace_all(folder().read("sluice.toml"), "plugin_dirs = [",
                               formatted("plugin_dirs = ['{}', ", (build_dir() / "tests/kit").string())));
  }

  std::string rows(const std::string& model) {
    return read(formatted("SELECT * FROM \"analytics.{}\" ORDER BY 1", model));
  }
};

TEST_CASE("the example adapter loads every kind of model, again after a change, and afresh") {
  OnSqlite project;
  project.sql(
      "CREATE TABLE events (id INTEGER, day DATE, kind TEXT, amount INTEGER); CREATE TABLE hooks (said TEXT); "
      "INSERT INTO events VALUES (1, '2024-01-01', 'a', 1), (2, '2024-01-01', 'b', 2), (3, '2024-01-03', 'a', 4)");
  const std::string events = " from {{ source('main', 'events') }}";
  project.model("daily",
                "{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='day', "
                "batch_size='day', begin='2024-01-01', lookback=0, pre_hook=\"insert into hooks values ('pre')\", "
                "post_hook=\"insert into hooks values ('post')\") }} select day, amount" +
                    events + " where kind = 'a'");
  project.model("merged",
                "{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id') }} "
                "select id, amount" +
                    events + " {% if is_incremental() %} where id > 2 {% endif %}");
  project.model("by_kind",
                "{{ config(materialized='incremental', incremental_strategy='partition', partition_key='kind') }} "
                "select id, kind" +
                    events);
  project.model("named", "{{ config(materialized='table') }} select name, n from {{ ref('names') }}");
  project.model("latest", "select max(amount) as amount from {{ ref('daily') }}");
  project.folder().write("seeds/names.csv", "name,n\nfirst,1\n");
  project.configure(
      "[recipes.doubled]\nsource = 'main.events'\n"
      "steps = [{ formula = 'amount * 2', into = 'twice' }, { keep = ['id', 'kind', 'twice'] }]");

  project.succeed("run --now 2024-01-04");
  CHECK(project.rows("daily") == "2024-01-01,1 2024-01-03,4");
  CHECK(project.rows("merged") == "1,1 2,2 3,4");
  CHECK(project.rows("named") == "first,1");
  CHECK(project.read("SELECT said FROM hooks") == "pre post");

  project.sql("UPDATE events SET amount = amount * 10; INSERT INTO events VALUES (4, '2024-01-04', 'a', 80)");
  project.succeed("run --now 2024-01-05");
  CHECK(project.rows("daily") == "2024-01-01,1 2024-01-03,40 2024-01-04,80");
  CHECK(project.rows("merged") == "1,1 2,2 3,40 4,80");
  CHECK(project.rows("by_kind") == "1,a 2,b 3,a 4,a");
  CHECK(project.rows("doubled") == "1,a,20 2,b,40 3,a,80 4,a,160");
  CHECK(project.rows("latest") == "80");
  const std::string verify = "verify --select daily by_kind named --now 2024-01-05";
  const Outcome differing = project.sluice(verify);
  CHECK(differing.exit == 1);
  CHECK(differing.says("20240101"));

  project.succeed("run --full-refresh --now 2024-01-05");
  CHECK(project.rows("daily") == "2024-01-01,10 2024-01-03,40 2024-01-04,80");
  CHECK(project.rows("merged") == "1,10 2,20 3,40 4,80");
  project.succeed(verify);
  CHECK(project.scratch_tables().empty());
}

TEST_CASE("the example adapter cannot find changes, so the plan says that and every partition is loaded") {
  OnSqlite project;
  project.configure("changes = 'checksum'");
  project.sql("CREATE TABLE events (day DATE, kind TEXT); INSERT INTO events VALUES ('2024-01-01', 'a')");
  project.model("m",
                "{{ config(materialized='incremental', incremental_strategy='partition', partition_key='kind') }} "
                "select * from {{ source('main', 'events') }}");
  project.succeed("run");
  project.sql("UPDATE events SET day = '2024-01-02'");
  CHECK(project.succeed("plan").says("does not declare `checksums`"));
  project.succeed("run");
  CHECK(project.rows("m") == "2024-01-02,a");
}

}  // namespace
}  // namespace sluice::testing
