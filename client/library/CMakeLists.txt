allot_library(allot_client FOLDERS . PUBLIC allot_local)
