# Defines gpu::gpu, the shared library, and gpu::gpu_static.
if(TARGET gpu::gpu)
    return()
endif()
get_filename_component(gpu_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(gpu::gpu SHARED IMPORTED)
set_target_properties(gpu::gpu PROPERTIES
    IMPORTED_LOCATION "${gpu_PREFIX}/lib/libgpu_rt${CMAKE_SHARED_LIBRARY_SUFFIX}"
    INTERFACE_INCLUDE_DIRECTORIES "${gpu_PREFIX}/include")

add_library(gpu::gpu_static STATIC IMPORTED)
set_target_properties(gpu::gpu_static PROPERTIES
    IMPORTED_LOCATION "${gpu_PREFIX}/lib/libgpu_rt.a"
    INTERFACE_INCLUDE_DIRECTORIES "${gpu_PREFIX}/include"
    INTERFACE_LINK_LIBRARIES "pthread;${CMAKE_DL_LIBS};m")
