use anyhow::Result;
use gpu::{Error, Gpu, GpuBuffer, Graph};

use super::{Mix, mix};
use crate::{ALL, assert_error, tests};

tests! {
    ALL => a_capture_replays_as_the_code_would_run;
    ALL => other_threads_and_drops_do_not_disturb_a_capture;
    ALL => a_capture_refuses_to_take_its_work_for_done;
}

pub fn capture(gpu: &Gpu, work: impl FnOnce() -> gpu::Result<()>) -> gpu::Result<Graph> {
    // SAFETY: no kernel's indices depend on what its buffers hold.
    unsafe { gpu.capture(work) }
}

/// Knows nothing of graphs: it allocates, uploads, changes what it uploaded, and uses two streams.
fn layer(mix: &Mix, x: &GpuBuffer<u32>) -> gpu::Result<GpuBuffer<u32>> {
    let gpu = x.gpu();
    let len = x.len();
    let bias = gpu.upload(&vec![2; len])?;
    let sum = gpu.zeros(len)?;
    let out = gpu.zeros(len)?;
    mix.queue(&gpu.new_stream()?, &bias, &bias, x, &0u32)?;
    mix.queue(&gpu.default_stream(), &sum, &sum, &bias, &1u32)?;
    out.copy_from(&sum).map(|()| out)
}

fn a_capture_replays_as_the_code_would_run(gpu: Gpu) -> Result<()> {
    let mix = mix(&gpu)?;
    let x = gpu.zeros(2048)?;
    let mut out = None;
    let twice = || layer(&mix, &layer(&mix, &x)?);
    let graph = capture(&gpu, || twice().map(|result| out = Some(result)))?;
    assert!(graph.memory_plan().planned_bytes() < graph.memory_plan().temporary_bytes());
    for value in [1, 5] {
        x.fill(value)?;
        graph.replay()?;
        assert_eq!(out.as_ref().map(GpuBuffer::to_vec).transpose()?, Some(twice()?.to_vec()?));
    }
    assert_eq!(twice()?.to_vec()?, [3931; 2048]);
    Ok(())
}

fn other_threads_and_drops_do_not_disturb_a_capture(gpu: Gpu) -> Result<()> {
    let x = gpu.upload(&[1])?;
    let theirs = gpu.upload(&[1])?;
    let graph = capture(&gpu, || {
        let mix = mix(&gpu)?;
        let dropped = gpu.upload(&[2])?;
        mix.queue(&gpu.default_stream(), &x, &x, &dropped, &0u32)?;
        let meanwhile = || {
            drop(dropped);
            gpu.trim();
            mix.queue(&gpu.default_stream(), &theirs, &theirs, &x, &0u32)?;
            gpu.sync().and_then(|()| theirs.to_vec())
        };
        assert_eq!(std::thread::scope(|scope| scope.spawn(meanwhile).join()).expect("it panicked")?, [8]);
        Ok(())
    })?;
    graph.replay()?;
    assert_eq!((x.to_vec()?, theirs.to_vec()?), (vec![13], vec![8]));
    Ok(())
}

fn a_capture_refuses_to_take_its_work_for_done(gpu: Gpu) -> Result<()> {
    let x = gpu.zeros::<u32>(1)?;
    let unrelated = gpu.upload(&[4])?;
    let failed = capture(&gpu, || {
        x.fill(1)?;
        assert_eq!(unrelated.to_vec()?, [4]);
        assert_error!(x.to_vec(), Error::Graph(_), "has not run");
        assert_error!(x.write(&[2]), Error::Graph(_), "has not run");
        assert_error!(x.upload_from(vec![2].into()), Error::Graph(_), "host");
        assert_error!(gpu.default_stream().record(), Error::Graph(_), "event");
        gpu.sync()
    });
    assert_error!(failed, Error::Graph(_), "cannot wait");
    assert_eq!(x.to_vec()?, [0]);
    let panicked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        capture(&gpu, || std::panic::resume_unwind(Box::new(())))
    }));
    assert!(panicked.is_err() && !gpu.default_stream().is_recording());
    Ok(())
}
