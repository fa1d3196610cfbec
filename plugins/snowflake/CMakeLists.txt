find_package(Arrow REQUIRED)
find_package(Boost 1.85 REQUIRED CONFIG)
find_package(Parquet REQUIRED)

sluice_bundled_adapter(snowflake bulk_load.cpp connection.cpp definition.cpp dialect.cpp grants.cpp indexes.cpp
                       linked_connection.cpp plugin.cpp replace.cpp schema_facts.cpp tables.cpp watch.cpp)
target_link_libraries(sluice_adapter_snowflake PRIVATE sluice_ddl sluice::odbc Arrow::arrow_shared Boost::headers
                                                       Parquet::parquet_shared)
