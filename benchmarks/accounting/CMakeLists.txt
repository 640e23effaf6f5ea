find_package(GTest REQUIRED)  # for the temporary directory of the tests
allot_benchmark(allot-bench-accounting FOLDERS . LINK allot_master_core allot_store allot_link GTest::gtest)
