//! `gpu emit`

use std::io::Write;

use anyhow::{Result, bail};

use crate::cli::Emit;

#[cfg(any(feature = "cuda", feature = "cpu"))]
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
        #[cfg(feature = "cpu")]
        Stage::Cpp => out.write_all(inspect::cpp(&source, entry)?.as_bytes())?,
        #[cfg(feature = "cuda")]
        Stage::Ptx => out.write_all(&inspect::cuda_binary(&source, entry, &format!("compute_{}", options.arch))?)?,
        #[cfg(not(all(feature = "cuda", feature = "cpu")))]
        _ => bail!("this program was built without the backend that makes that stage"),
    }
    Ok(())
}

#[cfg(not(any(feature = "cuda", feature = "cpu")))]
pub fn emit(_: &mut impl Write, _: &Emit) -> Result<()> {
    bail!("this program was built with no compiler: it has neither the cpu nor the cuda feature")
}
