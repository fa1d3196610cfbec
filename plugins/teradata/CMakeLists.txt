sluice_bundled_adapter(teradata checksums.cpp connection.cpp dialect.cpp dictionary.cpp indexes.cpp plugin.cpp tables.cpp)
target_link_libraries(sluice_adapter_teradata PRIVATE sluice_ddl sluice::odbc)
