use anyhow::{Result, ensure};
use gpu::{Backend, CheckOptions, Error, Finding, FindingKind, Gpu, Launch, Null, args};

use crate::{compile, launch, source, tests};

const CHECKER: &[Backend] = &[Backend::Check];

tests! {
    CHECKER => every_planted_bug_is_found_and_nothing_else;
    CHECKER => a_finding_is_folded_and_names_both_sides;
    CHECKER => algorithms_and_graphs_run_under_it;
}

fn findings(gpu: &Gpu) -> Result<Vec<Finding>> {
    match gpu.sync() {
        Err(Error::Findings(found)) => Ok(found),
        other => Ok(other.map(|()| Vec::new())?),
    }
}

fn every_planted_bug_is_found_and_nothing_else(_: Gpu) -> Result<()> {
    let gpu = CheckOptions::default().step_limit(200_000).open()?;
    let text = include_str!("../../kernels/planted.cu");
    gpu.set_cache(gpu::Cache::off());
    let mut kernels = Vec::new();
    let mut marked = 0;
    for (line, text) in (1..).zip(text.lines()) {
        kernels
            .extend(text.strip_prefix("KERNEL(").and_then(|rest| rest.split_once(')')).map(|(name, _)| (name, None)));
        marked = if text.ends_with("// bug") { line } else { marked };
        if let (Some((_, wanted)), Some(kernel)) = (text.split_once("// finds "), kernels.last_mut()) {
            let (kind, words) = wanted.split_once(": ").unwrap_or((wanted, ""));
            let lines = match kind.split(' ').nth(1) {
                Some("on") => [marked; 2],
                Some(_) => [marked, line],
                None => [line; 2],
            };
            kernel.1 = Some((kind.split(' ').next().unwrap_or_default(), lines, words));
        }
    }
    assert!(kernels.iter().filter(|kernel| kernel.1.is_some()).count() > 40);
    // SAFETY: the source is the test's own.
    let module = unsafe { gpu.compile_module(source("planted.cu")?, &Vec::from_iter(kernels.iter().map(|it| it.0))) }?;
    let mut problems = Vec::new();
    for (name, wanted) in kernels {
        let whole = gpu.zeros::<i32>(512)?;
        launch(
            &module.kernel(name)?,
            Launch::new(2, 64).shared(64),
            args![whole.slice(64..192)?, whole.slice(192..320)?, 128],
        )?;
        let found = findings(&gpu)?;
        let is_right = match (&found[..], wanted) {
            ([], None) => true,
            ([only], Some((kind, lines, words))) => {
                let is_at = |line| {
                    only.at.line == line
                        || (lines[0] != lines[1] && only.other.as_ref().is_some_and(|other| other.line == line))
                };
                format!("{:?}", only.kind) == kind && lines.into_iter().all(is_at) && only.at.message.contains(words)
            }
            _ => false,
        };
        problems.extend(
            (!is_right).then(|| format!("{name} should have {wanted:?}, but has:\n{}", Error::Findings(found))),
        );
    }
    ensure!(problems.is_empty(), problems.join("\n"));
    Ok(())
}

fn a_finding_is_folded_and_names_both_sides(gpu: Gpu) -> Result<()> {
    let text = "__global__ void k(int* x, int* y) {\n x[threadIdx.y] = blockIdx.z;\n if (y != x) y[0] = x[1 - threadIdx.y];\n}";
    let kernel = compile(&gpu, text, "k")?;
    let x = gpu.zeros::<i32>(2)?;
    launch(&kernel, Launch::new([1, 1, 5], [1, 1]), args![&x, &x])?;
    let [race] = &findings(&gpu)?[..] else { panic!("there should be one finding") };
    assert_eq!(
        (race.kind, race.count, race.thread, race.block),
        (FindingKind::Race, 4, [0, 0, 0].into(), [0, 0, 1].into())
    );
    assert!(race.to_string().contains("\nkernel.cu:2: note: thread (0,0,0) of block (0,0,0) writes it here"), "{race}");
    assert_eq!(x.to_vec()?, [4, 0]);

    launch(&kernel, Launch::new(1, 1), args![&x, Null])?;
    let [null] = &findings(&gpu)?[..] else { panic!("there should be one finding") };
    assert!(null.kind == FindingKind::Null && null.at.message.contains("y[0]"), "{null}");
    Ok(())
}

fn algorithms_and_graphs_run_under_it(gpu: Gpu) -> Result<()> {
    let mut keys = Vec::from_iter((0..3000u32).map(|at| at.wrapping_mul(0x9e37_79b9)));
    let buffer = gpu.upload(&keys)?;
    let total = gpu.zeros::<u32>(1)?;
    let builder = gpu.graph();
    gpu_algo::sort(&builder, &buffer)?;
    gpu_algo::reduce(&builder, &total, &buffer, gpu_algo::Operator::Max)?;
    builder.finish()?.replay()?;
    keys.sort_unstable();
    assert_eq!((buffer.to_vec()?, total.to_vec()?[0]), (keys.clone(), keys[2999]));
    Ok(())
}
