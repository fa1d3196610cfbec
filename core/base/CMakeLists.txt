sluice_library(sluice_base SOURCES config_error.cpp files.cpp secrets.cpp PUBLIC sluice::sdk PRIVATE Boost::headers)
