find_package(Boost 1.85 REQUIRED CONFIG COMPONENTS program_options)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(spdlog REQUIRED)

# Each folder depends only on those above it.
add_subdirectory(base)
add_subdirectory(time)
add_subdirectory(project)
add_subdirectory(host)
add_subdirectory(plan)
add_subdirectory(prepare)
add_subdirectory(run)
add_subdirectory(report)
add_subdirectory(cli)
