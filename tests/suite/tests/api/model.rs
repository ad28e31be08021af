//! Eight threads make random calls on shared buffers and graphs, and a plain model says what each buffer holds.
//!
//! A thread locks the models of a call's buffers while it queues the call, and never waits for the device
//! to do it. So the models give the order, and only the runtime keeps the streams to it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use gpu::{Backend, Error, Gpu, GpuBuffer, Graph, Input, Launch, Stream, args};

use crate::graphs::{Mix, mix, mixed};
use crate::memory::{is_bare, settles};
use crate::{ALL, streams, tests};

tests! {
    ALL => random_calls_agree_with_a_host_model in [];
}

const THREADS: u64 = 8;

/// An allocation's elements, or `None` once it is released.
type Model = Arc<Mutex<Option<Vec<u32>>>>;

#[derive(Clone)]
struct View {
    buffer: GpuBuffer<u32>,
    model: Model,
    start: usize,
}

/// `step = mix(input, input, salt)`, and then `rounds` times `output = mix(output, step, 1)`.
struct Recorded {
    graph: Graph,
    salt: (Input<u32>, u32),
    rounds: u32,
    recorded_input: GpuBuffer<u32>,
    input: View,
    output: View,
}

struct World {
    gpu: Gpu,
    mix: Mix,
    views: [Mutex<Option<View>>; 32],
    graphs: [Mutex<Option<Recorded>>; 8],
}

/// The models of one call, locked in a fixed order.
struct Locked<'a>(BTreeMap<usize, MutexGuard<'a, Option<Vec<u32>>>>);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("another thread failed")
}

impl View {
    fn key(&self) -> usize {
        Arc::as_ptr(&self.model).addr()
    }

    /// Any `len` of its elements, or `None` if it was released.
    fn part(&self, random: &mut Rng, len: usize) -> Option<Self> {
        let skipped = random.usize(..=self.buffer.len() - len);
        Some(Self {
            buffer: self.buffer.slice(skipped..skipped + len).ok()?,
            model: self.model.clone(),
            start: self.start + skipped,
        })
    }
}

impl<'a> Locked<'a> {
    fn new(views: &[&'a View]) -> Self {
        let models: BTreeMap<_, _> = views.iter().map(|view| (view.key(), &view.model)).collect();
        Self(models.into_iter().map(|(key, model)| (key, lock(model))).collect())
    }

    fn elements(&mut self, view: &View) -> &mut [u32] {
        let model = self.0.get_mut(&view.key()).and_then(|model| model.as_mut()).expect("it is locked and live");
        &mut model[view.start..][..view.buffer.len()]
    }

    /// A call has to fail if, and only if, one of its buffers was released.
    fn outcome<T>(&self, result: gpu::Result<T>) -> Result<Option<T>> {
        if self.0.values().all(|model| model.is_some()) {
            return Ok(Some(result?));
        }
        ensure!(result.is_err_and(|error| error.to_string().contains("released")), "a released buffer was used");
        Ok(None)
    }

    fn mix(&mut self, out: &View, a: &[u32], b: &[u32], salt: u32) {
        for (out, (&a, &b)) in self.elements(out).iter_mut().zip(a.iter().zip(b)) {
            *out = mixed(a, b, salt);
        }
    }
}

struct Caller<'a> {
    world: &'a World,
    random: Rng,
    streams: [Stream; 3],
}

