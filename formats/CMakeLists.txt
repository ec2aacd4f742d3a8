include(${PROJECT_SOURCE_DIR}/cmake/EmbedTables.cmake)
file(GLOB codebooks CONFIGURE_DEPENDS codebooks/*.txt)
embed_tables(${PROJECT_BINARY_DIR}/generated/codebooks ${codebooks})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(quantlane_formats STATIC ${sources})
target_include_directories(quantlane_formats PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(quantlane_formats PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
unify_by_folder(quantlane_formats)
