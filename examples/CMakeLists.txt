# Each folder is a project of its own, which integration/sdk builds from outside the tree. They are compiled here too,
# for our warnings and clang-tidy.
add_library(allot_examples OBJECT client/sweep.cpp embedded/farm.cpp)
allot_compile_settings(allot_examples)
target_link_libraries(allot_examples PRIVATE allot::embedded)
