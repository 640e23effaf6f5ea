allot_tests(scheduler_tests FOLDERS . properties LINK allot_scheduler)
