//! `gpu onnx`

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use gpu::{Backend, GpuModule, Manifest, Type};
use gpu_onnx::{DataType, Model, Port, Progress, Session, Tensor, Timing};
use serde_json::json;

use super::{median_and_least, ms};
use crate::cli::{self, Assignment, Choice, Onnx};
use crate::npy::{Array, Layout};
use crate::save::Saves;
use crate::value;

pub fn onnx(out: &mut impl Write, options: &Onnx) -> Result<()> {
    let model = Model::load(&options.model)?;
    if let Some(port) = model.inputs().iter().chain(model.outputs()).find(|port| port.is_sequence) {
        bail!("sequences are not supported on the command line, and the model has {port}");
    }
    let given = split_among(&options.inputs, model.inputs());
    let outputs_to_save = split_among(&options.save, model.outputs());
    let saved = outputs_to_save.iter().map(|save| output_index(&model, &save.name)).collect::<Result<Vec<_>>>()?;
    let mut saves = Saves::of(&outputs_to_save)?;
    if let Some(path) = &options.list_kernels {
        saves.add("--list-kernels".to_owned(), path)?;
        saves.protect("an input", given.iter().map(|input| &input.value))?;
    }
    saves.protect("the model", [&options.model])?;
    saves.protect("the model's external data", model.data_files())?;
    saves.protect_archives(&given)?;

    let read = |input: &Assignment| read_tensor(&model, input).with_context(|| format!("the input {:?}", input.name));
    let tensors = given.iter().map(read).collect::<Result<Vec<_>>>()?;
    let inputs: Vec<_> = given.iter().map(|input| &*input.name).zip(&tensors).collect();
    if options.list_kernels.is_some() {
        let backend = if let Some(Choice::Only(backend)) = options.backend.backend { backend } else { Backend::Static };
        let mut manifest = Manifest::new();
        model.list_kernels(backend, &inputs, &mut manifest)?;
        saves.write(|_| Ok(vec![manifest.to_json().into_bytes()]))?;
        return Ok(writeln!(out, "{} kernels for the {backend} backend", manifest.modules().count())?);
    }

    let gpu = cli::open(options.backend.backend, options.device)?;
    let mut session = Session::new(&gpu, &model).on_progress(show_progress());
    let mut run = || {
        let start = Instant::now();
        session.run(&inputs).map(|outputs| (outputs, start.elapsed()))
    };
    let (mut outputs, first) = run()?;
    let mut times = Vec::new();
    for _ in 0..options.repeat.unwrap_or(1) {
        let (latest, time) = run()?;
        outputs = latest;
        times.push(time);
    }

    saves.write(|index| {
        let tensor = &outputs[saved[index]];
        Ok(Array { layout: Layout::of_tensor(tensor), bytes: tensor.bytes().to_vec() }.into_file())
    })?;
    for (port, tensor) in model.outputs().iter().zip(&outputs) {
        writeln!(out, "{}: {}{:?}", port.name.escape_debug(), tensor.data_type(), tensor.shape())?;
    }
    let timings = options.profile.then(|| session.profile(&inputs)).transpose()?;
    if let Some(timings) = &timings {
        print_profile(out, timings)?;
    }

    let (median, min) = median_and_least(times);
    let info = gpu.info();
    let preparing = (ms(first) - median).max(0.0);
    if !options.json {
        let _ = writeln!(
            io::stderr(),
            "on {} ({}): prepared in {preparing:.0} ms, ran in {median:.3} ms",
            info.backend,
            info.name
        );
        return Ok(());
    }
    let mut report = json!({
        "backend": info.backend.name(),
        "device": info.name,
        "route": session.modules().next().map(GpuModule::route),
        "compile_ms": preparing,
        "cached": session.modules().all(GpuModule::is_cached),
        "run_ms": { "median": median, "min": min },
    });
    if let Some(timings) = timings {
        let entry =
            |launch: &Timing| json!({ "operators": launch.operators, "nodes": launch.nodes, "ms": ms(launch.time) });
        report["profile"] = timings.iter().map(entry).collect();
    }
    Ok(writeln!(out, "{report}")?)
}

