sluice_library(
  sluice_advisor
  SOURCES advisor.cpp
          examination.cpp
          facts.cpp
          fixes.cpp
          graph.cpp
          history.cpp
          metrics.cpp
          model_rules.cpp
          priority.cpp
          record.cpp
          render.cpp
          resolution.cpp
          rules.cpp
          run_log.cpp
          settings.cpp
          signal.cpp
          store.cpp
          usage_account.cpp
          usage_files.cpp
          views.cpp
          warehouse_rules.cpp
  PUBLIC sluice_report
  PRIVATE nlohmann_json::nlohmann_json)

# The SQL files become raw strings in store.cpp. This happens when configuring, so that the linter finds them too.
file(GLOB scripts CONFIGURE_DEPENDS sql/*.sql)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
set(entries "")
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  file(READ "${script}" text)
  string(APPEND entries "{\"${name}\", R\"sql(${text})sql\"},\n")
endforeach()
file(CONFIGURE OUTPUT advisor_scripts.inc CONTENT "@entries@" @ONLY)
set_property(SOURCE store.cpp PROPERTY INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}")
