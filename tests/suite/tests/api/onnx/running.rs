use anyhow::Result;
use gpu::{Backend, Gpu, Launch, Manifest};
use gpu_onnx::{CustomOperator, DataType, DeviceTensor, Error, Invocation, Model, Session, Tensor, Value};
use gpu_suite::Excused;

use super::{cases, path};
use crate::{ALL, COMPILING, tests};

tests! {
    ALL => an_encoder_runs_at_any_length_with_the_kernels_that_it_lists;
    &[Backend::Cuda, Backend::Wgsl] => runs_of_one_shape_become_a_graph_that_gives_the_same;
    COMPILING => a_convolutional_network_agrees_with_onnxruntime;
    COMPILING => branches_functions_defaults_and_computed_shapes_agree;
    COMPILING => pieces_agree_and_bad_values_are_errors;
    COMPILING => a_users_kernel_is_an_operator;
    &[Backend::Cuda, Backend::Check] => sequences_and_device_tensors_come_and_go;
    &[Backend::Cuda, Backend::Check] => a_flat_signal_has_its_windows_spectrum;
    &[Backend::Cuda, Backend::Cpu] => random_numbers_have_their_distributions_and_differ_between_runs;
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
    let mut session = Session::new(&gpu, &model);
    cases[0].check(&mut session)?;
    let modules = session.modules().count();
    for case in &cases {
        case.check(&mut session)?;
    }
    let plans = session.plans_made();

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
    assert!(live.last() <= live.get(1), "a length keeps no memory: {live:?}");
    assert_eq!(session.modules().count(), modules);
    assert!(session.plans_made() <= plans + 1, "only a few tokens need a plan of their own: {session:?}");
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

fn runs_of_one_shape_become_a_graph_that_gives_the_same(gpu: Gpu) -> Result<()> {
    let mut session = Session::new(&gpu, &Model::load(path("encoder.onnx"))?);
    let case = cases("encoder")?.remove(0);
    let [ids, mask] = [0, 1].map(|index| Value::from(case.inputs[index].1.clone()));
    let ids_on_device = DeviceTensor::upload(&gpu, &case.inputs[0].1)?.into();
    let shape = case.inputs[0].1.shape();
    let all = |id: i64| Tensor::new(shape, &vec![id; shape.iter().product()]).map(Value::from);
    let mut run = |ids: &Value| session.run_values(&[("ids", ids), ("mask", &mask)]);

    let others = run(&all(1)?)?;
    assert_eq!(gpu.stats().graphs, 0);
    let kept = [run(&ids)?, run(&ids_on_device)?];
    assert_eq!(gpu.stats().graphs, 1);
    assert!(matches!(run(&all(1 << 20)?), Err(Error::Node { problem, .. }) if problem.contains("out of range")));
    assert!(run(&all(1)?)?[0].to_host()? == others[0].to_host()?);
    for outputs in kept {
        case.compare(&outputs.iter().map(Value::to_host).collect::<Result<Vec<_>, _>>()?)?;
    }
    case.check(&mut session)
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

fn a_users_kernel_is_an_operator(gpu: Gpu) -> Result<()> {
    let source = "__global__ void rows(const float* x, float* scaled, float* sums, float factor, int width) {
        float sum = 0;
        for (int i = blockIdx.x * width; i < (blockIdx.x + 1) * width; ++i) sum += scaled[i] = factor * x[i];
        sums[blockIdx.x] = sum;
    }";
    let rule = |node: &gpu_onnx::CustomNode| {
        let [(DataType::F32, shape)] = node.inputs() else { return Err("it takes floats".to_owned()) };
        let &[rows, width @ 1..10] = &shape[..] else { return Err(format!("{shape:?} is too wide")) };
        let invocation =
            Invocation::new(Launch::new(rows as u32, 1)).output(DataType::F32, shape).output(DataType::F32, &[rows]);
        Ok(invocation.argument(node.float("factor").ok_or("it has no factor")?).argument(width as i32))
    };
    // SAFETY: there is a block for each row, which stays within that row.
    let operator = unsafe { CustomOperator::new("example", "ScaleAndSum", source, "rows", rule) };
    let refused = Model::load(path("custom.onnx"));
    assert!(matches!(refused, Err(Error::Unsupported(list)) if list[0].contains("example.ScaleAndSum")));

    let mut session = Session::new(&gpu, &Model::load_with(path("custom.onnx"), &[operator])?);
    let outputs = session.run(&[("x", &Tensor::new(&[2, 3], &[1f32, 2.0, 3.0, 4.0, 5.0, 6.0])?)])?;
    assert_eq!(outputs[0].values::<f32>()?, [-2.5, -10.0, -5.0, -12.5, -7.5, -15.0]);
    assert_eq!(outputs[1].values::<f32>()?, [12.5, 17.5, 22.5]);
    let error = session.run(&[("x", &Tensor::zeros(DataType::F32, &[10, 3])?)]).expect_err("the rule refuses it");
    assert!(
        matches!(&error, Error::Node { node, problem } if node.contains("ScaleAndSum") && problem == "[3, 10] is too wide")
    );
    Ok(())
}

fn sequences_and_device_tensors_come_and_go(gpu: Gpu) -> Result<()> {
    let mut session = Session::new(&gpu, &Model::load(path("sequences.onnx"))?);
    let buffer = gpu.upload(&[9f32, 3.0, 4.0])?;
    let last = Value::from(DeviceTensor::copy_of(&buffer.slice(1..)?, &[2])?);
    buffer.fill(0.0)?;
    let parts = Value::Sequence(vec![Tensor::new(&[2], &[1f32, 2.0])?.into()]);
    let first = session.run_values(&[("parts", &parts), ("last", &last)])?;
    let second = session.run_values(&[("parts", &first[0]), ("last", &first[1])])?;
    let Value::Device(joined) = &second[1] else { panic!("{:?} is not on the device", second[1]) };
    assert_eq!(joined.buffer::<f32>()?.to_vec()?, [1.0, 2.0, 3.0, 4.0, 1.0, 2.0, 3.0, 4.0]);
    assert!(matches!(&first[0], Value::Sequence(tensors) if tensors.len() == 2));
    assert!(matches!(session.run_values(&[("parts", &last), ("last", &last)]), Err(Error::Input(_))));
    Ok(())
}

fn a_flat_signal_has_its_windows_spectrum(gpu: Gpu) -> Result<()> {
    const LEVEL: f32 = -0.029_441_75;
    let mut session = Session::new(&gpu, &Model::load(path("spectra.onnx"))?);
    let outputs = session.run(&[("x", &Tensor::new(&[1, 20, 1], &[LEVEL; 20])?)])?;
    let angle = |steps: usize| std::f64::consts::TAU * steps as f64 / 20.0;
    let sample = |place: usize| f64::from(LEVEL) * f64::from((0.5 - 0.5 * angle(place).cos()) as f32);
    for (bin, parts) in outputs[0].values::<f32>()?.chunks(2).enumerate() {
        // Most are about 1e-9, which a plain sum in floats gives as noise or as 0.
        let real: f64 = (0..20).map(|place| sample(place) * angle(place * bin).cos()).sum();
        assert!((f64::from(parts[0]) - real).abs() <= 1e-5 * real.abs() + 1e-14, "bin {bin} is {parts:?}, not {real}");
    }
    Ok(())
}

fn random_numbers_have_their_distributions_and_differ_between_runs(gpu: Gpu) -> Result<()> {
    const COUNT: usize = 100_000;
    let mut session = Session::new(&gpu, &Model::load(path("noisy.onnx"))?);
    let x = Tensor::zeros(DataType::F32, &[COUNT])?;
    let runs = [session.run(&[("x", &x)])?, session.run(&[("x", &x)])?];
    assert_eq!(session.plans_made(), 1);
    for (index, mean, variance) in [(0, 3.0, 1.0 / 3.0), (1, 0.0, 1.0)] {
        let [first, second] = [runs[0][index].values::<f32>()?, runs[1][index].values::<f32>()?];
        let covariance =
            |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| (a - mean) * (b - mean)).sum::<f32>() / COUNT as f32;
        // Each bound is over five standard errors.
        assert!((first.iter().map(|x| x - mean).sum::<f32>() / COUNT as f32).abs() < 0.02);
        assert!((covariance(first, first) - variance).abs() < 0.03);
        assert!(covariance(first, second).abs() < 0.02 && covariance(first, &first[1..]).abs() < 0.02);
    }
    Ok(())
}
