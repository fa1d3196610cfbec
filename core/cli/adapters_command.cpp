#include <algorithm>
#include <ostream>

#include <sluice/sdk/text.hpp>

#include "core/base/json.hpp"
#include "core/base/log.hpp"
#include "core/base/wording.hpp"
#include "core/cli/commands.hpp"
#include "core/cli/workspace.hpp"
#include "core/warehouse/plugin.hpp"

namespace sluice {
namespace {

struct Listed {
  std::string name;
  std::optional<Plugin> plugin;
  std::string error;
};

/// Calls `visit` with each capability's name and value. A limit of 0 is none.
template <class Visit>
void for_each_capability(const Capabilities& capabilities, const Visit& visit) {
  visit("microbatch_concurrency", capabilities.microbatch_concurrency);
  visit("delete_lock", to_string(capabilities.delete_lock));
  visit("insert_lock", to_string(capabilities.insert_lock));
  visit("hybrid_tables", capabilities.hybrid_tables);
  visit("partition_pushdown", capabilities.partition_pushdown);
  visit("max_sessions", capabilities.max_sessions);
  visit("max_lock_waiters", capabilities.max_lock_waiters);
  visit("shared_spool", capabilities.shared_spool);
  visit("stale_reads", capabilities.stale_reads);
  visit("streaming_publish", capabilities.streaming_publish);
  visit("session_time_zone", capabilities.session_time_zone);
  visit("update_by_key", capabilities.update_by_key);
  visit("grants", capabilities.grants);
  visit("indexes", capabilities.indexes);
  visit("select_alarm", capabilities.select_alarm);
  visit("checksums", capabilities.checksums);
  visit("change_stamps", capabilities.change_stamps);
  visit("shares_snapshots", capabilities.shares_snapshots);
  visit("watches", capabilities.watches);
}

std::string as_text(const std::vector<Listed>& adapters) {
  std::vector<std::vector<std::string>> about;
  std::vector<std::vector<std::string>> table{{""}};
  for_each_capability({}, [&](const char* name, auto) { table.push_back({name}); });
  for (const Listed& adapter : adapters) {
    about.push_back({adapter.name, adapter.plugin ? adapter.plugin->summary() : adapter.error});
    if (!adapter.plugin) continue;
    auto row = table.begin();
    row->push_back(adapter.name);
    for_each_capability(adapter.plugin->capabilities(), [&](const char*, auto value) {
      const std::string text = formatted("{}", value);
      (++row)->push_back(text == "0" ? "no limit" : text);
    });
  }
  return aligned(about) + '\n' + aligned(table);
}

void write_adapter(JsonWriter& json, const Listed& adapter) {
  json.field("name", adapter.name);
  if (!adapter.plugin) return json.field("error", adapter.error);
  json.field("summary", adapter.plugin->summary());
  json.field("file", adapter.plugin->file().string());
  json.field("abi_version", adapter.plugin->abi_version());
  json.field("options", adapter.plugin->options());
  json.key("capabilities").object([&] {
    for_each_capability(adapter.plugin->capabilities(), [&](const char* name, auto value) { json.field(name, value); });
  });
}

/// A broken project gets a warning and no error, since the list may help to mend it.
std::vector<std::filesystem::path> project_plugin_dirs(const Arguments& arguments) {
  const auto directory = project_directory(arguments);
  if (!arguments.has("project-dir") && !std::filesystem::exists(directory / "sluice.toml")) return {};
  try {
    return load_project(directory).plugin_dirs;
  } catch (const ConfigError& error) {
    log::warn({}, formatted("the project's plugin_dirs are not searched: {}", error.what()));
    return {};
  }
}

Exit adapters(const Invocation& invocation) {
  const auto search_path = plugin_search_path(project_plugin_dirs(invocation.arguments));
  std::vector<Listed> found;
  for (const std::string& name : installed_adapters(search_path)) {
    try {
      found.push_back({name, Plugin::load(name, search_path)});
    } catch (const ConfigError& error) {
      found.push_back({.name = name, .error = error.what()});
    }
  }
  const auto write = [&](JsonWriter& json) { json.objects("adapters", found, write_adapter); };
  invocation.out << (invocation.wants_json() ? json_document(write) : as_text(found));
  return std::ranges::all_of(found, [](const Listed& each) { return each.plugin.has_value(); }) ? Exit::done
                                                                                                : Exit::failed;
}

}  // namespace

Command adapters_command() {
  return {"adapters",
          "List the installed adapters and their capabilities",
          "These are each adapter's defaults. A connection or a table may refine them.",
          {flags::project_dir(), flags::format()},
          adapters};
}

}  // namespace sluice
