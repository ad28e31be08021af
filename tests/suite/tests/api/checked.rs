use anyhow::Result;
use gpu::{CheckedKernel, CompileChecked, Error, Gpu, GpuBuffer, Input, Launch, Null, RawAddress, Reads, Writes, args};

use crate::{COMPILING, assert_error, source, tests};

tests! {
    COMPILING => a_launch_in_range_is_proven_and_one_outside_is_confined;
    COMPILING => data_cannot_steer_a_kernel_out_of_its_memory;
    COMPILING => variables_assertions_and_graphs_work;
    COMPILING => what_cannot_be_made_safe_is_refused;
    COMPILING => a_written_buffer_cannot_be_declared_as_read;
}

/// Two views of 64 ints, with 64 more on each side. `x` counts from 0, and all else is -1.
struct Memory {
    whole: GpuBuffer<i32>,
    x: GpuBuffer<i32>,
    y: GpuBuffer<i32>,
}

impl Memory {
    fn new(gpu: &Gpu) -> Result<Self> {
        let whole = gpu.upload(&Vec::from_iter((-64..256).map(|at| if (0..64).contains(&at) { at } else { -1 })))?;
        Ok(Self { x: whole.slice(64..128)?, y: whole.slice(192..256)?, whole })
    }

    /// Gives `y`, or the fault, after checking that nothing around the views has changed.
    fn run(&self, kernel: &CheckedKernel, value: i32) -> Result<gpu::Result<Vec<i32>>> {
        kernel.launch(Launch::new(1, 64).shared(256), args![&self.x, &self.y, value])?;
        let result = self.y.to_vec();
        let whole = self.whole.to_vec()?;
        assert!(whole.chunks(64).step_by(2).flatten().all(|&word| word == -1), "{whole:?}");
        Ok(result)
    }
}

fn checked(gpu: &Gpu, entry: &str) -> gpu::Result<CheckedKernel> {
    gpu.compile_checked(source("untrusted.cu")?, entry)
}

fn a_launch_in_range_is_proven_and_one_outside_is_confined(gpu: Gpu) -> Result<()> {
    let shift = checked(&gpu, "shift")?;
    let memory = Memory::new(&gpu)?;
    let guards = |by: i32| shift.prepare(Launch::new(1, 64), args![&memory.x, &memory.y, by]);
    assert!(guards(0)?.is_empty() && guards(1)?[0].ends_with("untrusted.cu:5"));
    for by in [i32::MAX, i32::MIN, 1 << 30, 64, -3, 3] {
        assert_error!(memory.run(&shift, by)?, Error::Fault { sticky: false, .. }, "write to `y`", "untrusted.cu:5");
    }
    assert_eq!(memory.y.to_vec()?[..6], [3, 4, 5, 0, 1, 2]);
    assert_eq!(memory.run(&shift, 0)??, Vec::from_iter(0..64));

    shift.launch(Launch::new(1, 64), args![Null, &memory.y, 0])?;
    assert_error!(gpu.sync(), Error::Fault { .. }, "read of `x`");
    assert_eq!(memory.y.to_vec()?, [0; 64]);
    assert_error!(
        shift.launch(Launch::new(1, 64), args![RawAddress(256), &memory.y, 0]),
        Error::Argument { .. },
        "`x`",
        "raw address"
    );
    assert_error!(
        shift.launch(Launch::new(1, 64), args![&memory.x, &memory.y, 0.5f32]),
        Error::Argument { .. },
        "`by`"
    );
    assert_error!(
        shift.launch(Launch::new(1, 2000), args![&memory.x, &memory.y, 0]),
        Error::InvalidLaunch { .. },
        "`shift`"
    );
    Ok(())
}

fn data_cannot_steer_a_kernel_out_of_its_memory(gpu: Gpu) -> Result<()> {
    let memory = Memory::new(&gpu)?;
    for (entry, fine, wild, line) in
        [("walk", 32, 33, 14), ("arrays", 1, 0, 24), ("skewed", 8, 6, 30), ("seek", 63, 99, 35)]
    {
        let kernel = checked(&gpu, entry)?;
        assert_error!(memory.run(&kernel, wild)?, Error::Fault { .. }, &format!("untrusted.cu:{line} "));
        memory.y.fill(0)?;
        let wanted = [("walk", 32), ("arrays", 13), ("skewed", 2), ("seek", 63)];
        assert!(wanted.contains(&(entry, memory.run(&kernel, fine)??[63])), "{entry}");
    }
    let scatter = checked(&gpu, "scatter")?;
    assert_eq!(memory.run(&scatter, 0)??, [7; 64]);
    for index in [-1, 64, 1 << 30, i32::MIN] {
        memory.x.slice(5..6)?.write(&[index])?;
        memory.y.fill(0)?;
        assert_error!(memory.run(&scatter, 0)?, Error::Fault { .. }, "untrusted.cu:9 ");
        assert_eq!(memory.y.to_vec()?[4..7], [7, 0, 7]);
    }
    Ok(())
}

fn variables_assertions_and_graphs_work(gpu: Gpu) -> Result<()> {
    let filter = checked(&gpu, "filter")?;
    let memory = Memory::new(&gpu)?;
    filter.symbol::<i32>("taps")?.slice(..1)?.write(&[11])?;
    assert_error!(filter.symbol::<f32>("taps"), Error::InvalidView(_));
    assert_error!(memory.run(&filter, 0)?, Error::Fault { sticky: false, .. }, "count != 0");
    assert_eq!(memory.run(&filter, 4)??, [19; 64]);

    // An input can change, so nothing may be proven from its first value.
    let count = Input::new(1);
    let builder = gpu.graph();
    filter.launch_on(&builder, Launch::new(1, 64), args![&memory.x, &memory.y, count])?;
    let graph = builder.finish()?;
    // SAFETY: a checked kernel is safe with any value.
    let set = |value| unsafe { graph.set(&count, value) };
    set(5)?;
    graph.replay()?;
    assert_error!(gpu.sync(), Error::Fault { .. }, "read of `taps`", "untrusted.cu:42");
    set(1)?;
    graph.replay()?;
    assert_eq!(memory.y.to_vec()?, [50; 64]);
    Ok(())
}

fn a_written_buffer_cannot_be_declared_as_read(gpu: Gpu) -> Result<()> {
    // Neither parameter's type says what the kernel does with it.
    let text = "__global__ void k(int* from, const int* to) { *(int*)to = from[5]; }";
    let kernel = gpu.compile_checked(text, "k")?;
    let Memory { x, y, .. } = Memory::new(&gpu)?;
    let shape = Launch::new(1, 1);
    assert_error!(kernel.launch(shape, args![&x, Reads(&y)]), Error::Argument { .. }, "`to`", "`Reads`");
    assert_error!(kernel.launch_on(&gpu.graph(), shape, args![&x, Reads(&y)]), Error::Argument { .. }, "`to`");
    assert_eq!(y.to_vec()?[0], -1);
    kernel.launch(shape, args![Reads(&x), Writes(&y)])?;
    assert_eq!(y.to_vec()?[0], 5);
    Ok(())
}

fn what_cannot_be_made_safe_is_refused(gpu: Gpu) -> Result<()> {
    let refusals = [
        ("follows", "follow a pointer"),
        ("forges", "made of a number"),
        ("hides", "inside a struct"),
        ("prints", "printf"),
        ("spins", "endless"),
    ];
    for (line, (entry, cause)) in (46..).zip(refusals) {
        assert_error!(checked(&gpu, entry), Error::Compile { .. }, cause, &format!("untrusted.cu:{line}:"));
    }
    Ok(())
}
