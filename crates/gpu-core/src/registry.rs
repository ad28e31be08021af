//! Answers a request for code from the nearest tier: loaded, sealed, on disk, or compiled.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crate::artifact::canonical_name;
use crate::backend::{DefaultFloatMode, Digest, Includes, lock};
use crate::bundle::Sealed;
use crate::includes::Dependency;
use crate::module::Loaded;
use crate::{Backend, Bundle, Cache, Dim3, Error, Gpu, GpuKernel, GpuModule, Manifest, Origin, Result, Source};

/// How many modules stay loaded with no handle to them and no state to lose.
const MAX_IDLE_MODULES: usize = 256;

pub(crate) struct Registry {
    table: Mutex<Table>,
    cache: Mutex<Cache>,
    recording: Mutex<Option<Manifest>>,
    /// Whether there is such a recording, for launches to see without a lock.
    is_recording: AtomicBool,
    /// With the launches that are already in it.
    record_file: Option<(PathBuf, Mutex<Manifest>)>,
}

#[derive(Default)]
struct Table {
    slots: HashMap<Digest, Slot>,
    clock: u64,
}

struct Slot {
    module: Arc<Loaded>,
    dependencies: Arc<[Dependency]>,
    last_request: u64,
}

impl Registry {
    pub(crate) fn from_env() -> Result<Self> {
        Ok(Self {
            table: Mutex::default(),
            cache: Mutex::new(Cache::from_env()?),
            recording: Mutex::new(None),
            is_recording: AtomicBool::new(false),
            record_file: std::env::var_os("GPU_RECORD")
                .filter(|path| !path.is_empty())
                .map(|path| (path.into(), Mutex::default())),
        })
    }

    pub(crate) fn cache(&self) -> Cache {
        lock(&self.cache).clone()
    }

    pub(crate) fn set_cache(&self, cache: Cache) {
        *lock(&self.cache) = cache;
    }

