cmake_minimum_required(VERSION 3.25)
project(farm LANGUAGES CXX)

find_package(allot REQUIRED COMPONENTS embedded)

add_executable(farm farm.cpp)
target_link_libraries(farm PRIVATE allot::embedded)
target_compile_features(farm PRIVATE cxx_std_20)
