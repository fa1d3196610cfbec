#pragma once

// A target gives any bytes to one of Sluice's parsers, and throws if the answer breaks a promise. Any exception that
// leaves a target is a finding, so each catches only the kind that its parser documents.

#include <array>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sluice::fuzz {

/// Unrelated to the parsers' own exceptions, so that no target catches it by mistake.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, std::string_view promise, std::string_view evidence = "") {
  if (!holds) throw Violation{std::string{promise}.append("\n").append(evidence)};
}

void try_csv(std::string_view input);
void try_dbt(std::string_view input);
void try_selector(std::string_view input);
void try_settings(std::string_view input);
void try_sql(std::string_view input);
void try_template(std::string_view input);
void try_time(std::string_view input);
void try_vars(std::string_view input);

struct Target {
  std::string_view name;  ///< Also that of its folder in seeds/.
  void (*run)(std::string_view input);
};

inline constexpr auto targets = std::to_array<Target>({{"csv", try_csv},
                                                       {"dbt", try_dbt},
                                                       {"selector", try_selector},
                                                       {"settings", try_settings},
                                                       {"sql", try_sql},
                                                       {"template", try_template},
                                                       {"time", try_time},
                                                       {"vars", try_vars}});

}  // namespace sluice::fuzz
