#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/time/spelling.hpp"
#include "tests/html/browser.hpp"
#include "tests/support/events.hpp"

namespace sluice::testing {
namespace {

using Catch::Matchers::ContainsSubstring;
using nlohmann::json;

std::string page_of(const TestProject& project) { return project.folder().read("target/report.html"); }

json job_at(std::size_t index, Instant start, int worker, double started, double wait, double publish) {
  return {{"id", formatted("b{}", index)},
          {"start", iso_utc(start)},
          {"end", iso_utc(start + std::chrono::hours{1})},
          {"batch_count", 1},
          {"status", "success"},
          {"rows", 10},
          {"attempts", 1},
          {"worker", worker},
          {"started_seconds", started},
          {"evaluate_seconds", 1},
          {"wait_seconds", wait},
          {"publish_seconds", publish}};
}

/// Gives the last run's first model these jobs, in place of those that it really had.
void rewrite_run(const TestProject& project, const std::string& mode, const json& jobs, double elapsed) {
  json run = project.results();
  run["elapsed_seconds"] = elapsed;
  run["models"][0].update({{"mode", mode}, {"batches", jobs}, {"started_seconds", 0}, {"elapsed_seconds", elapsed}});
  project.folder().write("target/run_results.json", run.dump());
}

}  // namespace

TEST_CASE("the report shows a failed run, and the state of each batch") {
  require_chromium();
  Events events{embedded("snowflake"), 8};
  events.model("child", daily_config() + "select * from {{ ref('m') }}");
  events.model("other", "select 1 as one");
  events.copy_with("post_hook='select 1'");  // So that the child waits for all of it.
  events.succeed("run --exclude other --now 2024-01-05T12:00");
  events.sql("MOCK FAULT at=stage batch=20240103 times=always");
  REQUIRE(events.sluice("run --exclude other --event-time-start 2024-01-02 --event-time-end 2024-01-05" + events.now)
              .exit == 1);
  CHECK(events.succeed("report" + events.now).says("target/report.html"));

  const json page = inspect(events, R"js(
    const states = (model) => [...model.querySelectorAll(".cell")].map((cell) => cell.classList[1]).join(" ");
    return {
      heading: texts("#heading > :not(p)"),
      figures: texts("#figures dd").slice(0, 5),
      failure: texts(".failure :is(h3, code, pre)"),
      cells: all("#calendar details").map(states),
      counts: texts(".counts"),
      nodes: Object.fromEntries(all(".node").map((node) => [node.title, node.lastChild.textContent])),
      edges: all(".edges")[0].getAttribute("d").split("M").length - 1,
      failedBar: hover(all("#timeline path.failed")[0]).slice(0, 3),
      rows: texts("#models tbody th"),
    };)js");
  CHECK(page.at("heading") == json{"test", "✕Failed", "Emulated warehouse: timings are not a real service's"});
  CHECK(page.at("figures") == json{"0 of 2", "1 failed, 1 skipped", "2 of 3", "1 failed", "20"});
  const json error = events.result_of("m").at("batches").at(1).at("error");
  CHECK(page.at("failure") == json{"✕m", "20240103", error.at("message"), error.at("statement")});
  CHECK(page.at("cells") == json{"done done failed done open missing missing missing",
                                 "done stale done stale open missing missing missing"});
  CHECK(page.at("counts").at(0) == "3 done, 1 open, 3 missing, 1 failed");
  CHECK(page.at("nodes") == json{{"raw.events", "source"},
                                 {"m", "failed · microbatch"},
                                 {"child", "skipped · microbatch"},
                                 {"other", "not run · view"}});
  CHECK(page.at("edges") == 2);
  CHECK(page.at("failedBar") == json{"m 20240103", "Status", "✕failed"});
  CHECK(page.at("rows") == json{"m", "child", "other"});
}

TEST_CASE("the timeline keeps waiting and publishing off a worker that has moved on") {
  require_chromium();
  const bool staged = GENERATE(true, false);
  const Events events{embedded("duckdb"), 1};
  events.succeed("run" + events.now);
  if (staged) {
    rewrite_run(events, "staged", {job_at(0, {}, 1, 0, 1, 2), job_at(1, {}, 1, 1, 0, 2), job_at(2, {}, 1, 2, 1, 1)}, 5);
  } else {
    rewrite_run(events, "concurrent", json::array({job_at(0, {}, 1, 0, 3, 1)}), 5);
  }
  events.succeed("report" + events.now);

  // Each bar, with its ends measured against the model's five seconds.
  const json bars = inspect(events, R"js(
    const whole = all("path.model")[0].getBBox();
    const seconds = (x) => Math.round(((x - whole.x) / whole.width) * 5);
    const bars = (path) => [...path.getAttribute("d").matchAll(/M([\d.]+) [\d.]+h([\d.]+)/g)]
      .filter(([, , width]) => width > 1)
      .map(([, x, width]) =>
        `${path.parentNode.dataset.band} ${path.classList} ${seconds(+x)}-${seconds(+x + +width)}`);
    return all("[data-band]:not([data-band=models]) path").flatMap(bars);)js");
  CHECK(bars == (staged ? json{"workers evaluate 0-1", "workers evaluate 1-2", "workers evaluate 2-3", "queue wait 1-2",
                               "queue wait 3-4", "publishers publish 2-4", "publishers publish 4-5"}
                        : json{"workers wait 0-3", "workers evaluate 3-4", "workers publish 4-5"}));
}

TEST_CASE("calendars follow the project's time zone, for any batch size") {
  require_chromium();
  const TestProject project{embedded("duckdb"), "", "timezone = 'America/New_York'"};
  for (const std::string size : {"10 minutes", "hour", "day", "5 days", "week", "month", "year"}) {
    project.model("by_" + replace_all(size, " ", "_"),
                  daily_config(formatted("batch_size='{}', begin='2024-03-10', end='2024-03-12'", size)) +
                      "select timestamp '2024-03-10' as ts");
  }
  project.succeed("report --now 2024-06-01");

  const json page = inspect(project, R"js(
    for (const strip of all(".strip")) strip.click();
    return Object.fromEntries(all("#calendar details").map((model) => {
      const [name, counts] = ["h3", ".counts"].map((selector) => model.querySelector(selector).textContent);
      const titles = [...new Set([...model.querySelectorAll(".cell")].map((cell) => cell.title))];
      return [name, [counts, titles.length, titles[2] ?? titles[0]]];
    }));)js");
  CHECK(page.at("by_10_minutes") == json{"282 missing", 282, "2024-03-10 00:20 – 00:30: missing"});
  CHECK(page.at("by_hour") == json{"47 missing", 47, "2024-03-10 03:00 – 04:00: missing"});
  CHECK(page.at("by_day") == json{"2 missing", 2, "2024-03-10: missing"});
  CHECK(page.at("by_5_days") == json{"1 missing", 1, "2024-03-10 – 2024-03-14: missing"});
  CHECK(page.at("by_week") == json{"2 missing", 2, "2024-03-04 – 2024-03-10: missing"});
  CHECK(page.at("by_month") == json{"1 missing", 1, "2024-03-01 – 2024-03-31: missing"});
  CHECK(page.at("by_year") == json{"1 missing", 1, "2024-01-01 – 2024-12-31: missing"});
}

TEST_CASE("names, SQL and messages stay text in the report") {
  require_chromium();
  const std::string markup = "</script><!--<script><img src=x onerror=window.ran=1>&amp; /* data */ \u2028 `<b>`";
  const std::string name = "<img src=x onerror=window.ran=1>";
  const TestProject project;
  project.model(name, daily_config("end='2024-01-02'") +
                          formatted("select timestamp '2024-01-01' as ts, error('{}')::int as n", markup));
  project.model("__proto__", formatted("select * from {{{{ ref('{}') }}}}", name));
  project.folder().write("sluice.toml", replace_all(project.folder().read("sluice.toml"), "name = 'test'",
                                                    formatted("name = '{}'", "</title>" + name)));
  REQUIRE(project.sluice("run").exit == 1);
  project.succeed("report");

  const json page = inspect(project, R"js(
    return {
      tip: hover(all("#timeline path.failed")[0])[0],
      injected: all("img, main script").length,
      ran: "ran" in window,
      title: document.title,
      names: texts("h3, .node .badge span, #models tbody th"),
      message: texts(".message")[0],
      statement: texts(".statement")[0],
    };)js");
  CHECK(page.at("injected") == 0);
  CHECK(page.at("ran") == false);
  CHECK(page.at("title") == "</title>" + name + ": Sluice report");
  CHECK(page.at("tip") == name + " 20240101");
  CHECK(page.at("names") == json{"✕" + name, "■__proto__: overdue", name, name, "__proto__", name, "__proto__"});
  CHECK_THAT(page.at("message").get<std::string>(), ContainsSubstring(markup));
  CHECK_THAT(page.at("statement").get<std::string>(), ContainsSubstring(markup));
}

TEST_CASE("the report stays small with 10,000 batches and 1,000 models") {
  require_chromium();
  const TestProject project;
  project.model("m0", daily_config("batch_size='hour'") + "select timestamp '2024-01-01' as ts");
  project.succeed("run --now 2024-01-01T01:00");
  for (int i = 1; i < 1000; ++i) {
    project.model(formatted("m{}", i), formatted("select * from {{{{ ref('m{}') }}}}", i / 3));
  }
  const Instant begin = parse_instant("2024-01-01", {});
  json jobs = json::array();
  for (int i = 0; i < 10'000; ++i) {
    const int round = i / 8;
    json job = job_at(jobs.size(), begin + std::chrono::hours{i}, 1 + (i % 8), round, 0, 0);
    if (i % 10 == 9) {
      job["status"] = "error";
      job["error"] = {{"kind", "fatal"},
                      {"message", formatted("failure {}", i)},
                      {"statement", std::string(5000, 'x')},
                      {"native_code", 0}};
    }
    jobs.push_back(std::move(job));
  }
  rewrite_run(project, "concurrent", jobs, 1250);
  project.succeed("report --now " + iso_utc(begin + std::chrono::hours{10'000}));
  CHECK(page_of(project).size() < 2'500'000);

  const json page = inspect(project, R"js(
    const bars = () => all("[data-band=workers] path").flatMap((path) => path.getAttribute("d").match(/M/g)).length;
    const type = (selector, value, event) => Object.assign(all(selector)[0], {value}).dispatchEvent(new Event(event));
    const page = {elements: all("*").length, bars: bars(), batches: texts("#figures dd")[2],
                  counts: texts(".counts")[0], more: texts("#failures .more")[0], months: texts(".block b")};
    all("[aria-label='Zoom in']")[0].click();
    all(".calendar button")[1].click();
    type("#graph input", "M999", "change");
    type("#models input", "m99", "input");
    return {...page, zoomed: bars(), later: texts(".block b"), lineage: texts(".node .badge span"),
            filtered: all("#models tbody tr").length};)js");
  CHECK(page.at("elements") < 5000);
  CHECK(page.at("bars") == 10'000);
  CHECK(page.at("zoomed") == 8 * 314);
  CHECK(page.at("batches") == "9,000 of 10,000");
  CHECK(page.at("counts") == "1 done, 8,999 missing, 1,000 failed");
  CHECK(page.at("more") == "Show more (995 left)");
  CHECK(page.at("months") == json{"Jan 2024", "Feb 2024", "Mar 2024"});
  CHECK(page.at("later") == json{"Apr 2024", "May 2024", "Jun 2024"});
  CHECK(page.at("lineage") == json{"m0", "m1", "m4", "m12", "m37", "m111", "m333", "m999"});
  CHECK(page.at("filtered") == 11);
}

TEST_CASE("a report without the last run still shows the ledger and the graph") {
  require_chromium();
  const Events events{embedded("duckdb"), 2};
  events.succeed("run" + events.now);
  std::filesystem::remove(events.folder().path() / "target/run_results.json");
  events.succeed("report" + events.now);

  const json page =
      inspect(events, R"js(return texts("main > .notice, #emulated, #timeline, .counts, .node small");)js");
  const std::string run = formatted("sluice run --project-dir {}{}", events.folder().path().string(), events.now);
  CHECK(page == json{"The last run is not shown. target/run_results.json: does not exist; " + run + " writes it",
                     "1 done, 1 open", "source", "succeeded · microbatch"});
}

TEST_CASE("a report without the warehouse says so, and still shows the run") {
  require_chromium();
  const TestProject project;
  project.model("m", daily_config("end='2024-01-03'") + "select timestamp '2024-01-01' as ts");
  project.succeed("run");
  project.folder().write("duckdb.duckdb", std::string(20'000, 'x'));
  CHECK(project.succeed("report").says("the report leaves out the ledger"));

  const json page = inspect(project, R"js(return texts("#heading .badge, #timeline h2, #calendar .notice");)js");
  REQUIRE(page.size() == 3);
  CHECK(page.at(0) == "✓Succeeded");
  CHECK_THAT(page.at(2).get<std::string>(),
             ContainsSubstring("The ledger on main could not be read.") && ContainsSubstring("duckdb.duckdb"));
}

TEST_CASE("the report has the backlog that the advisor last gave, or says how to get one") {
  require_chromium();
  const Events events{embedded("duckdb"), 12};
  events.configure("[advisor]\nrun_tiny_query_s = 600");
  events.succeed("run" + events.now);
  events.succeed("report" + events.now);
  CHECK_THAT(inspect(events, R"js(return texts("#advice p")[0];)js").get<std::string>(),
             ContainsSubstring("Run sluice advise"));

  const std::string text = events.succeed("advise --as-of 2024-01-13").out;
  events.succeed("report" + events.now);
  const json shown = inspect(events, R"js(return texts(".signal :is(.tier, h3, .recommendation, div.quiet)");)js");
  REQUIRE(shown.size() == 4);
  CHECK(shown.at(1) == "m");
  CHECK(shown.at(3) == "batches_too_small · actionable");
  CHECK_THAT(shown.at(2).get<std::string>(), ContainsSubstring("Let 12 batches share a query"));
  CHECK_THAT(text, ContainsSubstring(shown.at(0).get<std::string>() + ", actionable") &&
                       ContainsSubstring(shown.at(2).get<std::string>()));

  const std::filesystem::path history = ".sluice/main/history/2024-01-13.json";
  json saved = json::parse(events.folder().read(history));
  saved["signals"][0].update({{"reason", "<img src=x>"}, {"ddl", ""}, {"model_config", "</script>"}, {"undo", "&lt;"}});
  events.folder().write(history, saved.dump());
  events.succeed("report" + events.now);
  CHECK(inspect(events, R"js(return texts(".signal details :is(p, dt, pre)");)js") ==
        json{"<img src=x>", "Apply", "</script>", "Undo", "&lt;"});

  events.folder().write(history, "{");
  CHECK(events.succeed("report" + events.now).says("the report leaves out the advisor's backlog"));
  CHECK(page_of(events).contains(history.filename().string() + ": is damaged"));
}

TEST_CASE("unreadable run results are named, on the page and in the log") {
  const Events events{embedded("duckdb"), 1};
  events.succeed("run" + events.now);
  const std::string good = events.results().dump();
  for (const auto& [content, problem] : std::vector<std::pair<std::string, std::string>>{
           {"", "is damaged"},
           {good.substr(0, good.size() / 2), "is damaged"},
           {std::string(100'000, '[') + std::string(100'000, ']'), "is damaged"},
           {replace_all(good, R"("rows":10)", R"("rows":"ten")"), "is damaged"},
           {replace_all(good, "2024-01-01T00:00:00Z", "soon"), "is damaged"},
           {R"({"format_version": 2})", "has format version 2, and this Sluice reads up to version 1; upgrade Sluice"},
           {R"({"metadata": {}, "results": []})", "was written by dbt"}}) {
    events.folder().write("target/run_results.json", content);
    INFO(content.substr(0, 100));
    CHECK(events.succeed("report" + events.now).says("target/run_results.json: " + problem));
    CHECK(page_of(events).contains("target/run_results.json: " + problem));
  }
  events.folder().write("target/run_results.json",
                        "\xEF\xBB\xBF" + replace_all(json::parse(good).dump(1), "\n", "\r\n"));
  CHECK(events.succeed("report" + events.now).err.empty());
}

TEST_CASE("the report follows the last run's connection unless one is named") {
  const TestProject project{embedded("duckdb"), "[connections.second]\nschema = 'analytics'\n" + embedded("snowflake")};
  project.model("m", daily_config("end='2024-01-02'") + "select timestamp '2024-01-01' as ts, error('no')::int as n");
  REQUIRE(project.sluice("run --target second").exit == 1);
  project.succeed("report");
  CHECK(page_of(project).contains(R"("state": "failed")"));
  project.succeed("report --target main");
  CHECK(page_of(project).contains(R"("state": "missing")"));
  CHECK_FALSE(page_of(project).contains(R"("state": "failed")"));

  // The default connection need not be usable.
  project.folder().write(
      "sluice.toml", replace_all(project.folder().read("sluice.toml"), "'duckdb.duckdb'", "'${SLUICE_TEST_UNSET}'"));
  REQUIRE(project.sluice("status").exit == 2);
  project.succeed("report");
  CHECK(page_of(project).contains(R"("state": "failed")"));
}

TEST_CASE("a secret is masked in the report, even where a long message is cut") {
  const Events events{embedded("duckdb"), 1};
  events.succeed("run" + events.now);
  json run = events.results();
  run["models"][0]["error"] = {{"kind", "fatal"},
                               {"message", std::string(3990, '.') + "correct-horse-battery" + std::string(50, '.')},
                               {"statement", "select 'correct-horse-battery'"},
                               {"native_code", 0}};
  events.folder().write("target/run_results.json", run.dump());
  events.folder().write("sluice.toml", replace_all(events.folder().read("sluice.toml"), "retry_delay_ms",
                                                   "password = 'correct-horse-battery'\nretry_delay_ms"));
  events.succeed("report" + events.now);
  CHECK(page_of(events).contains("select '*****'"));
  CHECK(page_of(events).contains("the rest is in run_results.json"));
  CHECK_FALSE(page_of(events).contains("correct-"));
}

}  // namespace sluice::testing
