sluice_library(sluice_adopt SOURCES adopt.cpp takeover.cpp candidates.cpp PUBLIC sluice_run)
