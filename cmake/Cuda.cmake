# Sets `quantlane_has_cuda`, and turns the language on if the Toolkit is there.
option(QUANTLANE_CUDA "Build the CUDA back end if the CUDA Toolkit is found" ON)
option(QUANTLANE_EVERY_GPU "Compile for every supported GPU, as a release should; needs CUDA 12.8" OFF)

set(quantlane_has_cuda FALSE)
if(QUANTLANE_CUDA)
    include(CheckLanguage)
    check_language(CUDA)
    if(CMAKE_CUDA_COMPILER)
        find_package(CUDAToolkit 12.0 QUIET)  # The first with C++20.
        set(quantlane_has_cuda ${CUDAToolkit_FOUND})
    endif()
endif()
if(NOT quantlane_has_cuda)
    message(STATUS "Building without CUDA")
    return()
endif()

# Each plain number gives machine code and PTX, which the driver compiles for later GPUs.
if(QUANTLANE_EVERY_GPU)
    set(CMAKE_CUDA_ARCHITECTURES 80 86-real 89-real 90 120)
elseif(NOT CMAKE_CUDA_ARCHITECTURES)
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
        OUTPUT_VARIABLE capabilities ERROR_QUIET)
    set(CMAKE_CUDA_ARCHITECTURES 80)
    if(capabilities MATCHES "^([89]|[1-9][0-9])\\.([0-9])")
        set(CMAKE_CUDA_ARCHITECTURES ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
    endif()
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY None)  # Targets name the static runtime themselves.
enable_language(CUDA)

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
