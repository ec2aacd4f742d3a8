# A project of its own, which knows quantlane only as an installed package.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)
find_package(quantlane 0.1 REQUIRED)
add_executable(multiply ../../samples/multiply.c)
target_link_libraries(multiply PRIVATE quantlane::quantlane)
