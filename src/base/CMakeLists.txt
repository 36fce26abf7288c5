if(TRANCHE_CLI_ONLY)  # It links fmt's own library.
  set(unused fmt.cpp)
endif()
tranche_library(base PUBLIC tl::expected system::fmt WITHOUT ${unused})
