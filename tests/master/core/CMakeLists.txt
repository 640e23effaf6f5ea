allot_tests(master_tests FOLDERS . accounting LINK allot_master_core allot_store allot_link)
