#include "core/project/selection.hpp"

#include "tests/project/project_folder.hpp"

namespace sluice::testing {
namespace {

const Project& shop() {
  static const Project project = [] {
    const ProjectFolder folder{"[sources.raw.events]\n[sources.raw.users]\n[sources.raw.unread]"};
    folder.model("staging/stg_events", "{{ config(tags='hourly') }} from {{ source('raw', 'events') }}");
    folder.model("staging/stg_users", "from {{ source('raw', 'users') }}");
    folder.model("marts/daily", "{{ config(tags=['hourly', 'money']) }} from {{ ref('stg_events') }}");
    folder.model("marts/report", "from {{ ref('daily') }}, {{ ref('stg_users') }}");
    return folder.load();
  }();
  return project;
}

std::string selected(const std::vector<std::string>& select, const std::vector<std::string>& exclude = {}) {
  return join(select_models(shop(), select, exclude), " ", [](std::size_t index) { return shop().models[index].name; });
}

TEST_CASE("selectors pick models in dependency order") {
  const auto [selector, expected] = GENERATE(pairs({
      {"daily", "daily"},
      {"+daily", "stg_events daily"},
      {"daily+", "daily report"},
      {"+daily+", "stg_events daily report"},
      {"1+report", "daily stg_users report"},
      {"2+report", "stg_events daily stg_users report"},
      {"stg_events+1", "stg_events daily"},
      {"stg_*", "stg_events stg_users"},
      {"*e*t*", "stg_events report"},
      {"tag:hourly", "stg_events daily"},
      {"tag:mon*+", "daily report"},
      {"source:raw.events+", "stg_events daily report"},
      {"source:raw+1", "stg_events stg_users"},
      {"path:models/marts", "daily report"},
      {"./models/staging/", "stg_events stg_users"},
      {"path:models/marts/daily.sql", "daily"},
      {"report  stg_events", "stg_events report"},
      {"tag:hourly,path:models/marts stg_users", "daily stg_users"},
  }));
  CHECK(selected({selector}) == expected);
}

TEST_CASE("no selector means everything, and exclusions come last") {
  CHECK(selected({}) == "stg_events daily stg_users report");
  CHECK(selected({}, {"daily+"}) == "stg_events stg_users");
  CHECK(selected({"+daily", "stg_users"}, {"tag:money"}) == "stg_events stg_users");
}

TEST_CASE("a selector that matches nothing is refused") {
  const auto [selector, message] = GENERATE(pairs({
      {"+dialy", "--select +dialy: no enabled model is named `dialy`; did you mean `daily`?"},
      {"tag:hourli", "did you mean `hourly`?"},
      {"tags:hourly", "did you mean `tag`?"},
      {"path:models/mart", "no model is there"},
      {"source:raw.event+", "did you mean `raw.events`?"},
      {"source:raw.events", "source:raw.events+ selects what reads it"},
      {"source:raw.unread+", "no model reads this source"},
      {"daily,report", "a comma means both"},
      {"daily,", "a name is missing"},
      {"+", "a name is missing"},
      {" ", "--select is empty"},
  }));
  CHECK_THROWS_WITH(selected({selector}), ContainsSubstring(message));
  CHECK_THROWS_WITH(selected({}, {selector}), StartsWith("--exclude"));
}

}  // namespace
}  // namespace sluice::testing
