sluice_test(safety SOURCES advice_test.cpp completeness_test.cpp edit_test.cpp keys_test.cpp mixing_test.cpp ownership_test.cpp
            purge_test.cpp LIBRARIES sluice_test_project sluice_test_postgres)
