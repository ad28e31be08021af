//! The library that `gpu cc` links programs with. It exports what `cudart_library.map` lists, and is never run.

use {gpu_cc as _, gpu_cudart as _};

fn main() {}
