allot_benchmark(allot-bench-scheduler FOLDERS . LINK allot_scheduler allot_bench_support)
