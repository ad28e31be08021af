//! Answers a request for code from the nearest tier: loaded, sealed, on disk, or compiled.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use gpu_source::internal::source_digest;
use gpu_source::{DefaultFloatMode, Dependency, Digest, Error, Includes, Recorder, Result, Source, canonical_name};

use super::bundle::Sealed;
use super::{Bundle, Loaded, Origin};
use crate::backend::{Interface, SealedCode};
use crate::backend::{SealedLoader, SealedRole};
use crate::cache::Cache;
use crate::memory::{Engine, Lender};
use crate::support::lock;

/// How many modules stay loaded with no handle to them and no state to lose.
const MAX_IDLE_MODULES: usize = 256;

pub(crate) struct Registry {
    table: Mutex<Table>,
    cache: Mutex<Cache>,
    pub(crate) recorder: Arc<Recorder>,
    engine: Arc<Engine>,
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
    pub(crate) fn from_env(engine: &Arc<Engine>) -> Result<Self> {
        Ok(Self {
            table: Mutex::default(),
            cache: Mutex::new(Cache::from_env()?),
            recorder: Arc::new(Recorder::from_env()),
            engine: engine.clone(),
        })
    }

    pub(crate) fn cache(&self) -> Cache {
        lock(&self.cache).clone()
    }

    pub(crate) fn set_cache(&self, cache: Cache) {
        *lock(&self.cache) = cache;
    }

    /// # Safety
    /// The source is trusted.
    pub(crate) unsafe fn module(&self, source: &Source, entries: &[impl AsRef<str>]) -> Result<(Arc<Loaded>, Origin)> {
        let mut entries: Vec<_> = entries.iter().map(|entry| canonical_name(entry.as_ref())).collect();
        entries.sort();
        entries.dedup();
        if entries.is_empty() {
            return Err(Error::InvalidInput("a module needs at least one entry".to_owned()));
        }
        let mut includes = Includes::new(source);
        let span = tracing::info_span!("compile", source = source.name(), ?entries);
        // SAFETY: the caller vouches for the source.
        let resolve = || unsafe { self.resolve(&mut includes, &entries) };
        let result = self.engine.timeline.trace.on_host(span, "compile", || entries.join(", "), resolve);
        if matches!(result, Ok(_) | Err(Error::NotSealed { .. })) {
            self.recorder.add_module(source, &entries, &includes)?;
        }
        result
    }

    /// Leaves in `includes` every header of the source that it learns of.
    ///
    /// # Safety
    /// The source is trusted.
    unsafe fn resolve(&self, includes: &mut Includes<'_>, entries: &[String]) -> Result<(Arc<Loaded>, Origin)> {
        let source = includes.source();
        let device = &*self.engine.timeline.device;
        let _float_mode = DefaultFloatMode::enter();
        includes.main()?;
        let request = Digest::of_parts([source_digest(source), Digest::of_parts(entries)]);
        // A record holds the headers, and only a compile or the bundle can say which those are.
        let recording = self.recorder.is_on();
        if !recording && let Some(module) = self.lookup(request, source) {
            return Ok((module, Origin::Memory));
        }

        let cache = self.cache();
        let compiler = device.compiler(&cache);
        if cache.is_enabled() || compiler.is_err() {
            let sealed = Bundle::linked().find(includes, entries);
            let role = device.sealed_loader().map_or(SealedRole::Cache, SealedLoader::role);
            let prefers_own = role == SealedRole::CacheOfStateless;
            let sealed = sealed.and_then(|sealed| if prefers_own { sealed.stateless() } else { Ok(sealed) });
            match (sealed.and_then(|sealed| self.load_sealed(sealed)), &compiler) {
                (Err(Error::NotSealed { .. }), Ok(_)) => *includes = Includes::new(source),
                (Err(Error::NotSealed { entry, reason, sealed }), Err(why)) if role != SealedRole::OnlySource => {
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
            let module = self.insert(
                request,
                dependencies,
                Loaded::new(&self.engine, &self.recorder, code, artifact.interface, false),
            );
            return Ok((module, Origin::Disk));
        }
        let artifact = compiler.compile(includes, entries, &cache)?;
        let dependencies = includes.dependencies();
        // A header that was edited during the compile may have been read in either state.
        if dependencies.iter().all(|dependency| dependency.is_current(source)) {
            cache.store_artifact(key, &artifact, &dependencies);
        }
        // SAFETY: the caller vouches for the source.
        let code = unsafe { device.load(&artifact, &cache) }?;
        let module = self.insert(
            request,
            dependencies,
            Loaded::new(&self.engine, &self.recorder, code, artifact.interface, false),
        );
        Ok((module, Origin::Compiled))
    }

    pub(crate) fn sealed_kernel(&self, name: &str) -> Result<(Arc<Loaded>, &'static str)> {
        self.recorder.add_name(name)?;
        let (sealed, entry) = Bundle::linked().find_named(name)?;
        Ok((self.load_sealed(sealed)?.0, entry))
    }

    fn load_sealed(&self, sealed: &Sealed) -> Result<(Arc<Loaded>, Origin)> {
        let device = &*self.engine.timeline.device;
        let key = sealed.key();
        // Loading resets the variables, so the lock keeps two threads from both doing it.
        let mut table = lock(&self.table);
        let module = match table.touch(key) {
            Some(slot) => slot.module.clone(),
            None => {
                let (code, interface) = sealed.load(device, &self.engine.info)?;
                let module = Loaded::new(&self.engine, &self.recorder, code, interface, false);
                table.insert(key, Vec::new(), module)
            }
        };
        Ok((module, Origin::Sealed))
    }

    /// # Safety
    /// `code` was compiled for `target`, and `interface` describes it.
    pub(crate) unsafe fn linked(&self, target: &str, interface: &Interface, code: SealedCode) -> Result<Arc<Loaded>> {
        let loader = self.engine.timeline.device.sealed_loader().filter(|loader| loader.rank_sealed(target).is_some());
        let refusal = || Error::InvalidInput(format!("this device cannot run code that was sealed for {target}"));
        // SAFETY: the caller vouches for the code, and the loader has ranked it.
        let code = unsafe { loader.ok_or_else(refusal)?.load_sealed(code, interface) }?;
        Ok(Loaded::new(&self.engine, &self.recorder, code, interface.clone(), false))
    }

    /// # Safety
    /// The code is trusted.
    pub(crate) unsafe fn binary(&self, code: &[u8]) -> Result<(Arc<Loaded>, Origin)> {
        let Some(loader) = self.engine.timeline.device.binary_loader() else {
            let backend = self.engine.info.backend;
            let problem = format!("PTX and cubins run only on the cuda backend, and this is the {backend} backend");
            return Err(Error::InvalidInput(problem));
        };
        // SAFETY: the caller vouches for the code.
        let (code, interface) = unsafe { loader.load_binary(code) }?;
        Ok((Loaded::new(&self.engine, &self.recorder, code, interface, true), Origin::Binary))
    }

    fn lookup(&self, key: Digest, source: &Source) -> Option<Arc<Loaded>> {
        let (module, dependencies) =
            lock(&self.table).touch(key).map(|slot| (slot.module.clone(), slot.dependencies.clone()))?;
        dependencies.iter().all(|dependency| dependency.is_current(source)).then_some(module)
    }

    fn insert(&self, key: Digest, dependencies: Vec<Dependency>, module: Arc<Loaded>) -> Arc<Loaded> {
        lock(&self.table).insert(key, dependencies, module)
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
