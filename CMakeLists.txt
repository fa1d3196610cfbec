cmake_minimum_required(VERSION 3.25)
project(sluice VERSION 0.2.0 LANGUAGES C CXX)

option(SLUICE_TESTS "Build the tests" ON)
option(SLUICE_WERROR "Treat compiler warnings as errors" OFF)
option(SLUICE_UNITY "Compile each library as one unit, which is much quicker from cold" ON)
option(SLUICE_FUZZ "Build the fuzzer in place of the tests; needs clang" OFF)
set(SLUICE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

include(cmake/build_settings.cmake)

# The program and its plugins, without the tests.
add_custom_target(sluice_product)

add_subdirectory(plugin-api)
add_subdirectory(core)
add_subdirectory(plugins)
include(cmake/install.cmake)
if(SLUICE_FUZZ)
  add_subdirectory(tests/fuzz)
elseif(SLUICE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
