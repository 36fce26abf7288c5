tranche_library(pool PUBLIC gpu PRIVATE system::re2)
