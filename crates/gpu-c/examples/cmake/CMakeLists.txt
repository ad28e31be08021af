cmake_minimum_required(VERSION 3.16)
project(decode CXX)
find_package(gpu REQUIRED)

add_executable(decode decode.cpp)
target_compile_features(decode PRIVATE cxx_std_17)
target_link_libraries(decode PRIVATE gpu::gpu_static)
