file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp)
add_library(quantlane_app_common STATIC ${common_sources})
target_link_libraries(quantlane_app_common PUBLIC quantlane_lib CLI11::CLI11)
target_compile_definitions(quantlane_app_common PUBLIC QUANTLANE_VERSION="${PROJECT_VERSION}")

file(GLOB sources CONFIGURE_DEPENDS quantize/*.cpp)
add_executable(quantize ${sources})
target_link_libraries(quantize PRIVATE quantlane_app_common)

add_library(quantlane_gpu_check STATIC gpu_check/check.cpp)
target_link_libraries(quantlane_gpu_check PUBLIC quantlane_app_common quantlane_sample_model)
add_executable(gpu-check gpu_check/main.cpp)
target_link_libraries(gpu-check PRIVATE quantlane_gpu_check)
