sluice_library(
  sluice_sql
  SOURCES functions.cpp keywords.cpp parser.cpp reader.cpp reading.cpp uses.cpp
  PUBLIC sluice_base)
