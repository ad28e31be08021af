use anyhow::Result;
use gpu::{Error, Gpu, GpuBuffer, Graph, Input, Launch, Reads, Writes, args};

use super::{mix, mixed};
use crate::ordering::SLOW;
use crate::streams::launch;
use crate::{ALL, HOST, assert_error, compile, kernel, source, tests};

tests! {
    ALL => a_graph_replays_what_was_recorded;
    ALL => a_replay_takes_new_inputs_and_buffers;
    ALL => a_replacement_may_alias_another_buffer;
    ALL => a_refused_change_leaves_the_graph_as_it_was;
    ALL => temporaries_share_memory_when_their_lives_are_apart;
    ALL => nodes_wait_only_for_what_they_read_and_write in [];
    ALL => a_graph_keeps_its_buffers_and_notices_a_release;
    ALL => raw_launches_and_wide_fills_are_recorded;
    HOST => a_fault_in_a_replay_comes_at_the_next_wait;
}

fn rebind<T: bytemuck::Pod>(graph: &Graph, recorded: &GpuBuffer<T>, replacement: &GpuBuffer<T>) -> gpu::Result<()> {
    // SAFETY: the kernels stay inside any buffer of that length, and each thread has its own element.
    unsafe { graph.rebind(recorded, replacement) }
}

fn set<T: bytemuck::Pod>(graph: &Graph, input: &Input<T>, value: T) -> gpu::Result<()> {
    // SAFETY: no input is an index.
    unsafe { graph.set(input, value) }
}

fn a_graph_replays_what_was_recorded(gpu: Gpu) -> Result<()> {
    let mix = mix(&gpu)?;
    let x = gpu.upload(&[1, 2])?;
    let builder = gpu.graph();
    let before = builder.zeros(2)?;
    let one = builder.scratch(2)?;
    builder.copy(&before, &x)?;
    builder.fill(&one, 1)?;
    mix.queue(&builder, &x, &x, &one, &0u32)?;
    assert_error!(mix.queue(&builder, &x, &x, &x, &1f32), Error::Argument { .. }, "salt");
    assert_error!(builder.sync(), Error::Graph(_), "cannot wait");
    assert_error!(before.to_vec(), Error::Graph(_), "not finished");
    let stream = (*builder).clone();
    let graph = builder.finish()?;
    assert_eq!((x.to_vec()?, before.to_vec()?), (vec![1, 2], vec![0, 0]));
    graph.replay()?;
    gpu.new_stream()?.replay(&graph)?;
    assert_eq!((x.to_vec()?, before.to_vec()?), (vec![29, 38], vec![8, 11]));
    assert_error!(stream.fill(&x, 0), Error::Graph(_), "is finished");
    assert_error!(one.to_vec(), Error::Graph(_), "scratch");
    assert_error!(gpu.graph().replay(&graph), Error::Graph(_), "another graph");
    Ok(gpu.graph().finish()?.replay()?)
}

fn a_replay_takes_new_inputs_and_buffers(gpu: Gpu) -> Result<()> {
    let mix = mix(&gpu)?;
    let salt = Input::new(100u32);
    let builder = gpu.graph();
    let input = gpu.upload(&[1, 2, 3, 4])?;
    let output = gpu.zeros(4)?;
    let scale = builder.scalar(10)?;
    mix.queue(&builder, &output.slice(..1)?, &input.slice(3..)?, &scale, &salt)?;
    builder.copy(&output.slice(1..3)?, &input.slice(..2)?)?;
    builder.fill(&output.slice(3..)?, 7)?;
    let graph = builder.finish()?;
    // Each replay is queued behind slow work, and must keep what it was given.
    launch(&gpu.default_stream(), &kernel(&gpu, "slow_fill")?, Launch::new(1, 1), args![&output, 0, SLOW])?;
    graph.replay()?;
    let mut results = Vec::new();
    for round in 1..4 {
        let result = gpu.zeros(6)?.slice(1..5)?;
        rebind(&graph, &input, &gpu.upload(&[round; 4])?)?;
        rebind(&graph, &output, &result)?;
        set(&graph, &salt, round)?;
        scale.fill(round * 10)?;
        graph.replay()?;
        results.push((round, result));
    }
    assert_eq!(output.to_vec()?, [162, 1, 2, 7]);
    for (round, result) in results {
        assert_eq!(result.to_vec()?, [54 * round, round, round, 7]);
    }
    Ok(())
}

