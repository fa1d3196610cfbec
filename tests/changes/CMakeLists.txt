sluice_test(changes SOURCES history_test.cpp partition_test.cpp property_test.cpp window_test.cpp
            LIBRARIES sluice_test_project sluice_test_postgres sluice_test_standin)
