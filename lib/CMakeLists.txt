file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(quantlane_lib STATIC ${sources})
target_link_libraries(quantlane_lib PUBLIC quantlane_quantizers
    PRIVATE OpenMP::OpenMP_CXX OpenSSL::Crypto PkgConfig::pcre2 PkgConfig::utf8proc PkgConfig::xxhash)
unify_by_folder(quantlane_lib)
