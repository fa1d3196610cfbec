# An adapter that ships with Sluice: built as a third party's is, and placed where the program looks.
function(sluice_bundled_adapter name)
  sluice_add_adapter(${name} ${ARGN})
  sluice_internal_target(sluice_adapter_${name})
  set_target_properties(sluice_adapter_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${SLUICE_PLUGIN_DIR}")
  add_dependencies(sluice_product sluice_adapter_${name})
endfunction()

add_subdirectory(duckdb)
add_subdirectory(duckdb-mock)
add_subdirectory(odbc)
add_subdirectory(postgres)
add_subdirectory(snowflake)
add_subdirectory(teradata)
