//! A node of each operator that the manual lists.

use std::collections::BTreeSet;

use anyhow::Result;
use gpu::{Backend, Gpu};
use gpu_onnx::{Model, Session};
use gpu_suite::Excused;

use super::{cases, path};
use crate::tests;

const MODELS: [&str; 5] =
    ["operators", "operators_of_any_length", "operators_of_microsoft", "operators_of_opset_9", "operators_of_opset_29"];

tests! {
    &[Backend::Check] => the_manual_lists_the_operators_that_have_cases;
    &[Backend::Check, Backend::Cuda, Backend::Cpu, Backend::Wgsl] => every_operator_agrees_with_onnxruntime;
}

fn the_manual_lists_the_operators_that_have_cases(_: Gpu) -> Result<()> {
    let manual = std::fs::read_to_string(path("../../../docs/onnx.md"))?;
    let table = manual.lines().skip_while(|line| *line != "## Operators").skip(4).take_while(|line| !line.is_empty());
    let mut listed = BTreeSet::new();
    for cells in table.map(|row| Vec::from_iter(row.split('|'))) {
        let domain = if cells[1].contains("com.microsoft") { "com.microsoft." } else { "" };
        listed.extend(cells[2].split(',').map(|name| format!("{domain}{}", name.trim())));
    }
    let mut covered = BTreeSet::new();
    for model in MODELS {
        covered.extend(cases(model)?.remove(0).outputs.into_iter().map(|output| output.name));
    }
    assert_eq!(Vec::from_iter(listed.symmetric_difference(&covered)), [""; 0], "operators.py has to cover each");
    Ok(())
}

fn every_operator_agrees_with_onnxruntime(gpu: Gpu) -> Result<()> {
    if matches!(gpu.info().backend, Backend::Cpu | Backend::Wgsl) && !crate::is_long_run() {
        return Err(Excused(
            "it compiles hundreds of kernels, so only the interpreter has it in a short run".to_owned(),
        )
        .into());
    }
    for model in MODELS {
        let mut session = Session::new(&gpu, &Model::load(path(&format!("{model}.onnx")))?);
        cases(model)?.iter().try_for_each(|case| case.check(&mut session))?;
    }
    Ok(())
}
