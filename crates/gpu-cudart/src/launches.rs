//! Launching kernels, and what a program may ask about them.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};

use gpu::{Backend, Dim3, GpuKernel, Launch};

use crate::devices::{
    MAX_BLOCKS_PER_UNIT, MAX_THREADS_PER_UNIT, RESERVED_SHARED_BYTES, SHARED_BYTES_PER_UNIT, attribute,
};
use crate::modules::Kernel;
use crate::runtime::{Out, Runtime, call, give};
use crate::status::{Outcome, Status};
use crate::streams::StreamHandle;

/// A `dim3`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Extents([u32; 3]);

#[derive(Clone, Copy)]
#[repr(C)]
struct Configuration {
    grid: Extents,
    block: Extents,
    shared_bytes: usize,
    stream: StreamHandle,
}

thread_local! {
    /// An argument of a launch may make a launch of its own.
    static CONFIGURATIONS: RefCell<Vec<Configuration>> = const { RefCell::new(Vec::new()) };
}

/// A launch with a copy of its arguments, each of which starts at a whole word.
struct Call {
    kernel: Kernel,
    launch: Launch,
    words: Vec<u64>,
    starts: Vec<usize>,
}

impl Call {
    /// # Safety
    /// `arguments` points at a pointer to each of the kernel's.
    unsafe fn new(kernel: Kernel, configuration: Configuration, arguments: *const *const u8) -> Outcome<Self> {
        let Configuration { grid, block, shared_bytes, .. } = configuration;
        let shared_bytes = u32::try_from(shared_bytes).or(Err(Status::INVALID_VALUE))?;
        let launch = Launch::new(Dim3::from(grid.0), Dim3::from(block.0)).shared(shared_bytes);
        let mut words = Vec::<u64>::new();
        let mut starts = Vec::new();
        for (index, param) in kernel.compiled.signature()?.params().iter().enumerate() {
            Status::INVALID_VALUE.unless(!arguments.is_null())?;
            let start = words.len();
            starts.push(start);
            words.resize(start + param.ty.size.div_ceil(8), 0);
            // SAFETY: the caller vouches for the argument, and there is room for it.
            unsafe { words[start..].as_mut_ptr().cast::<u8>().copy_from(arguments.add(index).read(), param.ty.size) };
        }
        Ok(Self { kernel, launch, words, starts })
    }

    /// CUDA refuses these by the status alone, and programs try shapes to find out.
    fn check_shape(&self, kernel: &GpuKernel) -> Outcome {
        let limits = kernel.module().gpu().info().limits;
        let Launch { grid, block, .. } = self.launch;
        let fits = |extents: Dim3, most: [u32; 3]| {
            <[u32; 3]>::from(extents).iter().zip(most).all(|(own, most)| (1..=most).contains(own))
        };
        if fits(grid, limits.grid) && fits(block, limits.block) && block.volume() <= limits.threads_per_block.into() {
            return Ok(());
        }
        let what = format!("`{}` cannot be launched with a grid of {grid} and blocks of {block}", kernel.name());
        Err(Status::INVALID_CONFIGURATION.mistake(what))
    }

    fn run(&self, runtime: &mut Runtime) -> Outcome {
        let kernel = &self.kernel;
        self.check_shape(&kernel.compiled)?;
        let mut words = self.words.clone();
        if !runtime.host_blocks.is_empty() {
            // A struct may hold an address anywhere, and no other word is likely to look like one of these.
            for word in &mut words {
                *word = runtime.mirror_at(*word)?.map_or(Ok(*word), |mirror| mirror.address())?;
            }
            kernel.managed.iter().try_for_each(|&shadow| runtime.mirror_at(shadow).map(drop))?;
        }
        runtime.refresh_textures()?;
        let first = words.as_mut_ptr();
        let cells = Vec::from_iter(self.starts.iter().map(|&start| first.wrapping_add(start).cast::<c_void>()));
        // SAFETY: there is a cell of the right size for each parameter, and the program vouches for its kernel.
        unsafe { kernel.compiled.launch_raw(self.launch, cells.as_ptr()) }?;
        runtime.collect_surfaces()?;
        // Work is done at once there, and a finding has to come out before anything that the program prints next.
        if runtime.backend == Backend::Check { runtime.finish_work() } else { Ok(()) }
    }
}

