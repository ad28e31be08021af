//! Has cuBLAS multiply two of our buffers, between two kernels of ours, with no copy and no wait.

use std::error::Error;

use cudarc::cublas::result as cublas;
use cudarc::cublas::sys::cublasOperation_t::CUBLAS_OP_N;
use gpu::{Backend, Launch, Loan, Reads, args};

const SOURCE: &str = "__global__ void scale(float* x, float factor) { x[threadIdx.x] *= factor; }";

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = gpu::open_on(Backend::Cuda, 0)?;
    // SAFETY: whatever has the library's name is trusted to be it.
    if !unsafe { cudarc::cublas::sys::is_culib_present() } {
        return Err("cuBLAS was not found; put the folder of libcublas.so on the library path".into());
    }
    // Column-major, as cuBLAS has it.
    let a = gpu.upload(&[1f32, 2., 3., 4.])?;
    let b = gpu.upload(&[5f32, 6., 7., 8.])?;
    let c = gpu.zeros::<f32>(4)?;
    // The runtime has left its context current on this thread, so the handle is made in that.
    let stream = gpu.new_stream()?;
    let handle = cublas::create_handle()?;

    // SAFETY: the addresses are of three 2x2 matrices, and are used only on the loan's stream.
    let multiply = |loan: &Loan| unsafe {
        let [a, b, c] = [0, 1, 2].map(|index| loan.addresses[index] as *mut f32);
        cublas::set_stream(handle, loan.stream.unwrap_or_default() as _)?;
        cublas::sgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &1.0, a, 2, b, 2, &0.0, c, 2)
    };
    // SAFETY: the kernel is our own and has a thread for each element. The loan ends with `multiply`.
    unsafe {
        let scale = gpu.compile(SOURCE, "scale")?;
        scale.launch(Launch::new(1, 4), args![&a, 2f32])?;
        stream.lend(args![Reads(&a), Reads(&b), &c], multiply)??;
        scale.launch(Launch::new(1, 4), args![&c, 0.5f32])?;
    }

    let product = c.to_vec()?;
    println!("{product:?}");
    // SAFETY: its work is done, and it is not used again.
    unsafe { cublas::destroy_handle(handle) }?;
    if product == [23., 34., 31., 46.] { Ok(()) } else { Err("the product is wrong".into()) }
}
