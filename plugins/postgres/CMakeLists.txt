find_package(PostgreSQL REQUIRED)
sluice_bundled_adapter(
  postgres
  client.cpp
  column_type.cpp
  connection.cpp
  copy_in.cpp
  copy_out.cpp
  dependent_views.cpp
  describe.cpp
  dialect.cpp
  dialect_replace.cpp
  hidden_rows.cpp
  hook_syntax.cpp
  keys.cpp
  linked_connection.cpp
  locking.cpp
  login.cpp
  plugin.cpp
  post_hook.cpp
  privileges.cpp
  replacement.cpp
  replica_identity.cpp
  settings.cpp
  snapshot_check.cpp
  syntax.cpp
  table_config.cpp)
target_link_libraries(sluice_adapter_postgres PRIVATE sluice::rows PostgreSQL::PostgreSQL)
