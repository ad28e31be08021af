//! Modules that a program loads while it runs, through the driver API.
//!
//! An *image* is what `gpu cc -fatbin` and NVRTC's API give in place of machine code: a [`Unit`] as text, which any
//! backend can compile.

use std::ffi::{CStr, c_char};

use gpu::{Gpu, GpuKernel, GpuModule, Source};

use crate::modules::compile_most;
use crate::runtime::{Handles, Out, Runtime, call, give};
use crate::status::{Outcome, Status};
use crate::unit::Unit;

const FIRST_LINE: &str = "// A module for gpu cc's runtime\n";
/// A macro that makes the sources of two loads of one image differ, so that each has its own variables.
const COPY: &str = "__GPU_CC_COPY";

/// A unit's image. It ends in a zero byte, as a loader that is given no length needs.
pub fn image_of(unit: &Unit) -> Vec<u8> {
    let text = serde_json::to_string(unit).expect("plain data can be serialised");
    format!("{FIRST_LINE}{text}\n\0").into_bytes()
}

/// Compiles a unit for this thread's device, where there is one, and gives the compiler's errors.
pub fn find_errors(unit: &Unit) -> gpu::Result<()> {
    let mut device = None;
    call(|runtime| runtime.gpu().map(|gpu| device = Some(gpu)));
    let Some(gpu) = device.filter(|_| !unit.entries.is_empty()) else { return Ok(()) };
    compile(&gpu, &source_of(unit, 0), &entries_of(unit)).map(drop)
}

fn source_of(unit: &Unit, copy: usize) -> Source {
    unit.source().define(COPY, copy)
}

fn entries_of(unit: &Unit) -> Vec<&str> {
    unit.entries.values().map(String::as_str).collect()
}

fn compile(gpu: &Gpu, source: &Source, entries: &[&str]) -> gpu::Result<GpuModule> {
    // SAFETY: the source is the program's own.
    unsafe { gpu.compile_module(source, entries) }
}

#[derive(Default)]
pub(crate) struct Images {
    modules: Handles<Loaded>,
    kernels: Handles<GpuKernel>,
}

struct Loaded {
    image: Vec<u8>,
    unit: Unit,
    /// Tells it from the other live loads of its image.
    copy: usize,
    module: GpuModule,
    /// The handles of the kernels, and the addresses of the variables, that the program has asked for.
    kernels: Vec<(String, usize)>,
    variables: Vec<u64>,
}

impl Images {
    pub(crate) fn kernel(&mut self, handle: usize) -> Option<GpuKernel> {
        self.kernels.get(handle).ok().cloned()
    }
}

impl Runtime {
    fn load(&mut self, image: &[u8]) -> Outcome<usize> {
        let foreign = "this module is not from `gpu cc -fatbin` or from its NVRTC; PTX and cubins cannot be loaded";
        let text = image.strip_prefix(FIRST_LINE.as_bytes()).ok_or_else(|| Status::INVALID_IMAGE.because(foreign))?;
        let stale = "this module is damaged, or is from another version of `gpu cc`; build it again";
        let unit: Unit = serde_json::from_slice(text).map_err(|_| Status::INVALID_IMAGE.because(stale))?;
        let others = self.images.modules.all().filter(|other| other.image == image);
        let copy = others.map(|other| other.copy + 1).max().unwrap_or(0);
        let gpu = self.gpu()?;
        let source = source_of(&unit, copy);
        let module = compile_most(entries_of(&unit), |entries| compile(&gpu, &source, entries))?;
        let loaded = Loaded { image: image.to_vec(), unit, copy, module, kernels: Vec::new(), variables: Vec::new() };
        Ok(self.images.modules.add(loaded))
    }

    fn find_function(&mut self, module: usize, name: &str) -> Outcome<usize> {
        let loaded = self.images.modules.get(module)?;
        if let Some((_, handle)) = loaded.kernels.iter().find(|(own, _)| own == name) {
            return Ok(*handle);
        }
        let entry = loaded.unit.entries.get(name).ok_or(Status::NOT_FOUND)?;
        // Compiled apart, one that was left out says why.
        let why = || compile(loaded.module.gpu(), &loaded.unit.source(), &[entry]).err();
        let kernel = loaded.module.kernel(entry).map_err(|missing| why().unwrap_or(missing))?;
        let handle = self.images.kernels.add(kernel);
        loaded.kernels.push((name.to_owned(), handle));
        Ok(handle)
    }

    fn unload(&mut self, module: usize) -> Outcome {
        let loaded = self.images.modules.remove(module)?;
        for (_, handle) in loaded.kernels {
            self.images.kernels.remove(handle)?;
        }
        for address in loaded.variables {
            self.allocations.remove_variable(address);
        }
        Ok(loaded.module.release()?)
    }
}

/// # Safety
/// It is null, or ends in a zero byte.
unsafe fn text_at<'a>(text: *const c_char) -> Outcome<&'a CStr> {
    Status::INVALID_VALUE.unless(!text.is_null())?;
    // SAFETY: the caller vouches for it.
    Ok(unsafe { CStr::from_ptr(text) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __gpu_cc_load_module(module: Out<'_, usize>, image: *const c_char) -> Status {
    // SAFETY: PTX is a string, and every binary format has a zero among its first bytes.
    call(|runtime| give(module, runtime.load(unsafe { text_at(image) }?.to_bytes())?))
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_cc_unload_module(module: usize) -> Status {
    call(|runtime| runtime.unload(module))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __gpu_cc_find_function(function: Out<'_, usize>, module: usize, name: *const c_char) -> Status {
    // SAFETY: the program gives a string.
    call(|runtime| give(function, runtime.find_function(module, &unsafe { text_at(name) }?.to_string_lossy())?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __gpu_cc_find_variable(
    address: Out<'_, u64>,
    bytes: Out<'_, usize>,
    module: usize,
    name: *const c_char,
) -> Status {
    call(|runtime| {
        // SAFETY: the program gives a string.
        let name = unsafe { text_at(name) }?.to_string_lossy();
        let loaded = runtime.images.modules.get(module)?;
        let variable = loaded.module.symbol::<u8>(&name).or(Err(Status::NOT_FOUND))?;
        let start = runtime.allocations.add_variable(&variable)?;
        loaded.variables.push(start);
        // Either may be null.
        _ = give(address, start);
        _ = give(bytes, variable.len());
        Ok(())
    })
}
