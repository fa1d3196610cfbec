sluice_test(warehouse SOURCES loader_test.cpp session_pool_test.cpp LIBRARIES sluice_warehouse)
add_dependencies(warehouse_tests sluice_adapter_duckdb)

# Libraries that load, and are wrong in one way each.
foreach(flaw symbolless past future declining)
  add_library(flawed_${flaw} MODULE flawed_adapter.c)
  string(TOUPPER ${flaw} definition)
  target_compile_definitions(flawed_${flaw} PRIVATE ${definition})
  target_include_directories(flawed_${flaw} PRIVATE "${PROJECT_SOURCE_DIR}/plugin-api/include")
  set_target_properties(flawed_${flaw} PROPERTIES OUTPUT_NAME sluice_${flaw} LIBRARY_OUTPUT_DIRECTORY
                                                  "${PROJECT_BINARY_DIR}/tests/flawed")
  add_dependencies(warehouse_tests flawed_${flaw})
endforeach()

sluice_test(login SOURCES limit_test.cpp loading_test.cpp timeout_test.cpp
            LIBRARIES sluice_test_project sluice_test_postgres sluice_test_standin)

# Says which thread loaded it, and which logged in.
add_library(watchful_adapter MODULE watchful_adapter.c)
target_link_libraries(watchful_adapter PRIVATE sluice::abi Threads::Threads)
set_target_properties(watchful_adapter PROPERTIES OUTPUT_NAME sluice_watchful LIBRARY_OUTPUT_DIRECTORY
                                                  "${PROJECT_BINARY_DIR}/tests/watchful")
add_dependencies(login_tests watchful_adapter)
