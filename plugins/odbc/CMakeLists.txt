find_package(tomlplusplus 3.3 REQUIRED)

sluice_embed(bundled_dialects.inc FROM "${CMAKE_CURRENT_SOURCE_DIR}/dialects" FILES mariadb.toml)
sluice_bundled_adapter(
  odbc
  connection.cpp dialect_file.cpp file_connection.cpp file_dialect.cpp plugin.cpp source_dialect.cpp sql_pattern.cpp
  mariadb/access.cpp mariadb/connection.cpp mariadb/definition.cpp mariadb/dialect.cpp mariadb/paging.cpp
  mariadb/rebuild.cpp mariadb/tables.cpp
  sqlite/connection.cpp sqlite/dialect.cpp sqlite/values.cpp)
target_link_libraries(sluice_adapter_odbc PRIVATE sluice_ddl sluice::odbc tomlplusplus::tomlplusplus)
install(DIRECTORY dialects DESTINATION share/sluice)
