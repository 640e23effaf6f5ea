cmake_minimum_required(VERSION 3.25)
project(sweep LANGUAGES CXX)

# Uses an installed allot if there is one, and otherwise builds the client from its source.
include(FetchContent)
set(ALLOT_CLIENT_ONLY ON)
FetchContent_Declare(allot SOURCE_DIR "${ALLOT_SOURCE}" FIND_PACKAGE_ARGS)
FetchContent_MakeAvailable(allot)

add_executable(sweep sweep.cpp)
target_link_libraries(sweep PRIVATE allot::client)
target_compile_features(sweep PRIVATE cxx_std_20)
