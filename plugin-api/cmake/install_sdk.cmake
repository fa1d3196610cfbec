# Installs what an adapter's author needs: the headers, the static libraries, the example and find_package(sluice).
include(CMakePackageConfigHelpers)

set(package_dir lib/cmake/sluice)
set(api_dir "${CMAKE_CURRENT_LIST_DIR}/..")

add_library(sluice_abi INTERFACE)
add_library(sluice::abi ALIAS sluice_abi)
target_include_directories(sluice_abi INTERFACE "$<BUILD_INTERFACE:${api_dir}/include>")

foreach(part abi sdk rows odbc)
  set_target_properties(sluice_${part} PROPERTIES EXPORT_NAME ${part})
endforeach()
install(TARGETS sluice_abi sluice_sdk EXPORT sluice-targets ARCHIVE DESTINATION lib INCLUDES DESTINATION include)
install(EXPORT sluice-targets NAMESPACE sluice:: DESTINATION ${package_dir})
# Apart, so that an adapter which does not use them needs neither libarrow nor unixODBC.
foreach(part rows odbc)
  install(TARGETS sluice_${part} EXPORT sluice-${part}-targets ARCHIVE DESTINATION lib INCLUDES DESTINATION include)
  install(EXPORT sluice-${part}-targets NAMESPACE sluice:: DESTINATION ${package_dir})
endforeach()
add_dependencies(sluice_product sluice_sdk sluice_rows sluice_odbc)

install(DIRECTORY "${api_dir}/include/" "${api_dir}/rows/include/" "${api_dir}/odbc/include/" DESTINATION include)
install(DIRECTORY "${api_dir}/example/" DESTINATION share/sluice/example-adapter)

write_basic_package_version_file("${CMAKE_CURRENT_BINARY_DIR}/sluice-config-version.cmake" COMPATIBILITY SameMajorVersion)
install(
  FILES "${CMAKE_CURRENT_BINARY_DIR}/sluice-config-version.cmake" "${CMAKE_CURRENT_LIST_DIR}/sluice-config.cmake"
        "${CMAKE_CURRENT_LIST_DIR}/add_adapter.cmake" "${CMAKE_CURRENT_LIST_DIR}/adapter_symbols.map"
  DESTINATION ${package_dir})
