sluice_test(upkeep SOURCES history_test.cpp morning_test.cpp rename_test.cpp trial_test.cpp undo_test.cpp
            LIBRARIES sluice_test_project sluice_test_postgres)
