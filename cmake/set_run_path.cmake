# cmake -DFILE=... -DRUN_PATH=... -P set_run_path.cmake
# Unlike INSTALL_RPATH, this also removes the folder that conda's compiler adds to every binary.
file(RPATH_SET FILE "${FILE}" NEW_RPATH "${RUN_PATH}")
