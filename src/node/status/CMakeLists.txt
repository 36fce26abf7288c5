# The code that protoc writes, in a target of its own: it is not held to our warnings or linters.
set(folder ${PROJECT_BINARY_DIR}/generated)
set(outputs ${folder}/claim_status.pb.h ${folder}/claim_status.pb.cc)
add_custom_command(OUTPUT ${outputs} DEPENDS claim_status.proto
  COMMAND ${PROTOC} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${folder} claim_status.proto)

add_library(claim_wire STATIC ${outputs})
add_dependencies(generated claim_wire)
set_target_properties(claim_wire PROPERTIES UNITY_BUILD OFF)
target_compile_options(claim_wire PRIVATE -w)
target_include_directories(claim_wire SYSTEM PUBLIC ${folder})
target_link_libraries(claim_wire PUBLIC system::grpc)
