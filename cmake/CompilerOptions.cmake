option(QUANTLANE_WERROR "Treat compiler warnings as errors" OFF)
option(QUANTLANE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(QUANTLANE_SANITIZE_THREADS "Build with ThreadSanitizer. Needs clang" OFF)
option(QUANTLANE_FUZZ "Instrument for libFuzzer, with the sanitizers. Needs clang" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The static libraries also go into the shared one, which shows only its C functions.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_C_STANDARD 99)

# Contraction would fuse a multiply and an add on some machines only, and the output bytes would differ.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra -Wpedantic -Wshadow)

if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # On Windows g++ aligns the stack to 16 bytes only, yet spills wider vectors with aligned moves, which would crash.
    add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wa,-muse-unaligned-vector-move>)
    add_link_options(LINKER:--stack,8388608) # For every thread, as on Linux.
endif()

# With -DCMAKE_UNITY_BUILD=ON, each folder of `target` is one unit. A first build then takes half the time.
function(unify_by_folder target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
        cmake_path(GET source PARENT_PATH folder)
        cmake_path(GET folder FILENAME group)
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${group}")
    endforeach()
endfunction()

if(QUANTLANE_WERROR)
    add_compile_options(-Werror)
endif()

if(QUANTLANE_FUZZ)
    set(QUANTLANE_SANITIZE ON)
    # The standard library's assertions catch a wrong index that stays within its allocation.
    add_compile_options(-fsanitize=fuzzer-no-link -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS)
endif()

if(QUANTLANE_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>) # The checks keep marked loops from vectorising.
    add_compile_definitions(QUANTLANE_SANITIZE)
    add_link_options(-fsanitize=address,undefined)
endif()

if(QUANTLANE_SANITIZE_THREADS)
    add_compile_options(-fsanitize=thread -O1 -gline-tables-only -Wno-pass-failed)
    add_compile_definitions(QUANTLANE_SANITIZE)
    add_link_options(-fsanitize=thread)
endif()
