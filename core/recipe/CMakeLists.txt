sluice_library(
  sluice_recipe
  SOURCES pipeline.cpp read_ahead.cpp recipe_rows.cpp recipe_source.cpp step_sql.cpp
  PUBLIC sluice_row_sources)
