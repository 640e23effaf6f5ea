allot_tests(replication_tests FOLDERS . LINK allot_replication allot_master)
