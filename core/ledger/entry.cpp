#include "core/ledger/entry.hpp"

#include <algorithm>
#include <array>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"

namespace sluice {
namespace {

constexpr auto kind_names = std::to_array<std::string_view>(
    {"done",  "open",    "due",      "building", "swapping", "swapped",  "abandoned", "whole",
     "spool", "claimed", "released", "read",     "hooked",   "accepted", "forgiven",  "upgraded",
     "moved", "marked",  "checked",  "owed",     "landed",   "summary",  "requested", "finished"});
static_assert(kind_names.size() == static_cast<std::size_t>(EntryKind::finished) + 1);

// The column takes 8,000 characters.
constexpr std::size_t most_input_versions = 240;

std::string short_digest(std::string_view name) { return digest(name).substr(6); }

}  // namespace

LedgerEntry ledger_entry(EntryKind kind, const Interval& window, std::string build) {
  return {.format_version = ledger_format_version,
          .build = std::move(build),
          .kind = std::string{kind_names.at(static_cast<std::size_t>(kind))},
          .window_start = window.start.time_since_epoch().count(),
          .window_end = window.end.time_since_epoch().count(),
          .inputs = ";"};
}

EntryKind kind_of(const LedgerEntry& entry) {
  if (entry.format_version > ledger_format_version) {
    throw Error{ErrorKind::fatal, formatted("the ledger of {} has format version {}, and this Sluice reads up to "
                                            "version {}; upgrade Sluice",
                                            entry.model, entry.format_version, ledger_format_version)};
  }
  const auto* const name = std::ranges::find(kind_names, entry.kind);
  if (name == kind_names.end()) {
    throw Error{ErrorKind::fatal, formatted("the ledger of {} has an entry of unknown kind `{}`; it was not written by "
                                            "this Sluice, so remove it or upgrade",
                                            entry.model, entry.kind)};
  }
  return static_cast<EntryKind>(name - kind_names.begin());
}

Interval window_of(const LedgerEntry& entry) {
  return {Instant{std::chrono::seconds{entry.window_start}}, Instant{std::chrono::seconds{entry.window_end}}};
}

void add_note(LedgerEntry& entry, std::string_view name, std::string_view value) {
  entry.inputs.insert(0, formatted("{}={} ", name, value));
}

void add_note(LedgerEntry& entry, std::string_view name, std::int64_t value) {
  add_note(entry, name, std::to_string(value));
}

std::string_view note(const LedgerEntry& entry, std::string_view name) {
  if (entry.format_version < 2) return {};
  std::string_view notes = std::string_view{entry.inputs}.substr(0, entry.inputs.find(';'));
  while (!notes.empty()) {
    const std::string_view pair = notes.substr(0, notes.find(' '));
    if (pair.starts_with(name) && pair.substr(name.size()).starts_with('=')) return pair.substr(name.size() + 1);
    notes.remove_prefix(std::min(notes.size(), pair.size() + 1));
  }
  return {};
}

std::int64_t number_note(const LedgerEntry& entry, std::string_view name) {
  return parse_integer(note(entry, name)).value_or(0);
}

std::string_view payload(const LedgerEntry& entry) {
  return std::string_view{entry.inputs}.substr(entry.format_version < 2 ? 0 : entry.inputs.find(';') + 1);
}

Grant grant_of(const LedgerEntry& entry) { return parse_integer(note(entry, "grant")).value_or(entry.epoch); }

InputVersions InputVersions::parse(std::string_view text) {
  InputVersions versions;
  for (const std::string& pair : split(text, ' ')) {
    const std::vector<std::string> parts = split(pair, '=');
    if (parts.size() == 2) versions.by_digest_[parts[0]] = parse_integer(parts[1]).value_or(0);
  }
  return versions;
}

std::string InputVersions::text() const {
  return join(by_digest_, " ", [](const auto& pair) { return formatted("{}={}", pair.first, pair.second); });
}

void InputVersions::add(std::string_view input, Grant grant) {
  if (const auto known = by_digest_.find(short_digest(input)); known != by_digest_.end()) {
    known->second = std::min(known->second, grant);
  } else if (by_digest_.size() < most_input_versions) {
    by_digest_[short_digest(input)] = grant;
  }
}

std::optional<Grant> InputVersions::find(std::string_view input) const {
  const auto found = by_digest_.find(short_digest(input));
  return found != by_digest_.end() ? std::optional{found->second} : std::nullopt;
}

}  // namespace sluice
