add_library(quantlane_ggml_peer STATIC ggml_peer.cpp)
target_link_libraries(quantlane_ggml_peer PUBLIC quantlane_formats PRIVATE ${CMAKE_DL_LIBS})

add_executable(bench_encoders encoders.cpp)
target_link_libraries(bench_encoders PRIVATE quantlane_ggml_peer quantlane_lib)
