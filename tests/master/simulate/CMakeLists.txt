allot_tests(simulate_tests FOLDERS . LINK allot_simulate allot_system)
