# Sets `quantlane_has_cuda`, and turns the language on if the Toolkit is there.
option(QUANTLANE_CUDA "Build the CUDA back end if the CUDA Toolkit is found" ON)
option(QUANTLANE_EVERY_GPU "Compile for every supported GPU, as a release should; needs CUDA 12.8" OFF)

set(quantlane_has_cuda FALSE)
if(NOT QUANTLANE_CUDA)
    return()
endif()
find_program(CMAKE_CUDA_COMPILER NAMES $ENV{CUDACXX} nvcc PATHS ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
if(NOT CMAKE_CUDA_COMPILER)
    message(STATUS "Building without CUDA: nvcc was not found")
    return()
endif()

# A toolkit that is too old, or that rejects the host's compiler, must not cost the user the CPU build.
if(NOT CMAKE_CUDA_HOST_COMPILER)
    set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
endif()
file(WRITE ${PROJECT_BINARY_DIR}/probe.cu "#include <bit>\n#include <span>\n__global__ void probe(std::span<int>) {}\n")
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} -std=c++20 -arch=sm_80 -ccbin ${CMAKE_CUDA_HOST_COMPILER} -c probe.cu
    WORKING_DIRECTORY ${PROJECT_BINARY_DIR} RESULT_VARIABLE probe_status OUTPUT_QUIET ERROR_VARIABLE probe_errors)
if(NOT probe_status EQUAL 0)
    message(WARNING "Building without CUDA: ${CMAKE_CUDA_COMPILER} cannot compile C++20 here.\n${probe_errors}")
    return()
endif()
set(quantlane_has_cuda TRUE)

# Each plain number gives machine code and PTX, which the driver compiles for later GPUs.
if(QUANTLANE_EVERY_GPU)
    set(CMAKE_CUDA_ARCHITECTURES 80 86-real 89-real 90 120)
elseif(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
        OUTPUT_VARIABLE capabilities ERROR_QUIET)
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-arch OUTPUT_VARIABLE known)
    string(REGEX REPLACE "^([0-9]+)\\.([0-9]).*" "\\1\\2" own "${capabilities}")
    set(CMAKE_CUDA_ARCHITECTURES 80)
    if(own GREATER 80 AND known MATCHES "compute_${own}\n")
        set(CMAKE_CUDA_ARCHITECTURES ${own})
    endif()
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY None)  # Targets name the static runtime themselves.
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)  # After the language, so that it is that compiler's.

# Older versions of CMake do not know that nvcc has C++20, so it is asked for by flag.
set(CMAKE_CUDA_STANDARD_REQUIRED OFF)
set(quantlane_ptx_folder ${PROJECT_BINARY_DIR}/ptx)
file(MAKE_DIRECTORY ${quantlane_ptx_folder})
set(quantlane_nvcc_options
    -std=c++20 --expt-relaxed-constexpr
    --fmad=false --prec-div=true --prec-sqrt=true --ftz=false
    --ptxas-options=--warn-on-spills --threads=0
    --keep --keep-dir=${quantlane_ptx_folder})
if(QUANTLANE_WERROR)
    list(APPEND quantlane_nvcc_options --Werror=all-warnings)
endif()
