set(CMAKE_UNITY_BUILD OFF) # Each kernel file switches its instructions on and off.

if(QUANTLANE_SANITIZE)
    add_compile_options(-O1) # Unoptimised, the kernels would take many minutes to test.
endif()

embed_tables(${PROJECT_BINARY_DIR}/generated/patterns patterns/planes.txt)

add_library(quantlane_quantizers STATIC codec.cpp gpu/gpu_codec.cpp gpu/gpu_matrix.cpp patterns/patterns.cpp
    feedback/feedback.cpp products/products.cpp products/q8_k.cpp)
target_link_libraries(quantlane_quantizers PUBLIC quantlane_formats PRIVATE PkgConfig::highway)
if(MINGW)
    target_sources(quantlane_quantizers PRIVATE mingw_fmaf.cpp)
endif()
if(NOT APPLE)
    # Only Highway's assertions are in its library, which is slow to load.
    target_link_options(quantlane_quantizers INTERFACE LINKER:--as-needed)
endif()

# Compiles `sources` for one back end. Highway switches the instructions on inside each file; no -march flag does.
function(add_backend_objects target backend)
    set(highway_target_avx2 HWY_AVX2)
    set(highway_target_avx512 HWY_AVX3)
    set(highway_target_neon HWY_NEON)
    add_library(${target} OBJECT ${ARGN})
    target_link_libraries(${target} PRIVATE quantlane_formats PkgConfig::highway)
    target_compile_definitions(${target} PRIVATE QUANTLANE_BACKEND=${backend})
    if(NOT backend STREQUAL "scalar")
        target_compile_definitions(${target} PRIVATE
            HWY_COMPILE_ONLY_STATIC HWY_BASELINE_TARGETS=${highway_target_${backend}})
    endif()
    if(backend STREQUAL "neon" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
        # Highway's NEON vector has an empty constructor, before which g++ would drop the zeros of `Ints sums{}`.
        target_compile_options(${target} PRIVATE -flifetime-dse=1)
    endif()
endfunction()

option(QUANTLANE_AVX512 "Build the AVX-512 back end on x86-64" ON)
set(backends scalar)
if(QUANTLANE_SANITIZE_THREADS)
    # The others share no more between threads, and take minutes to compile.
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    list(APPEND backends avx2)
    if(QUANTLANE_AVX512)
        list(APPEND backends avx512)
    endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
    list(APPEND backends neon)
endif()

file(GLOB kernel_sources CONFIGURE_DEPENDS cpu/*.cpp)
foreach(backend IN LISTS backends)
    add_backend_objects(quantlane_${backend} ${backend} ${kernel_sources} products/kernels.cpp)
    target_sources(quantlane_quantizers PRIVATE $<TARGET_OBJECTS:quantlane_${backend}>)
    target_compile_definitions(quantlane_quantizers PRIVATE QUANTLANE_HAS_${backend})
endforeach()

add_executable(generate_patterns EXCLUDE_FROM_ALL patterns/generate.cpp patterns/patterns.cpp)
target_link_libraries(generate_patterns PRIVATE quantlane_formats)

if(quantlane_has_cuda)
    add_library(quantlane_cuda OBJECT gpu/kernels.cu)
    # Not linked to the formats library, whose compiler options are the host's.
    target_include_directories(quantlane_cuda PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
    target_compile_definitions(quantlane_cuda PRIVATE QUANTLANE_BACKEND=on_gpu)
    set_target_properties(quantlane_cuda PROPERTIES COMPILE_OPTIONS "${quantlane_nvcc_options}")
    target_sources(quantlane_quantizers PRIVATE gpu/cublas.cpp gpu/cuda_device.cpp $<TARGET_OBJECTS:quantlane_cuda>)
    target_link_libraries(quantlane_quantizers PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
    target_sources(quantlane_quantizers PRIVATE gpu/no_cuda.cpp)
endif()