fn split_among(assignments: &[Assignment], ports: &[Port]) -> Vec<Assignment> {
    assignments.iter().map(|assignment| assignment.among(ports.iter().map(|port| &*port.name))).collect()
}

fn read_tensor(model: &Model, input: &Assignment) -> Result<Tensor> {
    let Array { layout, bytes } = value::tensor(&input.name, &input.value, || input_type(model, &input.name))?;
    let name = layout.dtype_name();
    // numpy has no bfloat16, so those come as their bits.
    let wants_bits = port(model, &input.name).is_ok_and(|port| port.data_type == DataType::BF16);
    let by_bits = (wants_bits && (name == "uint16" || name.contains("V2"))).then_some(DataType::BF16);
    let data_type = by_bits.or(DataType::from_numpy_name(&name)).with_context(|| {
        format!("{} holds {name}, and models take floats, integers and bool", input.value.display())
    })?;
    let shape = layout.shape().iter().map(|&size| usize::try_from(size)).collect::<Result<Vec<_>, _>>()?;
    Ok(Tensor::from_bytes(data_type, &shape, &bytes)?)
}

fn port<'a>(model: &'a Model, name: &str) -> Result<&'a Port> {
    model.inputs().iter().chain(model.optional_inputs()).find(|port| port.name == name).with_context(|| {
        let ports: Vec<_> = model.inputs().iter().map(ToString::to_string).collect();
        format!("there is no such input; the model takes ({})", ports.join(", "))
    })
}

fn input_type(model: &Model, name: &str) -> Result<Type> {
    Ok(match port(model, name)?.data_type {
        DataType::F64 => Type::of::<f64>(),
        DataType::U64 => Type::of::<u64>(),
        DataType::F32 => Type::of::<f32>(),
        DataType::I64 => Type::of::<i64>(),
        DataType::I32 => Type::of::<i32>(),
        DataType::I16 => Type::of::<i16>(),
        DataType::I8 => Type::of::<i8>(),
        DataType::U32 => Type::of::<u32>(),
        DataType::U16 => Type::of::<u16>(),
        DataType::U8 => Type::of::<u8>(),
        DataType::Bool => Type::of::<bool>(),
        other => bail!("{other} is given as a .npy file"),
    })
}

fn output_index(model: &Model, name: &str) -> Result<usize> {
    model.outputs().iter().position(|port| port.name == name).with_context(|| {
        let ports: Vec<_> = model.outputs().iter().map(ToString::to_string).collect();
        format!("--save: there is no output {name:?}; the model gives ({})", ports.join(", "))
    })
}

/// A terminal gets one line that counts. A log gets a line for each kernel, once the wait is long enough to notice.
fn show_progress() -> impl Fn(Progress) {
    let start = Instant::now();
    let is_terminal = io::stderr().is_terminal();
    move |Progress { done, total, .. }| {
        let _ = match (is_terminal, done == total) {
            (true, true) => write!(io::stderr(), "\r\x1b[K"),
            (true, false) => write!(io::stderr(), "\rcompiling kernels: {done} of {total}"),
            _ if start.elapsed() < Duration::from_millis(200) => Ok(()),
            _ => writeln!(io::stderr(), "compiling kernels: {done} of {total}"),
        };
    }
}

fn print_profile(out: &mut impl Write, timings: &[Timing]) -> io::Result<()> {
    let mut rows = Vec::<(&str, usize, Duration)>::new();
    for Timing { operators, time, .. } in timings {
        match rows.iter_mut().find(|row| row.0 == operators) {
            Some(row) => *row = (operators, row.1 + 1, row.2 + *time),
            None => rows.push((operators, 1, *time)),
        }
    }
    rows.sort_by_key(|row| std::cmp::Reverse(row.2));
    let total: Duration = timings.iter().map(|timing| timing.time).sum();
    writeln!(out, "{:>10} {:>6} {:>9}  operators", "ms", "share", "launches")?;
    rows.into_iter().try_for_each(|(operators, launches, time)| {
        writeln!(out, "{:>10.3} {:>5.1}% {launches:>9}  {operators}", ms(time), 100.0 * time.div_duration_f64(total))
    })
}
