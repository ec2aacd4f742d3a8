find_package(Catch2 REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(quantlane_test_support STATIC ${support_sources})
target_link_libraries(quantlane_test_support PUBLIC quantlane_lib quantlane_ggml_peer Catch2::Catch2 PkgConfig::xxhash)
target_compile_definitions(quantlane_test_support PUBLIC
    QUANTLANE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    QUANTLANE_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

# One program for each folder of tests.
foreach(area formats quantizers plan import pipeline cli peer)
    file(GLOB sources CONFIGURE_DEPENDS ${area}/*.cpp)
    if(sources)
        add_executable(test_${area} ${sources})
        target_link_libraries(test_${area} PRIVATE quantlane_test_support)
        set_target_properties(test_${area} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
        add_test(NAME ${area} COMMAND test_${area})
    endif()
endforeach()
