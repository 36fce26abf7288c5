tranche_library(cel PUBLIC base PRIVATE system::re2 system::absl)
