#include "core/project/model_draft.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <tuple>
#include <utility>

#include <sluice/sdk/text.hpp>

#include "core/time/spelling.hpp"

namespace sluice {
namespace {

Materialization parse_materialization(std::string_view text) {
  return parse_choice(text, {Materialization::view, Materialization::table, Materialization::incremental});
}

OnSchemaChange parse_on_schema_change(std::string_view text) {
  return parse_choice(text, {OnSchemaChange::fail, OnSchemaChange::ignore, OnSchemaChange::append_new_columns,
                             OnSchemaChange::sync_all_columns});
}

OnStrayRows parse_on_stray_rows(std::string_view text) {
  return parse_choice(text, {OnStrayRows::warn, OnStrayRows::fail, OnStrayRows::ignore});
}

Relation read_relation(const SettingsReader& keys, const Model& model) {
  const auto refuse_reserved = [](const std::string& name, const Location& where) {
    if (!to_lower(name).starts_with("sluice_")) return;
    throw ConfigError{where,
                      formatted("`{}` starts with sluice_, which is kept for Sluice's own tables; rename it", name)};
  };
  refuse_reserved(model.name, model.where);
  if (const Setting* alias = keys.find("alias")) refuse_reserved(alias->text(), alias->where);
  return {.schema = keys.text("schema"), .name = keys.text("alias", model.name)};
}

/// The keys that only tune a batched run. They are checked on every model, and do no harm where there are no batches.
Batching read_batch_tuning(const SettingsReader& keys, const DraftContext& context) {
  constexpr int most_batches = 100'000;
  Batching batching;
  batching.week_start = keys.parsed("week_start", parse_weekday).value_or(context.week_start);
  batching.lookback = keys.integer("lookback", 0, most_batches).value_or(batching.lookback);
  batching.batches_per_query = keys.integer("batches_per_query", 1, most_batches).value_or(batching.batches_per_query);
  return batching;
}

/// Ignoring one of these would leave the author believing that the model is batched, or holds fewer rows.
void refuse_batch_keys(const SettingsReader& keys, Materialization materialized) {
  for (const std::string_view key :
       {"incremental_strategy", "batch_size", "begin", "end", "reads", "split_by", "skip_empty", "frozen_before"}) {
    if (const Setting* setting = keys.find(key)) {
      setting->refuse(formatted(R"(does nothing in a {}; remove it, or set materialized = "incremental")",
                                to_string(materialized)));
    }
  }
}

void check_one_query(const SettingsReader& keys, const Model& model) {
  for (const std::string_view key :
       {"batch_size", "begin", "end", "reads", "split_by", "mode", "skip_empty", "frozen_before"}) {
    if (const Setting* setting = keys.find(key)) {
      setting->refuse(formatted("does nothing in {}, which is one query; remove it", to_string(model.strategy)));
    }
  }
  if (model.strategy != Strategy::append && model.unique_key.empty()) {
    keys.required("unique_key", "id").refuse("must name at least one column");
  }
}

void read_batches(const SettingsReader& keys, const Zone& zone, const EventTime& event_time, Batching& batching) {
  const auto instant = [&](std::string_view text) { return parse_instant(text, zone); };
  batching.size = keys.required("batch_size", "day").parsed(parse_span);
  batching.begin = keys.required("begin", "2024-01-01").parsed(instant);
  batching.end = keys.parsed("end", instant);
  batching.skip_empty = keys.flag("skip_empty").value_or(false);
  batching.frozen_before =
      keys.parsed("frozen_before", [&](std::string_view text) { return Horizon::parse(text, zone); });
  if (batching.end && *batching.end <= batching.begin) {
    keys.find("end")->refuse("must be after `begin`; it is the first moment that is left out");
  }
  if (!can_show(event_time, batching.size.unit)) {
    const Setting* format = keys.find("event_time_format");
    (format != nullptr ? format : keys.find("batch_size"))
        ->refuse(
            formatted("{} for batches of {}; use larger batches or a finer column",
                      format != nullptr ? "is too coarse" : "is too fine: the source's event_time_format will not do",
                      to_string(batching.size)));
  }
}

void read_wider(const Setting& entry, const std::string& input, std::vector<WiderRead>& reads) {
  if (entry.kind != Setting::Kind::table) {
    reads.push_back({.input = input, .before = entry.parsed(parse_span), .where = entry.where});
    return;
  }
  if (entry.items.empty()) entry.refuse(R"(needs `before` or `after`, as in { before = "6 days" })");
  const auto is_like_a_side = [](const Setting& item) { return !did_you_mean(item.key, {"before", "after"}).empty(); };
  if (std::ranges::none_of(entry.items, is_like_a_side)) {
    // In TOML an unquoted raw.events is a table within a table.
    for (const Setting& item : entry.items) read_wider(item, formatted("{}.{}", input, item.key), reads);
    return;
  }
  const SettingsReader sides{entry, formatted("`reads` for `{}`", input), {"before", "after"}};
  reads.push_back({input, sides.parsed("before", parse_span).value_or(Span{}),
                   sides.parsed("after", parse_span).value_or(Span{}), entry.where});
}

void read_materialization(const SettingsReader& keys, const DraftContext& context, Model& model) {
  model.materialized = keys.parsed("materialized", parse_materialization).value_or(Materialization::view);
  Batching batching = read_batch_tuning(keys, context);
  const std::optional<Mode> mode = keys.parsed("mode", parse_mode);
  if (model.hybrid && model.materialized == Materialization::view) {
    keys.find("hybrid")->refuse(R"(does nothing in a view; remove it, or set materialized = "table")");
  }
  if (!model.indexes.empty() && model.materialized == Materialization::view) {
    keys.find("indexes")->refuse(R"(do nothing in a view; remove them, or set materialized = "table")");
  }
  if (const Setting* audits = keys.find("audits"); audits != nullptr && model.materialized == Materialization::view) {
    audits->refuse(R"(do nothing in a view, which has no rows to hold back; set materialized = "table")");
  }
  if (model.materialized != Materialization::incremental) {
    refuse_batch_keys(keys, model.materialized);
    return;
  }
  model.strategy = keys.required("incremental_strategy", "microbatch").parsed(parse_strategy);
  model.mode = mode;
  if (model.strategy != Strategy::microbatch && model.strategy != Strategy::partition)
    return check_one_query(keys, model);
  if (model.strategy == Strategy::partition) {
    const Setting& key = keys.required("partition_key", "region");
    if (model.partition_key.empty()) key.refuse("must name at least one column");
    const auto is_set = [&](std::string_view name) { return keys.find(name) != nullptr; };
    if (std::ranges::none_of(std::array{"batch_size", "begin", "end", "reads", "skip_empty", "frozen_before"}, is_set))
      return;
  }
  std::ignore = keys.required("event_time", "created_at");
  read_batches(keys, context.zone, *model.event_time, batching);
  model.batching = batching;
}

Options read_grants(const Setting& table) {
  Options grants;
  for (const Setting& entry : table.entries()) {
    // In dbt a leading + adds to the grants of a wider config, and here there is none to add to.
    const std::string privilege = to_lower(trim(entry.key.starts_with('+') ? entry.key.substr(1) : entry.key));
    if (privilege.empty() || !std::ranges::all_of(split(privilege, ' '), is_plain_identifier)) {
      entry.refuse(R"(is not a privilege; write grants = { select = ["reporter"] })");
    }
    for (const Setting* grantee : entry.one_or_many()) grants.entries.push_back({privilege, grantee->text()});
    if (entry.one_or_many().empty()) grants.entries.push_back({privilege, ""});
  }
  return grants;
}

Index read_index(const Setting& table) {
  const SettingsReader keys{table, "an entry of `indexes`", {"columns", "unique", "type"}};
  Index index{keys.columns("columns"), keys.flag("unique").value_or(false), keys.text("type")};
  if (index.columns.empty()) keys.required("columns", "id").refuse("must name at least one column");
  if (!index.type.empty() && !is_plain_identifier(index.type))
    keys.find("type")->refuse(R"(must be one word, such as "btree")");
  return index;
}

void read_table_design(const NodeKeys& keys, Model& model) {
  model.hybrid = keys.flag("hybrid").value_or(false);
  model.unique_key = keys.columns("unique_key");
  model.grants = read_grants(keys.table("grants"));
  if (const Setting* indexes = keys.find("indexes")) {
    for (const Setting* index : indexes->one_or_many()) model.indexes.push_back(read_index(*index));
  }
  model.cluster_by = keys.texts("cluster_by");
  model.adapter_options = keys.adapter_options;
}

std::vector<SqlTemplate> compile_hooks(const Setting* hooks, const TemplateScope& scope, References& references) {
  std::vector<SqlTemplate> compiled;
  if (hooks == nullptr) return compiled;
  for (const Setting* hook : hooks->one_or_many()) {
    if (hook->kind != Setting::Kind::text) hook->refuse("must be SQL in quotes, or a list of that");
    SqlTemplate sql = compile_template(parse_template(hook->value, hook->where), scope, references).sql;
    if (!sql.parts.empty()) compiled.push_back(std::move(sql));
  }
  return compiled;
}

std::optional<bool> only_warns(const SettingsReader& keys) {
  return keys.parsed("severity",
                     [](std::string_view text) { return position_of_choice(text, {"error", "warn"}) == 1; });
}

Audits read_audits(const Setting& table, const TemplateScope& scope, References& references) {
  const SettingsReader keys{table, "`audits`", {"not_null", "unique", "sql", "max_shrink", "severity"}};
  Audits audits{.not_null = keys.columns("not_null"), .only_warns = only_warns(keys).value_or(false)};
  if (const Setting* share = keys.find("max_shrink")) audits.max_shrink = read_max_shrink(*share);
  if (const Setting* unique = keys.find("unique")) {
    for (const Setting* key : unique->one_or_many()) {
      auto& columns = audits.unique.emplace_back();
      for (const Setting* column : key->one_or_many()) columns.push_back(column->column());
      if (columns.empty()) key->refuse("must name at least one column");
    }
  }
  for (const Setting& audit : keys.table("sql").entries()) {
    const Setting* query = &audit;
    bool warns = audits.only_warns;
    if (audit.kind == Setting::Kind::table) {
      const SettingsReader own{audit, formatted("audit `{}`", audit.key), {"query", "severity"}};
      query = &own.required("query", "select ...");
      warns = only_warns(own).value_or(warns);
    }
    audits.sql.push_back(
        {audit.key, compile_template(parse_template(query->text(), query->where), scope, references).sql, warns});
  }
  return audits;
}

}  // namespace

NodeKeys read_node_keys(const Setting& table, std::string owner, std::vector<std::string_view> own,
                        const DraftContext& context) {
  own.insert(own.end(), {"enabled", "schema", "alias", "tags", "event_time", "event_time_format", "partition_key",
                         "cluster_by", "pre_hook", "post_hook", "audits", "grants", "indexes", "changes",
                         "changes_since", "undo_for", "renamed_from"});
  const auto is_own = [&](const Setting& entry) { return std::ranges::contains(own, entry.key); };
  std::vector<std::string> adapter_keys;
  if (context.adapter_keys && !std::ranges::all_of(table.entries(), is_own)) adapter_keys = context.adapter_keys();
  own.insert(own.end(), adapter_keys.begin(), adapter_keys.end());
  NodeKeys keys{{table, std::move(owner), own}};
  for (const std::string& key : adapter_keys) {
    if (const Setting* given = keys.find(key); given != nullptr && given->kind == Setting::Kind::boolean) {
      keys.adapter_options.set(key, given->value);
      continue;
    }
    for (std::string& value : keys.texts(key)) keys.adapter_options.entries.push_back({key, std::move(value)});
  }
  return keys;
}

ModelDraft draft_node(const std::string& name, const Location& where, const NodeKeys& keys, const DraftContext& context,
                      References& references) {
  ModelDraft draft;
  Model& model = draft.model;
  model.name = name;
  model.where = where;
  draft.enabled = keys.flag("enabled").value_or(true);
  if (!draft.enabled) return draft;

  model.relation = read_relation(keys, model);
  model.renamed_from = keys.text("renamed_from");
  model.undo_for = keys.parsed("undo_for", parse_age);
  model.tags = keys.texts("tags");
  model.event_time = read_event_time(keys);
  model.changes = read_changes(keys, context.zone);
  model.partition_key = keys.columns("partition_key");
  model.split_by = unquoted(keys.text("split_by"));
  model.concurrent_batches = keys.flag("concurrent_batches");
  model.full_refresh = keys.flag("full_refresh");
  model.on_schema_change = keys.parsed("on_schema_change", parse_on_schema_change).value_or(OnSchemaChange::fail);
  model.per_batch = keys.flag("per_batch").value_or(false);
  model.reuse = read_reuse(keys).value_or(context.reuse);
  model.on_stray_rows = keys.parsed("on_stray_rows", parse_on_stray_rows).value_or(model.on_stray_rows);
  model.on_edit = keys.parsed("on_edit", parse_on_edit).value_or(model.on_edit);
  if (model.on_edit == OnEdit::redo && model.full_refresh == false) {
    keys.find("on_edit")->refuse(R"(would replace the rows that full_refresh = false keeps; remove one of the two)");
  }
  read_table_design(keys, model);
  const TemplateScope hook_scope{context.evaluator, name, TemplateRole::hook, context.sql_rules};
  model.pre_hooks = compile_hooks(keys.find("pre_hook"), hook_scope, references);
  model.post_hooks = compile_hooks(keys.find("post_hook"), hook_scope, references);
  model.audits =
      read_audits(keys.table("audits"), {context.evaluator, name, TemplateRole::audit, context.sql_rules}, references);
  draft.references = references.all();
  return draft;
}

ModelDraft draft_model(const std::string& name, const Setting& settings, const ParsedTemplate& sql,
                       const DraftContext& context) {
  const NodeKeys keys =
      read_node_keys(settings, formatted("model `{}`", name), {"materialized",  "incremental_strategy",
                                                               "batch_size",    "begin",
                                                               "end",           "week_start",
                                                               "lookback",      "batches_per_query",
                                                               "mode",          "concurrent_batches",
                                                               "full_refresh",  "reads",
                                                               "hybrid",        "unique_key",
                                                               "split_by",      "on_schema_change",
                                                               "on_stray_rows", "on_edit",
                                                               "skip_empty",    "frozen_before",
                                                               "per_batch",     "reuse",
                                                               "updated_at",    "check_cols"},
                     context);
  References references;
  ModelDraft draft = draft_node(name, sql.where, keys, context, references);
  if (!draft.enabled) return draft;

  Model& model = draft.model;
  read_materialization(keys, context, model);
  read_versioning(keys, model.strategy == Strategy::history, model);
  for (const Setting& entry : keys.table("reads").entries()) read_wider(entry, entry.key, draft.reads);
  TemplateRole role = model.batching ? TemplateRole::microbatch_model : TemplateRole::model;
  if (model.materialized == Materialization::view) role = TemplateRole::view;
  CompiledTemplate compiled = compile_template(sql, {context.evaluator, name, role, context.sql_rules}, references);
  model.sql = std::move(compiled.sql);
  model.reads_itself = compiled.reads_itself;
  if (model.reads_itself && model.batching && model.batching->skip_empty) {
    keys.find("skip_empty")
        ->refuse("cannot be used in a model that reads itself, whose own rows are input too; remove it");
  }
  if (model.versioning && (model.reads_itself || compiled.essence.contains("{{if incremental}}"))) {
    throw ConfigError{sql.where,
                      "a history takes each key that its query lacks for deleted, so the query must give "
                      "all rows; remove `this` and is_incremental()"};
  }
  draft.essence = std::move(compiled.essence);
  draft.references = references.all();
  return draft;
}

Batching read_batching(const SettingsReader& keys, const DraftContext& context, const EventTime& event_time) {
  Batching batching = read_batch_tuning(keys, context);
  read_batches(keys, context.zone, event_time, batching);
  return batching;
}

std::optional<EventTime> read_event_time(const SettingsReader& keys) {
  const Setting* column = keys.find("event_time");
  if (keys.parsed("event_time_format", check_time_format) && column == nullptr) {
    keys.find("event_time_format")->refuse("needs `event_time`, to name the column that it describes");
  }
  if (column == nullptr) return std::nullopt;
  return EventTime{column->column(), keys.text("event_time_format"), column->where};
}

std::optional<Changes> read_changes(const SettingsReader& keys, const Zone& zone) {
  const Setting* method = keys.find("changes");
  const auto since = keys.parsed("changes_since", [&](std::string_view text) { return Horizon::parse(text, zone); });
  if (method == nullptr) {
    if (since) keys.find("changes_since")->refuse(R"(needs `changes`, as in changes = "checksum")");
    return std::nullopt;
  }
  if (method->kind == Setting::Kind::table) {
    return Changes{SettingsReader{*method, "`changes`", {"column"}}.required("column", "loaded_at").column(), since,
                   method->where};
  }
  if (!equals_ignoring_case(method->value, "checksum"))
    method->refuse(R"(must be "checksum", or a column as in { column = "loaded_at" })");
  return Changes{"", since, method->where};
}

OnEdit parse_on_edit(std::string_view text) {
  return parse_choice(text, {OnEdit::stop, OnEdit::redo, OnEdit::forward});
}

void read_versioning(const SettingsReader& keys, bool keeps_history, Model& model) {
  const auto refuse = [&](std::initializer_list<std::string_view> names, std::string_view problem) {
    for (const std::string_view name : names) {
      if (const Setting* setting = keys.find(name)) setting->refuse(problem);
    }
  };
  if (!keeps_history) return refuse({"updated_at", "check_cols"}, R"(needs incremental_strategy = "history")");
  refuse({"batch_size", "begin", "end", "split_by", "hybrid"}, "does not go with a history; remove it");
  if (model.unique_key.empty()) keys.required("unique_key", "id").refuse("must name at least one column");
  Versioning& versioning = model.versioning.emplace(unquoted(keys.text("updated_at")), keys.columns("check_cols"));
  if (!versioning.updated_at.empty()) refuse({"check_cols"}, "does not go with `updated_at`; remove one");
  if (versioning.compared == std::vector<std::string>{"all"}) versioning.compared.clear();
  // No input could give the old versions again.
  model.full_refresh = model.full_refresh.value_or(false);
  if (keys.find("on_edit") == nullptr) model.on_edit = OnEdit::forward;
  if (keys.find("on_schema_change") == nullptr) model.on_schema_change = OnSchemaChange::append_new_columns;
}

std::optional<Reusing> read_reuse(const SettingsReader& keys) {
  const Setting* const reuse = keys.find("reuse");
  if (reuse == nullptr) return std::nullopt;
  if (equals_ignoring_case(trim(reuse->value), "whole")) return Reusing::whole;
  if (!equals_ignoring_case(trim(reuse->value), "true") && !equals_ignoring_case(trim(reuse->value), "false"))
    reuse->refuse(R"(must be true, false or "whole")");
  return reuse->flag() ? Reusing::by_window : Reusing::off;
}

double read_max_shrink(const Setting& setting) {
  const std::string& text = setting.text();
  double share = -1;
  const char* const end = std::to_address(text.end());
  if (std::from_chars(text.data(), end, share).ptr == end && share >= 0 && share <= 1) return share;
  setting.refuse("must be from 0 to 1; with 0.5 a batch may lose half of its rows");
}

bool can_show(const EventTime& event_time, Unit unit) {
  return event_time.format.empty() || check_time_format(event_time.format) <= unit;
}

}  // namespace sluice
