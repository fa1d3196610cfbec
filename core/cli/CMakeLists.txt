sluice_library(
  sluice_cli
  SOURCES adapters_command.cpp
          advise_command.cpp
          cli.cpp
          command.cpp
          command_checks.cpp
          completion_command.cpp
          conform_command.cpp
          debug_command.cpp
          init_command.cpp
          load_commands.cpp
          report_command.cpp
          retry_command.cpp
          saved_request.cpp
          site.cpp
          state_commands.cpp
          table_commands.cpp
          upkeep_commands.cpp
          workspace.cpp
  PUBLIC sluice_advisor sluice_report
  PRIVATE sluice_html sluice_conformance sluice_dbt sluice_relay Boost::program_options nlohmann_json::nlohmann_json)
target_compile_definitions(sluice_cli PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")
sluice_embed(
  starter_files.inc
  FROM "${PROJECT_SOURCE_DIR}/config/starter"
  FILES sluice.toml models/orders.sql models/daily_revenue.sql .gitignore)

add_executable(sluice main.cpp zone_data.cpp)
target_link_libraries(sluice PRIVATE sluice_cli)
sluice_internal_target(sluice)
add_dependencies(sluice_product sluice)
