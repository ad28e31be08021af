//! Settles which modules are sealed, and which name finds which kernel.

use std::collections::{BTreeMap, BTreeSet};

use gpu_core::backend::{Digest, Includes, canonical_name};
use gpu_core::{Dim3, Error, Result, Source};

pub(super) enum Naming {
    /// Each kernel goes by its entry's name, which no other may have.
    Own,
    Given(String),
    /// By its entry's name, unless another kernel has that too.
    IfUnique,
}

pub(super) struct Request {
    pub(super) source: Source,
    pub(super) entries: Vec<String>,
    /// For each entry; filled in by `resolve`.
    pub(super) names: Vec<Option<String>>,
    /// The shapes of block that get code of their own, each with the position of its entry.
    pub(super) blocks: BTreeSet<(usize, [u32; 3])>,
    /// Whether only the building machine has to run it.
    pub(super) is_native: bool,
    naming: Naming,
}

impl Request {
    pub(super) fn new(source: Source, entries: &[impl AsRef<str>], naming: Naming) -> Self {
        let entries: BTreeSet<_> = entries.iter().map(|entry| canonical_name(entry.as_ref())).collect();
        Self {
            source,
            entries: entries.into_iter().collect(),
            names: Vec::new(),
            blocks: BTreeSet::new(),
            is_native: false,
            naming,
        }
    }

    /// Equal for two requests that are certain to compile to the same module.
    pub(super) fn identity(&self) -> Result<Digest> {
        let source = &self.source;
        let includes = Includes::new(&self.source);
        let settings = format!(
            "{:?} {:?} {:?} {} {:?} {:?}",
            self.entries,
            source.defines().collect::<Vec<_>>(),
            source.uses_fast_math(),
            source.cpp_standard(),
            source.pre_includes(),
            source.linked()
        );
        let headers = Digest::of_parts(source.headers().flat_map(|(name, text)| [name.as_bytes(), text]));
        let folders = format!("{:?} {:?}", source.path().and_then(|path| path.parent()), includes.include_dirs());
        Ok(Digest::of_parts([Digest::of(includes.main()?.text), Digest::of_parts([settings, folders]), headers]))
    }

    fn describe(&self, entry: &str) -> String {
        let defines: Vec<_> = self.source.defines().map(|(name, value)| format!(" -D{name}={value}")).collect();
        format!("`{entry}` of {}{}", self.source.name(), defines.concat())
    }
}

pub(super) fn resolve(mut requests: Vec<Request>, wanted_names: &[String]) -> Result<Vec<Request>> {
    // What the build script names itself comes first, and wins over the same module in a manifest.
    requests.sort_by_key(|request| (matches!(request.naming, Naming::IfUnique), request.is_native));
    let mut seen = BTreeSet::new();
    let mut unique = Vec::new();
    for request in requests {
        let given = if let Naming::Given(name) = &request.naming { name.clone() } else { String::new() };
        if seen.insert((*request.identity()?.as_bytes(), given)) {
            unique.push(request);
        }
    }

    let mut uses: BTreeMap<String, usize> = BTreeMap::new();
    for entry in unique.iter().flat_map(|request| &request.entries) {
        *uses.entry(entry.clone()).or_default() += 1;
    }
    let mut owners: BTreeMap<String, String> = BTreeMap::new();
    for request in &mut unique {
        for entry in &request.entries {
            let name = match &request.naming {
                Naming::Own => Some(entry.clone()),
                Naming::Given(name) => Some(canonical_name(name)),
                Naming::IfUnique => (uses[entry] == 1 && !owners.contains_key(entry)).then(|| entry.clone()),
            };
            if let Some(name) = &name
                && let Some(first) = owners.insert(name.clone(), request.describe(entry))
            {
                let second = request.describe(entry);
                return Err(Error::InvalidInput(format!(
                    "two kernels are sealed under the name `{name}`: {first} and {second}; give one its own with Seal::named"
                )));
            }
            request.names.push(name);
        }
    }
    match wanted_names.iter().find(|name| !owners.contains_key(*name)) {
        Some(name) => Err(Error::InvalidInput(format!(
            "the manifest asks for the kernel `{name}` by name alone, but nothing is sealed under that name"
        ))),
        None => Ok(unique),
    }
}

