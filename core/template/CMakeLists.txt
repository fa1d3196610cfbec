sluice_library(
  sluice_template
  SOURCES jinja.cpp sql_template.cpp sql_words.cpp template_compiler.cpp template_scan.cpp variables.cpp vars_flag.cpp
  PUBLIC sluice_sql
  PRIVATE Boost::headers yaml-cpp::yaml-cpp)
