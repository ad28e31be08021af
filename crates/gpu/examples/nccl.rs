//! Has NCCL add up one buffer of ours from each GPU, between two kernels of ours, with no copy and no wait.

use std::error::Error;
use std::ptr;
use std::thread;

use cudarc::nccl::result as nccl;
use cudarc::nccl::sys::{ncclComm_t, ncclDataType_t, ncclRedOp_t, ncclUniqueId};
use gpu::{Backend, Launch, Loan, Reads, args};

const SOURCE: &str = "__global__ void scale(float* x, float factor) { x[threadIdx.x] *= factor; }";
const LEN: usize = 4;

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

fn main() -> Outcome<()> {
    let ranks = gpu::device_count(Backend::Cuda)?;
    // SAFETY: whatever has the library's name is trusted to be it.
    if !unsafe { cudarc::nccl::sys::is_culib_present() } {
        return Err("NCCL was not found; put the folder of libnccl.so on the library path".into());
    }
    let group = checked(nccl::get_uniqueid())?;
    // Rank r brings r + 1, and the total is then doubled.
    let wanted = [(ranks * (ranks + 1)) as f32; LEN];
    let threads = Vec::from_iter((0..ranks).map(|rank| thread::spawn(move || take_part(group, rank, ranks))));
    for thread in threads {
        let totals = thread.join().map_err(|_| "a rank panicked")??;
        println!("{totals:?}");
        if totals != wanted {
            return Err("the totals are wrong".into());
        }
    }
    Ok(())
}

fn take_part(group: ncclUniqueId, rank: usize, ranks: usize) -> Outcome<Vec<f32>> {
    let gpu = gpu::open_on(Backend::Cuda, rank)?;
    let own = gpu.upload(&[1f32; LEN])?;
    let totals = gpu.zeros::<f32>(LEN)?;
    let stream = gpu.new_stream()?;
    let mut communicator: ncclComm_t = ptr::null_mut();
    // SAFETY: the out-pointer is valid. The runtime has left its context current on this thread, so NCCL takes that GPU.
    checked(unsafe { nccl::comm_init_rank(&mut communicator, ranks as i32, group, rank as i32) })?;

    // SAFETY: both addresses are of `LEN` floats, and are used only on the loan's stream.
    let add_up = |loan: &Loan| unsafe {
        let [from, to] = [0, 1].map(|index| loan.addresses[index] as *mut _);
        let stream = loan.stream.unwrap_or_default() as _;
        nccl::all_reduce(from, to, LEN, ncclDataType_t::ncclFloat32, ncclRedOp_t::ncclSum, communicator, stream)
    };
    // SAFETY: the kernel is our own and has a thread for each element. The loan ends with `add_up`.
    unsafe {
        let scale = gpu.compile(SOURCE, "scale")?;
        scale.launch(Launch::new(1, LEN as u32), args![&own, rank as f32 + 1.0])?;
        checked(stream.lend(args![Reads(&own), &totals], add_up)?)?;
        scale.launch(Launch::new(1, LEN as u32), args![&totals, 2f32])?;
    }

    let totals = totals.to_vec()?;
    // SAFETY: its work is done, and it is not used again.
    checked(unsafe { nccl::comm_destroy(communicator) })?;
    Ok(totals)
}

fn checked<T>(result: Result<T, nccl::NcclError>) -> Outcome<T> {
    result.map_err(|error| format!("NCCL failed: {error:?}").into())
}
