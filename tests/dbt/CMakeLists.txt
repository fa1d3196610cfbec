sluice_test(dbt SOURCES input_test.cpp parity_test.cpp LIBRARIES sluice_test_project sluice_test_postgres sluice_dbt)

# The wheel is installed in a new environment, beside each dbt.
set(wheels "${CMAKE_CURRENT_BINARY_DIR}/dist")
add_test(NAME wheel COMMAND "${SLUICE_PYTHON}" -B -m scripts.build_wheel "${wheels}" --build "${PROJECT_BINARY_DIR}")
set_tests_properties(wheel PROPERTIES FIXTURES_SETUP wheel WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
foreach(dbt dbt dbt-1.9)
  add_test(NAME ${dbt}-plugin COMMAND "${SLUICE_PYTHON}" -B -m tests.dbt.plugin.run ${dbt} "${wheels}")
  set_tests_properties(${dbt}-plugin PROPERTIES FIXTURES_REQUIRED wheel TIMEOUT 1200 SKIP_RETURN_CODE 4
                                                WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endforeach()

# The start of the dbt campaign, and its proof that it can fail. ./dev soak dbt runs the whole.
add_test(NAME dbt-histories COMMAND "${SLUICE_PYTHON}" -B -m soak.dbt --histories 12 --wheels "${wheels}")
set_tests_properties(dbt-histories PROPERTIES FIXTURES_REQUIRED wheel TIMEOUT 900 SKIP_RETURN_CODE 4
                                              WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
