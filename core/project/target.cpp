#include "core/project/target.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"
#include "core/base/environment.hpp"
#include "core/project/connection.hpp"
#include "core/project/graph.hpp"

namespace sluice {
namespace {

/// The keys by which adapters say where a database is, as opposed to who logs in.
constexpr auto address_keys =
    std::to_array<std::string_view>({"adapter", "host", "server", "port", "account", "database", "path", "dsn"});

std::string prefixed(const std::string& prefix, const std::string& schema) {
  return schema.starts_with('"') ? quoted_name(prefix + unquoted(schema)) : prefix + schema;
}

/// A connection that is not in use need not have its variables set. Its text then stands for itself.
std::string value_of(const ConnectionEntry& entry, std::string_view key) {
  Setting setting{.kind = Setting::Kind::text, .value = entry.keys.text(key)};
  try {
    expand_environment(setting);
    return setting.value;
  } catch (const ConfigError&) {
    return entry.keys.text(key);
  }
}

/// One file, or this machine, may be spelled in several ways.
std::string address_of(const Project& project, const ConnectionEntry& entry, std::string_view key) {
  std::string value = value_of(entry, key);
  std::error_code ignored;
  if (key == "path" && !value.empty()) return std::filesystem::weakly_canonical(project.directory / value, ignored);
  return value == "localhost" ? "127.0.0.1" : value;
}

bool is_same_database(const Project& project, const ConnectionEntry& left, const ConnectionEntry& right) {
  const auto is_same = [&](std::string_view key) {
    return address_of(project, left, key) == address_of(project, right, key);
  };
  return !value_of(left, "path").starts_with(":memory:") && std::ranges::all_of(address_keys, is_same);
}

const ConnectionEntry& entry_of(const Project& project, const std::string& name) {
  return *std::ranges::find(project.connections, name, &ConnectionEntry::name);
}

/// Two names may be one table however they are quoted or cased, and whether or not the database is named.
Relation identity_of(const Relation& relation, const ConnectionConfig& target) {
  const auto folded = [](const std::string& name) { return to_lower(unquoted(name)); };
  const std::string catalog = folded(relation.catalog);
  const std::string own_catalog =
      target.options.text("database", std::filesystem::path{target.options.text("path")}.stem().string());
  return {catalog == folded(own_catalog) ? "" : catalog,
          folded(relation.schema.empty() ? target.schema : relation.schema), folded(relation.name)};
}

/// The table itself, or those that a query names.
std::vector<Relation> tables_of(const Source& source) {
  if (source.sql.empty()) return {source.relation};
  std::vector<Relation> tables;
  const std::vector<SqlToken> tokens = scan_sql(source.sql, {});
  for (const auto& [before, word] : tokens | std::views::pairwise) {
    if (equals_ignoring_case(before.text, "from") || equals_ignoring_case(before.text, "join"))
      tables.push_back({.name = std::string{word.text}});
  }
  for (const auto& [schema, dot, name] : tokens | std::views::adjacent<3>) {
    if (dot.text == ".") tables.push_back({.schema = std::string{schema.text}, .name = std::string{name.text}});
  }
  return tables;
}

bool is_on_target(const Project& project, const Source& source, const ConnectionConfig& target) {
  if (source.files) return false;
  return source.connection.empty() || source.connection == target.name ||
         (!target.name.empty() &&
          is_same_database(project, entry_of(project, target.name), entry_of(project, source.connection)));
}

bool reads(const Project& project, const Model& model, const Source& source) {
  std::vector<bool> is_reader;
  for (const Model& each : project.models) {
    is_reader.push_back(std::ranges::any_of(each.inputs, [&](const Input& input) -> bool {
      return input.kind == Input::Kind::source ? &project.sources[input.index] == &source : is_reader.at(input.index);
    }));
    if (&each == &model) break;
  }
  return is_reader.back();
}

/// Whether a hook reads a table or writes it cannot be told for sure, so it may name none of production's.
void check_hooks_of_trial(const Project& project, const ConnectionConfig& target, const Model& model,
                          const std::set<Relation>& production) {
  const auto refuse = [&](const std::string& table) {
    throw ConfigError{model.where, formatted("a hook of {} names {}, and so could write in production; take the hook "
                                             "out for the trial",
                                             model.name, table)};
  };
  const auto input = [&](std::size_t position) {
    const Input& each = model.inputs[position];
    if (each.kind == Input::Kind::source || !project.models[each.index].refusal.empty())
      refuse(project.node(each).name);
    return RenderContext::InputSql{};
  };
  for (const auto* hooks : {&model.pre_hooks, &model.post_hooks}) {
    for (const auto& [hook, is_incremental] : std::views::cartesian_product(*hooks, std::array{false, true})) {
      Source text;
      text.sql = render(hook, {.input = input, .text_literal = quoted_text, .is_incremental = is_incremental});
      for (const Relation& table : tables_of(text)) {
        const auto is_named = [&](const Relation& each) {
          return each.schema == to_lower(unquoted(table.schema)) && each.name == identity_of(table, target).name;
        };
        if (std::ranges::any_of(production, is_named)) refuse(to_string(table));
      }
    }
  }
}

}  // namespace

const Source* source_written_by(const Project& project, const ConnectionConfig& target, const Model& model) {
  const Relation own = identity_of(model.relation, target);
  const auto found = std::ranges::find_if(project.sources, [&](const Source& source) {
    const auto is_own = [&](const Relation& table) {
      return equals_ignoring_case(unquoted(table.name), own.name) && identity_of(table, target) == own;
    };
    return std::ranges::any_of(tables_of(source), is_own) && is_on_target(project, source, target);
  });
  return found != project.sources.end() ? &*found : nullptr;
}

void check_relations(const Project& project, const ConnectionConfig& target) {
  std::map<Relation, const Model*> writers;
  for (const Model& model : project.models) {
    const auto [first, added] = writers.emplace(identity_of(model.relation, target), &model);
    if (added) continue;
    throw ConfigError{model.where, formatted("{} also writes {}; give one of them another `alias` or `schema`",
                                             first->second->where.file, to_string(model.relation))};
  }
  for (const Model& model : project.models) {
    const auto other = writers.find(identity_of(model.relation.sibling(model.renamed_from), target));
    if (other == writers.end() || other->second == &model) continue;
    throw ConfigError{model.where,
                      formatted("`renamed_from` names the table of {}, which is still a model", other->second->name)};
  }
  for (const Source& source : project.sources) {
    const auto writer = writers.find(identity_of(source.relation, target));
    // What is left to dbt, such as a seed that stands in for a source, is not written here.
    if (writer == writers.end() || !writer->second->refusal.empty()) continue;
    // A table may feed a source, as long as Sluice has built it. Only the ledger shows that.
    const Model& model = *writer->second;
    if (!is_on_target(project, source, target) ||
        (model.materialized != Materialization::view && !reads(project, model, source)))
      continue;
    throw ConfigError{writer->second->where,
                      formatted("the model would overwrite the source `{}`; give it another `alias` or `schema`, or "
                                "remove the source and read the model with ref()",
                                source.name)};
  }
}

ConnectionConfig choose_target(Project& project, std::string_view name) {
  ConnectionConfig config = resolve_connection(project, name);
  if (const std::string zone = project.zone.name(); zone != "UTC") config.project_options.set("project_timezone", zone);
  for (Model& model : project.models) {
    std::string& schema = model.relation.schema;
    if (!schema.empty()) schema = prefixed(config.schema_prefix, schema);
    if (!model.undo_for) model.undo_for = config.undo_for;
    if (!model.refusal.empty()) continue;
    config.project_options.entries.push_back(
        {"project_model." + (schema.empty() ? config.schema : schema), model.relation.name});
  }
  // Only now is it known which schema each model goes to.
  check_relations(project, config);
  return config;
}

std::vector<Model> models_on(const Project& project, const std::string& name, const std::string& target) {
  const Location flag{"--defer"};
  const std::string own_name = resolve_connection(project, target).name;
  const ConnectionEntry& other = find_connection(project, name, flag);
  const ConnectionEntry& own = entry_of(project, own_name);
  const auto differs = [&](std::string_view key) {
    return address_of(project, other, key) != address_of(project, own, key);
  };
  if (&other == &own || value_of(other, "schema").empty())
    throw ConfigError{"--defer takes another connection with a `schema`, as in --target dev --defer prod"};
  for (const std::string_view key : address_keys) {
    if (key == "database" || !differs(key)) continue;
    throw ConfigError{own.where, formatted("{} cannot read the tables of {}, whose `{}` is another; give both the same "
                                           "database, and each its own `schema`",
                                           own.name, other.name, key)};
  }
  std::vector<Model> models = project.models;
  for (Model& model : models) {
    Relation& relation = model.relation;
    relation.schema = relation.schema.empty() ? value_of(other, "schema")
                                              : prefixed(value_of(other, "schema_prefix"), relation.schema);
    if (differs("database")) relation.catalog = value_of(other, "database");
    model.state_schema = value_of(other, "state_schema").empty() ? relation.schema : value_of(other, "state_schema");
    model.refusal = "it is read from " + other.name;
  }
  return models;
}

void defer_unselected(Project& project, const ConnectionConfig& target, const std::vector<Model>& production,
                      const std::vector<std::size_t>& selected) {
  std::set<Relation> theirs;
  for (const Model& model : production) theirs.insert(identity_of(model.relation, target));
  for (std::size_t index = 0; index < project.models.size(); ++index) {
    Model& model = project.models[index];
    if (!std::ranges::binary_search(selected, index)) {
      model = production[index];
      continue;
    }
    if (theirs.contains(identity_of(model.relation, target))) {
      throw ConfigError{model.where, formatted("{} would write a table of production; give [connections.{}] its own "
                                               "`schema`, and a `schema_prefix`",
                                               model.name, target.name)};
    }
    check_hooks_of_trial(project, target, model, theirs);
    // An edit of a parent, or a change in where it is, counts as an edit of its own.
    for (const Input& input : model.inputs) {
      if (input.kind != Input::Kind::model) continue;
      const Model& parent = project.models[input.index];
      model.context = digest(model.context + to_string(parent.relation) + parent.whole_definition());
    }
    model.context += trial_mark;
    model.former_definition.clear();
  }
}

std::vector<std::string> targets_sharing(const Project& project, const ConnectionConfig& target, const Model& model) {
  std::vector<std::string> names;
  const auto is_read_only = [&](const ConnectionEntry& entry) {
    return !entry.keys.find("schema") || std::ranges::contains(project.sources, entry.name, &Source::connection);
  };
  for (const ConnectionEntry& other : project.connections) {
    if (other.name == target.name || is_read_only(other)) continue;
    const bool same_schema = model.relation.schema.empty()
                                 ? equals_ignoring_case(value_of(other, "schema"), target.schema)
                                 : equals_ignoring_case(value_of(other, "schema_prefix"), target.schema_prefix);
    if (same_schema && is_same_database(project, entry_of(project, target.name), other)) names.push_back(other.name);
  }
  return names;
}

}  // namespace sluice
