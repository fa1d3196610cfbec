#include "core/project/graph.hpp"
#include "tests/project/project_folder.hpp"

namespace sluice::testing {
namespace {

constexpr std::string_view sources = R"([sources.raw.events]
event_time = "ts"
[sources.old.events]
event_time = "dt"
event_time_format = "%Y%m%d"
[sources.raw.users]
)";

/// `keys` are on line 2, and `sql` on line 3.
std::string daily_model(std::string_view keys, std::string_view sql = "select 1") {
  return formatted("{{{{ config({}) }}}}\n{{{{ config({}) }}}}\n{}", daily, keys, sql);
}

std::string names(const Project& project) {
  return join(project.models, " ", [](const Model& model) { return model.name; });
}

TEST_CASE("a model is a view named after its file") {
  const ProjectFolder folder;
  folder.model("staging/orders", "select 1");
  folder.write("models/._orders.sql", "\xFF");
  folder.write("models/notes.md", "{{");
  const Project project = folder.load();
  REQUIRE(names(project) == "orders");
  CHECK(project.models[0].materialized == Materialization::view);
  CHECK(project.models[0].relation == Relation{"", "", "orders"});
  CHECK(project.models[0].where.file == "models/staging/orders.sql");
}

TEST_CASE("every model key is read, and config() wins over sluice.toml") {
  const ProjectFolder folder{"[models.m]\nlookback = 9\nbatches_per_query = 30\nend = 2025-01-01"};
  folder.model("m", daily_model(R"(lookback=3, end=none, mode='delete-first', concurrent_batches=False, hybrid=true,
    full_refresh=false, week_start="friday", unique_key='id', cluster_by=['a', "b",], tags=['x'], schema='marts',
    alias='facts', snowflake_warehouse='BIG', primary_index=['a', 'b'],)"));
  const Model model = model_named(folder.load(), "m");

  CHECK(model.strategy == Strategy::microbatch);
  CHECK(model.batching->size == Span{1, Unit::day});
  CHECK(model.batching->lookback == 3);
  CHECK(model.batching->batches_per_query == 30);
  CHECK(model.batching->week_start == std::chrono::Friday);
  CHECK_FALSE(model.batching->end);
  CHECK(model.mode == Mode::delete_first);
  CHECK(model.concurrent_batches == false);
  CHECK(model.full_refresh == false);
  CHECK(model.hybrid);
  CHECK(model.unique_key == std::vector<std::string>{"id"});
  CHECK(model.cluster_by == std::vector<std::string>{"a", "b"});
  CHECK(model.tags == std::vector<std::string>{"x"});
  CHECK(model.relation == Relation{"", "marts", "facts"});
  CHECK(model.adapter_options ==
        Options{{{"snowflake_warehouse", "BIG"}, {"primary_index", "a"}, {"primary_index", "b"}}});
}

TEST_CASE("config() takes variables, from the command line too") {
  const ScopedVariable lookback{"SLUICE_TEST_LOOKBACK", "4"};
  const ProjectFolder folder{"[vars]\ntags = ['a']\nsize = 'month'"};
  folder.model("m", daily_model("tags=var('tags'), batch_size=var('size'), hybrid=var('hybrid', false), "
                                "lookback=env_var('SLUICE_TEST_LOOKBACK')"));
  const Model model = model_named(folder.load(parse_variables("{tags: [b, c], hybrid: true}")), "m");
  CHECK(model.tags == std::vector<std::string>{"b", "c"});
  CHECK(model.batching->size.unit == Unit::month);
  CHECK(model.batching->lookback == 4);
  CHECK(model.hybrid);
}

TEST_CASE("a bad model key is reported with its line") {
  const auto [keys, message] = GENERATE(pairs({
      {"look_back=1", "unknown key `look_back` in model `m`; did you mean `lookback`?"},
      {"lookback=-1", "`lookback` must be a whole number from 0"},
      {"lookback=1.5", "`lookback` must be a whole number"},
      {"lookback=1, lookback=2", "`lookback` is given twice"},
      {"batches_per_query=0", "`batches_per_query` must be a whole number from 1"},
      {"batch_size='fortnight'", "`batch_size` is invalid: `fortnight` is not a length of time"},
      {"begin='01/02/2024'", "`begin` is invalid: `01/02/2024` is ambiguous"},
      {"begin=2024-01-01", "this is not a number; put dates and text in quotes"},
      {"end='2024-01-01'", "`end` must be after `begin`"},
      {"mode='stage'",
       "`mode` is invalid: `stage` is not one of serial, insert-only, concurrent, staged, delete-first"},
      {"materialized='ephemeral'", "`materialized` is invalid: `ephemeral` is not one of view, table, incremental"},
      {"materialized=table", "`table` cannot be a value"},
      {"enabled='maybe'", "`enabled` must be true or false"},
      {"event_time=''", "`event_time` is empty"},
      {"event_time_format='%Y%m'", "`event_time_format` is too coarse for batches of 1 day"},
      {"event_time_format='%d%m%Y'", "`event_time_format` is invalid: `%d%m%Y` would not sort"},
      {"alias='Sluice_ledger'", "`Sluice_ledger` starts with sluice_"},
      {"reads='6 days'", "`reads` must be a table"},
      {"reads={'events': {'befor': 'day'}}", "unknown key `befor` in `reads` for `events`; did you mean `before`?"},
      {"pre_hook={'sql': 'x'}", "`pre_hook` must be SQL in quotes"},
      {"'table'", "config() takes named values"},
  }));
  const ProjectFolder folder;
  folder.model("m", daily_model(keys));
  CHECK_THAT(folder.error(), StartsWith("models/m.sql:2: " + message));
}

TEST_CASE("a microbatch model names each key that it lacks") {
  const std::string key = GENERATE("incremental_strategy", "event_time", "batch_size", "begin");
  const ProjectFolder folder;
  folder.model("m", daily_model(key + "=none"));
  CHECK_THAT(folder.error(), StartsWith(formatted("models/m.sql:1: model `m` needs `{}`", key)));
}

TEST_CASE("keys that promise batches are refused on other models, and tuning keys are not") {
  const ProjectFolder folder;
  folder.model("m", "{{ config(materialized='table', event_time='ts', lookback=2, mode='staged') }} select 1");
  CHECK_FALSE(folder.load().models.at(0).batching);
  folder.model("m", "{{ config(event_time='ts', batch_size='day') }} select 1");
  CHECK_THAT(folder.error(), StartsWith("models/m.sql:1: `batch_size` does nothing in a view"));
}

TEST_CASE("reads widens one input, named in full or by its table") {
  const auto toml = GENERATE(R"({ events = { before = "6 days", after = "hour" }, parent = "2 weeks" })",
                             R"({ "raw.events" = { before = "6 days", after = "hour" }, parent = "2 weeks" })",
                             R"({ raw.events = { before = "6 days", after = "hour" }, parent.before = "2 weeks" })");
  const ProjectFolder folder{formatted("{}[models.m]\nreads = {}", sources, toml)};
  folder.model("parent", daily_model(""));
  folder.model("m", daily_model("", "from {{ source('raw', 'events') }}, {{ ref('parent') }}"));
  const Model model = model_named(folder.load(), "m");
  REQUIRE(model.inputs.size() == 2);
  CHECK(model.inputs[0].before == Span{6, Unit::day});
  CHECK(model.inputs[0].after == Span{1, Unit::hour});
  CHECK(model.inputs[1].before == Span{2, Unit::week});
  CHECK(model.inputs[1].after.count == 0);
}

TEST_CASE("reads that cannot be honoured are refused") {
  const auto [keys, message] = GENERATE(pairs({
      {"reads={'events': 'day'}", ":2: `reads` names `events`, which is more than one of the model's inputs"},
      {"reads={'raw.event': 'day'}",
       ":2: `reads` names `raw.event`, which is none of the model's inputs; did you mean"},
      {"reads={'users': 'day'}", ":2: `reads` names `raw.users`, which has no `event_time`"},
      {"reads={'parent': 'day'}", ":2: `reads` names `parent`, which is read whole"},
      {"reads={'old.events': '6 hours'}", ":3: the event_time_format of `old.events`, %Y%m%d, is too coarse"},
      {"batch_size='hour'", ":3: the event_time_format of `old.events`, %Y%m%d, is too coarse to read by 1 hour"},
  }));
  const ProjectFolder folder{sources};
  folder.model("parent", daily_model(""));
  folder.model("m", daily_model(keys,
                                "from {{ source('raw', 'events') }}, {{ source('old', 'events') }}, "
                                "{{ source('raw', 'users') }}, {{ ref('parent').render() }}"));
  CHECK_THAT(folder.error(), StartsWith("models/m.sql" + message));
}

TEST_CASE("models come after their inputs, each of which is listed once") {
  const ProjectFolder folder{sources};
  folder.model("a", "from {{ ref('c') }}, {{ ref('b') }}, {{ ref('c') }} again");
  folder.model("b", "from {{ ref('c') }}");
  folder.model("c", "from {{ source('raw', 'users') }}");
  folder.model("off", "{{ config(enabled=false) }} from {{ ref('gone') }} {{ var('unset') }}");
  const Project project = folder.load();
  REQUIRE(names(project) == "c b a");
  const auto name_of = [&](const Input& input) { return project.node(input).name; };
  CHECK(join(project.models[2].inputs, " ", name_of) == "c b");
  CHECK(join(project.models[0].inputs, " ", name_of) == "raw.users");
}

TEST_CASE("a broken graph is reported at the line that breaks it") {
  const auto [sql, message] = GENERATE(pairs({
      {"from\n{{ ref('ordrs') }}", "models/a.sql:2: there is no model `ordrs`; did you mean `orders`?"},
      {"from\n{{ source('raw', 'event') }}",
       "models/a.sql:2: there is no source `raw.event`; did you mean `raw.events`?"},
      {"from\n{{ ref('off') }}", "models/a.sql:2: model `off` is disabled"},
      {"from\n{{ ref('loop') }}", "models/a.sql:2: these models read each other in a cycle: a -> loop -> back -> a;"},
      {"{{ config(alias='ORDERS') }} select 1", "models/orders.sql:1: models/a.sql also writes orders"},
      {"{{ config(schema='raw', alias='users') }} from {{ source('raw', 'users') }}",
       "models/a.sql:1: the model would overwrite the source `raw.users`"},
  }));
  const ProjectFolder folder{sources};
  folder.model("a", sql);
  folder.model("orders", "select 1");
  folder.model("off", "{{ config(enabled=false) }}");
  folder.model("loop", "from {{ ref('back') }}");
  folder.model("back", "from {{ ref('a') }}");
  CHECK_THAT(folder.error(), StartsWith(message));
}

TEST_CASE("model names are unique and not reserved") {
  const ProjectFolder folder;
  folder.model("a/m", "select 1");
  SECTION("in two folders") {
    folder.model("b/m", "select 1");
    CHECK_THAT(folder.error(), StartsWith("models/b/m.sql:1: models/a/m.sql is also a model named `m`"));
  }
  SECTION("with Sluice's prefix") {
    folder.model("sluice_m", "select 1");
    CHECK_THAT(folder.error(), StartsWith("models/sluice_m.sql:1: `sluice_m` starts with sluice_"));
  }
}

TEST_CASE("two models that meet only in the target's schema are refused for that target") {
  const ProjectFolder folder{
      "[connections]\ndev = { adapter = 'x', schema = 'dev' }\nprod = { adapter = 'x', schema = 'marts' }"};
  folder.model("a", "select 1");
  folder.model("b", "{{ config(schema='marts', alias='a') }} select 1");
  CHECK(folder.error("dev") == "no error");
  CHECK_THAT(folder.error("prod"), StartsWith("models/b.sql:1: models/a.sql also writes marts.a"));
}

TEST_CASE("a folder link that loops is refused") {
  const ProjectFolder folder;
  folder.model("m", "select 1");
  std::filesystem::create_directory_symlink(".", folder.path() / "models/again");
  CHECK_THAT(folder.error(), ContainsSubstring("a link that loops"));
}

TEST_CASE("a chain of 50,000 models is put in order") {
  constexpr std::size_t length = 50'000;
  std::vector<ModelDraft> drafts(length);
  for (std::size_t at = 0; at < length; ++at) {
    drafts[at].model.name = std::to_string(at);
    if (at + 1 < length) drafts[at].references.push_back({.name = std::to_string(at + 1)});
  }
  const std::vector<Model> models = link_models(std::move(drafts), {});
  REQUIRE(models.size() == length);
  CHECK(models.back().name == "0");
  CHECK(models.back().inputs.at(0).index == length - 2);
}

TEST_CASE("the definition changes with what decides the rows, and with nothing else") {
  const ProjectFolder folder{formatted("{}[vars]\nn = 1", sources)};
  const auto definition = [&](std::string_view keys, std::string_view sql, const Variables& overrides = {}) {
    folder.model("m", daily_model(keys, sql));
    return folder.load(overrides).models.at(0).definition;
  };
  const std::string sql = "select 'a b', {{ var('n') }} from {{ source('raw', 'events') }}";
  const std::string original = definition("", sql);

  CHECK(definition("lookback=5, tags='x', post_hook='analyze'", sql) == original);
  CHECK(definition("", "-- note\n  select /* x */ 'a b',\n{# y #} 1\tfrom {{source(\"raw\",\"events\")}};\n") ==
        original);
  CHECK(definition("", sql, {{"unused", "2"}}) == original);

  CHECK(definition("", sql, {{"n", "2"}}) != original);
  CHECK(definition("", replace_all(sql, "a b", "a  b")) != original);
  CHECK(definition("", replace_all(sql, "'events')", "'events').render()")) != original);
  CHECK(definition("", sql + "{% if is_incremental() %} where x {% endif %}") != original);
  CHECK(definition("event_time='other'", sql) != original);
  CHECK(definition("reads={'events': 'day'}", sql) != original);
}

TEST_CASE("a secret is no part of the definition") {
  const ProjectFolder folder;
  folder.model("m", "{{ config(materialized='table') }} select '{{ env_var('SLUICE_SECRET_SALT') }}'");
  const auto definition = [&](const char* salt) {
    const ScopedVariable variable{"SLUICE_SECRET_SALT", salt};
    return folder.load().models.at(0).definition;
  };
  CHECK(definition("salt-1") == definition("salt-2"));
}

}  // namespace
}  // namespace sluice::testing
