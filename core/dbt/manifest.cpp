#include "core/dbt/manifest.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include <nlohmann/json.hpp>

#include <sluice/sdk/text.hpp>

#include "core/base/files.hpp"

namespace sluice::dbt {
namespace {

using Kind = Setting::Kind;

constexpr std::size_t largest_file = std::size_t{1} << 30U;
constexpr std::int64_t schema_version = 12;

/// Whether the member `key` of the last table in `path` is needed. Most of a manifest is tests, columns and docs.
bool is_wanted(const std::vector<Setting*>& path, std::string_view key) {
  constexpr auto sections = std::to_array<std::string_view>({"metadata", "nodes", "sources", "macros"});
  constexpr auto kinds = std::to_array<std::string_view>({"model", "seed", "snapshot", "operation", "source", "macro"});
  constexpr auto fields = std::to_array<std::string_view>(
      {"name",       "source_name",   "version",  "package_name", "original_file_path", "database",      "schema",
       "alias",      "relation_name", "language", "raw_code",     "compiled",           "compiled_code", "extra_ctes",
       "depends_on", "tags",          "config",   "meta",         "macro_sql",          "checksum"});
  if (path.size() == 1) return std::ranges::contains(sections, key);
  if (path[1]->key == "metadata") return true;
  if (path.size() == 2) return std::ranges::contains(kinds, key.substr(0, key.find('.')));
  return path.size() > 3 || std::ranges::contains(fields, key);
}

/// Builds a tree of only the wanted members, in one pass.
class TreeBuilder final : public nlohmann::json::json_sax_t {
 public:
  TreeBuilder(std::string_view text, std::string shown_as) : text_{text}, shown_as_{std::move(shown_as)} {}

  Setting build() && {
    nlohmann::json::sax_parse(text_, this);
    return std::move(root_);
  }

