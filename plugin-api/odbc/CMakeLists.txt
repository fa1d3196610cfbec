find_package(ODBC REQUIRED)
find_package(Boost 1.85 REQUIRED CONFIG)

sluice_library(
  sluice_odbc
  SOURCES src/channel.cpp src/connection.cpp src/insert.cpp src/login.cpp src/primary_key.cpp src/profile.cpp
          src/result.cpp src/wide_text.cpp
  PUBLIC sluice::rows ODBC::ODBC
  PRIVATE $<BUILD_INTERFACE:Boost::headers>)
add_library(sluice::odbc ALIAS sluice_odbc)
target_include_directories(sluice_odbc PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
