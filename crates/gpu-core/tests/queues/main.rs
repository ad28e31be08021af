//! The ordering of streams and graphs, on a simulated device. No real one but a GPU has several queues.

mod simulator;

use fastrand::Rng;
use gpu_core::internal::lock;
use gpu_core::{Error, GpuBuffer, Result, Stream};

use self::simulator::Simulator;

const BUFFERS: usize = 12;
/// Large enough for temporaries to share.
const BYTES: usize = 4096;
const PART: usize = BYTES / 4;

/// A copy or a fill of quarters of the buffers, which are numbered on through all of them.
#[derive(Clone, Copy)]
enum Call {
    Fill { to: usize, value: u8 },
    Copy { to: usize, from: usize, through_scratch: bool },
}

impl Call {
    fn random(random: &mut Rng) -> Self {
        let to = random.usize(..4 * BUFFERS);
        let from = random.usize(..4 * BUFFERS);
        match to == from || random.u8(..3) == 0 {
            true => Self::Fill { to, value: random.u8(..) },
            false => Self::Copy { to, from, through_scratch: random.bool() },
        }
    }

    fn queue(self, stream: &Stream, buffers: &[GpuBuffer]) -> Result<()> {
        let part = |index: usize| buffers[index / 4].slice(index % 4 * PART..(index % 4 + 1) * PART);
        match self {
            Self::Fill { to, value } => stream.fill(&part(to)?, value),
            Self::Copy { to, from, through_scratch: false } => stream.copy(&part(to)?, &part(from)?),
            Self::Copy { to, from, .. } => {
                let scratch = stream.scratch(BYTES)?.slice(..PART)?;
                stream.copy(&scratch, &part(from)?)?;
                stream.copy(&part(to)?, &scratch)
            }
        }
    }

    fn apply(self, model: &mut [u8]) {
        match self {
            Self::Fill { to, value } => model[to] = value,
            Self::Copy { to, from, .. } => model[to] = model[from],
        }
    }
}

fn agrees_with_a_model(seed: u64) -> Result<()> {
    let (gpu, _) = Simulator::open(seed);
    let mut random = Rng::with_seed(seed);
    let mut model = [0; 4 * BUFFERS];
    let mut streams = [gpu.default_stream(), gpu.new_stream()?, gpu.new_stream()?, gpu.new_stream()?];
    let mut buffers = (0..BUFFERS).map(|_| gpu.zeros(BYTES)).collect::<Result<Vec<_>>>()?;
    for _ in 0..400 {
        let stream = streams[random.usize(..4)].clone();
        let index = random.usize(..BUFFERS);
        let quarters = 4 * index..4 * index + 4;
        match random.u8(..40) {
            0..3 => {
                let found = buffers[index].to_vec()?;
                assert!(
                    found.chunks(PART).zip(&model[quarters]).all(|(part, &value)| part == [value; PART]),
                    "seed {seed}"
                );
            }
            3..6 => {
                buffers[index] = if random.bool() { stream.zeros(BYTES) } else { gpu.upload(&[0; BYTES]) }?;
                model[quarters].fill(0);
            }
            6 => buffers[index].write(&[7; BYTES]).map(|()| model[quarters].fill(7))?,
            7 => streams[random.usize(1..4)] = gpu.new_stream()?,
            8 => streams[random.usize(..4)].wait_for(&stream.record()?)?,
            9 if seed.is_multiple_of(4) => drop(buffers[index].address()?),
            10..12 => {
                let calls = [(); 24].map(|()| Call::random(&mut random));
                let builder = gpu.graph();
                for call in &calls {
                    call.queue(&builder, &buffers)?;
                }
                let graph = builder.finish()?;
                for stream in [&stream, &streams[random.usize(..4)]] {
                    stream.replay(&graph)?;
                    for call in &calls {
                        call.apply(&mut model);
                    }
                }
            }
            _ => {
                let call = Call::random(&mut random);
                call.queue(&stream, &buffers).map(|()| call.apply(&mut model))?;
            }
        }
    }
    drop(buffers);
    gpu.trim();
    gpu.sync()?;
    assert_eq!((gpu.stats().live_bytes, gpu.stats().pooled_bytes), (0, 0));
    Ok(())
}

#[test]
fn streams_and_graphs_agree_with_a_model_however_the_device_orders_them() -> Result<()> {
    (0..40).try_for_each(agrees_with_a_model)
}

#[test]
fn streams_that_only_read_what_they_share_never_wait_for_each_other() -> Result<()> {
    let (gpu, simulator) = Simulator::open(0);
    let weights = gpu.upload(&[1u8; 64])?;
    let streams = [gpu.new_stream()?, gpu.new_stream()?];
    for stream in streams.iter().cycle().take(10) {
        stream.copy(&stream.zeros(64)?, &weights)?;
    }
    assert_eq!(lock(&simulator.0).joins, 0);
    weights.fill(2)?;
    assert_eq!(lock(&simulator.0).joins, 2);
    Ok(())
}

#[test]
fn an_error_in_a_release_comes_at_the_next_call_and_only_then() -> Result<()> {
    let (gpu, simulator) = Simulator::open(0);
    let kept = gpu.upload(&[1u8])?;
    lock(&simulator.0).fails_to_free = true;
    let calls: [&dyn Fn() -> Result<()>; 3] = [&|| kept.fill(2), &|| gpu.sync(), &|| gpu.scratch::<u8>(1).map(drop)];
    for call in calls {
        drop(gpu.upload(&[0u8; 64 << 10])?);
        assert!(matches!(call(), Err(Error::System(message)) if message.contains("could not free")));
        call()?;
    }
    Ok(())
}
