//! Kernels that were sealed into the program: a read-only tier of the kernel cache.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use gpu_source::{DeviceInfo, Digest, Error, Includes, Interface, Manifest, Result, Source};

use crate::backend::{Device, Module, SEALED, SealedImage, SealedLoader, SealedModule, SealedRecord};

impl SealedRecord {
    /// Describes `entries` of the source that `includes` has just compiled.
    pub fn new(
        includes: &Includes<'_>,
        entries: Vec<String>,
        names: Vec<Option<String>>,
        has_state: bool,
    ) -> Result<Self> {
        let source = includes.source();
        let headers = includes.used()?.iter().map(|(name, text)| (name.clone(), Digest::of(text))).collect();
        Ok(Self {
            text: Digest::of(source.text()),
            defines: defines_of(source),
            fast_math: source.uses_fast_math(),
            standard: source.cpp_standard(),
            pre_includes: source.pre_includes().to_vec(),
            linked: source.linked().to_vec(),
            headers,
            entries,
            names,
            has_state,
        })
    }

    /// How a request differs from this record, and how close it came, if it differs.
    ///
    /// A header that the request does not supply and that is not on this host counts as unchanged.
    fn difference(
        &self,
        includes: &mut Includes<'_>,
        text: Digest,
        entries: &[String],
    ) -> Result<Option<(u8, String)>> {
        let source = includes.source();
        if text != self.text {
            return Ok(Some((0, "its source differs from what was sealed".to_owned())));
        }
        let defines = defines_of(source);
        if defines != self.defines {
            let asked = show_defines(&defines);
            let sealed = show_defines(&self.defines);
            return Ok(Some((1, format!("it was sealed with the defines [{sealed}], not [{asked}]"))));
        }
        if source.uses_fast_math() != self.fast_math {
            return Ok(Some((
                2,
                format!("it was sealed with fast math {}", if self.fast_math { "on" } else { "off" }),
            )));
        }
        if source.cpp_standard() != self.standard {
            return Ok(Some((2, format!("it was sealed as {}, not {}", self.standard, source.cpp_standard()))));
        }
        if source.pre_includes() != self.pre_includes {
            let sealed = self.pre_includes.join(", ");
            let asked = source.pre_includes().join(", ");
            return Ok(Some((2, format!("it was sealed with the pre-includes [{sealed}], not [{asked}]"))));
        }
        if source.linked() != self.linked {
            let sealed = self.linked.join(", ");
            let asked = source.linked().join(", ");
            return Ok(Some((2, format!("it was linked with [{sealed}], not [{asked}]"))));
        }
        for (name, sealed) in &self.headers {
            let found = includes.candidates(name)?;
            if found.first().is_some_and(|file| Digest::of(&file.text) != *sealed) {
                return Ok(Some((3, format!("the header `{name}` differs from what was sealed"))));
            }
        }
        // Modules of one source have separate variables, so one with state cannot stand in for a part.
        let covers = entries.iter().all(|entry| self.entries.contains(entry));
        if !covers || (self.has_state && entries.len() != self.entries.len()) {
            return Ok(Some((
                4,
                format!("it was sealed in a module of [{}], not [{}]", self.entries.join(", "), entries.join(", ")),
            )));
        }
        Ok(None)
    }

    fn label(&self, index: usize) -> String {
        let entry = &self.entries[index];
        let mut details = Vec::new();
        let name = self.names[index].as_ref().unwrap_or(entry);
        details.extend((name != entry).then(|| entry.clone()));
        details.extend((!self.defines.is_empty()).then(|| show_defines(&self.defines)));
        if details.is_empty() { name.clone() } else { format!("{name} ({})", details.join(" with ")) }
    }
}

