#include "core/dbt/translation.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include <sluice/sdk/sql_scanner.hpp>
#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"
#include "core/base/files.hpp"
#include "core/dbt/compiled_sql.hpp"
#include "core/dbt/model_config.hpp"
#include "core/time/spelling.hpp"

namespace sluice::dbt {
namespace {

using Kind = Setting::Kind;

constexpr std::string_view frozen_values = "compile_time_values";

void read_node(Node& node, const Resource& resource, const Zone& zone) {
  node.changes = changes_of(resource, zone);
  node.name = resource.full_name();
  node.where = {resource.file};
  if (const std::string& column = resource.setting("event_time"); !column.empty()) {
    node.event_time = {unquoted(column), member(own_settings(resource), "event_time_format").value, node.where};
  }
}

/// dbt runs a model and its hooks in one session. Sluice does not, so what a hook sets up there would be lost.
bool is_for_its_session(const ParsedTemplate& hook) {
  std::string words;
  for (const TemplatePiece& piece : hook.pieces) {
    SqlScanner scanner{{}};
    for (std::string_view rest = piece.sql; !rest.empty();) {
      if (const SqlToken token = scanner.take(rest); token.kind == SqlToken::Kind::word) {
        words += to_lower(token.text) + ' ';
      }
    }
  }
  words = replace_all(replace_all(words, " or replace ", " "), " local ", " ");
  constexpr auto openings = std::to_array<std::string_view>(
      {"set ", "reset ", "use ", "pragma ", "begin ", "start ", "commit ", "lock ", "database ", "alter session ",
       "create temp ", "create temporary ", "create volatile ", "create multiset volatile ", "select set_config "});
  return std::ranges::any_of(openings, [&](std::string_view opening) { return words.starts_with(opening); });
}

/// The Jinja, if any, that makes the compiled SQL right only for the moment of compiling.
std::string varying_part(const JinjaUse& use, const Resource& resource, const std::vector<const Resource*>& parents) {
  if (resource.setting("materialized") == "incremental" && !use.incremental.empty()) return use.incremental;
  if (!resource.is_microbatch()) return "";
  if (!use.batch.empty()) return use.batch;
  return std::ranges::any_of(parents, &Resource::has_event_time) ? use.unfiltered : "";
}

Input::Kind input_kind(const Resource& resource) {
  return resource.kind == Resource::Kind::source ? Input::Kind::source : Input::Kind::model;
}

}  // namespace

Translator::Translator(const Manifest& manifest, std::string database, std::filesystem::path directory,
                       DraftContext context)
    : manifest_{&manifest},
      database_{std::move(database)},
      directory_{std::move(directory)},
      context_{std::move(context)},
      jinja_uses_{manifest},
      evaluator_{{.kind = Kind::table}, {}} {
  context_.evaluator = &evaluator_;
  context_.adapter_keys = [] { return std::vector<std::string>{"snowflake_warehouse", "transient", "index"}; };
  for (const Macro& macro : manifest.macros | std::views::values) {
    if (macro.package == manifest.project_name) own_macros_.push_back(macro.name);
  }
}

Relation Translator::relation_of(const Resource& resource) const {
  std::vector<std::string> parts(3);
  for (const std::string_view part : name_parts(resource.relation_name)) {
    // Quotes that change nothing are dropped, so that messages are easier to read.
    const std::string_view inside = part.size() > 2 && part.starts_with('"') ? part.substr(1, part.size() - 2) : "";
    const bool needless =
        manifest_->adapter != "snowflake" && is_plain_identifier(inside) && inside == to_lower(inside);
    parts.emplace_back(needless ? inside : part);
  }
  const auto last = parts.rbegin();
  // PostgreSQL cannot read another database, and refuses the name of its own in some statements.
  const bool is_own_database =
      manifest_->adapter == "postgres" && (database_.empty() || equals_ignoring_case(resource.database, database_));
  return {is_own_database ? "" : last[2], last[1], last[0]};
}

Source Translator::source(const Resource& resource) const {
  Source source;
  read_node(source, resource, context_.zone);
  source.relation = relation_of(resource);
  return source;
}

ModelDraft Translator::model(const Resource& resource) {
  ModelDraft draft;
  try {
    draft = runnable(resource);
  } catch (const Refusal& refusal) {
    draft.model.refusal = refusal.what();
  } catch (const ConfigError& error) {
    draft.model.refusal = error.what();
  }
  Model& model = draft.model;
  if (const std::string& materialized = resource.setting("materialized"); materialized != "view") {
    model.materialized = materialized == "incremental" ? Materialization::incremental : Materialization::table;
  }
  read_node(model, resource, context_.zone);
  model.relation = relation_of(resource);
  model.tags = resource.tags;
  if (model.batching)
    model.plugin_definition = digest(resource.checksum) + ":" + digest(to_string(model.batching->size));
  add_unnamed_parents(draft, resource);
  return draft;
}

ModelDraft Translator::runnable(const Resource& resource) {
  check_kind(resource);
  // Each check goes ahead whatever the others found, so that one edit can cure them all.
  std::vector<std::string> blockers;
  const auto check = [&](const std::function<void()>& step) {
    try {
      step();
    } catch (const std::runtime_error& error) {
      blockers.emplace_back(error.what());
    }
  };
  std::string strategy;
  Setting settings;
  ModelDraft draft;
  check([&] { check_up_to_date(resource); });
  check([&] { strategy = strategy_of(resource, manifest_->adapter); });
  check([&] { check_not_overridden(resource, strategy, own_macros_); });
  check([&] { check_config(resource, manifest_->adapter); });
  check([&] { settings = settings_of(resource, strategy, manifest_->adapter); });
  const bool has_settings =
      !settings.items.empty() && strategy.empty() != (resource.setting("materialized") == "incremental");
  for (const char* when : {"pre", "post"}) check([&] { settings.items.push_back(hooks(resource, when)); });
  if (to_lower(resource.alias).starts_with("sluice_"))
    blockers.emplace_back("names that start with sluice_ are Sluice's own");
  check([&] { check_not_frozen(resource); });
  if (has_settings) check([&] { draft = from_code(resource, settings); });
  if (!blockers.empty()) throw Refusal{join(blockers, ". Also, ")};
  return draft;
}

void Translator::check_not_frozen(const Resource& resource) {
  JinjaUse use = jinja_uses_.of(resource);
  for (const Resource::Cte& cte : resource.ctes) {
    const auto ephemeral = manifest_->resources.find(cte.id);
    if (ephemeral == manifest_->resources.end()) continue;
    check_up_to_date(ephemeral->second);
    if (const std::string frozen = jinja_uses_.of(ephemeral->second).frozen; !frozen.empty()) {
      use.add({.frozen = formatted("{} through {}", frozen, ephemeral->second.name)});
    }
  }
  if (use.frozen.empty() || allows(resource, frozen_values)) return;
  throw Refusal{formatted("it uses {}, whose value was fixed by `dbt compile`; to accept that, {}", use.frozen,
                          how_to_allow(frozen_values))};
}

ModelDraft Translator::from_code(const Resource& resource, const Setting& settings) {
  const std::string varying = varying_part(jinja_uses_.of(resource), resource, manifest_->parents_of(resource));
  if (varying.empty()) return from_compiled_code(resource, settings);
  try {
    return from_raw_code(resource, settings);
  } catch (const std::runtime_error& error) {
    throw Refusal{formatted("it uses {}, which compiled SQL has lost, beside Jinja that is beyond Sluice's subset: {}",
                            varying, error.what())};
  }
}

ModelDraft Translator::from_compiled_code(const Resource& resource, const Setting& settings) const {
  if (!resource.compiled) throw Refusal{"the manifest has no compiled SQL for it; run `dbt compile`"};
  const RecoveredTemplate recovered = recover_template(*manifest_, resource);
  ModelDraft draft = draft_model(resource.name, settings, recovered.parsed, context_);
  // The template compiler has to guess the warehouse's rules for quotes, and may take a name to be inside a string.
  const auto filterable = std::ranges::count_if(draft.model.sql.parts, [](const SqlTemplate::Part& part) {
    const auto* input = std::get_if<SqlTemplate::InputRef>(&part);
    return input != nullptr && input->use != SqlTemplate::InputRef::Use::whole;
  });
  if (resource.is_microbatch() && std::cmp_not_equal(filterable, recovered.filterable)) {
    throw Refusal{R"(its strings can be read in two ways; write '' for \', and -- for //)"};
  }
  return draft;
}

ModelDraft Translator::from_raw_code(const Resource& resource, const Setting& settings) const {
  for (const std::string_view name : {"ref", "source", "is_incremental"}) {
    if (std::ranges::contains(own_macros_, name)) throw Refusal{formatted("the project has its own {}()", name)};
  }
  const auto parse = resource.is_microbatch() ? parse_batched_template : parse_template;
  const ParsedTemplate parsed = parse(resource.raw_code, {resource.file, 1});
  check_self_contained(parsed, resource);
  return draft_model(resource.name, settings, parsed, context_);
}

/// The manifest has hooks as they were written, not compiled.
Setting Translator::hooks(const Resource& resource, const std::string& when) const {
  Setting list{.kind = Kind::list, .key = when + "_hook", .where = {resource.file}};
  for (const Setting& hook : member(resource.config, when + "-hook").items) {
    const std::string& sql = member(hook, "sql").value;
    try {
      const ParsedTemplate parsed = parse_template(sql, list.where);
      check_self_contained(parsed, resource);
      if (is_for_its_session(parsed)) throw Refusal{"it acts on its own session, and the model runs in others"};
    } catch (const std::runtime_error& error) {
      throw Refusal{formatted("Sluice cannot run its {}-hook: {}", when, error.what())};
    }
    list.items.push_back(text_setting(list.key, sql, resource));
  }
  return list;
}

/// Whether Sluice's own Jinja gives what dbt's would: the manifest has no variables, and an ephemeral model no table.
void Translator::check_self_contained(const ParsedTemplate& parsed, const Resource& resource) const {
  const std::vector<const Resource*> parents = manifest_->parents_of(resource);
  for (const TemplatePiece& piece : parsed.pieces) {
    const Expression& call = piece.expression;
    if (!piece.is_expression || call.text == "config()") continue;
    const std::string_view name = std::string_view{call.text}.substr(0, call.text.find_first_of("(."));
    const bool names_table = name == "ref" || name == "source";
    const bool known = names_table || name == "env_var" || call.text == "this" || call.text == "this.render()" ||
                       call.text.starts_with("model.batch.");
    if (call.kind == Expression::Kind::name && !known) throw Refusal{formatted("only dbt knows {}", call.text)};
    if (std::ranges::any_of(call.items, [](const Expression& item) { return item.kind != Expression::Kind::scalar; })) {
      throw Refusal{formatted("only dbt knows the arguments of {}", call.text)};
    }
    if (call.kind != Expression::Kind::name || !names_table) continue;
    const std::string wanted = join(call.items, ".", [](const Expression& item) { return item.text; });
    const auto is_wanted = [&](const Resource* parent) {
      return parent->full_name() == wanted && !parent->is_ephemeral() &&
             parent->relation_name != resource.relation_name;
    };
    if (std::ranges::none_of(parents, is_wanted)) {
      throw Refusal{formatted("only dbt can resolve {}, as for any ephemeral or versioned model", wanted)};
    }
  }
}

void Translator::check_up_to_date(const Resource& resource) const {
  constexpr std::size_t largest_model = std::size_t{64} << 20U;
  std::error_code absent;
  const std::filesystem::path path = directory_ / resource.file;
  if (resource.package != manifest_->project_name || !std::filesystem::is_regular_file(path, absent)) return;
  const auto plain = [](std::string_view code) { return replace_all(replace_all(code, "\uFEFF", ""), "\r", ""); };
  if (trim(plain(read_text_file(path, resource.file, largest_model))) != trim(plain(resource.raw_code))) {
    throw Refusal{formatted("{} has changed since the manifest was written; run `dbt compile`", resource.file)};
  }
}

/// A parent orders the run even if the SQL does not name it, as with `-- depends_on:`.
void Translator::add_unnamed_parents(ModelDraft& draft, const Resource& resource) const {
  const auto reference_to = [&](const Resource& table) -> Reference& {
    const std::string name = table.full_name();
    const auto found = std::ranges::find_if(
        draft.references, [&](const Reference& each) { return each.kind == input_kind(table) && each.name == name; });
    if (found != draft.references.end()) return *found;
    return draft.references.emplace_back(input_kind(table), name, draft.model.refusal.empty(), draft.model.where);
  };
  for (const Resource* table : tables_read_by(*manifest_, resource)) reference_to(*table);
  // An ephemeral parent passes staleness on, as a view does: a window that its inputs publish again is due here too.
  for (const Resource* parent : manifest_->parents_of(resource)) {
    if (!parent->is_ephemeral() || !parent->has_event_time()) continue;
    for (const Resource* table : tables_read_by(*manifest_, *parent)) {
      if (table->is_microbatch()) reference_to(*table).whole = false;
    }
  }
}

}  // namespace sluice::dbt
