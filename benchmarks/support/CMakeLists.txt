allot_library(allot_bench_support FOLDERS . PUBLIC allot_vocabulary benchmark::benchmark_main)
