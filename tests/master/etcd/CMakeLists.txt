allot_tests(etcd_tests FOLDERS . LINK allot_etcd allot_etcd_gateway)
