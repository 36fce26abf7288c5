# The code that protoc writes, in a target of its own: it is not held to our warnings or linters.
set(folder ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${folder})
foreach(name dra health health_v1 registration)
  set(outputs ${name}.pb.h ${name}.pb.cc ${name}.grpc.pb.h ${name}.grpc.pb.cc)
  list(TRANSFORM outputs PREPEND ${folder}/)
  add_custom_command(OUTPUT ${outputs} DEPENDS ${name}.proto
    COMMAND ${PROTOC} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${folder}
            --grpc_out=${folder} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} ${name}.proto)
  list(APPEND written ${outputs})
  string(APPEND includes "#include \"${name}.pb.cc\"\n#include \"${name}.grpc.pb.cc\"\n")
endforeach()
add_custom_target(kubelet_wire_sources DEPENDS ${written})
add_dependencies(generated kubelet_wire_sources)

# One translation unit, since nearly all the time goes into gRPC's headers.
file(CONFIGURE OUTPUT ${folder}/kubelet_wire.cc CONTENT "${includes}")
add_library(kubelet_wire STATIC ${folder}/kubelet_wire.cc)
add_dependencies(kubelet_wire kubelet_wire_sources)
set_target_properties(kubelet_wire PROPERTIES UNITY_BUILD OFF)
target_compile_options(kubelet_wire PRIVATE -w)
target_include_directories(kubelet_wire SYSTEM PUBLIC ${folder})
target_link_libraries(kubelet_wire PUBLIC system::grpc)
