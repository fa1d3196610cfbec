# These read every database through its own client, so they are in Python.
add_test(NAME values COMMAND "${SLUICE_PYTHON}" -B -m tests.values $<TARGET_FILE:sluice>)
set_tests_properties(values PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 4 WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
