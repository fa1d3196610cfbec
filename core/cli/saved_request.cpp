#include "core/cli/saved_request.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"
#include "core/base/files.hpp"
#include "core/base/format_version.hpp"
#include "core/base/secrets.hpp"

namespace sluice {
namespace {

constexpr int format_version = 1;
constexpr std::size_t largest_file = std::size_t{16} << 20U;

std::optional<std::string> text_of(const std::filesystem::path& file) {
  try {
    return read_file(file, file.string(), largest_file);
  } catch (const ConfigError&) {
    // Not asked first, since another run may remove the file in between.
    return std::nullopt;
  }
}

/// Null if the text is damaged, or lacks the member.
nlohmann::ordered_json member_of(const std::optional<std::string>& text, const char* name) {
  auto json = nlohmann::ordered_json::parse(text.value_or(""), nullptr, false);
  return json.is_object() ? std::move(json[name]) : nullptr;
}

using Json = nlohmann::ordered_json;

Json flags_of(const Arguments& arguments, std::initializer_list<std::string_view> left_out) {
  Json flags = Json::object();
  for (const auto& [flag, values] : arguments.all()) {
    if (flag == "project-dir" || flag == "format" || flag.starts_with("log-") || std::ranges::contains(left_out, flag))
      continue;
    // Variables that hold a secret are not stored, so `retry` asks for them again.
    const bool withheld = flag == "vars" && scrub(values.front()) != values.front();
    flags[flag] = withheld ? Json{} : Json(values);
  }
  return flags;
}

std::string ascii(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

SavedRequest with_flags(std::string id, const Json& flags, const Arguments& overrides) {
  SavedRequest saved{.id = std::move(id)};
  for (const auto& [flag, values] : overrides.all()) {
    if (flag != "request" && flag != "abandon") saved.arguments.add(flag, values);
  }
  for (const auto& [flag, values] : flags.items()) {
    if (overrides.has(flag)) continue;
    values.is_null() ? saved.withheld.push_back(flag) : saved.arguments.add(flag, values);
  }
  return saved;
}

}  // namespace

void SavedRequest::save(const std::filesystem::path& file) const {
  const Json json{{"format_version", format_version},
                  {"id", id},
                  {"flags", flags_of(arguments, {})},
                  {"finished", finished},
                  {"succeeded", succeeded}};
  replace_file(file, json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
}

std::optional<SavedRequest> SavedRequest::load(const std::filesystem::path& file, const Arguments& overrides) {
  const Location where{file.string()};
  const std::optional<std::string> text = text_of(file);
  if (!text) return std::nullopt;
  try {
    const auto json = Json::parse(decode_text(*text, where.file));
    check_format_version(where, json.at("format_version"), format_version);
    SavedRequest saved = with_flags(json.at("id"), json.at("flags"), overrides);
    saved.finished = json.at("finished");
    saved.succeeded = json.value("succeeded", false);
    return saved;
  } catch (const Json::exception&) {
    throw ConfigError{where, "is damaged; delete it, and `sluice retry` takes the request from the warehouse"};
  }
}

void SavedRequest::describe_in(Request& request) const {
  Json flags = flags_of(arguments, {"manifest", "profiles-dir", "target"});
  Json shown = flags;
  for (const char* flag : {"vars", "partition"}) {
    if (shown.contains(flag)) shown[flag] = nullptr;
  }
  request.flags = ascii(shown);
  request.private_flags = shown == flags ? "" : ascii(flags);
  for (const char* flag : {"now", "threads", "mode", "wait", "fail-fast", "max-duration", "max-batches"})
    flags.erase(flag);
  request.work = digest(ascii(flags));
}

SavedRequest SavedRequest::from(const StoredRequest& stored, const Arguments& overrides) {
  try {
    return with_flags(stored.id, Json::parse(stored.flags), overrides);
  } catch (const Json::exception&) {
    throw ConfigError{
        formatted("request {} is damaged in the ledger; `sluice retry --abandon` gives it up", stored.id)};
  }
}

RequestSummary summary_of(const UnfinishedRequest& request) {
  const Json flags = Json::parse(request.flags, nullptr, false);
  RequestSummary summary{request.id, "", request.running};
  if (!flags.is_object()) return summary;
  summary.command = "run";
  for (const auto& [flag, values] : flags.items()) {
    summary.command += " --" + flag;
    for (const Json& value : values) summary.command += " " + (value.is_string() ? value.get<std::string>() : "");
  }
  return summary;
}

EarlierRequest::EarlierRequest(std::filesystem::path file) : file_{std::move(file)}, text_{text_of(file_)} {}

bool EarlierRequest::is_unfinished() const { return member_of(text_, "succeeded") == false; }

void EarlierRequest::put_back(const std::string& replacing_id) const {
  if (member_of(text_of(file_), "id") != replacing_id) return;
  if (text_) {
    replace_file(file_, *text_);
  } else {
    std::error_code ignored;
    std::filesystem::remove(file_, ignored);
  }
}

}  // namespace sluice
