sluice_library(sluice_upkeep SOURCES prune.cpp rename.cpp trial.cpp undo.cpp PUBLIC sluice_verify)
