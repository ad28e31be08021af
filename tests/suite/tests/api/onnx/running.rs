use std::collections::BTreeSet;

use anyhow::Result;
use gpu::{Backend, Gpu, Manifest};
use gpu_onnx::{DataType, Error, Model, Session, Tensor};
use gpu_suite::Excused;

use super::{cases, path};
use crate::{ALL, COMPILING, tests};

tests! {
    ALL => an_encoder_runs_at_any_length_with_the_kernels_that_it_lists;
    COMPILING => a_convolutional_network_agrees_with_onnxruntime;
    COMPILING => branches_functions_defaults_and_computed_shapes_agree;
    INTERPRETING_OR_COMPILING => every_operator_of_the_manual_agrees_with_onnxruntime;
    COMPILING => pieces_agree_and_bad_values_are_errors;
}

const INTERPRETING_OR_COMPILING: &[Backend] = &[Backend::Check, Backend::Cuda, Backend::Cpu, Backend::Wgsl];

fn every_operator_of_the_manual_agrees_with_onnxruntime(gpu: Gpu) -> Result<()> {
    let manual = std::fs::read_to_string(path("../../../docs/onnx.md"))?;
    let table = manual.lines().skip_while(|line| *line != "## Operators").skip(4).take_while(|line| !line.is_empty());
    let listed: BTreeSet<_> = table.flat_map(|row| row.split('|').nth(2).unwrap().split(',')).map(str::trim).collect();
    let case = &cases("operators")?[0];
    assert_eq!(listed, case.outputs.iter().map(|output| &*output.name).collect(), "make_models.py has to cover each");
    case.check(&mut Session::new(&gpu, &Model::load(path("operators.onnx"))?))
}

fn an_encoder_runs_at_any_length_with_the_kernels_that_it_lists(gpu: Gpu) -> Result<()> {
    let model = Model::load(path("encoder.onnx"))?;
    let cases = cases("encoder")?;
    let mut listed = Manifest::new();
    model.list_kernels(gpu.info().backend, &cases[0].inputs(), &mut listed)?;
    if gpu.info().backend == Backend::Static
        && !gpu::Bundle::linked().kernels().iter().any(|kernel| kernel.starts_with("normalize"))
    {
        return Err(Excused("GPU_TEST_CASES leaves out `onnx`".to_owned()).into());
    }
    gpu.start_recording();
    let mut session = Session::new(&gpu, &model).plan_limit(2);
    cases[0].check(&mut session)?;
    let modules = session.modules().count();
    for case in &cases {
        case.check(&mut session)?;
    }

    let mut live = Vec::new();
    for tokens in (1..=200)
        .filter(|tokens| crate::is_long_run() || gpu.info().backend != Backend::Wgsl || tokens % 23 == 0)
        .chain([1, 2])
    {
        let ones = Tensor::new(&[1, tokens], &vec![1i64; tokens])?;
        assert_eq!(session.run(&[("ids", &ones), ("mask", &ones)])?[0].shape(), [1, tokens, 12]);
        gpu.sync()?;
        live.push(gpu.stats().live_bytes);
    }
    assert!(live.last() <= live.get(1), "plans are bounded: {live:?}");
    assert_eq!(session.modules().count(), modules);
    let requests = |manifest: &Manifest| {
        let mut requests = Vec::from_iter(manifest.modules().map(|module| format!("{module:?}")));
        requests.sort();
        requests
    };
    // A list for WebGPU is made with no adapter, and so is for one without warps.
    if gpu.info().capabilities.native_warps == gpu::Capabilities::of(gpu.info().backend).native_warps {
        assert_eq!(requests(&gpu.finish_recording()), requests(&listed));
    }

    let timings = session.profile(&cases[0].inputs())?;
    let launches = |operators: &str| timings.iter().filter(|timing| timing.operators.starts_with(operators)).count();
    assert_eq!((launches("MatMul+Add+Div+Erf+Add+Mul+Mul"), launches("ReduceMean")), (1, 0), "{timings:?}");
    Ok(())
}

fn a_convolutional_network_agrees_with_onnxruntime(gpu: Gpu) -> Result<()> {
    let mut session = Session::new(&gpu, &Model::load(path("vision.onnx"))?);
    let cases = cases("vision")?;
    cases[0].compare(&pollster::block_on(session.run_async(&cases[0].inputs()))?)?;
    cases[1].check(&mut session)?;
    let none = session.run(&[("image", &Tensor::zeros(DataType::F32, &[0, 3, 17, 15])?)])?;
    assert_eq!(none[0].shape(), [0, 5]);
    drop(session);
    gpu.sync()?;
    assert_eq!(gpu.stats().live_bytes, 0);
    Ok(())
}

fn branches_functions_defaults_and_computed_shapes_agree(gpu: Gpu) -> Result<()> {
    let model = Model::load(path("exported.onnx"))?;
    assert_eq!(model.optional_inputs()[0].name, "gain");
    let mut session = Session::new(&gpu, &model);
    cases("exported")?.iter().try_for_each(|case| case.check(&mut session))
}

fn pieces_agree_and_bad_values_are_errors(gpu: Gpu) -> Result<()> {
    let mut session = Session::new(&gpu, &Model::load(path("pieces.onnx"))?);
    let cases = cases("pieces")?;
    for case in &cases {
        case.check(&mut session)?;
    }
    let picks = |last: i64| Tensor::new(&[5, 2], &[0, 0, 0, 0, 0, 0, 0, 0, 0, last]);
    for (name, tensor, cause) in [
        ("picks", picks(9)?, "GatherND node \"gathernd8\": an index is out of range"),
        ("picks", picks(-10)?, "an index is out of range"),
        ("picks", picks(1 << 32)?, "an index is out of range"),
        ("divisor", Tensor::new(&[], &[0i64])?, "divided by zero"),
        ("shape", Tensor::new(&[2], &[7i64, 7])?, "Reshape node"),
        (
            "x",
            Tensor::zeros(DataType::F32, &[4, 9, 5])?,
            "\"x\" is float32[4, 9, 5]; the model takes (x: float32[4, rows, 6]",
        ),
        ("x", Tensor::zeros(DataType::I64, &[4, 9, 6])?, "\"x\" is int64[4, 9, 6]"),
    ] {
        let error = session.run(&cases[0].with(name, &tensor)).expect_err(cause).to_string();
        assert!(error.contains(cause), "{cause:?} is not in: {error}");
        cases[0].check(&mut session)?;
    }
    let x = &cases[0].inputs[0].1;
    for (inputs, cause) in
        [(&[("y", x)][..], "no input \"y\""), (&[("x", x)], "missing"), (&[("x", x), ("x", x)], "twice")]
    {
        assert!(matches!(session.run(inputs), Err(Error::Input(problem)) if problem.contains(cause)), "{cause}");
    }
    Ok(())
}
