find_library(DUCKDB_LIBRARY duckdb REQUIRED)
find_library(ADBC_DRIVER_MANAGER_LIBRARY adbc_driver_manager REQUIRED)
find_path(ADBC_INCLUDE_DIR arrow-adbc/adbc_driver_manager.h REQUIRED)

# The engine, which duckdb-mock uses too.
sluice_library(
  sluice_duckdb
  SOURCES adbc.cpp attachments.cpp connection.cpp database.cpp dialect.cpp rules.cpp table_definition.cpp tables.cpp
          watch.cpp
  PUBLIC sluice::sdk sluice_ddl
  PRIVATE "${DUCKDB_LIBRARY}" "${ADBC_DRIVER_MANAGER_LIBRARY}")
target_include_directories(sluice_duckdb SYSTEM PRIVATE "${ADBC_INCLUDE_DIR}")

sluice_bundled_adapter(duckdb plugin.cpp)
target_link_libraries(sluice_adapter_duckdb PRIVATE sluice_duckdb)
