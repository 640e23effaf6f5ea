add_subdirectory(scheduler)
add_subdirectory(core)
add_subdirectory(simulate)
add_subdirectory(store)
