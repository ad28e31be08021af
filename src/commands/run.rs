//! `gpu run` and `gpu check`

use std::cell::LazyCell;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use gpu::{Backend, Launch, Source, inspect};
use serde_json::json;

use super::kernel::Kernel;
use super::{median_and_least, ms};
use crate::bind::Bindings;
use crate::cli::{self, Assignment, Choice, Run};
use crate::save::Saves;
use crate::value::texture::GivenTexture;
use crate::value::{self, Element};
use gpu::Gpu;

/// Whatever backend is named, the checker stands in for it.
pub fn check(out: &mut impl Write, mut options: Run) -> Result<()> {
    options.backend.backend = Some(Choice::Only(Backend::Check));
    run(out, &options)
}

pub fn run(out: &mut impl Write, options: &Run) -> Result<()> {
    let mut source = options.source.load()?;
    let saves = plan_saves(&source, options)?;
    let gpu = cli::open(options.backend.backend, options.device)?;
    let mut launch = Launch::new(options.grid, options.block).shared(options.shared);
    let mut winner = None;
    if !options.trials.is_empty() {
        let (index, candidate) = super::tune::fastest(&gpu, &source, launch, options)?;
        source = candidate.applied_to(&source);
        launch = candidate.launch();
        winner = Some(&options.trials[index].text);
    }
    let start = Instant::now();
    let kernel = Kernel::compile(&gpu, &source, &options.entry, options.checked)?;
    let compile_time = start.elapsed();
    for warning in kernel.warnings() {
        _ = writeln!(io::stderr(), "warning: {warning}");
    }

    let bindings = bind(&gpu, &source, &kernel, options)?;
    let _textures = set_symbols(&gpu, &source, &kernel, options)?;
    for save in &options.save {
        drop(bindings.reader(&save.name).with_context(|| format!("--save {}", save.name))?);
    }

    let start = Instant::now();
    let guarded = bindings.with_args(|args| kernel.prepare(launch, args))?;
    let compile_time = compile_time + start.elapsed();
    if options.explain {
        let notes = match options.checked {
            true if guarded.is_empty() => vec!["every access is proven in range".to_owned()],
            true => guarded.iter().map(|line| format!("{line}: an access is guarded")).collect(),
            false => explain(&source, &options.entry, launch, gpu.info().backend)?,
        };
        for line in &notes {
            _ = writeln!(io::stderr(), "note: {line}");
        }
    }
    let times = bindings.with_args(|args| {
        let once = || gpu.time(|| kernel.launch(launch, args));
        let first = once()?;
        options.repeat.map_or(Ok(vec![first]), |count| (0..count).map(|_| once()).collect())
    });
    // A GPU's printf goes through the C library's buffer, and has to come out before anything of ours.
    // SAFETY: flushing every stream has no preconditions.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    let times: Vec<Duration> = times?;

    saves.write(|index| Ok(bindings.reader(&options.save[index].name)?()?.into_file()))?;

    let (median, min) = median_and_least(times);
    let info = gpu.info();
    let cached = kernel.is_cached();
    if options.json {
        let mut report = json!({
            "backend": info.backend.name(),
            "device": info.name,
            "route": kernel.route(),
            "compile_ms": ms(compile_time),
            "cached": cached,
            "kernel_ms": { "median": median, "min": min },
        });
        if let Some(winner) = winner {
            report["tuned"] = json!(winner);
        }
        return Ok(writeln!(out, "{report}")?);
    }
    let how = if cached { "loaded" } else { "compiled" };
    let _ = writeln!(
        io::stderr(),
        "{} on {} ({}), {} route: {how} in {:.1} ms, ran in {median:.3} ms",
        kernel.name(),
        info.backend,
        info.name,
        kernel.route(),
        ms(compile_time)
    );
    if info.backend == Backend::Check {
        let _ = writeln!(io::stderr(), "no bugs were found");
    }
    Ok(())
}

#[cfg_attr(not(feature = "cpu"), allow(unused_variables))]
fn explain(source: &Source, entry: &str, launch: Launch, backend: Backend) -> Result<Vec<String>> {
    #[cfg(feature = "cpu")]
    if backend == Backend::Cpu {
        return Ok(gpu::inspect::cpu_remarks(source, entry, launch.block)?);
    }
    Ok(vec![format!("--explain has nothing to say of the {backend} backend")])
}

fn plan_saves(source: &Source, options: &Run) -> Result<Saves> {
    let saves = Saves::of(&options.save)?;
    if saves.overwrites() {
        saves.protect("the source", source.path())?;
        saves.protect("a header of the source", inspect::headers(source)?)?;
        saves.protect_archives(options.args.iter().chain(&options.set))?;
    }
    Ok(saves)
}

pub fn bind<'k>(gpu: &Gpu, source: &Source, kernel: &'k Kernel, options: &Run) -> Result<Bindings<'k>> {
    let layouts = LazyCell::new(|| inspect::param_layouts(source, &options.entry).unwrap_or_default());
    let describe = |index: usize| layouts.get(index).cloned().flatten();
    Bindings::new(gpu, kernel.name(), kernel.signature()?, &options.args, &describe)
}

/// Gives the textures that variables now name, which have to outlive the launch.
pub fn set_symbols(gpu: &Gpu, source: &Source, kernel: &Kernel, options: &Run) -> Result<Vec<GivenTexture>> {
    let mut textures = Vec::new();
    for set in &options.set {
        let texture = set_symbol(gpu, source, &options.entry, kernel, set);
        textures.extend(texture.with_context(|| format!("--set {}", set.name))?);
    }
    Ok(textures)
}

/// Gives the texture that the variable now names, if any.
fn set_symbol(
    gpu: &Gpu,
    source: &Source,
    entry: &str,
    kernel: &Kernel,
    Assignment { name, value }: &Assignment,
) -> Result<Option<GivenTexture>> {
    let (symbol, ty) = kernel.symbol(name)?;
    if let Some(texture) = GivenTexture::parse(gpu, name, value)? {
        symbol.write(&texture.handle()?.to_le_bytes())?;
        return Ok(Some(texture));
    }
    let layout = LazyCell::new(|| inspect::variable_layout(source, entry, name).ok());
    let ty = ty.context("the variable's type is not known")?;
    let element = Element { ty, describe: &|| layout.clone() };
    symbol.write(&value::object(name, value, &element, symbol.len())?)?;
    Ok(None)
}
