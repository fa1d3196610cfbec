find_package(tomlplusplus 3.3 REQUIRED)

sluice_library(
  sluice_project
  SOURCES connection.cpp defaults.cpp graph.cpp model.cpp model_draft.cpp project.cpp recipe.cpp recipe_draft.cpp seed.cpp
          selection.cpp source.cpp target.cpp toml_file.cpp
  PUBLIC sluice_time sluice_template
  PRIVATE tomlplusplus::tomlplusplus Boost::headers)
