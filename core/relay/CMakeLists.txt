sluice_library(
  sluice_relay
  SOURCES assignment.cpp channel.cpp dbt_delegate.cpp gaps.cpp links.cpp relay.cpp
  PUBLIC sluice_adopt
  PRIVATE Boost::headers nlohmann_json::nlohmann_json)
