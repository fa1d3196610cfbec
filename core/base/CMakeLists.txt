# The C library's iconv loads its converters from files that a small system may lack, so use GNU libiconv.
set(Iconv_IS_BUILT_IN OFF)
find_package(Iconv REQUIRED)

sluice_library(
  sluice_base
  SOURCES config_error.cpp display.cpp environment.cpp files.cpp json.cpp log.cpp random_id.cpp secrets.cpp setting.cpp wording.cpp
  PUBLIC sluice::sdk
  PRIVATE Boost::headers nlohmann_json::nlohmann_json Iconv::Iconv spdlog::spdlog)
