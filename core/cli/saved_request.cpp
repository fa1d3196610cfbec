#include "core/cli/saved_request.hpp"

#include <nlohmann/json.hpp>

#include <sluice/sdk/text.hpp>

#include "core/base/files.hpp"
#include "core/base/format_version.hpp"
#include "core/base/secrets.hpp"

namespace sluice {
namespace {

constexpr int format_version = 1;
constexpr std::size_t largest_file = std::size_t{16} << 20U;

std::optional<std::string> text_of(const std::filesystem::path& file) {
  if (std::error_code missing; !std::filesystem::is_regular_file(file, missing)) return std::nullopt;
  return read_file(file, file.string(), largest_file);
}

/// Null if the text is damaged, or lacks the member.
nlohmann::ordered_json member_of(const std::optional<std::string>& text, const char* name) {
  auto json = nlohmann::ordered_json::parse(text.value_or(""), nullptr, false);
  return json.is_object() ? std::move(json[name]) : nullptr;
}

}  // namespace

void SavedRequest::save(const std::filesystem::path& file) const {
  nlohmann::ordered_json json{{"format_version", format_version}, {"id", id}};
  json["flags"] = nlohmann::ordered_json::object();
  for (const auto& [flag, values] : arguments.all()) {
    if (flag == "project-dir" || flag == "format" || flag.starts_with("log-")) continue;
    // Variables that hold a secret are not stored, so `retry` asks for them again.
    const bool withheld = flag == "vars" && scrub(values.front()) != values.front();
    json["flags"][flag] = withheld ? nlohmann::ordered_json{} : nlohmann::ordered_json(values);
  }
  json["finished"] = finished;
  json["succeeded"] = succeeded;
  replace_file(file, json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

SavedRequest SavedRequest::load(const std::filesystem::path& file, const Arguments& overrides) {
  const Location where{file.string()};
  if (!std::filesystem::exists(file)) throw ConfigError{"there is no run to retry; start one with `sluice run`"};
  try {
    const auto json = nlohmann::ordered_json::parse(read_text_file(file, where.file, largest_file));
    check_format_version(where, json.at("format_version"), format_version);
    SavedRequest saved{.id = json.at("id"), .arguments = overrides, .finished = json.at("finished")};
    for (const auto& [flag, values] : json.at("flags").items()) {
      if (overrides.has(flag)) continue;
      if (values.is_null()) throw ConfigError{formatted("--{} held a secret and was not stored; give it again", flag)};
      saved.arguments.add(flag, values);
    }
    return saved;
  } catch (const nlohmann::json::exception&) {
    throw ConfigError{where, "is damaged; repeat the command with `sluice run`"};
  }
}

EarlierRequest::EarlierRequest(std::filesystem::path file) : file_{std::move(file)}, text_{text_of(file_)} {}

bool EarlierRequest::is_unfinished() const { return member_of(text_, "succeeded") == false; }

void EarlierRequest::put_back(const std::string& replacing_id) const {
  if (member_of(text_of(file_), "id") != replacing_id) return;
  if (text_) {
    replace_file(file_, *text_);
  } else {
    std::filesystem::remove(file_);
  }
}

}  // namespace sluice
