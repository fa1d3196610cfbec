sluice_library(
  sluice_ledger
  SOURCES change_log.cpp checkpoint.cpp claim.cpp coverage.cpp fingerprint.cpp history.cpp old_formats.cpp record.cpp requests.cpp
          state_names.cpp storage.cpp
  PUBLIC sluice_time
  PRIVATE nlohmann_json::nlohmann_json)
