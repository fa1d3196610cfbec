sluice_library(
  sluice_plan
  SOURCES columns.cpp coverage.cpp due.cpp history.cpp mode.cpp planner.cpp
  PUBLIC sluice_project)