/// Gives each shape to the kernels that have its name, as an entry or as a name of their own.
pub(super) fn assign_blocks(requests: &mut [Request], blocks: &[(String, Dim3)]) -> Result<()> {
    for (name, shape) in blocks {
        let Dim3 { x, y, z } = *shape;
        if !(1..=1024).contains(&(u128::from(x) * u128::from(y) * u128::from(z))) {
            return Err(Error::InvalidInput(format!(
                "a block of `{name}` is {x} by {y} by {z}, but must have 1 to 1024 threads"
            )));
        }
        let mut is_known = false;
        for request in requests.iter_mut() {
            let is_named =
                |index: &usize| request.entries[*index] == *name || request.names[*index].as_ref() == Some(name);
            if let Some(entry) = (0..request.entries.len()).find(is_named) {
                request.blocks.insert((entry, [x, y, z]));
                is_known = true;
            }
        }
        if !is_known {
            return Err(Error::InvalidInput(format!("a block is listed for `{name}`, but no such kernel is sealed")));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(tile: u32, naming: Naming) -> Request {
        Request::new(Source::new("source").define("TILE", tile), &["k"], naming)
    }

    fn names(requests: Vec<Request>) -> Result<Vec<Option<String>>> {
        Ok(resolve(requests, &[])?.into_iter().flat_map(|request| request.names).collect())
    }

    #[test]
    fn two_kernels_under_one_name_fail() {
        let error = names(vec![request(8, Naming::Own), request(16, Naming::Own)]).unwrap_err().to_string();
        assert!(error.contains("name `k`") && error.contains("-DTILE=8") && error.contains("-DTILE=16"), "{error}");
        assert!(names(vec![request(8, Naming::Own), request(16, Naming::Given("k".to_owned()))]).is_err());
    }

    #[test]
    fn repeats_merge_and_variants_can_be_told_apart() {
        let k = Some("k".to_owned());
        let wide = Some("wide".to_owned());
        assert_eq!(
            names(vec![request(8, Naming::IfUnique), request(8, Naming::Own), request(8, Naming::Own)]).unwrap(),
            std::slice::from_ref(&k)
        );
        assert_eq!(
            names(vec![request(8, Naming::Own), request(16, Naming::Given("wide".to_owned()))]).unwrap(),
            [k, wide]
        );
        assert_eq!(names(vec![request(8, Naming::IfUnique), request(16, Naming::IfUnique)]).unwrap(), [None, None]);
    }

    #[test]
    fn a_block_goes_to_the_kernels_of_its_name() {
        let mut requests =
            resolve(vec![request(8, Naming::Own), request(16, Naming::Given("wide".to_owned()))], &[]).unwrap();
        assign_blocks(&mut requests, &[("k".to_owned(), 64.into()), ("wide".to_owned(), [16, 16].into())]).unwrap();
        assert_eq!(requests[0].blocks, [(0, [64, 1, 1])].into());
        assert_eq!(requests[1].blocks, [(0, [16, 16, 1]), (0, [64, 1, 1])].into());
        for (name, threads) in [("other", 64), ("k", 0), ("k", 1025)] {
            assert!(assign_blocks(&mut requests, &[(name.to_owned(), threads.into())]).is_err());
        }
    }

    #[test]
    fn a_name_that_a_manifest_needs_must_be_sealed() {
        assert!(resolve(vec![request(8, Naming::Own)], &["k".to_owned()]).is_ok());
        assert!(resolve(vec![request(8, Naming::Own)], &["other".to_owned()]).is_err());
    }
}
