allot_tests(fault_tests FOLDERS . LINK allot_master_core allot_worker_core allot_link)
