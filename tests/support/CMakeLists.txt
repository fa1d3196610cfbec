add_library(sluice_test_files STATIC paths.cpp temp_dir.cpp)
target_link_libraries(sluice_test_files PUBLIC sluice_base)
target_include_directories(sluice_test_files PRIVATE "${PROJECT_SOURCE_DIR}")
set_property(SOURCE paths.cpp PROPERTY COMPILE_DEFINITIONS SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                       SLUICE_BUILD_DIR="${PROJECT_BINARY_DIR}")
