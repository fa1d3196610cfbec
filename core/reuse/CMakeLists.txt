sluice_library(
  sluice_reuse
  SOURCES inputs.cpp look.cpp payoff.cpp reuse.cpp watcher.cpp
  PUBLIC sluice_state)
