//! The kernels and variables that a program's files register, and the modules that are compiled for them.

use std::collections::{BTreeMap, HashMap};
use std::ffi::{CStr, c_char, c_void};
use std::sync::{Arc, Mutex};

use gpu::{Backend, Gpu, GpuKernel, GpuModule, Source};
use gpu_core::backend::SealedCode;
use gpu_core::internal::{load_linked, lock};

use crate::runtime::{Out, Runtime, call, give};
use crate::status::{Outcome, Status};
use crate::unit::{self, Unit};

/// What `gpu cc` puts in an object file.
#[repr(C)]
pub(crate) struct Image {
    bytes: *const u8,
    end: *const u8,
    /// One for each of the unit's sealed modules.
    sealed: *const unsafe extern "C" fn() -> *const c_void,
}

// SAFETY: it is constant, and lasts as long as the program.
unsafe impl Sync for Image {}

/// Filled before `main`, when no device is open yet. Each is found by an address in the program.
struct Registry {
    images: BTreeMap<usize, &'static Image>,
    kernels: BTreeMap<usize, Stub>,
    shadows: BTreeMap<usize, Shadow>,
}

static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { images: BTreeMap::new(), kernels: BTreeMap::new(), shadows: BTreeMap::new() });

#[derive(Clone, Copy)]
struct Stub {
    image: &'static Image,
    spelling: &'static CStr,
    /// Those of its parameters, as the host has them.
    sizes: &'static [usize],
}

#[derive(Clone, Copy)]
struct Shadow {
    image: &'static Image,
    name: &'static CStr,
    bytes: usize,
    is_managed: bool,
}

#[derive(Default)]
pub(crate) struct Modules {
    units: HashMap<usize, Arc<Unit>>,
    /// The module of a file with variables, by the device and the first file of those that are linked.
    shared: HashMap<(usize, usize), (GpuModule, Vec<u64>)>,
    /// By the device and the stub. One that cannot be compiled is tried only once.
    kernels: HashMap<(usize, usize), Result<Kernel, gpu::Error>>,
}

#[derive(Clone)]
pub(crate) struct Kernel {
    pub(crate) compiled: GpuKernel,
    /// The shadows of the `__managed__` variables that it may use.
    pub(crate) managed: Vec<u64>,
}

impl Kernel {
    pub(crate) fn unmanaged(compiled: GpuKernel) -> Self {
        Self { compiled, managed: Vec::new() }
    }
}

fn key(image: &Image) -> usize {
    std::ptr::from_ref(image).addr()
}

impl Modules {
    fn unit(&mut self, image: &'static Image) -> Outcome<Arc<Unit>> {
        if let Some(unit) = self.units.get(&key(image)) {
            return Ok(unit.clone());
        }
        // SAFETY: the two pointers enclose the unit's bytes.
        let bytes = unsafe { std::slice::from_raw_parts(image.bytes, image.end.offset_from_unsigned(image.bytes)) };
        let stale =
            |_| Status::NO_KERNEL_IMAGE.because("an object file is from another version of `gpu cc`; build it again");
        let unit: Arc<Unit> = Arc::new(postcard::from_bytes(bytes).map_err(stale)?);
        self.units.insert(key(image), unit.clone());
        Ok(unit)
    }

    /// The files whose device code is one with this file's, itself included.
    fn group(&mut self, image: &'static Image) -> Outcome<Vec<(&'static Image, Arc<Unit>)>> {
        let own = self.unit(image)?;
        if !own.is_relocatable {
            return Ok(vec![(image, own)]);
        }
        let all = Vec::from_iter(lock(&REGISTRY).images.values().copied());
        let mut group = all.into_iter().map(|image| Ok((image, self.unit(image)?))).collect::<Outcome<Vec<_>>>()?;
        group.retain(|(_, unit)| unit.is_relocatable);
        Ok(group)
    }

    pub(crate) fn unload(&mut self, gpu: &Gpu) -> Outcome {
        let ordinal = gpu.info().ordinal;
        self.kernels.retain(|key, _| key.0 != ordinal);
        self.shared.extract_if(|key, _| key.0 == ordinal).try_for_each(|(_, (module, _))| Ok(module.release()?))
    }
}

