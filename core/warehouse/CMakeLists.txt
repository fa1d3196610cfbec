sluice_library(
  sluice_warehouse
  SOURCES lasting_threads.cpp login.cpp plugin.cpp plugin_session.cpp session_pool.cpp spool_gate.cpp warehouse.cpp
  PUBLIC sluice_sources sluice_ledger
  PRIVATE Boost::headers ${CMAKE_DL_LIBS})
target_compile_definitions(sluice_warehouse PRIVATE BOOST_DLL_USE_STD_FS SLUICE_PLUGIN_SUBDIR="${SLUICE_PLUGIN_SUBDIR}")
