sluice_library(
  sluice_report
  SOURCES detail_report.cpp plan_report.cpp progress.cpp run_report.cpp run_results_file.cpp screen.cpp status_report.cpp table_reports.cpp
          upkeep_reports.cpp
  PUBLIC sluice_adopt sluice_upkeep
  PRIVATE nlohmann_json::nlohmann_json)
