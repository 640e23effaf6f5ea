allot_tests(simulate_tests FOLDERS . LINK allot_bench_traces allot_system)
set_tests_properties(simulate_tests PROPERTIES LABELS simulation)
