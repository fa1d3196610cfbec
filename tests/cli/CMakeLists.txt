find_package(Boost 1.85 REQUIRED CONFIG COMPONENTS program_options)
sluice_test(cli SOURCES cli_test.cpp manual_test.cpp LIBRARIES sluice_test_project Boost::program_options)

add_test(NAME demo COMMAND "${PROJECT_SOURCE_DIR}/scripts/demo.sh" "${PROJECT_BINARY_DIR}")
set_tests_properties(demo PROPERTIES PASS_REGULAR_EXPRESSION "31 batches, staged, 8 workers.*Parallel: [0-9]+ ms")
