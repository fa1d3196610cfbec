add_library(sluice_test_files STATIC paths.cpp temp_dir.cpp)
target_link_libraries(sluice_test_files PUBLIC sluice_base)
target_include_directories(sluice_test_files PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_definitions(sluice_test_files PRIVATE SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                       SLUICE_BUILD_DIR="${PROJECT_BINARY_DIR}")

# A project in a temporary folder, driven through the command line.
find_package(Boost 1.85 REQUIRED CONFIG COMPONENTS program_options)
add_library(sluice_test_project STATIC test_project.cpp)
target_link_libraries(
  sluice_test_project
  PUBLIC sluice_cli sluice_test_files nlohmann_json::nlohmann_json
  PRIVATE Boost::program_options Catch2::Catch2)
sluice_test_target(sluice_test_project)
add_dependencies(sluice_test_project sluice sluice_adapter_duckdb sluice_adapter_duckdb-mock)

# Private PostgreSQL and MariaDB servers.
find_program(SLUICE_PYTHON python3 REQUIRED)
add_library(sluice_test_postgres STATIC postgres_server.cpp server_script.cpp)
target_link_libraries(sluice_test_postgres PUBLIC sluice_test_files)
target_include_directories(sluice_test_postgres PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_definitions(sluice_test_postgres PRIVATE SLUICE_PYTHON="${SLUICE_PYTHON}")
add_dependencies(sluice_test_postgres sluice_adapter_postgres sluice_adapter_odbc)
