sluice_library(sluice_csv SOURCES header.cpp reader.cpp PUBLIC sluice_base PRIVATE Boost::headers)
