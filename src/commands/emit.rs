//! `gpu emit`

use std::io::Write;

use anyhow::{Result, bail};

use crate::cli::Emit;

#[cfg(any(feature = "cuda", feature = "cpu", feature = "wgsl"))]
pub fn emit(out: &mut impl Write, options: &Emit) -> Result<()> {
    use gpu::inspect;

    use crate::cli::Stage;

    let source = options.source.load()?;
    let (Some(entry), Some(stage)) = (&options.entry, options.to) else {
        let entries = inspect::entries(&source)?;
        if entries.is_empty() {
            bail!("{} defines no __global__ function", source.name());
        }
        return Ok(entries.iter().try_for_each(|entry| writeln!(out, "{}({})", entry.name, entry.params))?);
    };
    match stage {
        // SAFETY: the user asked for this file to be compiled.
        Stage::Signature => writeln!(out, "{entry}({})", unsafe { inspect::signature(&source, entry) }?)?,
        Stage::Ir => out.write_all(inspect::ir(&source, entry, options.block)?.as_bytes())?,
        #[cfg(feature = "wgsl")]
        Stage::Wgsl => out.write_all(wgsl(&source, entry, options)?.as_bytes())?,
        #[cfg(feature = "cpu")]
        Stage::Cpp => out.write_all(inspect::cpp(&source, entry, options.block.unwrap_or(256.into()))?.as_bytes())?,
        #[cfg(feature = "cuda")]
        Stage::Ptx => out.write_all(&inspect::cuda_binary(&source, entry, &format!("compute_{}", options.arch))?)?,
        #[cfg(not(all(feature = "cuda", feature = "cpu", feature = "wgsl")))]
        _ => bail!("this program was built without the backend that makes that stage"),
    }
    Ok(())
}

#[cfg(feature = "wgsl")]
fn wgsl(source: &gpu::Source, entry: &str, options: &Emit) -> gpu::Result<String> {
    use gpu::inspect::Profile::{Baseline, Full};

    use crate::cli::Profile;

    let launch = gpu::Launch::new(options.grid, options.block.unwrap_or(256.into())).shared(options.shared);
    let translate = |profile| gpu::inspect::wgsl(source, entry, launch, profile);
    let shader = match options.profile {
        Some(Profile::Baseline) => translate(Baseline),
        Some(Profile::Full) => translate(Full),
        None if gpu::WgslOptions::from_env()?.is_baseline() => translate(Baseline),
        None => match translate(Baseline) {
            Err(gpu::Error::Compile { .. }) => translate(Full).inspect(|_| {
                let _ = writeln!(std::io::stderr(), "note: this needs optional features; --profile baseline says why");
            }),
            portable => portable,
        },
    }?;
    if options.validate {
        gpu::inspect::validate_wgsl(&shader)?;
    }
    Ok(shader)
}

#[cfg(not(any(feature = "cuda", feature = "cpu", feature = "wgsl")))]
pub fn emit(_: &mut impl Write, _: &Emit) -> Result<()> {
    bail!("this program was built with no compiler: it has none of the features cpu, cuda and wgsl")
}
