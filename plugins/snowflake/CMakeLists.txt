find_package(Arrow REQUIRED)
find_package(Parquet REQUIRED)

sluice_bundled_adapter(snowflake bulk_load.cpp connection.cpp dialect.cpp indexes.cpp linked_connection.cpp plugin.cpp
                       tables.cpp)
target_link_libraries(sluice_adapter_snowflake PRIVATE sluice_ddl sluice::odbc Arrow::arrow_shared
                                                       Parquet::parquet_shared)
