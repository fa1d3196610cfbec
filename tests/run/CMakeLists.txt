sluice_test(run SOURCES feature_test.cpp hook_test.cpp mode_test.cpp model_test.cpp target_test.cpp
            LIBRARIES sluice_test_project)
sluice_test(daily SOURCES daily_test.cpp limit_test.cpp overlap_test.cpp LIBRARIES sluice_test_project)
sluice_test(reuse SOURCES payoff_test.cpp reuse_test.cpp window_reload_test.cpp
            LIBRARIES sluice_reuse sluice_test_project sluice_test_postgres)
sluice_test(scheduler SOURCES job_queue_test.cpp scheduler_test.cpp LIBRARIES sluice_run)
sluice_test(fault SOURCES fault_test.cpp sharing_test.cpp LIBRARIES sluice_test_project)
