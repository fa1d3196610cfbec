sluice_test(kit SOURCES abi_test.cpp example_test.cpp installed_test.cpp shell_test.cpp
            LIBRARIES sluice_test_project sluice_test_postgres)
add_dependencies(kit_tests sluice_product)
get_filename_component(compiler_dir "${CMAKE_CXX_COMPILER}" DIRECTORY)
get_filename_component(environment "${compiler_dir}" DIRECTORY)
file(
  CONFIGURE
  OUTPUT tools.hpp
  CONTENT [[
#pragma once
namespace sluice::testing::tools {
constexpr const char* cmake = "@CMAKE_COMMAND@";
constexpr const char* compiler = "@CMAKE_CXX_COMPILER@";
constexpr const char* environment = "@environment@";
constexpr const char* ninja = "@CMAKE_MAKE_PROGRAM@";
constexpr const char* nm = "@CMAKE_NM@";
constexpr const char* python = "@SLUICE_PYTHON@";
}
]]
  @ONLY)
target_include_directories(kit_tests SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

# Building this is the test that the ABI header is strict C99.
add_library(plain_adapter MODULE plain_adapter.c)
target_compile_options(plain_adapter PRIVATE -std=c99 -pedantic-errors)
target_link_libraries(plain_adapter PRIVATE sluice::abi)
set_target_properties(plain_adapter PROPERTIES OUTPUT_NAME sluice_plain)

find_library(SQLITE_LIBRARY sqlite3 REQUIRED)
find_path(SQLITE_INCLUDE_DIR sqlite3.h REQUIRED)
add_library(example_adapter MODULE "${PROJECT_SOURCE_DIR}/plugin-api/example/sqlite.cpp")
target_link_libraries(example_adapter PRIVATE sluice::rows "${SQLITE_LIBRARY}")
target_include_directories(example_adapter SYSTEM PRIVATE "${SQLITE_INCLUDE_DIR}")
target_link_options(example_adapter PRIVATE
                    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/plugin-api/cmake/adapter_symbols.map")
set_target_properties(example_adapter PROPERTIES OUTPUT_NAME sluice_sqlite)

set_target_properties(plain_adapter example_adapter PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/kit")
add_dependencies(kit_tests plain_adapter example_adapter)
