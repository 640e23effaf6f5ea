allot_tests(store_tests FOLDERS . LINK allot_store)