fn a_replacement_may_alias_another_buffer(gpu: Gpu) -> Result<()> {
    let [slow, source, copy] = [gpu.zeros::<i32>(1)?, gpu.zeros(1)?, gpu.zeros(1)?];
    let builder = gpu.graph();
    launch(&builder, &kernel(&gpu, "slow_fill")?, Launch::new(1, 1), args![&slow, 3, SLOW])?;
    builder.copy(&copy, &source)?;
    let graph = builder.finish()?;
    rebind(&graph, &source, &slow)?;
    graph.replay()?;
    assert_eq!(copy.to_vec()?, [3]);
    Ok(())
}

fn a_refused_change_leaves_the_graph_as_it_was(gpu: Gpu) -> Result<()> {
    let x = gpu.upload(&[1u32; 4])?;
    let y = gpu.zeros(4)?;
    let salt = Input::new(2i32);
    let builder = gpu.graph();
    let scratch = builder.scratch(4)?;
    let spare = gpu.zeros::<u32>(8)?;
    mix(&gpu)?.queue(&builder, &scratch, &x, &x, &salt)?;
    builder.copy(&x, &y)?;
    builder.copy(&y, &scratch)?;
    let graph = builder.finish()?;
    assert_error!(rebind(&graph, &x, &spare), Error::Graph(_), "4 elements", "one of 8");
    assert_error!(rebind(&graph, &spare, &spare), Error::Graph(_), "not recorded");
    assert_error!(rebind(&graph, &x.slice(..2)?, &spare.slice(..2)?), Error::Graph(_), "larger view");
    assert_error!(rebind(&graph, &scratch, &x), Error::Graph(_), "scratch");
    assert_error!(rebind(&graph, &x, &y), Error::InvalidView(_), "overlap");
    assert_error!(rebind(&graph, &x.bytes(), &spare.bytes().slice(1..17)?), Error::Argument { .. }, "multiple of 4");
    assert_error!(set(&graph, &salt, -1), Error::Argument { .. }, "does not fit");
    assert_error!(set(&graph, &Input::new(2), 3), Error::Graph(_), "input");
    rebind(&graph, &x, &x)?;
    graph.replay()?;
    assert_eq!((x.to_vec()?, y.to_vec()?), (vec![0; 4], vec![10; 4]));
    Ok(())
}

fn temporaries_share_memory_when_their_lives_are_apart(gpu: Gpu) -> Result<()> {
    let mix = mix(&gpu)?;
    let len = 4096;
    let builder = gpu.graph();
    let x = gpu.upload(&vec![1; len])?;
    let skip = builder.scratch(len)?;
    builder.fill(&skip, 2)?;
    let mut layer = x.clone();
    let mut expected = 1;
    for salt in 0..10u32 {
        let next = if salt % 2 == 0 { builder.scratch(len) } else { builder.zeros(len) }?;
        mix.queue(&builder, &next, &layer, &skip, &salt)?;
        layer = next;
        expected = mixed(expected, 2, salt);
    }
    builder.copy(&x, &layer)?;
    drop(layer);
    let graph = builder.finish()?;
    let plan = graph.memory_plan();
    assert_eq!((plan.temporary_bytes(), plan.planned_bytes()), (11 * 4 * len, 3 * 4 * len));
    assert!(plan.to_string().starts_with("temporaries: 11 of 180224 bytes, in 3 blocks of 49152 bytes"), "{plan}");
    graph.replay()?;
    assert_eq!(x.to_vec()?, vec![expected; len]);
    Ok(())
}

