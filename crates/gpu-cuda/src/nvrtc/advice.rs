//! Tells the user which packages to install.

/// The oldest compute capability that NVRTC 13 compiles for.
const OLDEST_IN_CUDA_13: u32 = 75;

/// How to get an NVRTC, with its headers, for a compute capability and from no later major version than `newest`.
pub(super) fn how_to_install(capability: u32, newest: u32) -> &'static str {
    if newest < 13 || capability < OLDEST_IN_CUDA_13 {
        "install a CUDA 12 toolkit, `conda install cuda-nvrtc cuda-cudart-dev cuda-version=12` or \
        `pip install nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12 nvidia-cuda-nvcc-cu12 nvidia-cuda-cccl-cu12`"
    } else {
        "install the CUDA toolkit, `conda install cuda-nvrtc cuda-cudart-dev` or \
        `pip install nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-crt nvidia-cuda-cccl`"
    }
}
