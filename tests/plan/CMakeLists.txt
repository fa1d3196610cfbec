sluice_test(plan SOURCES planner_test.cpp model_sql_test.cpp LIBRARIES sluice_plan ${RAPIDCHECK_LIBRARY})
