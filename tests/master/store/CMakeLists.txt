pkg_check_modules(rocksdb REQUIRED IMPORTED_TARGET rocksdb)

allot_tests(store_tests FOLDERS . LINK allot_store PkgConfig::rocksdb)
