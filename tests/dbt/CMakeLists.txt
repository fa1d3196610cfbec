sluice_test(dbt SOURCES input_test.cpp parity_test.cpp LIBRARIES sluice_test_project sluice_test_postgres sluice_dbt)