fn source_of(group: &[(&Image, Arc<Unit>)]) -> gpu::Result<Source> {
    match group {
        [(_, only)] => Ok(only.source()),
        _ => unit::link(&Vec::from_iter(group.iter().map(|(_, unit)| &**unit))).map_err(gpu::Error::InvalidInput),
    }
}

/// The sealed module with an entry, if there is one and this is the CPU.
fn sealed(gpu: &Gpu, image: &Image, unit: &Unit, entry: &str) -> Option<GpuModule> {
    let entry = gpu_core::backend::canonical_name(entry);
    let has_entry = |sealed: &unit::SealedModule| sealed.interface.entries.iter().any(|own| own.name == entry);
    let index = unit.sealed.iter().position(has_entry)?;
    let unit::SealedModule { target, interface } = &unit.sealed[index];
    // SAFETY: `gpu cc` compiled this function, for this target and interface.
    unsafe { load_linked(gpu, target, interface, SealedCode::Linked(*image.sealed.add(index))) }.ok()
}

fn compile(gpu: &Gpu, group: &[(&Image, Arc<Unit>)], source: &Source, entries: &[&str]) -> gpu::Result<GpuModule> {
    if let ([(image, unit)], [first, ..], Backend::Static) = (group, entries, gpu.info().backend) {
        let reason =
            format!("this host has no C++ compiler, and `{first}` was not sealed; build with `gpu cc --seal=all`");
        return sealed(gpu, image, unit, first).ok_or(gpu::Error::Unavailable { backend: Backend::Cpu, reason });
    }
    // SAFETY: the source is the program's own.
    unsafe { gpu.compile_module(source, entries) }
}

/// One module of as many of the entries as compile. A kernel that this backend refuses must not take the others with it.
pub(crate) fn compile_most(
    mut entries: Vec<&str>,
    compile: impl Fn(&[&str]) -> gpu::Result<GpuModule>,
) -> gpu::Result<GpuModule> {
    compile(&entries).or_else(|error| {
        entries.retain(|entry| compile(&[entry]).and_then(|alone| alone.release()).is_ok());
        if entries.is_empty() { Err(error) } else { compile(&entries) }
    })
}

