sluice_test(state SOURCES checkpoint_test.cpp claim_test.cpp request_test.cpp staleness_test.cpp state_schema_test.cpp
            LIBRARIES sluice_test_project)
