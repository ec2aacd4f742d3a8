add_library(quantlane SHARED blocks.cpp calls.cpp encode.cpp files.cpp gpu.cpp)
add_library(quantlane::quantlane ALIAS quantlane)
target_include_directories(quantlane INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_link_libraries(quantlane PRIVATE quantlane_lib)
set_target_properties(quantlane PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib UNITY_BUILD ON)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # The standard library's templates and CUDA's runtime would show otherwise.
    target_link_options(quantlane PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()
