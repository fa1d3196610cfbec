#include "core/ledger/state_names.hpp"

#include <cstdlib>

#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"

namespace sluice {
namespace {

constexpr std::string_view stage_prefix = "sluice_stage_";
constexpr std::string_view build_prefix = "sluice_build_";
constexpr std::string_view saved_prefix = "sluice_saved_";
static_assert(stage_prefix.size() == build_prefix.size());

}  // namespace

std::string folded_name(std::string_view name) {
  const bool quoted = name.size() > 2 && name.starts_with('"') && name.ends_with('"');
  return to_lower(quoted ? name.substr(1, name.size() - 2) : name);
}

Relation StateTables::private_flags(std::string_view request) const {
  return schema.sibling("sluice_flags_" + digest(request));
}

StateNames::StateNames(Relation target, const std::string& state_schema)
    : target_{std::move(target)}, tables_{target_.sibling("")}, key_{folded_name(target_.name)} {
  if (!state_schema.empty() && folded_name(state_schema) != folded_name(target_.schema)) {
    tables_.schema.schema = state_schema;
    key_ = formatted("{}.{}", folded_name(target_.schema), key_);
  }
  digest_ = digest(key_);
}

std::optional<StateNames> StateNames::former() const {
  return tables_.schema == target_.sibling("") ? std::nullopt : std::optional{StateNames{target_}};
}

Relation StateNames::build(ClaimEpoch epoch, std::size_t attempt) const {
  return target_.sibling(formatted("{}{}_{:x}_{}", build_prefix, digest_, epoch, attempt));
}

Relation StateNames::stage(ClaimEpoch epoch, std::size_t job, int attempt) const {
  return tables_.schema.sibling(formatted("{}{}_{:x}_{}_{}", stage_prefix, digest_, epoch, job, attempt));
}

Relation StateNames::saved(ClaimEpoch epoch, int number, Instant expires) const {
  return tables_.schema.sibling(
      formatted("{}{}_{:x}_{:x}_{:x}", saved_prefix, digest_, epoch, number, expires.time_since_epoch().count()));
}

std::optional<SavedName> SavedName::parse(const Relation& table) {
  const std::string name = folded_name(table.name);
  if (!name.starts_with(saved_prefix)) return std::nullopt;
  const std::vector<std::string> parts = split(name.substr(saved_prefix.size()), '_');
  if (parts.size() < 4) return std::nullopt;
  const auto number = [&](std::size_t at) { return std::strtoll(parts[at].c_str(), nullptr, 16); };
  return SavedName{table.sibling(name), parts[0], number(1), number(2), Instant{std::chrono::seconds{number(3)}}};
}

std::optional<ClaimEpoch> StateNames::epoch_of_scratch(std::string_view table) const {
  if (!is_scratch_name(table)) return std::nullopt;
  const std::vector<std::string> parts = split(to_lower(table.substr(stage_prefix.size())), '_');
  if (parts.size() < 2 || parts[0] != digest_) return std::nullopt;
  return std::strtoll(parts[1].c_str(), nullptr, 16);
}

bool is_scratch_name(std::string_view table) {
  const std::string_view prefix = table.substr(0, stage_prefix.size());
  return equals_ignoring_case(prefix, stage_prefix) || equals_ignoring_case(prefix, build_prefix);
}

}  // namespace sluice
