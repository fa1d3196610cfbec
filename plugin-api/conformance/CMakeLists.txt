sluice_library(
  sluice_conformance
  SOURCES checksum_checks.cpp
          concurrency_checks.cpp
          conformance.cpp
          feature_checks.cpp
          part_checks.cpp
          publish_checks.cpp
          fixture.cpp
          stream_checks.cpp
          swap_checks.cpp
          syntax_checks.cpp
          table_checks.cpp
          trial_model.cpp
          type_checks.cpp
  PUBLIC sluice::sdk)
