//! Puts a file's device code into an object file, or into an image.

use std::path::{Path, PathBuf};

use gpu_core::backend::Includes;
use gpu_core::{Result, Source, Standard};
use gpu_cudart::images::image_of;
use gpu_cudart::unit::Unit;
use gpu_lang::host::Instance;
use gpu_lang::{Arena, Dialect};

use super::options::Options;
use super::{Build, write};

/// What is in the entries of Thrust's and CUB's kernels, and the header that defines them.
const ALGORITHMS: (&str, &str) = ("__gpu_cc::", "gpu_cc/algorithms/kernels.h");

impl Build {
    /// The object files that define `symbol`, the image that the stubs name.
    pub(super) fn device_objects(&self, mut unit: Unit, symbol: &str, scratch: &Path) -> Result<Vec<PathBuf>> {
        let sealed = self.seal(&unit, symbol, scratch)?;
        let functions = Vec::from_iter(sealed.iter().map(|module| module.symbol.clone()));
        let mut objects = Vec::new();
        for module in sealed {
            objects.push(module.object);
            unit.sealed.push(module.description);
        }

        let glue = write_glue(&unit, symbol, &functions, scratch)?;
        let object = glue.with_extension("o");
        self.execute(self.compiler().args(["-fPIC", "-c", "-x", "c"]).arg(glue).arg("-o").arg(&object))?;
        objects.push(object);
        Ok(objects)
    }

    /// Preprocessed source that defines `symbol`, with nothing sealed.
    pub(super) fn device_source(&self, unit: &Unit, symbol: &str, scratch: &Path) -> Result<Vec<u8>> {
        let glue = write_glue(unit, symbol, &[], scratch)?;
        self.execute(self.compiler().args(["-E", "-x", "c"]).arg(glue))
    }

    /// Writes the image of a file, for the driver API to load.
    pub(super) fn write_image(&self, source: &Path, extension: &str) -> Result<()> {
        let mut unit = unit_of(&self.options, Source::from_file(source)?, source.display().to_string())?;
        add_plain_kernels(&mut unit)?;
        let beside = Path::new(source.file_name().unwrap_or_default()).with_extension(extension);
        write(&self.output_or(beside), image_of(&unit))
    }

    pub(super) fn unit(&self, path: &Path, instances: &[Instance], has_variables: bool) -> Result<Unit> {
        let mut source = Source::from_file(path)?;
        let uses_algorithms = instances.iter().any(|instance| instance.entry.contains(ALGORITHMS.0));
        if uses_algorithms {
            let header = super::read(&self.toolkit.include().join(ALGORITHMS.1))?;
            source = source.header(ALGORITHMS.1, header).include(ALGORITHMS.1);
        }
        let mut unit = unit_of(&self.options, source, path.display().to_string())?;
        if uses_algorithms && unit.standard != Standard::Cpp20 {
            unit.standard = Standard::Cpp17;
        }
        unit.has_variables = has_variables;
        unit.entries = instances.iter().map(|instance| (instance.spelling.clone(), instance.entry.clone())).collect();
        Ok(unit)
    }
}

/// Writes the C that holds a unit and lists its `sealed` modules, and returns the file.
fn write_glue(unit: &Unit, symbol: &str, sealed: &[String], scratch: &Path) -> Result<PathBuf> {
    let bytes = String::from_iter(unit.to_bytes().iter().map(|byte| format!("\\{byte:03o}")));
    let list = String::from_iter(sealed.iter().map(|function| format!(" X({function})")));
    let definitions = format!("#define IMAGE \"{symbol}\"\n#define BYTES \"{bytes}\"\n#define SEALED(X){list}\n");
    let glue = scratch.join("image.c");
    write(&glue, definitions + include_str!("image.c"))?;
    Ok(glue)
}

/// A source under these options, with its headers and no entries.
pub(super) fn unit_of(options: &Options, source: Source, name: String) -> Result<Unit> {
    let source = options.include_dirs.iter().fold(source, Source::include_dir);
    let source = options.pre_includes.iter().fold(source, Source::include);
    let source = options.defines.iter().fold(source, |source, (name, value)| source.define(name, value));
    // Which headers a device needs depends on its architecture, so all are taken that any branch includes.
    let mut includes = Includes::new(&source);
    gpu_lang::read_every_portable_include(&mut includes)?;
    Ok(Unit {
        name,
        text: source.text().to_vec(),
        headers: includes.used()?.iter().map(|(name, text)| (name.clone(), text.to_vec())).collect(),
        pre_includes: source.pre_includes().to_vec(),
        defines: options.defines.clone(),
        standard: options.standard(),
        fast_math: options.fast_math,
        is_relocatable: options.is_relocatable,
        ..Unit::default()
    })
}

/// Makes an entry of each kernel that its name alone identifies.
pub(super) fn add_plain_kernels(unit: &mut Unit) -> Result<()> {
    let source = unit.source();
    let arena = Arena::default();
    let kernels = gpu_lang::Unit::new(&arena, &mut Includes::new(&source), &Dialect::Portable, &[])?.kernels();
    let names = Vec::from_iter(kernels.into_iter().filter(|it| it.template_params.is_none()).map(|it| it.name));
    let is_alone = |name: &&String| names.iter().filter(|other| other == name).count() == 1;
    unit.entries.extend(names.iter().filter(is_alone).map(|name| (name.clone(), name.clone())));
    Ok(())
}
