//! What it costs to launch a kernel that does nothing, alone and in a graph.

use anyhow::{Result, ensure};
use gpu::{GpuBuffer, GpuKernel, Input, KernelArg, Launch, Source, Stream};

use super::{Row, Setup, Work};

const LAUNCHES: usize = 1000;

/// Each side ends a run of launches with one that counts, so a run that was cut short shows.
pub(super) trait Launcher {
    fn launch(&self, count: usize) -> Result<()>;
    /// Replays `LAUNCHES` launches, each of which waits for the last.
    fn replay(&self) -> Result<()>;
    fn sync(&self) -> Result<()>;
}

struct Tally {
    kernel: GpuKernel,
    total: GpuBuffer<i32>,
}

impl Tally {
    fn new(setup: &Setup) -> Result<Self> {
        // SAFETY: the source is our own.
        Ok(Self { kernel: unsafe { setup.gpu.compile(source(), "tally") }?, total: setup.gpu.zeros(1)? })
    }

    fn queue(&self, stream: &Stream, count: usize, last_step: &dyn KernelArg) -> gpu::Result<()> {
        // SAFETY: the kernel touches one element.
        let launch =
            |step: &dyn KernelArg| unsafe { stream.launch(&self.kernel, Launch::new(1, 32), &[&self.total, step]) };
        (1..count).try_for_each(|_| launch(&0)).and_then(|()| launch(last_step))
    }
}

pub(super) fn source() -> Source {
    Source::new(include_str!("../../../kernels/tally.cu")).named("tally.cu")
}

/// The bare driver, on CUDA.
#[cfg_attr(not(feature = "cuda"), expect(unused_variables, reason = "no other backend has a peer"))]
fn peer(setup: &Setup, total: &GpuBuffer<i32>) -> Result<Option<Box<dyn Launcher>>> {
    #[cfg(feature = "cuda")]
    if setup.gpu.info().backend == gpu::Backend::Cuda {
        return Ok(Some(Box::new(super::driver::BareLauncher::new(total, LAUNCHES)?)));
    }
    Ok(None)
}

/// Races our run with the peer's, each followed by a wait, and checks that both counted every one.
fn race(
    setup: &Setup,
    rounds: usize,
    tally: &Tally,
    ours: Work<'_>,
    theirs: impl Fn(&dyn Launcher) -> Result<()>,
) -> Result<(f64, Option<f64>)> {
    let their_total = setup.gpu.upload(&[0])?;
    let mut runs = 0;
    let peer = peer(setup, &their_total)?;
    tally.total.write(&[0])?;
    let mut our_turn = || {
        runs += 1;
        ours().and_then(|()| Ok(setup.gpu.sync()?))
    };
    let mut their_turn = peer.as_deref().map(|peer| || theirs(peer).and_then(|()| peer.sync()));
    let times = setup.race(rounds, &mut our_turn, their_turn.as_mut().map(|turn| turn as Work<'_>))?;
    ensure!(
        tally.total.to_vec()? == [runs] && (peer.is_none() || their_total.to_vec()? == [runs]),
        "some launches did not run"
    );
    Ok(times)
}

pub(super) fn launch(setup: &Setup) -> Result<Vec<Row>> {
    let tally = Tally::new(setup)?;
    let stream = setup.gpu.default_stream();
    let row = |measure: &str, count: usize, rounds| {
        let (ours, theirs) =
            race(setup, rounds, &tally, &mut || Ok(tally.queue(&stream, count, &1)?), |peer| peer.launch(count))?;
        anyhow::Ok(Row::new(measure, ours).beside("cuLaunchKernel", theirs))
    };
    Ok(vec![row("1 launch and a wait", 1, 2000)?, row("1000 launches and a wait", LAUNCHES, 100)?])
}

pub(super) fn graph(setup: &Setup) -> Result<Vec<Row>> {
    let tally = Tally::new(setup)?;
    let step = Input::new(1);
    let record = || {
        let builder = setup.gpu.graph();
        tally.queue(&builder, LAUNCHES, &step).and_then(|()| builder.finish())
    };
    let graph = record()?;
    let (replay, theirs) = race(setup, 100, &tally, &mut || Ok(graph.replay()?), |peer| peer.replay())?;
    // SAFETY: the step is no index.
    let mut update = || Ok(unsafe { graph.set(&step, 1) }.and_then(|()| graph.replay())?);
    let (updated, unchanged) = race(setup, 100, &tally, &mut update, |peer| peer.replay())?;
    let (recorded, _) = setup.race(10, &mut || Ok(record().map(drop)?), None)?;
    Ok(vec![
        Row::new("1000 launches, replayed, and a wait", replay).beside("cuGraphLaunch", theirs),
        Row::new("the same with a new input each time", updated).beside("cuGraphLaunch", unchanged),
        Row::new("recording and finishing that graph", recorded),
    ])
}
