cmake_minimum_required(VERSION 3.25)
project(sluice_sqlite LANGUAGES CXX)

find_package(sluice 0.1 REQUIRED COMPONENTS rows)
find_library(SQLITE_LIBRARY sqlite3 REQUIRED)
find_path(SQLITE_INCLUDE_DIR sqlite3.h REQUIRED)

sluice_add_adapter(sqlite sqlite.cpp)
target_link_libraries(sluice_adapter_sqlite PRIVATE sluice::rows "${SQLITE_LIBRARY}")
target_include_directories(sluice_adapter_sqlite SYSTEM PRIVATE "${SQLITE_INCLUDE_DIR}")
