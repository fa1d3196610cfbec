sluice_library(
  sluice_sql
  SOURCES alignment.cpp functions.cpp keywords.cpp parser.cpp reader.cpp reading.cpp split.cpp uses.cpp
  PUBLIC sluice_base)
