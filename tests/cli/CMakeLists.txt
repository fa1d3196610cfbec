sluice_test(cli SOURCES cli_test.cpp LIBRARIES sluice_test_project)
