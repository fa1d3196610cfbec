#include "core/report/page/saved_backlog.hpp"

#include <algorithm>
#include <fstream>

#include <nlohmann/json.hpp>

#include "core/advisor/history.hpp"
#include "core/base/config_error.hpp"

namespace sluice {
namespace {

using nlohmann::json;

SavedSignal read_signal(const json& signal, const advisor::Episodes& episodes) {
  const std::string entity = signal.at("entity");
  const std::string id = signal.at("signal_id");
  const auto episode = std::ranges::find_if(episodes, [&](const advisor::Episode& each) {
    return !each.closed && each.key.entity == entity && each.signal_id == id;
  });
  return {.name = advisor::short_name(entity),
          .id = id,
          .status = signal.at("status"),
          .tier = signal.at("tier"),
          .blocked_by = signal.at("blocked_by"),
          .savings = episode != episodes.end() ? episode->estimated_savings : advisor::unknown,
          .recommendation = signal.at("recommendation"),
          .reason = signal.at("reason"),
          .ddl = signal.at("ddl"),
          .model_config = signal.at("model_config"),
          .undo = signal.at("undo")};
}

}  // namespace

std::optional<SavedBacklog> SavedBacklog::load(const std::filesystem::path& state_folder) {
  const advisor::History history{state_folder};
  const auto as_of = history.newest();
  // This also checks the file's size and format version.
  const auto run = as_of ? history.before(*as_of + std::chrono::days{1}) : std::nullopt;
  if (!run) return std::nullopt;

  const std::filesystem::path file = state_folder / "history" / (advisor::iso_date(*as_of) + ".json");
  SavedBacklog backlog{*as_of};
  try {
    const json content = json::parse(std::ifstream{file});
    for (const json& signal : content.at("signals")) backlog.signals.push_back(read_signal(signal, run->episodes));
  } catch (const json::exception&) {
    throw ConfigError{{file}, "is damaged; run `sluice advise` again"};
  }
  return backlog;
}

}  // namespace sluice
