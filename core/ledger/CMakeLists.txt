sluice_library(
  sluice_ledger
  SOURCES claim.cpp compaction.cpp coverage.cpp entry.cpp fingerprint.cpp history.cpp requests.cpp
          load_entries.cpp state_names.cpp timing.cpp
  PUBLIC sluice_time)
