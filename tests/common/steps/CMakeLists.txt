allot_tests(conduit_tests FOLDERS . LINK allot_steps)
