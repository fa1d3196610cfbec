# sluice_add_adapter(NAME source...)
#
# Builds libsluice_NAME.so from the sources, as the target sluice_adapter_NAME. It exports only the entry point.
function(sluice_add_adapter name)
  set(target sluice_adapter_${name})
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME sluice_${name} PREFIX lib CXX_VISIBILITY_PRESET hidden)
  target_link_libraries(${target} PRIVATE sluice::sdk)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/adapter_symbols.map")
endfunction()
