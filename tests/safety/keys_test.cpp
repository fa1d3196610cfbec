// A key stays unique when its row moves to another window, and a windowed copy has every row of its source.

#include "tests/safety/checks.hpp"

namespace sluice::testing {
namespace {

class Copied : public Events {
 public:
  explicit Copied(const std::string& steps = "") {
    sql("ALTER TABLE raw.events ADD PRIMARY KEY (id)");
    configure("[recipes.copy]\nsource = 'raw.events'\nbatch_size = 'day'\nbegin = 2024-01-01\nsteps = [" + steps +
              "]\n");
  }

  std::string run(const std::string& flags = "") { return succeed("run --exclude m " + flags + now).out; }
};

}  // namespace

TEST_CASE("a row that moves to a later window leaves its old one, in the readers too") {
  Events events{embedded(GENERATE("duckdb", "snowflake", "teradata"))};
  events.copy_with("unique_key='id'");
  events.model("totals",
               daily_config() + "select cast(ts as date) as ts, count(*) as n from {{ ref('m') }} group by 1");
  events.succeed("run" + events.now);
  events.sql("UPDATE raw.events SET ts = '2024-01-08 12:00', version = 2 WHERE id < 12 OR id = 45");
  events.succeed("run" + events.now);
  events.check_exact();
  check_rows(events, "totals", "SELECT CAST(ts AS DATE), count(*) FROM raw.events GROUP BY 1");
}

TEST_CASE("of a key that the source has in several windows, the newest row stays, in any order of loading") {
  Events events;
  events.sql("UPDATE raw.events SET version = id, id = id % 25");
  events.copy_with("unique_key='id'");
  const std::string newest = "FROM raw.events QUALIFY row_number() OVER (PARTITION BY id ORDER BY ts DESC) = 1";
  if (GENERATE(false, true)) events.succeed("run --event-time-start 2024-01-06" + events.now);
  for (const std::string& command :
       {"run" + events.now, events.restate, events.restate + " --event-time-end 2024-01-03",
        "run --full-refresh" + events.now, "verify" + events.now}) {
    CAPTURE(command);
    events.succeed(command);
    check_rows(events, "m", newest);
  }
  CHECK(events.scratch_tables().empty());
}

TEST_CASE("a row that moves to an earlier window is not lost") {
  Events events;
  events.copy_with("unique_key='id'");
  events.succeed("run" + events.now);
  events.sql("UPDATE raw.events SET ts = '2024-01-02 12:00' WHERE id = 55");
  events.succeed(events.restate + GENERATE("", " --event-time-end 2024-01-03"));
  events.check_exact();
}

TEST_CASE("a batch that gives a key twice, or none, fails and keeps its rows") {
  Events events;
  events.copy_with("unique_key='id'");
  events.succeed("run" + events.now);
  events.sql(std::string{"UPDATE raw.events SET id = "} + GENERATE("78", "NULL") + " WHERE id = 79");
  const Outcome outcome = events.sluice("run" + events.now);
  CHECK(outcome.exit == 1);
  CHECK_THAT(outcome.all(), ContainsSubstring("unique_key"));
  CHECK(events.read("SELECT count(DISTINCT id) FROM analytics.m") == "80");
}

TEST_CASE("a windowed copy has its source's primary key, under its own name") {
  Copied events{"{ rename = { id = 'number' } }"};
  events.run();
  events.sql("UPDATE raw.events SET ts = '2024-01-08 12:00' WHERE id IN (3, 44)");
  events.run();
  check_rows(events, "copy", "FROM raw.events");
}

TEST_CASE("a windowed copy carries the rows that have no time") {
  Copied events;
  events.sql("INSERT INTO raw.events VALUES (100, NULL, 1)");
  for (const std::string change :
       {"UPDATE raw.events SET version = 2 WHERE id = 100", "UPDATE raw.events SET ts = NULL WHERE id = 33",
        "UPDATE raw.events SET ts = '2024-01-08 09:00' WHERE id = 33", "DELETE FROM raw.events WHERE ts IS NULL"}) {
    CAPTURE(change);
    events.run(GENERATE("", "--full-refresh"));
    check_rows(events, "copy", "FROM raw.events");
    events.sql(change);
    events.run();
    check_rows(events, "copy", "FROM raw.events");
    events.succeed("verify --select copy" + events.now);
  }
}

TEST_CASE("a whole copy follows its source's columns, unless it is told to fail") {
  Events events;
  const bool fails = GENERATE(false, true);
  events.configure(std::string{"[recipes.copy]\nsource = 'raw.events'\n"} +
                   (fails ? "on_schema_change = 'fail'\n" : ""));
  events.succeed("run --select copy");
  events.sql("ALTER TABLE raw.events RENAME version TO edition");
  CHECK(events.sluice("run --select copy").exit == (fails ? 1 : 0));
  CHECK(events.read(formatted("SELECT sum({}) FROM analytics.copy", fails ? "version" : "edition")) == "80");
  events.succeed("run --select copy --full-refresh");
  CHECK(events.read("SELECT sum(edition) FROM analytics.copy") == "80");
}

}  // namespace sluice::testing
