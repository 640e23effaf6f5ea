# A library, so that it is optimised as the cores are.
allot_library(fault_simulation FOLDERS simulation PUBLIC allot_master_core allot_worker_core allot_link)
allot_tests(fault_tests FOLDERS . LINK fault_simulation allot_store)
