sluice_test(daily SOURCES seed_test.cpp table_test.cpp LIBRARIES sluice_test_project sluice_test_postgres)
