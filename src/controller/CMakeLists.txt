tranche_library(controller PUBLIC cluster daemon lint pool quota PRIVATE CLI11::CLI11 OpenSSL::Crypto system::prometheus)

add_executable(tranche-controller main.cpp)
target_link_libraries(tranche-controller PRIVATE controller)
set_source_files_properties(main.cpp options.cpp PROPERTIES
  COMPILE_DEFINITIONS TRANCHE_VERSION="${PROJECT_VERSION}")
install(TARGETS tranche-controller COMPONENT controller)