impl Caller<'_> {
    fn stream(&mut self) -> Stream {
        self.streams[self.random.usize(..3)].clone()
    }

    fn slot<'a, T>(&mut self, slots: &'a [Mutex<T>]) -> MutexGuard<'a, T> {
        lock(&slots[self.random.usize(..slots.len())])
    }

    /// Views of one length. Those of one allocation are the same view, since a kernel's threads would race otherwise.
    fn views<const N: usize>(&mut self) -> Option<[View; N]> {
        let whole: Vec<_> = (0..N).map(|_| self.slot(&self.world.views).clone()).collect::<Option<_>>()?;
        let len = self.random.usize(1..=whole.iter().map(|view| view.buffer.len()).min()?);
        let mut parts: Vec<View> = Vec::new();
        for view in whole {
            let same = parts.iter().find(|part| part.key() == view.key()).cloned();
            parts.push(same.or_else(|| view.part(&mut self.random, len))?);
        }
        parts.try_into().ok()
    }

    fn call(&mut self) -> Result<()> {
        let world = self.world;
        let stream = self.stream();
        let value = self.random.u32(..);
        let Some([a, b, c]) = self.views().filter(|_| self.random.u8(..100) >= 12) else {
            return self.allocate(&stream, value);
        };
        match self.random.u8(..100) {
            0..30 => {
                let mut models = Locked::new(&[&a, &b, &c]);
                if models.outcome(world.mix.queue(&stream, &a.buffer, &b.buffer, &c.buffer, &value))?.is_some() {
                    let b = models.elements(&b).to_vec();
                    let c = models.elements(&c).to_vec();
                    models.mix(&a, &b, &c, value);
                }
            }
            30..42 if a.key() != b.key() => {
                let mut models = Locked::new(&[&a, &b]);
                if models.outcome(stream.copy(&a.buffer, &b.buffer))?.is_some() {
                    let copied = models.elements(&b).to_vec();
                    models.elements(&a).copy_from_slice(&copied);
                }
            }
            30..52 => self.overwrite(&stream, &a, value)?,
            52..62 => self.check(&stream, &a)?,
            62..66 => *self.slot(&world.views) = Some(a),
            66..68 => *self.slot(&world.views) = None,
            68 => {
                let mut model = lock(&a.model);
                a.buffer.release()?;
                *model = None;
            }
            69..72 => self.record(a, b)?,
            72..90 => self.replay(&stream, value)?,
            90..95 => self.fail(&stream, &a)?,
            95..97 => self.stream().wait_for(&stream.record()?)?,
            97 => self.streams[self.random.usize(1..3)] = world.gpu.new_stream()?,
            98 => *self.slot(&world.graphs) = None,
            _ if value.is_multiple_of(2) => world.gpu.trim(),
            _ => stream.sync()?,
        }
        Ok(())
    }

    fn allocate(&mut self, stream: &Stream, value: u32) -> Result<()> {
        let len = if self.random.u8(..8) == 0 { self.random.usize(1..20_000) } else { self.random.usize(1..2000) };
        let elements = vec![if value.is_multiple_of(3) { 0 } else { value }; len];
        let buffer = match value % 3 {
            0 => stream.zeros(len)?,
            1 => self.world.gpu.upload(&elements)?,
            _ => stream.scratch(len).and_then(|buffer| self.stream().fill(&buffer, value).map(|()| buffer))?,
        };
        *self.slot(&self.world.views) = Some(View { buffer, model: Arc::new(Mutex::new(Some(elements))), start: 0 });
        Ok(())
    }

    fn overwrite(&mut self, stream: &Stream, view: &View, value: u32) -> Result<()> {
        let mut models = Locked::new(&[view]);
        let elements = vec![value; view.buffer.len()];
        let result = match value % 4 {
            0 => view.buffer.write(&elements),
            1 => stream.upload_from(&view.buffer, elements.into()).map(drop).map_err(Error::from),
            _ => stream.fill(&view.buffer, value),
        };
        models.outcome(result)?.inspect(|()| models.elements(view).fill(value));
        Ok(())
    }

    fn check(&mut self, stream: &Stream, view: &View) -> Result<()> {
        let mut models = Locked::new(&[view]);
        let result = match self.random.bool() {
            true => view.buffer.to_vec(),
            false => stream
                .download_into(&view.buffer, vec![0; view.buffer.len()].into())
                .map_err(Error::from)
                .and_then(|transfer| Ok(transfer.wait()?.into_vec())),
        };
        ensure!(
            models.outcome(result)?.is_none_or(|found| found == models.elements(view)),
            "a buffer differs from its model"
        );
        Ok(())
    }

    fn record(&mut self, input: View, output: View) -> Result<()> {
        let World { gpu, mix, .. } = self.world;
        let salt = Input::new(0);
        let rounds = self.random.u32(1..4);
        let work = |stream: &Stream| {
            let step = stream.scratch(input.buffer.len())?;
            mix.queue(stream, &step, &input.buffer, &input.buffer, &salt)?;
            let round = |stream: &Stream| mix.queue(stream, &output.buffer, &output.buffer, &step, &1u32);
            if rounds == 1 { round(stream) } else { stream.repeat_while(&stream.scalar(1)?, rounds, round) }
        };
        if input.key() == output.key() {
            return Ok(());
        }
        let models = Locked::new(&[&input, &output]);
        let builder = gpu.graph();
        let recorded = if self.random.bool() {
            work(&builder)
        } else {
            // SAFETY: the kernel's indices do not depend on its buffers.
            unsafe { builder.capture(|| work(&gpu.default_stream())) }
        };
        let Some(graph) = models.outcome(recorded.and_then(|()| builder.finish()))? else { return Ok(()) };
        drop(models);
        *self.slot(&self.world.graphs) =
            Some(Recorded { graph, salt: (salt, 0), rounds, recorded_input: input.buffer.clone(), input, output });
        Ok(())
    }

    fn replay(&mut self, stream: &Stream, value: u32) -> Result<()> {
        let mut slot = self.slot(&self.world.graphs);
        let Some(Recorded { graph, salt, rounds, recorded_input, input, output }) = &mut *slot else { return Ok(()) };
        let len = input.buffer.len();
        let other = self.slot(&self.world.views).clone();
        let other = other
            .filter(|other| value.is_multiple_of(4) && other.buffer.len() >= len)
            .and_then(|other| other.part(&mut self.random, len));
        // SAFETY: the input is only read, into a temporary, and the salt is no index.
        unsafe {
            if let Some(other) = other
                && Locked::new(&[&other]).outcome(graph.rebind(recorded_input, &other.buffer))?.is_some()
            {
                *input = other;
            }
            if value % 4 == 1 && Locked::new(&[input]).outcome(graph.set(&salt.0, value))?.is_some() {
                salt.1 = value;
            }
        }
        let mut models = Locked::new(&[input, output]);
        if models.outcome(stream.replay(graph))?.is_some() {
            let step: Vec<_> = models.elements(input).iter().map(|&x| mixed(x, x, salt.1)).collect();
            for _ in 0..*rounds {
                let before = models.elements(output).to_vec();
                models.mix(output, &before, &step, 1);
            }
        }
        Ok(())
    }

    /// Each of these is refused part of the way through, and must change nothing.
    fn fail(&mut self, stream: &Stream, view: &View) -> Result<()> {
        let World { gpu, mix, .. } = self.world;
        let buffer = &view.buffer;
        let result = match self.random.u8(..6) {
            0 => mix.queue(stream, buffer, buffer, buffer, &1f64),
            1 => streams::launch(stream, &mix.0, Launch::new(1, 4096), args![buffer, buffer, buffer, 0u32, 1]),
            2 => buffer.write(&[]),
            3 => buffer.slice(..=buffer.len()).map(drop),
            4 => stream.scratch::<u8>(1 << 50).map(drop),
            _ => stream.when(&gpu.upload(&[1])?, |body| body.fill(buffer, 0).and_then(|()| body.sync())),
        };
        ensure!(result.is_err(), "a wrong call succeeded");
        Ok(())
    }
}

