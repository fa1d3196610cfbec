find_path(SQLITE_INCLUDE_DIR sqlite3.h REQUIRED)
find_library(SQLITE_LIBRARY sqlite3 REQUIRED)
find_file(POSTGRES_ODBC_DRIVER psqlodbcw.so PATH_SUFFIXES lib REQUIRED)

sluice_test(odbc SOURCES mariadb_test.cpp source_test.cpp
            LIBRARIES sluice_test_project sluice_test_postgres "${SQLITE_LIBRARY}")
target_compile_definitions(odbc_tests PRIVATE POSTGRES_ODBC_DRIVER="${POSTGRES_ODBC_DRIVER}")
