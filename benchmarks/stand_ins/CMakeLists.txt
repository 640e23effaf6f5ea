allot_benchmark(allot-stand-ins FOLDERS . LINK allot_worker)