/// # Safety
/// As for [`Call::new`].
unsafe fn launch(stub: usize, configuration: Option<Configuration>, arguments: *const *const u8) -> Status {
    call(|runtime| {
        let configuration = configuration.ok_or(Status::MISSING_CONFIGURATION)?;
        let kernel = runtime.kernel(stub)?;
        // SAFETY: the caller vouches for the arguments.
        let call = unsafe { Call::new(kernel, configuration, arguments) }?;
        runtime.submit(configuration.stream, move |runtime| call.run(runtime))
    })
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_cc_configure(grid: Extents, block: Extents, shared_bytes: usize, stream: StreamHandle) {
    CONFIGURATIONS.with_borrow_mut(|stack| stack.push(Configuration { grid, block, shared_bytes, stream }));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __gpu_cc_launch(stub: usize, arguments: *const *const u8) {
    // SAFETY: a stub passes its own arguments.
    unsafe { launch(stub, CONFIGURATIONS.with_borrow_mut(Vec::pop), arguments) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cudaLaunchKernel(
    stub: usize,
    grid: Extents,
    block: Extents,
    arguments: *const *const u8,
    shared_bytes: usize,
    stream: StreamHandle,
) -> Status {
    // SAFETY: the program vouches for the arguments.
    unsafe { launch(stub, Some(Configuration { grid, block, shared_bytes, stream }), arguments) }
}

/// The driver API's header has no `dim3`.
#[unsafe(no_mangle)]
unsafe extern "C" fn __gpu_cc_launch_function(
    function: usize,
    configuration: &Configuration,
    arguments: *const *const u8,
) -> Status {
    // SAFETY: the program vouches for the arguments.
    unsafe { launch(function, Some(*configuration), arguments) }
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_cc_kernel_limits(stub: usize, max_threads: Out<'_, c_int>, shared_bytes: Out<'_, usize>) -> Status {
    call(|runtime| {
        let kernel = runtime.kernel(stub)?.compiled;
        give(max_threads, kernel.max_threads() as c_int).and(give(shared_bytes, kernel.shared_bytes() as usize))
    })
}

/// Where a parameter lies when all are packed as in a struct.
#[unsafe(no_mangle)]
extern "C" fn __gpu_cc_parameter(stub: usize, index: usize, offset: Out<'_, usize>, size: Out<'_, usize>) -> Status {
    call(|runtime| {
        let kernel = runtime.kernel(stub)?.compiled;
        let mut place = 0..0_usize;
        for param in kernel.signature()?.params().get(..=index).ok_or(Status::INVALID_VALUE)? {
            let start = place.end.next_multiple_of(param.ty.align);
            place = start..start + param.ty.size;
        }
        give(offset, place.start).and(give(size, place.len()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_cc_parameter_count(stub: usize, count: Out<'_, usize>) -> Status {
    call(|runtime| give(count, runtime.kernel(stub)?.compiled.signature()?.params().len()))
}

/// A cooperative launch relies on this, so it errs low: the registers surely hold the kernel's largest block.
#[unsafe(no_mangle)]
extern "C" fn cudaOccupancyMaxActiveBlocksPerMultiprocessor(
    blocks: Out<'_, c_int>,
    stub: usize,
    threads: c_int,
    dynamic_bytes: usize,
) -> Status {
    call(|runtime| {
        Status::INVALID_VALUE.unless(threads > 0)?;
        let kernel = runtime.kernel(stub)?.compiled;
        let limit = |number| attribute(kernel.module().gpu(), number).map(|value| value as usize);
        let most_threads = limit(MAX_THREADS_PER_UNIT)?.min(kernel.max_threads() as usize);
        let bytes = dynamic_bytes.saturating_add(kernel.shared_bytes() as usize + limit(RESERVED_SHARED_BYTES)?);
        let by_memory = limit(SHARED_BYTES_PER_UNIT)? / bytes.max(1);
        let by_threads = most_threads.next_multiple_of(32) / (threads as usize).next_multiple_of(32);
        give(blocks, by_threads.min(by_memory).min(limit(MAX_BLOCKS_PER_UNIT)?) as c_int)
    })
}
