sluice_library(
  sluice_recipe
  SOURCES in_passing.cpp pipeline.cpp read_ahead.cpp recipe_rows.cpp recipe_source.cpp step_sql.cpp
  PUBLIC sluice_row_sources)
