file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /model/eigen/)
add_library(quantlane_lib STATIC ${sources})
target_link_libraries(quantlane_lib PUBLIC quantlane_quantizers
    PRIVATE OpenMP::OpenMP_CXX OpenSSL::Crypto PkgConfig::pcre2 PkgConfig::utf8proc PkgConfig::xxhash)
unify_by_folder(quantlane_lib)
# Its tables use short names, which the other files of its folder would shadow.
set_source_files_properties(plan/mix.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Eigen picks its instructions when it is compiled, so each set gets an object, and a namespace, of its own.
function(add_algebra name)
    set(target quantlane_algebra_${name})
    add_library(${target} OBJECT model/eigen/algebra.cpp)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(${target} PRIVATE Eigen3::Eigen)
    # Eigen cuts its sums to suit the caches. With fixed sizes, results depend on the instruction set alone.
    target_compile_definitions(${target} PRIVATE QUANTLANE_ALGEBRA=${name}_algebra Eigen=Eigen_${name}
        EIGEN_DONT_PARALLELIZE EIGEN_NO_DEBUG EIGEN_NO_IO EIGEN_NO_CPUID
        EIGEN_DEFAULT_L1_CACHE_SIZE=32768 EIGEN_DEFAULT_L2_CACHE_SIZE=1048576 EIGEN_DEFAULT_L3_CACHE_SIZE=4194304)
    # In every kind of build: without inlining, wide copies of the standard library's functions would be shared.
    # g++ 12 warns falsely about its own AVX-512 headers.
    target_compile_options(${target} PRIVATE ${ARGN} -ffp-contract=fast $<IF:$<BOOL:${QUANTLANE_SANITIZE}>,-O1,-O2>
        $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>)
    target_sources(quantlane_lib PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

add_algebra(baseline)
if(TARGET quantlane_avx2 AND NOT QUANTLANE_SANITIZE)
    add_algebra(avx2 -mavx2 -mfma)
    add_algebra(avx512 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma)
    set_source_files_properties(model/dense.cpp PROPERTIES COMPILE_DEFINITIONS QUANTLANE_HAS_WIDE_ALGEBRA)
endif()
