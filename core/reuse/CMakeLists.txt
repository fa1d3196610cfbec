sluice_library(
  sluice_reuse
  SOURCES change_logs.cpp inputs.cpp look.cpp payoff.cpp reuse.cpp table_split.cpp watcher.cpp windows.cpp
  PUBLIC sluice_state
  PRIVATE Boost::headers)