fn defines_of(source: &Source) -> BTreeMap<String, String> {
    source.defines().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

fn show_defines(defines: &BTreeMap<String, String>) -> String {
    defines.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

pub(crate) struct Sealed {
    module: &'static SealedModule,
    record: SealedRecord,
}

impl Sealed {
    pub(crate) fn key(&self) -> Digest {
        Digest::of(std::ptr::from_ref(self.module).addr().to_le_bytes())
    }

    pub(crate) fn stateless(&self) -> Result<&Self> {
        match self.record.has_state {
            true => Err(Bundle::linked().not_sealed(&self.record.entries[0], "it has variables".to_owned())),
            false => Ok(self),
        }
    }

    /// The image that suits the loader's device best, if any runs on it.
    fn best_image(&self, loader: &dyn SealedLoader) -> Option<&SealedImage> {
        let ranked = self.module.images.iter().filter_map(|image| Some((loader.rank_sealed(image.target)?, image)));
        let (_, image) = ranked.max_by_key(|(rank, _)| *rank)?;
        Some(image)
    }

    /// Loads the image that suits the device best.
    pub(crate) fn load(&self, device: &dyn Device, info: &DeviceInfo) -> Result<(Box<dyn Module>, Interface)> {
        let best = device.sealed_loader().and_then(|loader| {
            let image = self.best_image(loader)?;
            Some((loader, image.code, postcard::from_bytes(image.interface).ok()?))
        });
        let (loader, code, interface) = best.ok_or_else(|| {
            let targets: Vec<_> = self.module.images.iter().map(|image| image.target).collect();
            let reason = format!(
                "it was sealed for {}, not for this {} device ({})",
                targets.join(", "),
                info.backend,
                info.architecture
            );
            Bundle::linked().not_sealed(&self.record.entries[0], reason)
        })?;
        // SAFETY: both are of one image in the linked bundle, which the loader has ranked.
        let code = unsafe { loader.load_sealed(code, &interface) }?;
        Ok((code, interface))
    }
}

/// Every kernel that `include_bundle!` has linked into this program.
pub struct Bundle {
    modules: Vec<Sealed>,
}

impl Bundle {
    /// The program's bundle, which is empty if nothing was sealed.
    pub fn linked() -> &'static Self {
        static LINKED: OnceLock<Bundle> = OnceLock::new();
        LINKED.get_or_init(|| {
            let parse = |module: &'static SealedModule| {
                Some(Sealed { module, record: serde_json::from_slice(module.record.as_bytes()).ok()? })
            };
            let mut modules: Vec<_> = SEALED.iter().copied().flatten().filter_map(parse).collect();
            // Link order must not decide which module answers; the smallest that covers a request does.
            modules.sort_by_key(|sealed| (sealed.record.entries.len(), sealed.module.record));
            Self { modules }
        })
    }

    /// Describes each kernel by its name and defines, in order.
    pub fn kernels(&self) -> Vec<String> {
        let mut labels: Vec<_> = self.entries().map(|(sealed, index)| sealed.record.label(index)).collect();
        labels.sort();
        labels
    }

    /// Checks that the bundle holds every kernel that `requests` asks for, and no other.
    /// It needs no device and no compiler.
    pub fn check_covers(&self, requests: &Manifest) -> Result<()> {
        let mut missing = Vec::new();
        let mut used = BTreeSet::new();
        let mut mark = |sealed: &Sealed, entry: &str| used.insert((std::ptr::from_ref(sealed), entry.to_owned()));
        let mut miss = |error| match error {
            Error::NotSealed { entry, reason, .. } => {
                missing.push(format!("{entry} ({reason})"));
                Ok(())
            }
            other => Err(other),
        };
        for (source, entries) in requests.modules() {
            match self.find(&mut Includes::new(&source), entries) {
                Ok(sealed) => {
                    for entry in entries {
                        _ = mark(sealed, entry);
                    }
                }
                Err(error) => miss(error)?,
            }
        }
        for name in requests.names() {
            match self.find_named(name) {
                Ok((sealed, entry)) => _ = mark(sealed, entry),
                Err(error) => miss(error)?,
            }
        }
        let is_unused = |&(sealed, index): &(&Sealed, usize)| {
            !used.contains(&(std::ptr::from_ref(sealed), sealed.record.entries[index].clone()))
        };
        let unused: Vec<_> =
            self.entries().filter(is_unused).map(|(sealed, index)| sealed.record.label(index)).collect();
        if missing.is_empty() && unused.is_empty() { Ok(()) } else { Err(Error::BundleMismatch { missing, unused }) }
    }

    /// Whether the bundle is not empty and `device` can run all of it with no compiler.
    pub(crate) fn runs_on(&self, device: &dyn Device) -> bool {
        let Some(loader) = device.sealed_loader() else { return false };
        !self.is_empty() && self.modules.iter().all(|sealed| sealed.best_image(loader).is_some())
    }

    /// Whether nothing was sealed.
    pub fn is_empty(&self) -> bool {
        self.modules.is_empty()
    }

    pub(crate) fn find(&self, includes: &mut Includes<'_>, entries: &[String]) -> Result<&Sealed> {
        let mut nearest: Option<(u8, String)> = None;
        let mut text = None;
        for sealed in self.modules.iter().filter(|sealed| sealed.record.entries.contains(&entries[0])) {
            let text = *text.get_or_insert_with(|| Digest::of(includes.source().text()));
            match sealed.record.difference(includes, text, entries)? {
                None => return Ok(sealed),
                difference => nearest = nearest.max(difference),
            }
        }
        Err(self.not_sealed(
            &entries[0],
            nearest.map_or_else(|| "no kernel has that name".to_owned(), |(_, reason)| reason),
        ))
    }

    /// The module and the C++ name of the kernel sealed under `name`.
    pub(crate) fn find_named(&self, name: &str) -> Result<(&Sealed, &str)> {
        let mut found = self.entries().filter(|(sealed, index)| sealed.record.names[*index].as_deref() == Some(name));
        let reason = match (found.next(), found.next()) {
            (Some((sealed, index)), None) => return Ok((sealed, &sealed.record.entries[index])),
            (Some(_), Some(_)) => "two crates sealed a kernel under that name",
            _ if self.entries().any(|(sealed, index)| sealed.record.entries[index] == name) => {
                "no kernel goes by that name alone, so ask by its source or by the name it was given"
            }
            _ => "no kernel has that name",
        };
        Err(self.not_sealed(name, reason.to_owned()))
    }

    fn entries(&self) -> impl Iterator<Item = (&Sealed, usize)> {
        self.modules.iter().flat_map(|sealed| (0..sealed.record.entries.len()).map(move |index| (sealed, index)))
    }

    fn not_sealed(&self, entry: &str, reason: String) -> Error {
        Error::NotSealed { entry: entry.to_owned(), reason, sealed: self.kernels() }
    }
}