fn random_calls_agree_with_a_host_model(gpu: Gpu) -> Result<()> {
    let usual_calls: u64 = if gpu.info().backend == Backend::Wgsl { 2400 } else { 8000 };
    let calls = std::env::var("GPU_TEST_CALLS").map_or(Ok(usual_calls), |text| text.parse())?;
    let seed = gpu_suite::seed();
    gpu.set_pool_limit(1 << 20);
    let world = World { mix: mix(&gpu)?, gpu: gpu.clone(), views: Default::default(), graphs: Default::default() };
    let caller = |thread: u64| {
        let streams = [gpu.default_stream(), gpu.new_stream()?, gpu.new_stream()?];
        anyhow::Ok(Caller { world: &world, random: Rng::with_seed(seed * THREADS + thread), streams })
    };
    let run = |thread: u64| {
        let mut caller = caller(thread)?;
        (0..calls / THREADS).try_for_each(|call| {
            caller.call().with_context(|| format!("call {call} of thread {thread}, with seed {seed}"))
        })
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|thread| scope.spawn(move || run(thread))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("a thread panicked"))
    })?;
    for view in world.views.iter().filter_map(|slot| lock(slot).clone()) {
        caller(0)?.check(&gpu.default_stream(), &view)?;
    }
    world.mix.0.module().release()?;
    drop(world);
    gpu.sync()?;
    gpu.trim();
    settles(&gpu, is_bare)
}
