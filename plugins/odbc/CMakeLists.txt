find_package(ODBC REQUIRED)

# What the adapters that speak ODBC share.
sluice_library(
  sluice_odbc
  SOURCES channel.cpp connection.cpp insert.cpp login.cpp profile.cpp result.cpp
  PUBLIC sluice::rows ODBC::ODBC
  PRIVATE ${CMAKE_DL_LIBS})
