add_library(quantlane_ggml_peer STATIC ggml_peer.cpp)
target_link_libraries(quantlane_ggml_peer PUBLIC quantlane_formats PRIVATE ${CMAKE_DL_LIBS})

# bench/run builds the programs. They are no part of an everyday build.
add_library(quantlane_bench_matrices STATIC EXCLUDE_FROM_ALL matrices.cpp)
target_link_libraries(quantlane_bench_matrices PUBLIC quantlane_lib)
add_executable(bench_encoders EXCLUDE_FROM_ALL encoders.cpp)
target_link_libraries(bench_encoders PRIVATE quantlane_ggml_peer quantlane_bench_matrices)
add_executable(bench_priors EXCLUDE_FROM_ALL priors/main.cpp)
target_link_libraries(bench_priors PRIVATE quantlane_lib)
add_custom_target(benchmarks DEPENDS bench_encoders bench_priors)

add_executable(bench_planes EXCLUDE_FROM_ALL planes/main.cpp planes/ptqtp.cpp)
target_link_libraries(bench_planes PRIVATE quantlane_bench_matrices Eigen3::Eigen)
add_executable(bench_products EXCLUDE_FROM_ALL products/main.cpp products/floors.cpp)
target_link_libraries(bench_products PRIVATE quantlane_quantizers Eigen3::Eigen OpenMP::OpenMP_CXX)
# Eigen picks its instructions when it is compiled. g++ 12 warns falsely about its AVX-512 code.
set_source_files_properties(products/floors.cpp PROPERTIES COMPILE_OPTIONS "-march=native;-ffp-contract=fast;-w")
add_dependencies(benchmarks bench_planes bench_products)

add_executable(bench_calls EXCLUDE_FROM_ALL calls/main.cpp)
target_link_libraries(bench_calls PRIVATE quantlane quantlane_ggml_peer)
add_library(bench_serial MODULE EXCLUDE_FROM_ALL serial/probe.cpp)
target_link_libraries(bench_serial PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(bench_serial PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_dependencies(benchmarks bench_calls bench_serial)
