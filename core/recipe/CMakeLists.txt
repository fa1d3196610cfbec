sluice_library(
  sluice_recipe
  SOURCES deferred_types.cpp in_passing.cpp pipeline.cpp read_ahead.cpp read_columns.cpp recipe_rows.cpp recipe_source.cpp step_sql.cpp
  PUBLIC sluice_row_sources)
