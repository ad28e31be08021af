use anyhow::Result;
use gpu::{Arithmetic, Backend, Comparison, Error, Gpu, GpuBuffer, Launch, Stream, args};

use super::{mix, mixed};
use crate::{ALL, assert_error, compile, source, tests};

tests! {
    ALL => a_condition_turns_off_every_kind_of_node;
    ALL => loops_end_by_their_flag_or_their_limit;
    ALL => nested_bodies_count_collatz_steps;
    ALL => a_temporary_carries_its_value_round_a_loop;
    ALL => an_indirect_launch_reads_its_grid;
    ALL => a_flag_fails_the_next_wait_and_spares_the_device;
    ALL => a_body_that_fails_leaves_nothing_behind;
    ALL => a_buffer_born_in_a_body_that_does_not_run_is_initialised;
    &[Backend::Wgsl] => failures_and_handwritten_shaders_obey_conditions;
}

fn a_condition_turns_off_every_kind_of_node(gpu: Gpu) -> Result<()> {
    let mix = mix(&gpu)?;
    let x = gpu.zeros::<u32>(300)?;
    let builder = gpu.graph();
    let flag = builder.scalar(0)?;
    let ones = gpu.upload(&[1; 300])?;
    let at = |index| x.slice(index..=index);
    let then = |body: &Stream| {
        body.copy(&x.slice(70..)?, &ones.slice(65..295)?)?;
        body.fill(&at(0)?, 0)?;
        body.fill(&at(1)?.bytes().slice(1..3)?, 1)?;
        body.copy(&at(2)?, &at(0)?)?;
        mix.queue(body, &at(3)?, &ones, &ones, &0u32)?;
        body.calculate(&at(4)?, &at(4)?, Arithmetic::Add, &flag)?;
        body.fill(&flag, 0)
    };
    builder.when_else(&flag, then, |body| body.fill(&at(5)?, 6))?;
    let graph = builder.finish()?;
    for (value, head, tail) in
        [(2, [0, 0x10109, 0, 8, 11, 9], 1), (0, [9, 9, 9, 9, 9, 6], 9), (1, [0, 0x10109, 0, 8, 10, 9], 1)]
    {
        x.fill(9)?;
        flag.write(&[value])?;
        graph.replay()?;
        assert_eq!(x.to_vec()?, [&head[..], &[9; 64], &[tail; 230]].concat(), "with the flag at {value}");
    }
    Ok(())
}

fn a_buffer_born_in_a_body_that_does_not_run_is_initialised(gpu: Gpu) -> Result<()> {
    const LEN: usize = 2048;
    let never = gpu.zeros::<u32>(1)?;
    for way in ["a false condition", "a loop of no rounds", "a limit of 0", "a body that fails"] {
        let zeros_seen = gpu.zeros::<u32>(LEN)?;
        let upload_seen = gpu.zeros::<u32>(LEN)?;
        let builder = gpu.graph();
        let record = || {
            // These leave other values in the blocks that later temporaries would share.
            let earlier = [builder.scratch::<u32>(LEN)?, builder.scratch::<u32>(LEN)?];
            builder.fill(&earlier[0], 0xbad)?;
            builder.copy(&earlier[1], &earlier[0])?;

            let mut born = None;
            let body = |body: &Stream| {
                born = Some((body.zeros::<u32>(LEN)?, gpu.upload(&[7u32; LEN])?));
                if way == "a body that fails" { Err(Error::ReadOnly) } else { Ok(()) }
            };
            match way {
                "a false condition" => builder.when(&never, body)?,
                "a loop of no rounds" => builder.repeat_while(&never, 3, body)?,
                "a limit of 0" => builder.repeat_while(&never, 0, body)?,
                _ => assert_error!(builder.when(&never, body), Error::ReadOnly),
            }
            let (zeros, uploaded) = born.expect("a body is always recorded");
            builder.copy(&zeros_seen, &zeros)?;
            builder.copy(&upload_seen, &uploaded)
        };
        // SAFETY: it launches no kernel.
        unsafe { builder.capture(record) }?;
        builder.finish()?.replay()?;
        assert!(zeros_seen.to_vec()? == [0; LEN], "the zeros, after {way}");
        assert!(upload_seen.to_vec()? == [7; LEN], "the upload, after {way}");
    }
    Ok(())
}

/// Counts up to `target`, in at most `limit` rounds.
fn count(stream: &Stream, rounds: &GpuBuffer<u32>, target: &GpuBuffer<u32>, limit: u32) -> gpu::Result<()> {
    let goes_on = stream.scalar(0)?;
    let one = stream.scalar(1)?;
    stream.fill(rounds, 0)?;
    stream.compare(&goes_on, rounds, Comparison::Less, target)?;
    stream.repeat_while(&goes_on, limit, |body| {
        body.calculate(rounds, rounds, Arithmetic::Add, &one)?;
        body.compare(&goes_on, rounds, Comparison::Less, target)
    })
}

