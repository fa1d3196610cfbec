#pragma once

// What runs tell the people who look after a project. No plan depends on it, so it needs no claim.

#include "core/ledger/claim.hpp"

namespace sluice {

/// How a model's last run ended.
struct LastOutcome {
  std::string model;
  std::string table;  ///< As the project spelled it.
  std::optional<TableOwner> owner;
  std::string definition;  ///< That of its last success, as are the next three.
  std::string likeness;    ///< A digest of its kind, keys and inputs, which an edit seldom changes.
  std::string settings;    ///< A digest of the keys that shape its rows, and are no part of its definition.
  bool keeps_versions = false;
  std::optional<Instant> succeeded;
  std::string error;  ///< Empty unless it has failed since. It has no value of a row.
  std::optional<Instant> failed;
  std::string request;
};

struct RunNote {
  std::string request;
  std::string flags;  ///< As in StoredRequest.
  Instant started{};
  Seconds took{};
  bool succeeded = false;
  std::int64_t models = 0;
  std::int64_t failures = 0;
  std::int64_t rows = 0;
};

/// Warnings that plain runs have given.
struct Reminders {
  std::map<std::string, Instant> shown;  ///< By a digest of the text.
};

// No model's name starts with sluice_.
inline std::string outcome_key(std::string_view model_key) { return "sluice_outcome_" + digest(model_key); }
inline std::string runs_key(std::string_view place) { return "sluice_runs_" + digest(place); }
inline std::string reminders_key(std::string_view place) { return "sluice_reminders_" + digest(place); }

}  // namespace sluice
