#include "core/project/project.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include <sluice/sdk/text.hpp>

#include "core/base/environment.hpp"
#include "core/base/files.hpp"
#include "core/base/limits.hpp"
#include "core/project/connection.hpp"
#include "core/project/defaults.hpp"
#include "core/project/graph.hpp"
#include "core/project/recipe_draft.hpp"
#include "core/project/seed.hpp"
#include "core/project/source.hpp"
#include "core/project/target.hpp"
#include "core/project/toml_file.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

constexpr const char* project_file = "sluice.toml";

/// Where the files of one kind of node are. Their keys are in the section of sluice.toml that has the folder's name.
struct FileKind {
  const char* folder;
  std::string_view extension;
  std::string_view noun;
};

constexpr FileKind sql_models{"models", ".sql", "model"};
constexpr FileKind csv_seeds{"seeds", ".csv", "seed"};

struct ModelFile {
  std::string path;  ///< Relative to the project.
  std::string name;
};

fs::path full_path(const fs::path& directory) {
  std::error_code problem;
  fs::path path = fs::weakly_canonical(fs::absolute(directory.empty() ? "." : directory, problem), problem);
  if (problem) throw ConfigError{{directory.string()}, "cannot be read: " + problem.message()};
  return path;
}

Setting read_project_file(const fs::path& directory) {
  std::error_code problem;
  if (!fs::exists(directory / project_file, problem) && !problem) {
    throw ConfigError{formatted("there is no {} in {}; go to the project's folder, or pass --project-dir", project_file,
                                directory.string())};
  }
  Setting file = read_toml_file(directory / project_file, project_file);
  for (Setting& section : file.items) {
    if (section.key != "connections") expand_environment(section);
  }
  return file;
}

/// Reads [project], once the connections are known.
DraftContext read_project_section(const Setting& table, Project& project) {
  const SettingsReader keys{table, "[project]", {"name", "target", "timezone", "week_start", "plugin_dirs", "reuse"}};
  project.name = keys.text("name", project.directory.filename().string());
  if (const Setting* target = keys.find("target")) {
    project.default_target = find_connection(project, target->text(), target->where).name;
  } else if (project.connections.size() == 1) {
    project.default_target = project.connections.front().name;
  }
  project.zone = keys.parsed("timezone", Zone::named).value_or(Zone{});
  for (const std::string& folder : keys.texts("plugin_dirs")) {
    project.plugin_dirs.push_back((project.directory / folder).lexically_normal());
  }
  return {.zone = project.zone,
          .week_start = keys.parsed("week_start", parse_weekday).value_or(std::chrono::Monday),
          .reuse = read_reuse(keys).value_or(Reusing::by_window)};
}

/// Reads the sections that do not describe tables.
DraftContext read_settings(const SettingsReader& sections, Project& project) {
  project.advisor = sections.table("advisor");
  for (const Setting& table : sections.table("connections").entries()) {
    project.connections.push_back(read_connection_entry(table));
  }
  return read_project_section(sections.table("project"), project);
}

void find_model_files(const fs::path& directory, const FileKind& kind, const std::string& folder, int depth,
                      std::vector<ModelFile>& files) {
  if (depth > max_folder_depth) {
    throw ConfigError{{folder}, formatted("is over {} folders deep; look for a link that loops", max_folder_depth)};
  }
  std::error_code problem;
  for (fs::directory_iterator entry{directory / folder, problem}; !problem && entry != fs::directory_iterator{};
       entry.increment(problem)) {
    const std::string name = entry->path().filename().string();
    // Editors and archivers leave hidden files such as .#orders.sql and ._orders.sql.
    if (name.starts_with('.')) continue;
    if (std::error_code ignored; entry->is_directory(ignored)) {
      find_model_files(directory, kind, formatted("{}/{}", folder, name), depth + 1, files);
    } else if (to_lower(name).ends_with(kind.extension)) {
      files.push_back({formatted("{}/{}", folder, name), name.substr(0, name.size() - kind.extension.size())});
    }
    if (files.size() > max_models)
      throw ConfigError{{kind.folder}, formatted("holds over {} {}s", max_models, kind.noun)};
  }
  if (problem) throw ConfigError{{folder}, "cannot be read: " + problem.message()};
}

std::vector<ModelFile> model_files(const fs::path& directory, const FileKind& kind) {
  std::vector<ModelFile> files;
  if (std::error_code problem; fs::exists(directory / kind.folder, problem) || problem) {
    find_model_files(directory, kind, kind.folder, 0, files);
  }
  std::ranges::sort(files, {}, &ModelFile::path);
  return files;
}

