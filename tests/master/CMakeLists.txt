add_subdirectory(scheduler)
add_subdirectory(server)
add_subdirectory(simulate)
add_subdirectory(store)
