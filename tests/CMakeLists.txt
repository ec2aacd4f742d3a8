find_package(Catch2 REQUIRED)

add_subdirectory(fuzz/driver EXCLUDE_FROM_ALL) # scripts/fuzz builds it.

# Optimising the assertions takes far longer than running them.
add_compile_options(-O0)

# Each folder is compiled as one file, so that Catch2 is parsed once. Helpers in a folder need distinct names.
set(CMAKE_UNITY_BUILD ON)
set_source_files_properties(support/main.cpp quantizers/grid_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# It instantiates the grid search, which is slower to compile unoptimised.
set_source_files_properties(quantizers/grid_test.cpp PROPERTIES COMPILE_OPTIONS -O1)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(quantlane_test_support STATIC ${support_sources})
target_link_libraries(quantlane_test_support PUBLIC quantlane_lib quantlane_ggml_peer Catch2::Catch2 PkgConfig::xxhash)
target_compile_definitions(quantlane_test_support PUBLIC
    QUANTLANE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    QUANTLANE_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

if(NOT QUANTLANE_SANITIZE)
    set(unsanitized_areas docs) # It checks the pages, not the code.
endif()

# One program for each folder of tests.
foreach(area formats quantizers products capi plan recipes import pipeline batch gpu cli inspect edit vocab model peer
        fuzz limits ${unsanitized_areas})
    file(GLOB sources CONFIGURE_DEPENDS ${area}/*.cpp)
    if(sources)
        add_executable(test_${area} ${sources})
        target_link_libraries(test_${area} PRIVATE quantlane_test_support)
        set_target_properties(test_${area} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
        add_test(NAME ${area} COMMAND test_${area})
    endif()
endforeach()
set_tests_properties(peer PROPERTIES COST 200) # The longest start first.
set_tests_properties(model gpu batch cli inspect PROPERTIES COST 100)
target_link_libraries(test_capi PRIVATE quantlane)
target_link_libraries(test_gpu PRIVATE quantlane_gpu_check)
set_tests_properties(gpu PROPERTIES ENVIRONMENT LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/openmp_leaks.txt)

foreach(check layers hard_cases)
    add_test(NAME ${check} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/project/check_${check})
endforeach()

if(QUANTLANE_SANITIZE_THREADS)
    add_executable(test_threads threads/threads_test.cpp)
    target_link_libraries(test_threads PRIVATE quantlane_test_support)
    add_test(NAME threads COMMAND test_threads)
    # The OpenMP runtime is not instrumented. It loads its tool Archer, which tells the sanitizer of its barriers.
    set_tests_properties(threads PROPERTIES ENVIRONMENT "OMP_NUM_THREADS=4;TSAN_OPTIONS=ignore_noninstrumented_modules=1")
endif()

add_executable(write_past_limits EXCLUDE_FROM_ALL limits/writer/main.cpp limits/past_limits.cpp
    support/checkpoints.cpp support/models.cpp)
target_link_libraries(write_past_limits PRIVATE quantlane_formats)
set_target_properties(write_past_limits PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_dependencies(benchmarks write_past_limits)

if(quantlane_has_cuda)
    add_test(NAME ptx COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/gpu/check_ptx ${quantlane_ptx_folder})
endif()

foreach(name avx2 avx512)
    if(TARGET quantlane_algebra_${name})
        add_test(NAME symbols_${name}
            COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/model/check_symbols ${name} $<TARGET_OBJECTS:quantlane_algebra_${name}>)
    endif()
endforeach()
