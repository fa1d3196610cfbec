sluice_library(sluice_prepare SOURCES pipeline.cpp step_sql.cpp PUBLIC sluice_project)
