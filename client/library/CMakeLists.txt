allot_library(allot_client FOLDERS . PUBLIC allot_local)
allot_schema(allot_client client/library/file_orders.capnp client/library/file_orders.h)
