allot_tests(simulate_tests SIMULATION FOLDERS . LINK allot_bench_traces allot_system)
