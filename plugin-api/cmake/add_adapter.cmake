# sluice_add_adapter(NAME source...)
#
# Builds libsluice_NAME.so from the sources, as the target sluice_adapter_NAME. It exports only the entry point.
function(sluice_add_adapter name)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14)
    message(FATAL_ERROR "Sluice's SDK needs GCC 14 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
                        "Set CXX to a newer one, such as conda-forge's gxx, and configure in a new folder.")
  endif()
  set(target sluice_adapter_${name})
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME sluice_${name} PREFIX lib CXX_VISIBILITY_PRESET hidden)
  target_link_libraries(${target} PRIVATE sluice::sdk)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/adapter_symbols.map")
endfunction()