/// Each model's table in sluice.toml, or null.
std::unordered_map<std::string, const Setting*> model_sections(const Setting& models, const FileKind& kind,
                                                               const std::vector<ModelFile>& files) {
  std::unordered_map<std::string, const Setting*> sections;
  for (const ModelFile& file : files) sections.emplace(file.name, nullptr);
  for (const Setting& section : models.entries()) {
    if (section.kind != Setting::Kind::table) {
      section.refuse(formatted("belongs under a {}'s name, as in [{}.orders]", kind.noun, kind.folder));
    }
    if (const auto found = sections.find(section.key); found != sections.end()) {
      found->second = &section;
      continue;
    }
    std::vector<std::string> names;
    names.reserve(files.size());
    for (const ModelFile& file : files) names.push_back(file.name);
    throw ConfigError{section.where, formatted("[{0}.{1}] has no file {1}{2} under {0}/{3}", kind.folder, section.key,
                                               kind.extension, did_you_mean(section.key, names))};
  }
  return sections;
}

std::vector<ModelDraft> read_models(const fs::path& directory, const Setting& models, const Defaults& defaults,
                                    const DraftContext& context) {
  const std::vector<ModelFile> files = model_files(directory, sql_models);
  const auto sections = model_sections(models, sql_models, files);
  std::vector<ModelDraft> drafts;
  drafts.reserve(files.size());
  for (const ModelFile& file : files) {
    const ParsedTemplate sql =
        parse_template(read_text_file(directory / file.path, file.path, max_model_bytes), {file.path, 1});
    const Setting* section = sections.at(file.name);
    Setting settings = section != nullptr ? *section : Setting{.kind = Setting::Kind::table, .where = sql.where};
    for (Setting& argument : config_arguments(sql, *context.evaluator)) {
      // A missing key is reported beside the one that made it necessary.
      if (argument.key == "materialized") settings.where = argument.where;
      settings.items.push_back(std::move(argument));
    }
    drafts.push_back(draft_model(file.name, defaults.for_model(std::move(settings), file.path), sql, context));
  }
  return drafts;
}

void read_seeds(const fs::path& directory, const Setting& seeds, const Defaults& defaults, const DraftContext& context,
                std::vector<ModelDraft>& drafts) {
  const std::vector<ModelFile> files = model_files(directory, csv_seeds);
  const auto sections = model_sections(seeds, csv_seeds, files);
  const Setting no_keys{.kind = Setting::Kind::table};
  for (const ModelFile& file : files) {
    const Setting* section = sections.at(file.name);
    drafts.push_back(draft_seed(directory, file.path, file.name,
                                defaults.for_seed(section != nullptr ? *section : no_keys), context));
  }
}

SettingsReader sections_of(const Setting& file) {
  return {file,
          project_file,
          {"project", "vars", "connections", "sources", "models", "seeds", "recipes", "advisor", "defaults"}};
}

}  // namespace

const Node& Project::node(const Input& input) const {
  if (input.kind == Input::Kind::source) return sources.at(input.index);
  return models.at(input.index);
}

Calendar Project::calendar(const Model& model) const {
  const Batching& batching = model.batching.value();
  return {zone, batching.size, batching.begin, batching.week_start};
}

Project load_project_settings(const fs::path& directory) {
  Project project{.directory = full_path(directory)};
  const Setting file = read_project_file(project.directory);
  read_settings({file, "a sluice.toml that is used with --manifest", {"project", "connections", "advisor"}}, project);
  return project;
}

Project load_project_without_models(const fs::path& directory) {
  Project project{.directory = full_path(directory)};
  const Setting file = read_project_file(project.directory);
  read_settings(sections_of(file), project);
  return project;
}

Project load_project(const fs::path& directory, const Variables& overrides, const AdapterKeys& adapter_keys,
                     const TargetRules& target_rules) {
  Project project{.directory = full_path(directory)};
  const Setting file = read_project_file(project.directory);
  const SettingsReader sections = sections_of(file);
  DraftContext context = read_settings(sections, project);
  for (const Setting& group : sections.table("sources").entries()) {
    for (const Setting& table : group.entries()) project.sources.push_back(read_source(group.key, table, project));
  }
  const Evaluator evaluator{sections.table("vars"), overrides};
  context.evaluator = &evaluator;
  if (target_rules) context.sql_rules = target_rules(project);
  context.adapter_keys = [&, keys = std::optional<std::vector<std::string>>{}] mutable {
    if (!keys) keys = adapter_keys ? adapter_keys(project.plugin_dirs) : std::vector<std::string>{};
    return *keys;
  };
  const Defaults defaults{sections.table("defaults"), project.directory};
  std::vector<ModelDraft> drafts = read_models(project.directory, sections.table("models"), defaults, context);
  read_seeds(project.directory, sections.table("seeds"), defaults, context, drafts);
  for (const Setting& table : sections.table("recipes").entries()) {
    drafts.push_back(draft_recipe(defaults.for_recipe(table), project.sources, context));
  }
  for (const ModelDraft& draft : drafts) {
    if (!draft.enabled) project.disabled.push_back(draft.model.name);
  }
  project.models = link_models(std::move(drafts), project.sources);
  check_relations(project, {});
  return project;
}

}  // namespace sluice
