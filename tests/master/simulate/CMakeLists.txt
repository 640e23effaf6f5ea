allot_tests(simulate_tests FOLDERS . LINK allot_bench_traces allot_system)
