# find_package(sluice) gives:
#   sluice::abi          the C header alone
#   sluice::sdk          the C++ SDK, and the function sluice_add_adapter
#   sluice::rows         with COMPONENTS rows: builds and reads Arrow streams
#   sluice::odbc         with COMPONENTS odbc: a connection through an ODBC driver, which needs unixODBC's headers
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/sluice-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/add_adapter.cmake")

foreach(component IN LISTS sluice_FIND_COMPONENTS)
  if(component STREQUAL "rows" OR component STREQUAL "odbc")
    # The libarrow that comes with Sluice is the one that the library was built for. Its headers are not needed.
    file(GLOB sluice_arrow "${CMAKE_CURRENT_LIST_DIR}/../../sluice/runtime/libarrow.so*")
    if(NOT sluice_arrow)
      find_dependency(Arrow)
    elseif(NOT TARGET Arrow::arrow_shared)
      add_library(Arrow::arrow_shared SHARED IMPORTED)
      set_target_properties(Arrow::arrow_shared PROPERTIES IMPORTED_LOCATION "${sluice_arrow}")
    endif()
    include("${CMAKE_CURRENT_LIST_DIR}/sluice-rows-targets.cmake")
    if(component STREQUAL "odbc")
      find_dependency(ODBC)
      include("${CMAKE_CURRENT_LIST_DIR}/sluice-odbc-targets.cmake")
    endif()
    set(sluice_${component}_FOUND TRUE)
  elseif(sluice_FIND_REQUIRED_${component})
    set(sluice_FOUND FALSE)
    set(sluice_NOT_FOUND_MESSAGE "sluice has no component ${component}; it has rows and odbc")
  endif()
endforeach()
