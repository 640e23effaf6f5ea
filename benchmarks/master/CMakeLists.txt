find_package(GTest REQUIRED)  # for the tests' temporary directory
allot_benchmark(allot-bench-master FOLDERS . LINK allot_bench_support allot_master_core allot_store allot_link GTest::gtest)
