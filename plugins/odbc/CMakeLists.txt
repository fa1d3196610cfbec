find_package(tomlplusplus 3.3 REQUIRED)

sluice_embed(bundled_dialects.inc FROM "${CMAKE_CURRENT_SOURCE_DIR}/dialects" FILES mariadb.toml)
sluice_bundled_adapter(odbc connection.cpp dialect_file.cpp file_dialect.cpp plugin.cpp source_dialect.cpp
                       sql_pattern.cpp)
target_link_libraries(sluice_adapter_odbc PRIVATE sluice::odbc tomlplusplus::tomlplusplus)
install(DIRECTORY dialects DESTINATION share/sluice)