fn loops_end_by_their_flag_or_their_limit(gpu: Gpu) -> Result<()> {
    let rounds = gpu.zeros(1)?;
    let target = gpu.zeros(1)?;
    for limit in [0, 1, 20, u32::MAX] {
        let builder = gpu.graph();
        count(&builder, &rounds, &target, limit)?;
        let graph = builder.finish()?;
        for wanted in [0, 300, 1, 20] {
            target.fill(wanted)?;
            graph.replay()?;
            assert_eq!(rounds.to_vec()?, [wanted.min(limit)], "with a limit of {limit}");
        }
    }
    // Outside a graph it runs at once.
    count(&gpu.new_stream()?, &rounds, &target, 7)?;
    assert_eq!(rounds.to_vec()?, [7]);
    Ok(())
}

fn nested_bodies_count_collatz_steps(gpu: Gpu) -> Result<()> {
    use Arithmetic::{Add, Div, Mul, Sub};
    let builder = gpu.graph();
    let [one, two, three, start, n, is_odd, goes_on, steps] =
        [1, 2, 3, 6, 0, 0, 0, 0].map(|value: u32| builder.scalar(value).expect("a scalar"));
    builder.repeat_while(&start, 6, |each| {
        each.copy(&n, &start)?;
        each.compare(&goes_on, &n, Comparison::Greater, &one)?;
        each.repeat_while(&goes_on, 10, |step| {
            step.calculate(&is_odd, &n, Div, &two)?;
            step.calculate(&is_odd, &is_odd, Mul, &two)?;
            step.calculate(&is_odd, &n, Sub, &is_odd)?;
            let triple =
                |odd: &Stream| odd.calculate(&n, &n, Mul, &three).and_then(|()| odd.calculate(&n, &n, Add, &one));
            step.when_else(&is_odd, triple, |even| even.calculate(&n, &n, Div, &two))?;
            step.calculate(&steps, &steps, Add, &one)?;
            step.compare(&goes_on, &n, Comparison::NotEqual, &one)
        })?;
        each.calculate(&start, &start, Sub, &one)
    })?;
    let graph = builder.finish()?;
    graph.replay()?;
    assert_eq!(steps.to_vec()?, [1 + 7 + 2 + 5 + 8]);
    start.write(&[3])?;
    graph.replay()?;
    assert_eq!(steps.to_vec()?, [23 + 1 + 7]);
    assert_eq!(graph.memory_plan().arena_bytes(), 8 * 12);
    assert_eq!(graph.to_dot().matches("subgraph").count(), 4);
    Ok(())
}

fn a_temporary_carries_its_value_round_a_loop(gpu: Gpu) -> Result<()> {
    let mix = mix(&gpu)?;
    let len = 2048;
    let builder = gpu.graph();
    let x = gpu.zeros(len)?;
    let carried = builder.scratch(len)?;
    builder.fill(&carried, 1)?;
    builder.repeat_while(&builder.scalar(1)?, 3, |body| {
        mix.queue(body, &x, &x, &carried, &0u32)?;
        for value in [2, 3] {
            let own = body.scratch(len)?;
            body.fill(&own, value)?;
            mix.queue(body, &x, &x, &own, &0u32)?;
        }
        Ok(())
    })?;
    let graph = builder.finish()?;
    graph.replay()?;
    assert_eq!(x.to_vec()?, vec![[1, 2, 3].repeat(3).into_iter().fold(0, |x, other| mixed(x, other, 0)); len]);
    assert_eq!(graph.memory_plan().planned_bytes(), 2 * 4 * len);
    Ok(())
}

fn launch_census(stream: &Stream, largest: [u32; 3], blocks: &GpuBuffer<u32>, out: &GpuBuffer<u32>) -> gpu::Result<()> {
    let census = compile(stream.gpu(), source("graphs.cu")?, "census")?;
    stream.fill(out, 0)?;
    // SAFETY: with any grid it touches five words.
    unsafe { stream.launch_indirect(&census, Launch::new(largest, 1), blocks, args![out]) }
}

