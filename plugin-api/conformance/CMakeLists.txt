sluice_library(
  sluice_conformance
  SOURCES concurrency_checks.cpp
          conformance.cpp
          publish_checks.cpp
          rig.cpp
          table_checks.cpp
          trial_model.cpp
          type_checks.cpp
  PUBLIC sluice::sdk)