  bool null() override { return scalar(Kind::none, ""); }
  bool boolean(bool value) override { return scalar(Kind::boolean, value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return scalar(Kind::number, std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return scalar(Kind::number, std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override { return scalar(Kind::number, text); }
  bool string(string_t& text) override { return scalar(Kind::text, text); }
  bool binary(binary_t& /*bytes*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return open(Kind::table); }
  bool start_array(std::size_t /*size*/) override { return open(Kind::list); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    if (skipped_depth_ > 0) return true;
    skip_next_ = !is_wanted(path_, name);
    key_ = name;
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    throw ConfigError{{shown_as_},
                      formatted("{}; run `dbt compile` to write it again",
                                position > text_.size() ? "ends too soon, so it is cut short or still being written"
                                                        : formatted("is not valid JSON at byte {}", position))};
  }

 private:
  Setting& add(Kind kind) {
    if (path_.empty()) return root_ = {.kind = kind};
    Setting& parent = *path_.back();
    return parent.items.emplace_back(kind, parent.kind == Kind::list ? parent.key : key_);
  }

  bool skips() { return std::exchange(skip_next_, false) || skipped_depth_ > 0; }

  bool scalar(Kind kind, std::string_view value) {
    if (!skips()) add(kind).value = value;
    return true;
  }

  bool open(Kind kind) {
    if (skips()) {
      ++skipped_depth_;
    } else if (std::cmp_greater_equal(path_.size(), max_nesting)) {
      throw ConfigError{{shown_as_}, formatted("has values nested over {} deep", max_nesting)};
    } else {
      path_.push_back(&add(kind));
    }
    return true;
  }

  bool close() {
    if (skipped_depth_ > 0) {
      --skipped_depth_;
    } else {
      path_.pop_back();
    }
    return true;
  }

  std::string_view text_;
  std::string shown_as_;
  Setting root_;
  std::vector<Setting*> path_;
  std::string key_;
  bool skip_next_ = false;
  std::size_t skipped_depth_ = 0;
};

/// Python writes NaN and Infinity, which JSON lacks, as for a test's open bound. No value that Sluice uses can be one.
void zero_non_finite_numbers(std::string& json) {
  bool in_string = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    if (json[at] == '\\') {
      ++at;
    } else if (json[at] == '"') {
      in_string = !in_string;
    } else if (!in_string && (json[at] == 'N' || json[at] == 'I')) {
      const std::string_view word = json[at] == 'N' ? "NaN" : "Infinity";
      if (json.compare(at, word.size(), word) == 0) json.replace(at, word.size(), word.size(), ' ')[at] = '0';
    }
  }
}

Setting read_tree(const std::filesystem::path& path, const std::string& shown_as) {
  std::error_code problem;
  const std::uintmax_t size = std::filesystem::file_size(path, problem);
  if (problem == std::errc::no_such_file_or_directory) {
    throw ConfigError{{shown_as}, "does not exist; run `dbt compile` first"};
  }
  if (problem == std::errc::is_a_directory) throw ConfigError{{shown_as}, "is a folder; name its manifest.json"};
  if (!problem && size > largest_file) {
    throw ConfigError{{shown_as}, formatted("is {} bytes, over the limit of 1 GiB for a manifest", size)};
  }
  std::string text = read_text_file(path, shown_as, largest_file);
  zero_non_finite_numbers(text);
  return TreeBuilder{text, shown_as}.build();
}

void check_version(const Setting& metadata, const std::string& shown_as) {
  constexpr std::string_view marker = "/manifest/v";
  const std::string_view address = member(metadata, "dbt_schema_version").value;
  const std::size_t found = address.find(marker);
  const std::string_view rest = found == std::string_view::npos ? "" : address.substr(found + marker.size());
  const auto version = parse_integer(rest.substr(0, rest.find('.')));
  if (!version) throw ConfigError{{shown_as}, "is not a dbt manifest; `dbt compile` writes target/manifest.json"};
  if (*version == schema_version) return;
  throw ConfigError{{shown_as},
                    formatted("has schema v{}, and this Sluice reads v{}; {}", *version, schema_version,
                              *version < schema_version ? "compile it with dbt 1.8 or later" : "upgrade Sluice")};
}

std::vector<std::string> texts(const Setting& list) {
  return list.items | std::views::transform(&Setting::value) | std::ranges::to<std::vector>();
}

void place(Setting& setting, const Location& where) {
  setting.where = where;
  for (Setting& item : setting.items) place(item, where);
}

Resource::Kind kind_of(std::string_view id) {
  if (id.starts_with("source.")) return Resource::Kind::source;
  if (id.starts_with("seed.")) return Resource::Kind::seed;
  return id.starts_with("snapshot.") ? Resource::Kind::snapshot : Resource::Kind::model;
}

Resource read_resource(const Setting& node, const std::string& shown_as) {
  const auto text = [&](std::string_view key) { return member(node, key).value; };
  Resource resource{.kind = kind_of(node.key),
                    .id = node.key,
                    .name = text("name"),
                    .group = text("source_name"),
                    .package = text("package_name"),
                    .file = text("original_file_path"),
                    .database = text("database"),
                    .schema = text("schema"),
                    .alias = text("alias"),
                    .relation_name = text("relation_name"),
                    .language = text("language"),
                    .raw_code = text("raw_code"),
                    .checksum = member(member(node, "checksum"), "checksum").value,
                    .compiled = text("compiled") == "true",
                    .compiled_code = text("compiled_code"),
                    .parents = texts(member(member(node, "depends_on"), "nodes")),
                    .macros = texts(member(member(node, "depends_on"), "macros")),
                    .tags = texts(member(node, "tags")),
                    .config = member(node, "config")};
  if (resource.name.empty() || resource.config.kind != Kind::table ||
      (resource.relation_name.empty() && !resource.is_ephemeral())) {
    throw ConfigError{{shown_as},
                      formatted("{} lacks its name, config or relation_name; run `dbt compile` again", node.key)};
  }
  if (const std::string version = text("version"); !version.empty()) resource.name += ".v" + version;
  for (const Setting& cte : member(node, "extra_ctes").items) {
    resource.ctes.push_back({member(cte, "id").value, member(cte, "sql").value});
  }
  // Before 1.10 a source's `meta` is not copied into its config.
  if (const Setting& meta = member(node, "meta");
      !meta.items.empty() && member(resource.config, "meta").items.empty()) {
    std::erase_if(resource.config.items, [](const Setting& entry) { return entry.key == "meta"; });
    resource.config.items.push_back(meta);
  }
  place(resource.config, {resource.file});
  return resource;
}

/// Two packages may use one name. The project's own resource keeps it.
void qualify_shared_names(Manifest& manifest) {
  std::map<std::string, int> uses;
  for (const Resource& resource : manifest.resources | std::views::values) ++uses[resource.full_name()];
  for (Resource& resource : manifest.resources | std::views::values) {
    if (uses[resource.full_name()] == 1 || resource.package == manifest.project_name) continue;
    (resource.kind == Resource::Kind::source ? resource.group : resource.name).insert(0, resource.package + ".");
  }
}

}  // namespace

const Setting& member(const Setting& table, std::string_view key) {
  static const Setting none;
  if (table.kind != Kind::table) return none;
  for (const Setting& entry : table.items | std::views::reverse) {
    if (entry.key == key) return entry;
  }
  return none;
}

bool is_set(const Setting& setting) {
  if (setting.kind == Kind::boolean) return setting.value == "true";
  if (setting.kind == Kind::table) return std::ranges::any_of(setting.items, is_set);
  return !setting.value.empty() || !setting.items.empty();
}

const std::string& Resource::setting(std::string_view key) const { return member(config, key).value; }

std::vector<const Resource*> Manifest::parents_of(const Resource& resource) const {
  std::vector<const Resource*> found;
  for (const std::string& id : resource.parents) {
    if (const auto parent = resources.find(id); parent != resources.end()) {
      found.push_back(&parent->second);
    } else if (id.starts_with("model.") || kind_of(id) != Resource::Kind::model) {
      throw ConfigError{{shown_as}, formatted("lacks {}, which {} reads; run `dbt compile` again", id, resource.id)};
    }
  }
  return found;
}

Manifest read_manifest(const std::filesystem::path& path, const std::string& shown_as) {
  const Setting tree = read_tree(path, shown_as);
  const Setting& metadata = member(tree, "metadata");
  check_version(metadata, shown_as);
  Manifest manifest{shown_as, member(metadata, "project_name").value, member(metadata, "adapter_type").value};
  for (const std::string_view section : {"nodes", "sources", "macros"}) {
    if (member(tree, section).kind != Kind::table) {
      throw ConfigError{{shown_as}, formatted("has no `{}`; run `dbt compile` again", section)};
    }
    for (const Setting& node : member(tree, section).items) {
      if (section == "macros") {
        manifest.macros[node.key] = {member(node, "name").value, member(node, "package_name").value,
                                     member(node, "macro_sql").value,
                                     texts(member(member(node, "depends_on"), "macros"))};
      } else if (node.key.starts_with("operation.")) {
        manifest.has_run_hooks = true;
      } else {
        manifest.resources[node.key] = read_resource(node, shown_as);
      }
    }
  }
  qualify_shared_names(manifest);
  return manifest;
}

}  // namespace sluice::dbt