impl Runtime {
    /// The module in which a file's kernels share its variables, and the shadows of those that are managed.
    fn shared_module(&mut self, group: &[(&'static Image, Arc<Unit>)]) -> Outcome<(GpuModule, Vec<u64>)> {
        let gpu = self.gpu()?;
        let place = (gpu.info().ordinal, key(group[0].0));
        if let Some(known) = self.modules.shared.get(&place) {
            return Ok(known.clone());
        }
        let source = source_of(group)?;
        let entries = Vec::from_iter(group.iter().flat_map(|(_, unit)| unit.entries.values().map(String::as_str)));
        let module = compile_most(entries, |entries| compile(&gpu, group, &source, entries))?;

        let is_own =
            |shadow: &Shadow| shadow.is_managed && group.iter().any(|(image, _)| key(image) == key(shadow.image));
        let mut managed = Vec::new();
        for (&address, shadow) in lock(&REGISTRY).shadows.iter().filter(|(_, shadow)| is_own(shadow)) {
            self.host_blocks.add_variable(address as u64, module.symbol(&shadow.name.to_string_lossy())?);
            managed.push(address as u64);
        }
        self.modules.shared.insert(place, (module.clone(), managed.clone()));
        Ok((module, managed))
    }

    /// The kernel with this stub, or with this handle from a loaded image.
    pub(crate) fn kernel(&mut self, stub: usize) -> Outcome<Kernel> {
        if let Some(loaded) = self.images.kernel(stub) {
            return Ok(Kernel::unmanaged(loaded));
        }
        let gpu = self.gpu()?;
        let place = (gpu.info().ordinal, stub);
        if let Some(known) = self.modules.kernels.get(&place) {
            return Ok(known.clone()?);
        }
        let Stub { image, spelling, sizes } = *lock(&REGISTRY).kernels.get(&stub).ok_or(Status::INVALID_FUNCTION)?;
        let unit = self.modules.unit(image)?;
        let spelling = spelling.to_string_lossy();
        let (_, entry) =
            unit.entries.iter().find(|(own, _)| spelling.ends_with(*own)).ok_or(Status::INVALID_FUNCTION)?;
        let apart = |group: &[_]| compile(&gpu, group, &source_of(group)?, &[entry])?.kernel(entry);
        // A kernel that needs nothing of the other files is compiled without them, and may have been sealed.
        let unlinked = (!unit.has_variables).then(|| apart(&[(image, unit.clone())]));
        let group = self.modules.group(image)?;
        let kernel = match unlinked {
            Some(alone) if alone.is_ok() || group.len() == 1 => alone.map(Kernel::unmanaged),
            _ if group.iter().all(|(_, unit)| !unit.has_variables) => apart(&group).map(Kernel::unmanaged),
            _ => {
                let (module, managed) = self.shared_module(&group)?;
                // Compiled apart, one that was left out says why.
                let compiled = module.kernel(entry).map_err(|missing| apart(&group).err().unwrap_or(missing));
                compiled.map(|compiled| Kernel { compiled, managed })
            }
        };
        let kernel = kernel.and_then(|kernel| check_sizes(&kernel.compiled, sizes).map(|()| kernel));
        Ok(self.modules.kernels.entry(place).or_insert(kernel).clone()?)
    }

    /// A variable's address and size.
    fn variable(&mut self, shadow_address: usize) -> Outcome<(u64, usize)> {
        let shadow = *lock(&REGISTRY).shadows.get(&shadow_address).ok_or(Status::INVALID_SYMBOL)?;
        let group = self.modules.group(shadow.image)?;
        let name = shadow.name.to_string_lossy();
        let variable = self.shared_module(&group)?.0.symbol::<u8>(&name)?;
        if variable.len() != shadow.bytes {
            let sizes = format!("{} bytes on the host and {} on the device", shadow.bytes, variable.len());
            return Err(Status::INVALID_SYMBOL.because(format!("`{name}` has {sizes}")));
        }
        let address =
            if shadow.is_managed { shadow_address as u64 } else { self.allocations.add_variable(&variable)? };
        Ok((address, shadow.bytes))
    }
}

fn check_sizes(kernel: &GpuKernel, on_host: &[usize]) -> gpu::Result<()> {
    let on_device = Vec::from_iter(kernel.signature()?.params().iter().map(|param| param.ty.size));
    if on_device == on_host {
        return Ok(());
    }
    let problem = format!("its parameters have {on_host:?} bytes on the host, and {on_device:?} on the device");
    Err(gpu::Error::InvalidLaunch { kernel: kernel.name().to_owned(), problem })
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_cc_add_image(image: &'static Image) {
    lock(&REGISTRY).images.insert(key(image), image);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __gpu_cc_add_kernel(
    image: &'static Image,
    stub: usize,
    spelling: *const c_char,
    sizes: *const usize,
    count: usize,
) {
    __gpu_cc_add_image(image);
    // SAFETY: both are constants of the program.
    let (spelling, sizes) = unsafe { (CStr::from_ptr(spelling), std::slice::from_raw_parts(sizes, count)) };
    lock(&REGISTRY).kernels.insert(stub, Stub { image, spelling, sizes });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __gpu_cc_add_variable(
    image: &'static Image,
    name: *const c_char,
    shadow: usize,
    bytes: usize,
    is_managed: bool,
) {
    __gpu_cc_add_image(image);
    // SAFETY: it is a string literal.
    lock(&REGISTRY).shadows.insert(shadow, Shadow { image, name: unsafe { CStr::from_ptr(name) }, bytes, is_managed });
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetSymbolAddress(address: Out<'_, u64>, shadow: usize) -> Status {
    call(|runtime| give(address, runtime.variable(shadow)?.0))
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetSymbolSize(bytes: Out<'_, usize>, shadow: usize) -> Status {
    call(|runtime| give(bytes, runtime.variable(shadow)?.1))
}
