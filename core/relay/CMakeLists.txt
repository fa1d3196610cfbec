sluice_library(
  sluice_relay
  SOURCES assignment.cpp channel.cpp check_turn.cpp command.cpp dbt_delegate.cpp gaps.cpp links.cpp load_turn.cpp
          relay.cpp show_turn.cpp
  PUBLIC sluice_adopt
  PRIVATE sluice_advisor sluice_html Boost::headers nlohmann_json::nlohmann_json)
