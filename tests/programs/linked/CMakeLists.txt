cmake_minimum_required(VERSION 3.18)
project(linked LANGUAGES C CXX CUDA)
find_package(CUDAToolkit REQUIRED)

add_executable(main main.cu scaled.cu again.cu plain.c warp_size.cpp)
set_target_properties(main PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES 80)
target_compile_definitions(main PRIVATE OFFSET=100)
target_link_libraries(main CUDA::cudart)