fn nodes_wait_only_for_what_they_read_and_write(gpu: Gpu) -> Result<()> {
    let mix = mix(&gpu)?;
    let builder = gpu.graph();
    let [x, left, right, halves] = [gpu.zeros::<u32>(2)?, gpu.zeros(2)?, gpu.zeros(2)?, gpu.zeros(4)?];
    builder.fill(&x, 1)?;
    mix.queue(&builder, &left, &x, &x, &1u32)?;
    mix.queue(&builder, &right, &x, &x, &2u32)?;
    for (half, from) in [(halves.slice(..2)?, &left), (halves.slice(2..)?, &right)] {
        launch(&builder, &mix.0, Launch::new(1, 64), args![Writes(&half), Reads(from), &x, 0u32, 2])?;
    }
    builder.copy(&x, &halves.slice(1..3)?)?;
    let graph = builder.finish()?;
    let dot = graph.to_dot();
    let mut edges: Vec<_> = dot.lines().filter(|line| line.contains("->")).map(str::trim).collect();
    edges.sort_unstable();
    assert_eq!(edges, ["n0 -> n1;", "n0 -> n2;", "n1 -> n3;", "n2 -> n4;", "n3 -> n5;", "n4 -> n5;"], "{dot}");
    assert!(dot.contains(r#"n1 [label="1: mix <<<1x1x1, 64x1x1>>>\nreads b0\nwrites b1"];"#), "{dot}");
    graph.replay()?;
    assert_eq!(x.to_vec()?, [32, 35]);
    Ok(())
}

fn a_graph_keeps_its_buffers_and_notices_a_release(gpu: Gpu) -> Result<()> {
    let x = gpu.zeros(1)?;
    let builder = gpu.graph();
    let mix = mix(&gpu)?;
    mix.queue(&builder, &x, &gpu.upload(&[1])?, &gpu.upload(&[2])?, &0u32)?;
    let graph = builder.finish()?;
    let _reuse = gpu.upload(&[9])?;
    graph.replay()?;
    assert_eq!(x.to_vec()?, [13]);
    x.release()?;
    assert_error!(graph.replay(), Error::Released("buffer"));
    let y = gpu.zeros(1)?;
    rebind(&graph, &x, &y)?;
    graph.replay()?;
    mix.0.module().release()?;
    assert_error!(graph.replay(), Error::Released("module"));
    drop(graph);
    assert_eq!(y.to_vec()?, [13]);
    Ok(())
}

fn raw_launches_and_wide_fills_are_recorded(gpu: Gpu) -> Result<()> {
    let x = gpu.zeros::<[u32; 3]>(5)?;
    let builder = gpu.graph();
    builder.fill(&x, [1, 2, 3])?;
    let mut cells = [x.address()?, x.address()?, x.address()?, 0, 4];
    let pointers = cells.each_mut().map(|cell| std::ptr::from_mut(cell).cast());
    // SAFETY: the cells are the kernel's five, and it touches four words of the buffer.
    unsafe { builder.launch_raw(&mix(&gpu)?.0, Launch::new(1, 64), pointers.as_ptr()) }?;
    cells.fill(0);
    builder.fill(&x.bytes().slice(57..59)?, 1)?;
    builder.finish()?.replay()?;
    assert_eq!(x.to_vec()?, [[8, 16, 24], [8, 2, 3], [1, 2, 3], [1, 2, 3], [1, 2, 0x10103]]);
    Ok(())
}

fn a_fault_in_a_replay_comes_at_the_next_wait(gpu: Gpu) -> Result<()> {
    let builder = gpu.graph();
    let trapped = compile(&gpu, source("faults.cu")?, "trapped")?;
    builder.repeat_while(&builder.scalar(1)?, u32::MAX, |body| {
        launch(body, &trapped, Launch::new(1, 1), args![gpu::Null])
    })?;
    builder.finish()?.replay()?;
    assert_error!(gpu.sync(), Error::Fault { sticky: false, .. }, "__trap");
    Ok(gpu.sync()?)
}
