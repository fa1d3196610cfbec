sluice_library(
  sluice_base
  SOURCES config_error.cpp files.cpp json.cpp log.cpp secrets.cpp
  PUBLIC sluice::sdk
  PRIVATE Boost::headers nlohmann_json::nlohmann_json spdlog::spdlog)
