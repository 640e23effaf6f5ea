allot_tests(sdk_tests FOLDERS . LINK allot::embedded allot_system)
