sluice_test(host SOURCES duckdb_test.cpp LIBRARIES sluice_host)
add_dependencies(host_tests sluice_adapter_duckdb)
