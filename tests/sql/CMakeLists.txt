sluice_test(sql SOURCES reader_test.cpp split_test.cpp uses_test.cpp LIBRARIES sluice_sql sluice_test_project)
