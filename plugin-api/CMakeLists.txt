sluice_library(
  sluice_sdk
  SOURCES src/connection.cpp
          src/dialect.cpp
          src/export.cpp
          src/fence.cpp
          src/label.cpp
          src/ledger_table.cpp
          src/link.cpp
          src/reconnecting_connection.cpp
          src/marshal.cpp
          src/marshal_links.cpp
          src/merge.cpp
          src/options.cpp
          src/publish.cpp
          src/sleep.cpp
          src/sql_scanner.cpp
          src/sql_session.cpp
          src/stream.cpp
          src/text.cpp
          src/types.cpp
  PUBLIC Threads::Threads)
add_library(sluice::sdk ALIAS sluice_sdk)
target_include_directories(sluice_sdk PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_compile_features(sluice_sdk PUBLIC cxx_std_23)

include(cmake/add_adapter.cmake)
add_subdirectory(conformance)
add_subdirectory(rows)
add_subdirectory(odbc)
