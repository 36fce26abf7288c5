# The only part of `host` that the command line uses, so it keeps to POSIX. The other sources of
# this folder belong to the target `host`.
add_library(host_files STATIC files.cpp)
target_link_libraries(host_files PUBLIC base)
