find_package(ODBC REQUIRED)
find_package(Boost 1.85 REQUIRED CONFIG)

add_library(standin_wire STATIC wire.cpp)
target_include_directories(standin_wire PUBLIC "${PROJECT_SOURCE_DIR}")

add_library(standin_driver MODULE driver.cpp)
target_link_libraries(standin_driver PRIVATE standin_wire Boost::headers)
target_include_directories(standin_driver SYSTEM PRIVATE ${ODBC_INCLUDE_DIRS})
set_target_properties(standin_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

# The fixture, for any suite that needs Snowflake or Teradata.
add_library(sluice_test_standin STATIC standin.cpp)
target_link_libraries(sluice_test_standin PUBLIC standin_wire sluice_test_files PRIVATE Catch2::Catch2)
sluice_test_target(sluice_test_standin)
add_dependencies(sluice_test_standin standin_driver sluice_adapter_snowflake sluice_adapter_teradata)

sluice_test(
  standin
  SOURCES access_test.cpp
          both_test.cpp
          count_test.cpp
          drivers_test.cpp
          features_test.cpp
          portable_test.cpp
          security_test.cpp
          snowflake_test.cpp
          teradata_test.cpp
          types_test.cpp
  LIBRARIES sluice_test_standin sluice_test_project sluice_test_postgres)
