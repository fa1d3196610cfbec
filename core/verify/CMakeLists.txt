sluice_library(sluice_verify SOURCES comparison.cpp details.cpp repair.cpp verify.cpp PUBLIC sluice_run)
