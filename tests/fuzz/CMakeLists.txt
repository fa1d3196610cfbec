# Taking two files from elsewhere spares the fuzzer a build of the libraries that they belong to.
set(sources
    dbt_target.cpp
    file_targets.cpp
    flag_targets.cpp
    fuzzer.cpp
    template_targets.cpp
    time_target.cpp
    "${PROJECT_SOURCE_DIR}/core/run/csv_layout.cpp")

if(SLUICE_FUZZ)
  add_executable(fuzzer ${sources} ../support/temp_dir.cpp)
  target_link_libraries(fuzzer PRIVATE sluice_dbt)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  sluice_internal_target(fuzzer)
else()
  # Nothing calls fuzzer.cpp here. It is compiled so that it cannot fall behind.
  sluice_test(fuzz SOURCES ${sources} replay_test.cpp LIBRARIES sluice_dbt)
endif()
