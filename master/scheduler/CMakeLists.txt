allot_library(allot_scheduler FOLDERS . nodes queue shapes shares PUBLIC allot_model)