    pub(crate) fn take_modules(&self) -> impl Send + 'static {
        std::mem::take(&mut *lock(&self.table))
    }

    /// # Safety
    /// The source is trusted.
    pub(crate) unsafe fn module(&self, gpu: &Gpu, source: &Source, entries: &[impl AsRef<str>]) -> Result<GpuModule> {
        let mut entries: Vec<_> = entries.iter().map(|entry| canonical_name(entry.as_ref())).collect();
        entries.sort();
        entries.dedup();
        if entries.is_empty() {
            return Err(Error::InvalidInput("a module needs at least one entry".to_owned()));
        }
        let mut includes = Includes::new(source);
        let _span = tracing::info_span!("compile", source = source.name(), ?entries).entered();
        // SAFETY: the caller vouches for the source.
        let resolve = || unsafe { self.resolve(gpu, &mut includes, &entries) };
        let result = gpu.timeline().trace.on_host("compile", || entries.join(", "), resolve);
        if matches!(result, Ok(_) | Err(Error::NotSealed { .. })) {
            self.record(|manifest| manifest.add_captured(source, &entries, &includes))?;
        }
        result
    }

    /// Leaves in `includes` every header of the source that it learns of.
    ///
    /// # Safety
    /// The source is trusted.
    unsafe fn resolve(&self, gpu: &Gpu, includes: &mut Includes<'_>, entries: &[String]) -> Result<GpuModule> {
        let (source, device) = (includes.source(), &*gpu.timeline().device);
        let _float_mode = DefaultFloatMode::enter();
        includes.main()?;
        let request = Digest::of_parts([source.digest(), Digest::of_parts(entries)]);
        // A record holds the headers, and only a compile or the bundle can say which those are.
        let recording = self.records();
        if !recording && let Some(module) = self.lookup(request, source) {
            return Ok(GpuModule::new(gpu, module, Origin::Memory));
        }

        let cache = self.cache();
        let compiler = device.compiler(&cache);
        if cache.is_enabled() || compiler.is_err() {
            let sealed = Bundle::linked().find(includes, entries);
            // Linked variables exist once per process, so a CPU that can compile its own copy does.
            let prefers_own = gpu.info().backend == Backend::Cpu;
            let sealed = sealed.and_then(|sealed| if prefers_own { sealed.stateless() } else { Ok(sealed) });
            match (sealed.and_then(|sealed| self.load_sealed(gpu, sealed)), &compiler) {
                (Err(Error::NotSealed { .. }), Ok(_)) => *includes = Includes::new(source),
                (Err(Error::NotSealed { entry, reason, sealed }), Err(why))
                    if gpu.info().backend != Backend::Static =>
                {
                    let reason = format!("{reason}, and it cannot be compiled because {why}");
                    return Err(if sealed.is_empty() {
                        why.clone()
                    } else {
                        Error::NotSealed { entry, reason, sealed }
                    });
                }
                (result, _) => return result,
            }
        }

        let compiler = compiler?;
        let key = Digest::of_parts([request, compiler.identity(&cache)?]);
        if !recording
            && let Some((artifact, dependencies)) = cache.load_artifact(key, source)
            // SAFETY: the entry is this user's own, and its checksum ties it to this source.
            && let Ok(code) = unsafe { device.load(&artifact, &cache) }
        {
            let module = self.insert(request, dependencies, Loaded::new(gpu, code, artifact.interface, false));
            return Ok(GpuModule::new(gpu, module, Origin::Disk));
        }
        let artifact = compiler.compile(includes, entries, &cache)?;
        let dependencies = includes.dependencies();
        // A header that was edited during the compile may have been read in either state.
        if dependencies.iter().all(|dependency| dependency.is_current(source)) {
            cache.store_artifact(key, &artifact, &dependencies);
        }
        // SAFETY: the caller vouches for the source.
        let code = unsafe { device.load(&artifact, &cache) }?;
        let module = self.insert(request, dependencies, Loaded::new(gpu, code, artifact.interface, false));
        Ok(GpuModule::new(gpu, module, Origin::Compiled))
    }

    pub(crate) fn sealed_kernel(&self, gpu: &Gpu, name: &str) -> Result<GpuKernel> {
        self.record(|manifest| {
            manifest.add_name(name);
            Ok(())
        })?;
        let (sealed, entry) = Bundle::linked().find_named(name)?;
        self.load_sealed(gpu, sealed)?.kernel(entry)
    }

    fn load_sealed(&self, gpu: &Gpu, sealed: &Sealed) -> Result<GpuModule> {
        let device = &*gpu.timeline().device;
        let key = sealed.key();
        // Loading resets the variables, so the lock keeps two threads from both doing it.
        let mut table = lock(&self.table);
        let module = match table.touch(key) {
            Some(slot) => slot.module.clone(),
            None => {
                let (code, interface) = sealed.best_image(device, gpu.info())?;
                // SAFETY: both are of an image in the linked bundle.
                let code = unsafe { device.load_sealed(code, &interface) }?;
                let module = Loaded::new(gpu, code, interface, false);
                table.insert(key, Vec::new(), module)
            }
        };
        Ok(GpuModule::new(gpu, module, Origin::Sealed))
    }

    /// # Safety
    /// The code is trusted.
    pub(crate) unsafe fn binary(&self, gpu: &Gpu, code: &[u8]) -> Result<GpuModule> {
        // SAFETY: the caller vouches for the code.
        let (code, interface) = unsafe { gpu.timeline().device.load_binary(code) }?;
        Ok(GpuModule::new(gpu, Loaded::new(gpu, code, interface, true), Origin::Binary))
    }

    fn lookup(&self, key: Digest, source: &Source) -> Option<Arc<Loaded>> {
        let (module, dependencies) =
            lock(&self.table).touch(key).map(|slot| (slot.module.clone(), slot.dependencies.clone()))?;
        dependencies.iter().all(|dependency| dependency.is_current(source)).then_some(module)
    }

    fn insert(&self, key: Digest, dependencies: Vec<Dependency>, module: Arc<Loaded>) -> Arc<Loaded> {
        lock(&self.table).insert(key, dependencies, module)
    }

    /// Starts or ends a recording, and returns the one so far.
    pub(crate) fn replace_recording(&self, new: Option<Manifest>) -> Option<Manifest> {
        let mut recording = lock(&self.recording);
        self.is_recording.store(new.is_some(), Ordering::Relaxed);
        std::mem::replace(&mut recording, new)
    }

    #[inline]
    pub(crate) fn records(&self) -> bool {
        self.record_file.is_some() || self.is_recording.load(Ordering::Relaxed)
    }

    #[cold]
    pub(crate) fn record_launch(&self, entry: &str, block: Dim3) -> Result<()> {
        let add = |manifest: &mut Manifest| manifest.add_block(entry, block);
        lock(&self.recording).as_mut().map(add);
        match &self.record_file {
            Some((path, written)) if add(&mut lock(written)) => Manifest::update_file(path, |manifest| {
                add(manifest);
                Ok(())
            }),
            _ => Ok(()),
        }
    }

    fn record(&self, mut add: impl FnMut(&mut Manifest) -> Result<()>) -> Result<()> {
        if let Some(manifest) = lock(&self.recording).as_mut() {
            add(manifest)?;
        }
        self.record_file.as_ref().map_or(Ok(()), |(path, _)| Manifest::update_file(path, add))
    }
}

impl Table {
    fn touch(&mut self, key: Digest) -> Option<&Slot> {
        self.clock += 1;
        let slot = self.slots.get_mut(&key).filter(|slot| slot.module.is_live())?;
        slot.last_request = self.clock;
        Some(slot)
    }

    /// Returns the module that the key now stands for: an earlier one, if another thread was faster.
    fn insert(&mut self, key: Digest, dependencies: Vec<Dependency>, module: Arc<Loaded>) -> Arc<Loaded> {
        if let Some(slot) = self.touch(key).filter(|slot| *slot.dependencies == *dependencies) {
            return slot.module.clone();
        }
        let slot = Slot { module: module.clone(), dependencies: dependencies.into(), last_request: self.clock };
        self.slots.insert(key, slot);
        self.evict();
        module
    }

    /// New handles come only from this table, so a module that it alone holds stays unused.
    fn evict(&mut self) {
        let is_idle = |module: &Arc<Loaded>| Arc::strong_count(module) == 1;
        self.slots.retain(|_, slot| slot.module.is_live());
        let evictable =
            self.slots.iter().filter(|(_, slot)| is_idle(&slot.module) && !slot.module.interface.has_state());
        let mut evictable: Vec<_> = evictable.map(|(key, slot)| (std::cmp::Reverse(slot.last_request), *key)).collect();
        evictable.sort_unstable_by_key(|(age, _)| *age);
        for (_, key) in evictable.iter().skip(MAX_IDLE_MODULES) {
            self.slots.remove(key);
        }
    }
}
