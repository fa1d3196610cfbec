# Installs the program, its adapters, its data and the SDK. scripts/bundle.py then adds the libraries that they need.

include(plugin-api/cmake/install_sdk.cmake)

set(run_path_of_EXECUTABLE "$ORIGIN/../${SLUICE_PLUGIN_SUBDIR}/runtime")
set(run_path_of_MODULE_LIBRARY "$ORIGIN/runtime")
get_target_property(parts sluice_product MANUALLY_ADDED_DEPENDENCIES)
foreach(part IN LISTS parts)
  get_target_property(type ${part} TYPE)
  if(DEFINED run_path_of_${type})
    set_target_properties(${part} PROPERTIES INSTALL_RPATH "${run_path_of_${type}}" INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${part} RUNTIME DESTINATION bin LIBRARY DESTINATION ${SLUICE_PLUGIN_SUBDIR})
  endif()
endforeach()

find_file(SLUICE_TZDATA tzdata.zi PATH_SUFFIXES share/zoneinfo REQUIRED)
configure_file("${SLUICE_TZDATA}" "${PROJECT_BINARY_DIR}/share/sluice/zoneinfo/tzdata.zi" COPYONLY)
install(FILES "${PROJECT_BINARY_DIR}/share/sluice/zoneinfo/tzdata.zi" DESTINATION share/sluice/zoneinfo)

install(DIRECTORY docs DESTINATION share/doc/sluice)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION share/doc/sluice OPTIONAL)
# What the manual links to.
install(DIRECTORY config DESTINATION share/doc/sluice PATTERN target EXCLUDE PATTERN *.duckdb* EXCLUDE)
install(DIRECTORY plugin-api/example plugin-api/include DESTINATION share/doc/sluice/plugin-api)
install(DIRECTORY plugins/odbc/dialects DESTINATION share/doc/sluice/plugins/odbc)
