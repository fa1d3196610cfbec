sluice_library(
  sluice_row_sources
  SOURCES audits.cpp bucket_reader.cpp comparison.cpp keys.cpp listing.cpp local_duckdb.cpp model_rows.cpp ranges.cpp
          render.cpp seed_rows.cpp shrink.cpp
  PUBLIC sluice_state
  PRIVATE sluice_seed)
