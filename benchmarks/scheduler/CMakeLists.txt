allot_benchmark(allot-bench-scheduler FOLDERS . LINK allot_scheduler benchmark::benchmark_main)
