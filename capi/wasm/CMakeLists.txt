# The C API for wasm32, without files and GPUs. scripts/wasm builds it.
cmake_minimum_required(VERSION 3.22)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_CXX_COMPILER_TARGET wasm32-wasi)
project(quantlane_wasm LANGUAGES CXX)

set(root ${PROJECT_SOURCE_DIR}/../..)
include(${root}/cmake/CompilerOptions.cmake)
include(${root}/cmake/EmbedTables.cmake)
file(GLOB codebooks ${root}/formats/codebooks/*.txt)
embed_tables(${PROJECT_BINARY_DIR}/codebooks ${codebooks})
embed_tables(${PROJECT_BINARY_DIR}/patterns ${root}/quantizers/patterns/planes.txt)

file(GLOB kernels ${root}/quantizers/cpu/*.cpp ${root}/quantizers/products/*.cpp)
add_executable(quantlane throw.cpp ../blocks.cpp ../calls.cpp ../encode.cpp
    ${root}/quantizers/codec.cpp ${root}/quantizers/patterns/patterns.cpp ${kernels})
set_target_properties(quantlane PROPERTIES SUFFIX .wasm POSITION_INDEPENDENT_CODE OFF)
target_include_directories(quantlane PRIVATE ${root} ${PROJECT_BINARY_DIR})
target_compile_definitions(quantlane PRIVATE QUANTLANE_BACKEND=scalar)
target_compile_options(quantlane PRIVATE -O2 -msimd128 -mbulk-memory)
target_link_options(quantlane PRIVATE -mexec-model=reactor
    LINKER:--export-dynamic,--export=malloc,--export=free,--strip-all,--stack-first,-z,stack-size=262144)
