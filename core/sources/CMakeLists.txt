sluice_library(
  sluice_sources
  SOURCES file_columns.cpp file_index.cpp file_layout.cpp file_table.cpp virtual_table.cpp
  PUBLIC sluice_project
  PRIVATE sluice_csv sluice_seed)
