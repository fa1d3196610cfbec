sluice_library(
  sluice_seed
  SOURCES column_types.cpp seed_file.cpp
  PUBLIC sluice_project
  PRIVATE sluice_csv)
sluice_embed(seed_scripts.inc FROM "${CMAKE_CURRENT_SOURCE_DIR}" FILES values.sql)
