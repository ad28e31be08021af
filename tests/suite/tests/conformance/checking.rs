//! The cases under the checker, and as checked kernels.

use std::sync::Arc;

use anyhow::{Result, bail};
use gpu::Backend;
use gpu_suite::{Engine, Excused, trial_needing};
use libtest_mimic::Trial;

use crate::Case;

const CHECKER: Engine = Engine { backend: Backend::Check, baseline: false };

/// The cases that do what C++ leaves undefined, to show what a GPU makes of it.
const FINDINGS: &[(&str, &str)] =
    &[("language_divide_in_padding", "division by zero"), ("warp_reused_broadcast", "data race")];

/// What a checked kernel refuses of the cases that every backend has to run.
const UNCHECKABLE: [&str; 1] = ["cannot wait at a barrier for a tile of several warps"];

/// Every case runs checked on the checker, which would see a stray access, and on a GPU. Compiling them all once more
/// for the other backends waits for `GPU_TEST_LONG`.
pub fn trials(name: &str, case: &Arc<Case>, engines: &[(Engine, gpu::Result<bool>)]) -> Vec<Trial> {
    let own = case.clone();
    let finding = FINDINGS.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind);
    let plain = move |()| expect(finding, run(&own, CHECKER, false, &[]));
    // A checked kernel's divisions are defined, but its races are still races.
    let race = finding.filter(|&kind| kind == "data race");
    let is_long = std::env::var_os("GPU_TEST_LONG").is_some();
    let others = engines
        .iter()
        .filter(|(engine, _)| engine.backend == Backend::Cuda || (is_long && engine.backend != Backend::Static));
    let checked = others.cloned().chain([(CHECKER, Ok(false))]).map(|(engine, presence)| {
        let case = case.clone();
        trial_needing(
            engine.name(),
            &format!("checked::{name}"),
            || presence,
            move |webgpu| expect(race.filter(|_| engine == CHECKER), run(&case, engine, webgpu, &["--checked"])),
        )
    });
    checked.chain([trial_needing("check", name, || Ok(()), plain)]).collect()
}

fn expect(finding: Option<&str>, result: Result<()>) -> Result<()> {
    match (result, finding) {
        (Err(error), Some(kind)) if error.to_string().contains(kind) => Ok(()),
        (Ok(()), Some(kind)) => bail!("the checker should have found a {kind}"),
        (result, _) => result,
    }
}

fn run(case: &Case, engine: Engine, webgpu: bool, options: &[&str]) -> Result<()> {
    let result =
        case.check(webgpu, |folder| case.outcome(case.command(engine, folder).args(options).output()?, folder));
    let Err(error) = result else { return Ok(()) };
    let text = error.to_string();
    match text.lines().next().and_then(|line| line.split_once(": error: ")) {
        Some((_, reason)) if case.level == "native" || UNCHECKABLE.iter().any(|what| reason.ends_with(what)) => {
            Err(Excused(format!("refused: {reason}")).into())
        }
        _ => Err(error),
    }
}
