//! Puts a file's device code into an object file.

use std::path::{Path, PathBuf};

use gpu_core::backend::Includes;
use gpu_core::{Result, Source, Standard};
use gpu_cudart::unit::Unit;
use gpu_lang::host::Instance;

use super::{Build, write};

/// What is in the entries of Thrust's and CUB's kernels, and the header that defines them.
const ALGORITHMS: (&str, &str) = ("__gpu_cc::", "gpu_cc/algorithms/kernels.h");

impl Build {
    /// The object files that define `symbol`, the image that the stubs name.
    pub(super) fn device_objects(
        &self,
        source: &Path,
        instances: &[Instance],
        has_variables: bool,
        symbol: &str,
        scratch: &Path,
    ) -> Result<Vec<PathBuf>> {
        let mut unit = self.unit(source, instances)?;
        unit.has_variables = has_variables;
        let sealed = self.seal(&unit, symbol, scratch)?;
        let functions = Vec::from_iter(sealed.iter().map(|module| module.symbol.clone()));
        let mut objects = Vec::new();
        for module in sealed {
            objects.push(module.object);
            unit.sealed.push(module.description);
        }

        let bytes = String::from_iter(unit.to_bytes().iter().map(|byte| format!("\\{byte:03o}")));
        let list = String::from_iter(functions.iter().map(|function| format!(" X({function})")));
        let [glue, object] = ["image.c", "image.o"].map(|name| scratch.join(name));
        let definitions = format!("#define IMAGE {symbol}\n#define BYTES \"{bytes}\"\n#define SEALED(X){list}\n");
        write(&glue, definitions + include_str!("image.c"))?;
        self.execute(self.compiler().args(["-fPIC", "-c", "-x", "c"]).arg(glue).arg("-o").arg(&object))?;
        objects.push(object);
        Ok(objects)
    }

    fn unit(&self, path: &Path, instances: &[Instance]) -> Result<Unit> {
        let options = &self.options;
        let mut source = options.include_dirs.iter().fold(Source::from_file(path)?, Source::include_dir);
        let mut pre_includes = options.pre_includes.clone();
        let mut standard = options.standard();
        if instances.iter().any(|instance| instance.entry.contains(ALGORITHMS.0)) {
            source = source.header(ALGORITHMS.1, super::read(&self.toolkit.include().join(ALGORITHMS.1))?);
            pre_includes.insert(0, ALGORITHMS.1.to_owned());
            standard = if standard == Standard::Cpp20 { standard } else { Standard::Cpp17 };
        }
        source = pre_includes.iter().fold(source, Source::include).standard(standard);
        source = options.defines.iter().fold(source, |source, (name, value)| source.define(name, value));

        // Which headers a device needs depends on its architecture, so all are taken that any branch includes.
        let mut includes = Includes::new(&source);
        gpu_lang::read_every_include(&mut includes)?;
        Ok(Unit {
            name: path.display().to_string(),
            text: source.text().to_vec(),
            headers: includes.used()?.iter().map(|(name, text)| (name.clone(), text.to_vec())).collect(),
            pre_includes,
            defines: options.defines.clone(),
            standard,
            fast_math: options.fast_math,
            is_relocatable: options.is_relocatable,
            entries: instances.iter().map(|instance| (instance.spelling.clone(), instance.entry.clone())).collect(),
            ..Unit::default()
        })
    }
}
