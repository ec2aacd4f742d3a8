# The parsers are compiled in, and not linked from quantlane_lib, which would wait for the kernels.
set(lib ${PROJECT_SOURCE_DIR}/lib)
set(tests ${PROJECT_SOURCE_DIR}/tests)
file(GLOB parsers CONFIGURE_DEPENDS ${lib}/common/*.cpp ${lib}/import/*.cpp ${lib}/source/*.cpp ${lib}/vocab/*.cpp)
file(GLOB harness CONFIGURE_DEPENDS *.cpp ${tests}/fuzz/*_target.cpp ${tests}/fuzz/harness.cpp)
add_executable(fuzz ${parsers} ${harness} ${tests}/support/checkpoints.cpp ${tests}/support/models.cpp
    ${lib}/pipeline/parallel.cpp
    ${lib}/plan/name_pattern.cpp ${lib}/plan/presets.cpp ${lib}/plan/type_rules.cpp
    ${lib}/recipe/recipe.cpp ${lib}/recipe/rule_file.cpp)
target_link_libraries(fuzz PRIVATE
    quantlane_formats OpenMP::OpenMP_CXX PkgConfig::pcre2 PkgConfig::utf8proc PkgConfig::xxhash)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
set_target_properties(fuzz PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # clang-tidy would check the parsers twice.
unify_by_folder(fuzz)
