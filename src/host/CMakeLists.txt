tranche_library(host PUBLIC gpu host_files PRIVATE ${CMAKE_DL_LIBS} WITHOUT files/files.cpp)
