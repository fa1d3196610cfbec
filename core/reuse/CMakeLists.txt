sluice_library(
  sluice_reuse
  SOURCES look.cpp payoff.cpp reuse.cpp watcher.cpp
  PUBLIC sluice_state)
