sluice_library(
  sluice_row_sources
  SOURCES audits.cpp bucket_reader.cpp delegated_rows.cpp listing.cpp local_duckdb.cpp model_rows.cpp ranges.cpp
          render.cpp shrink.cpp window_counts.cpp
  PUBLIC sluice_state)
