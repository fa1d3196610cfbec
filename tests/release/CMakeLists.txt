sluice_test(release SOURCES advisor_test.cpp state_test.cpp stored.cpp LIBRARIES sluice_test_project)
