sluice_test(host SOURCES duckdb_test.cpp loader_test.cpp LIBRARIES sluice_host)
add_dependencies(host_tests sluice_adapter_duckdb)

# Libraries that load, and are wrong in one way each.
foreach(flaw symbolless future declining)
  add_library(flawed_${flaw} MODULE flawed_adapter.c)
  string(TOUPPER ${flaw} definition)
  target_compile_definitions(flawed_${flaw} PRIVATE ${definition})
  target_include_directories(flawed_${flaw} PRIVATE "${PROJECT_SOURCE_DIR}/plugin-api/include")
  set_target_properties(flawed_${flaw} PROPERTIES OUTPUT_NAME sluice_${flaw} LIBRARY_OUTPUT_DIRECTORY
                                                  "${PROJECT_BINARY_DIR}/tests/flawed")
  add_dependencies(host_tests flawed_${flaw})
endforeach()
