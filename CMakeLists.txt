cmake_minimum_required(VERSION 3.22)
project(quantlane VERSION 0.1.0 DESCRIPTION "GGUF quantizer and toolkit" LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests" ON)

include(cmake/CompilerOptions.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)

add_subdirectory(formats)
add_subdirectory(quantizers)
add_subdirectory(lib)
add_subdirectory(capi)
add_subdirectory(apps)
add_subdirectory(samples)
include(cmake/Install.cmake)

# The benchmarks and the tests make calls that only Linux has.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    add_subdirectory(bench)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
endif()
