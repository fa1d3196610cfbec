find_path(SQLITE_INCLUDE_DIR sqlite3.h REQUIRED)
find_library(SQLITE_LIBRARY sqlite3 REQUIRED)

sluice_test(odbc SOURCES mariadb_test.cpp source_test.cpp
            LIBRARIES sluice_test_project sluice_test_postgres "${SQLITE_LIBRARY}")
