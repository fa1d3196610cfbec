find_package(Catch2 3 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
find_path(RAPIDCHECK_INCLUDE_DIR rapidcheck.h REQUIRED)

# Tests spend their time in databases, so optimising them would only slow the build.
add_compile_options(-O0)

add_library(sluice_test_precompiled OBJECT "${PROJECT_BINARY_DIR}/precompiled.cpp")
target_link_libraries(sluice_test_precompiled PRIVATE Catch2::Catch2)
target_precompile_headers(
  sluice_test_precompiled PRIVATE ${SLUICE_STANDARD_HEADERS} <catch2/catch_test_macros.hpp>
  <catch2/generators/catch_generators.hpp> <catch2/matchers/catch_matchers_string.hpp> <nlohmann/json.hpp>)

function(sluice_test_target target)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_include_directories(${target} SYSTEM PRIVATE "${RAPIDCHECK_INCLUDE_DIR}")
  target_precompile_headers(${target} REUSE_FROM sluice_test_precompiled)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SLUICE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# What `./dev sanitize thread` builds and runs.
set(threaded_suites fault mock recipe rows run scheduler state warehouse)
add_custom_target(threaded_tests)

# sluice_test(NAME SOURCES file... LIBRARIES target...) builds build/tests/bin/NAME_tests, which ctest knows as NAME.
function(sluice_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_tests ${arg_SOURCES})
  target_link_libraries(${name}_tests PRIVATE ${arg_LIBRARIES} sluice_test_files Catch2::Catch2WithMain)
  set_target_properties(${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
  sluice_test_target(${name}_tests)
  add_test(NAME ${name} COMMAND ${name}_tests)
  # Catch2 exits with 4 when it skipped every test.
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 4)
  if(name IN_LIST threaded_suites)
    set_tests_properties(${name} PROPERTIES LABELS threaded)
    add_dependencies(threaded_tests ${name}_tests)
  endif()
endfunction()

add_subdirectory(support)

# These mirror the source tree.
add_subdirectory(plugin-api/conform)
add_subdirectory(plugin-api/kit)
add_subdirectory(plugins/duckdb)
add_subdirectory(plugins/mock)
add_subdirectory(plugins/odbc)
add_subdirectory(plugins/postgres)
add_subdirectory(plugins/standin)
add_subdirectory(time)
add_subdirectory(sql)
add_subdirectory(template)
add_subdirectory(project)
add_subdirectory(dbt)
add_subdirectory(ledger)
add_subdirectory(plan)
add_subdirectory(warehouse)
add_subdirectory(state)
add_subdirectory(rows)
add_subdirectory(recipe)
add_subdirectory(seed)
add_subdirectory(values)
add_subdirectory(run)
add_subdirectory(changes)
add_subdirectory(safety)
add_subdirectory(verify)
add_subdirectory(adopt)
add_subdirectory(upkeep)
add_subdirectory(advisor)
add_subdirectory(html)
add_subdirectory(cli)

add_subdirectory(release)
add_subdirectory(fuzz)

# The start of the fault campaign, and its proof that it can fail. ./dev soak runs the whole.
add_test(NAME soak COMMAND "${SLUICE_PYTHON}" -B -m soak --faults 12 --program $<TARGET_FILE:sluice>)
set_tests_properties(soak PROPERTIES TIMEOUT 900 WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
add_test(NAME graphs COMMAND "${SLUICE_PYTHON}" -B -m soak.graphs --faults 20 --program $<TARGET_FILE:sluice>)
add_test(NAME splits COMMAND "${SLUICE_PYTHON}" -B -m soak.splits --queries 100 --program $<TARGET_FILE:sluice>)
set_tests_properties(graphs splits PROPERTIES TIMEOUT 900 WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
