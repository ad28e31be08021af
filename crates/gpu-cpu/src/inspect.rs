//! What the CPU backend makes of a kernel, with no compiler.

use gpu_core::backend::Includes;
use gpu_core::internal::setting;
use gpu_core::{Dim3, Error, Result, Source};

use crate::codegen::{Blocks, Choice, Request, choose, generate_shim};
use crate::{Isa, Route, Target};

/// That of the target which `GPU_CPU_ARCH` names, or else the best that this processor has.
fn isa() -> Result<Isa> {
    let wanted: Option<String> = setting("GPU_CPU_ARCH", "text")?;
    let named = Target::ALL.iter().find(|target| Some(target.name) == wanted.as_deref());
    Ok(named.or(Target::ALL.iter().rfind(|target| target.runs_here())).map_or(Isa::Sse2, |target| target.isa))
}

fn request(block: Dim3) -> Result<Request> {
    let shape: [u32; 3] = block.into();
    match shape.iter().map(|&extent| u128::from(extent)).product::<u128>() {
        1..=1024 => {
            Ok(Request { entry: 0, blocks: Blocks::Exactly(shape), assumes_no_wrap: true, builds_tables_in: true })
        }
        threads => Err(Error::InvalidInput(format!("the block has {threads} threads, but must have 1 to 1024"))),
    }
}

/// The C++ for a kernel in blocks of one shape.
pub fn cpp(source: &Source, entry: &str, block: Dim3) -> Result<String> {
    let mut includes = Includes::new(source);
    let entries = [entry.to_owned()];
    match choose(&mut includes, &entries, Route::forced()?)? {
        Choice::Vector(program, _) => program.cpp(&[request(block)?], isa()?, false).map(|cpp| cpp.text),
        // With no compiler to find them, implicit conversions get no guards.
        Choice::Shim(_) => {
            Ok(generate_shim(&mut includes, &entries, |_| Ok(String::new()), |cpp| Ok(cpp.to_owned()))?.1)
        }
    }
}

/// Why a kernel takes the shim route, or which of its lines stay slow on the vector route.
pub fn remarks(source: &Source, entry: &str, block: Dim3) -> Result<Vec<String>> {
    match choose(&mut Includes::new(source), &[entry.to_owned()], Route::forced()?)? {
        Choice::Vector(program, _) => program.explain(request(block)?, isa()?),
        Choice::Shim(Some(refusal)) => Ok(vec![format!("the vector route refuses this kernel: {refusal}")]),
        Choice::Shim(None) => Ok(vec![format!("{} forces the shim route", Route::VARIABLE)]),
    }
}
