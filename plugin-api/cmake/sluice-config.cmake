# find_package(sluice) gives:
#   sluice::abi          the C header alone
#   sluice::sdk          the C++ SDK, and the function sluice_add_adapter
#   sluice::rows         with COMPONENTS rows: builds and reads Arrow streams, and needs libarrow
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/sluice-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/add_adapter.cmake")

foreach(component IN LISTS sluice_FIND_COMPONENTS)
  if(component STREQUAL "rows")
    find_dependency(Arrow)
    include("${CMAKE_CURRENT_LIST_DIR}/sluice-rows-targets.cmake")
    set(sluice_rows_FOUND TRUE)
  elseif(sluice_FIND_REQUIRED_${component})
    set(sluice_FOUND FALSE)
    set(sluice_NOT_FOUND_MESSAGE "sluice has no component ${component}; its only one is rows")
  endif()
endforeach()
