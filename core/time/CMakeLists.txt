sluice_library(sluice_time SOURCES calendar.cpp horizon.cpp interval_set.cpp spelling.cpp zone.cpp PUBLIC sluice_base)
