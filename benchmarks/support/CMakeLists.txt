allot_library(allot_bench_support FOLDERS . PUBLIC allot_model benchmark::benchmark_main)