fn an_indirect_launch_reads_its_grid(gpu: Gpu) -> Result<()> {
    let census = |[x, y, z]: [u32; 3]| {
        let count = u64::from(x * y * z);
        if count == 0 { [0; 5] } else { [count as u32, (count * u64::from(x + y + z - 3) / 2) as u32, x, y, z] }
    };
    let blocks = gpu.zeros::<u32>(70)?.slice(67..)?;
    let [plain, gated] = [gpu.zeros(5)?, gpu.zeros(5)?];
    for largest in [[6, 4, 3], [70_000, 2, 1]] {
        let builder = gpu.graph();
        launch_census(&builder, largest, &blocks, &plain)?;
        builder.fill(&gated, 0)?;
        builder
            .repeat_while(&blocks.slice(1..2)?, 2, |body| launch_census(body, largest, &blocks.slice(..1)?, &gated))?;
        let graph = builder.finish()?;
        for wanted in [[5, 2, 3], [0, 1, 1], [1, 1, 1], [2, 0, 1], [40_000, 1, 9], [u32::MAX, 1, 2]] {
            blocks.write(&wanted)?;
            graph.replay()?;
            let [x, y, z] = std::array::from_fn(|axis| wanted[axis].min(largest[axis]));
            assert_eq!(plain.to_vec()?, census([x, y, z]), "{wanted:?} of {largest:?}");
            assert_eq!(gated.to_vec()?, census([x * y.min(1), largest[1], largest[2]]), "{wanted:?} of {largest:?}");
        }
    }
    launch_census(&gpu.default_stream(), [9, 9, 1], &gpu.upload(&[2, 3])?, &plain)?;
    assert_eq!(plain.to_vec()?, census([2, 3, 1]));
    assert_error!(launch_census(&gpu.default_stream(), [1; 3], &plain, &plain), Error::InvalidView(_), "has 5");
    Ok(())
}

fn a_flag_fails_the_next_wait_and_spares_the_device(gpu: Gpu) -> Result<()> {
    let flag = gpu.zeros::<u32>(1)?;
    let seen = gpu.zeros::<u32>(1)?;
    let stream = gpu.new_stream()?;
    (0..1100).try_for_each(|_| stream.fail_if(&flag, "never"))?;
    crate::streams::launch(
        &stream,
        &crate::kernel(&gpu, "slow_fill")?,
        Launch::new(1, 1),
        args![&flag, 1, crate::ordering::SLOW],
    )?;
    seen.copy_from(&flag)?;
    stream.fail_if(&flag, "it was set")?;
    assert_error!(seen.to_vec(), Error::Fault { sticky: false, .. }, "it was set");
    let builder = gpu.graph();
    builder.repeat_while(&seen, 2, |body| body.fail_if(&flag, "in a loop").and_then(|()| body.fill(&flag, 0)))?;
    let graph = builder.finish()?;
    graph.replay()?;
    assert_error!(pollster::block_on(flag.to_vec_async()), Error::Fault { .. }, "in a loop");
    graph.replay()?;
    assert_eq!(flag.to_vec()?, [0]);
    Ok(())
}

fn a_body_that_fails_leaves_nothing_behind(gpu: Gpu) -> Result<()> {
    let x = gpu.zeros::<u32>(1)?;
    let builder = gpu.graph();
    let flag = builder.scalar(1)?;
    let strays = |body: &Stream| body.fill(&x, 1).and_then(|()| x.fill(2));
    assert_error!(builder.when(&flag, strays), Error::Graph(_), "the stream that it is given");
    assert_error!(
        gpu.default_stream().when(&gpu.upload(&[1])?, strays),
        Error::Graph(_),
        "the stream that it is given"
    );
    assert_error!(builder.when(&gpu.zeros(2)?, |_| Ok(())), Error::InvalidView(_), "has 2");
    fn nest(stream: &Stream, flag: &GpuBuffer<u32>) -> gpu::Result<()> {
        stream.when(flag, |body| nest(body, flag))
    }
    assert_error!(nest(&builder, &flag), Error::Graph(_), "16 deep");
    builder.repeat_while(&flag, u32::MAX, |_| Ok(()))?;
    builder.finish()?.replay()?;
    assert_eq!(x.to_vec()?, [0]);
    Ok(())
}

fn failures_and_handwritten_shaders_obey_conditions(gpu: Gpu) -> Result<()> {
    let shader = "@compute @workgroup_size(1) fn bump(@builtin(workgroup_id) id: vec3u) { x[id.x] += 1; }";
    let bump = compile(&gpu, gpu::Source::new("").wgsl("bump", "unsigned* x", shader), "bump")?;
    let trapped = compile(&gpu, source("faults.cu")?, "trapped")?;
    let x = gpu.zeros::<u32>(5)?;
    let builder = gpu.graph();
    let blocks = builder.scalar(2)?;
    let traps = builder.scalar(0)?;
    // SAFETY: the view has an element for each block.
    builder.repeat_while(&blocks, 3, |body| unsafe {
        body.launch_indirect(&bump, Launch::new(4, 1), &blocks, args![x.slice(1..)?])
    })?;
    builder.when(&traps, |body| crate::streams::launch(body, &trapped, Launch::new(1, 1), args![gpu::Null]))?;
    let graph = builder.finish()?;
    graph.replay()?;
    assert_eq!(x.to_vec()?, [0, 3, 3, 0, 0]);
    traps.fill(1)?;
    graph.replay()?;
    assert_error!(gpu.sync(), Error::Fault { sticky: false, .. }, "trap");
    Ok(())
}
