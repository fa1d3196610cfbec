sluice_bundled_adapter(postgres connection.cpp cursor_stream.cpp dialect.cpp plugin.cpp profile.cpp replacement.cpp syntax.cpp)
target_link_libraries(sluice_adapter_postgres PRIVATE sluice_odbc)
