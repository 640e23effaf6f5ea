allot_library(allot_scheduler FOLDERS . nodes plan policy queue shares PUBLIC allot_model)
