allot_tests(server_tests FOLDERS . LINK allot_master_core allot_store allot_link)
