//! WGSL that the user wrote, with declarations made from a C parameter list.

mod declare;
mod launch;

use gpu_core::backend::{EntryInterface, Includes};
use gpu_core::internal::with_text;
use gpu_core::{Diagnostic, Error, Kind, Param, Result, Signature};
use gpu_lang::{Doubles, Target};
use serde::{Deserialize, Serialize};

pub(super) use self::launch::HandwrittenKernel;
use super::code::{Invalid, validate};

const BLOCK_NAMES: [&str; 3] = ["BLOCK_X", "BLOCK_Y", "BLOCK_Z"];
/// The target only has to give every type its size.
const ANY_TARGET: Target =
    Target { is_gpu: true, fused_fma: true, doubles: Doubles::Native, threads_run_free: false, matrix_units: false };

/// A shader that is known to suit its parameter list.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Handwritten {
    pub(super) entry: EntryInterface,
    /// The user's text and the declarations, which follow it so that its lines keep their numbers.
    text: String,
    /// The workgroup's extent along each axis where that is not the block's.
    fixed_extents: [Option<u32>; 3],
    /// The stride of each pointer's array.
    strides: Vec<u32>,
}

impl Handwritten {
    pub(super) fn new(includes: &mut Includes<'_>, name: &str, params: &str, text: &str) -> Result<Self> {
        let entry = EntryInterface { name: name.to_owned(), ..read_params(includes, name, params)? };
        let signature = entry.signature();
        check_against_cuda(includes, name, &signature)?;

        let lines = text.lines().count() as u32;
        let error = |line: u32, message: &str| {
            let line = if line <= lines { line } else { 0 };
            let mut diagnostic = Diagnostic::new(format!("{name}.wgsl"), line, format!("error: {message}"));
            diagnostic.excerpt =
                line.checked_sub(1).and_then(|index| text.lines().nth(index as usize)).map(String::from);
            Error::from(diagnostic)
        };
        let whole = format!("{text}\n{}", declare::parameters(&signature, text));
        let module =
            validate(&(whole.clone() + &declare::block([1; 3]))).map_err(|Invalid { line, message }| match line {
                _ if line > lines => error(0, &format!("in the declarations for `{params}`: {message}")),
                _ => error(line, &message),
            })?;
        let mut strides = Vec::new();
        for (handle, variable) in module.global_variables.iter().filter(|(_, variable)| variable.binding.is_some()) {
            let line = module.global_variables.get_span(handle).location(&whole).line_number;
            if line <= lines {
                return Err(error(line, "bindings come from the parameter list, so the shader may declare none"));
            }
            let param = signature.params().iter().position(|param| Some(&param.name) == variable.name.as_ref());
            if let (Some(param), naga::TypeInner::Array { stride, .. }) = (param, &module.types[variable.ty].inner) {
                check_stride(&signature.params()[param], *stride, text).map_err(|problem| error(0, &problem))?;
                strides.push((param, *stride));
            }
        }
        strides.sort_unstable();
        let strides = strides.into_iter().map(|(_, stride)| stride).collect();
        let fixed_extents = fixed_extents(&module).map_err(|problem| error(0, &problem))?;
        Ok(Self { entry, text: whole, fixed_extents, strides })
    }

    pub(super) fn text_for(&self, block: [u32; 3]) -> Result<String> {
        for ((fixed, extent), axis) in self.fixed_extents.into_iter().zip(block).zip(["x", "y", "z"]) {
            if let Some(fixed) = fixed.filter(|&fixed| fixed != extent) {
                let problem = format!("the block is {extent} along {axis}, but the shader's workgroup is {fixed}");
                return Err(Error::InvalidLaunch { kernel: self.entry.name.clone(), problem });
            }
        }
        Ok(self.text.clone() + &declare::block(block))
    }
}

/// Compiles an empty kernel after the source, so that the list may use the source's types.
fn read_params(includes: &Includes<'_>, name: &str, params: &str) -> Result<EntryInterface> {
    const STUB: &str = "__gpu_registered";
    let invalid = |problem: &str| Error::InvalidInput(format!("the parameter list of `{name}` {problem}"));
    if let Some(stray) = params.chars().find(|&c| !(c.is_alphanumeric() || c.is_whitespace() || "_*,:<>[]".contains(c)))
    {
        return Err(invalid(&format!("cannot hold `{}`", stray.escape_debug())));
    }
    let text = format!("{}\n\n__global__ void {STUB}({params}) {{}}\n", gpu_lang::decode(&includes.main()?.text));
    let source = with_text(includes.source(), text);
    let (module, interface) = gpu_lang::lower(&mut Includes::new(&source), &[STUB.to_owned()], ANY_TARGET)?;
    let entry = interface.entries.into_iter().next().unwrap_or_default();
    for (param, lowered) in
        entry.signature().params().iter().zip(module.kernels.iter().flat_map(|kernel| &kernel.params))
    {
        if param.pointee.map_or(!lowered.pointers.is_empty(), |pointee| pointee.kind == Kind::Pointer) {
            return Err(invalid(&format!("has pointers inside `{}`, which WGSL cannot follow", param.name)));
        }
    }
    Ok(entry)
}

/// A launch has to suit both, whichever backend it is made on.
fn check_against_cuda(includes: &mut Includes<'_>, name: &str, signature: &Signature) -> Result<()> {
    // There may be no such kernel, or one that only a CUDA compiler accepts.
    let Ok((_, interface)) = gpu_lang::lower(includes, &[name.to_owned()], ANY_TARGET) else { return Ok(()) };
    let types = |signature: &Signature| signature.params().iter().map(Param::type_name).collect::<Vec<_>>();
    match interface.entries.iter().map(EntryInterface::signature).find(|cuda| types(cuda) != types(signature)) {
        Some(cuda) => Err(Error::InvalidInput(format!(
            "the WGSL for `{name}` is registered with ({signature}), but the CUDA kernel takes ({cuda})"
        ))),
        None => Ok(()),
    }
}

/// Narrow and untyped memory may be seen through any element.
fn check_stride(param: &Param, stride: u32, text: &str) -> Result<(), String> {
    let size = param.pointee.map_or(0, |pointee| pointee.size);
    if declare::has_own_element(text, param) && size > 0 && size.is_multiple_of(4) && size != stride as usize {
        return Err(format!(
            "`{0}_element` takes {stride} bytes in an array, but `{0}` points at elements of {size}",
            param.name
        ));
    }
    Ok(())
}

fn fixed_extents(module: &naga::Module) -> Result<[Option<u32>; 3], String> {
    let [entry @ naga::EntryPoint { stage: naga::ShaderStage::Compute, .. }] = &module.entry_points[..] else {
        return Err("the shader needs exactly one entry point, marked @compute".to_owned());
    };
    let mut extents = entry.workgroup_size.map(Some);
    for (axis, extent) in entry.workgroup_size_overrides.into_iter().flatten().enumerate() {
        let Some(extent) = extent else { continue };
        let name = match module.global_expressions[extent] {
            naga::Expression::Override(handle) => module.overrides[handle].name.as_deref(),
            _ => None,
        };
        if name != Some(BLOCK_NAMES[axis]) {
            return Err(format!(
                "argument {} of @workgroup_size must be a constant or {}",
                axis + 1,
                BLOCK_NAMES[axis]
            ));
        }
        extents[axis] = None;
    }
    Ok(extents)
}
