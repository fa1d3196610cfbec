sluice_library(sluice_verify SOURCES details.cpp repair.cpp verify.cpp PUBLIC sluice_run)
