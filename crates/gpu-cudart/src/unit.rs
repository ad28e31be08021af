//! What `gpu cc` stores in an object file for the device.

use std::collections::BTreeMap;

use gpu::{Source, Standard};
use gpu_core::backend::Interface;
use serde::{Deserialize, Serialize};

/// One file's device code, with all that compiling it takes.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Unit {
    /// The file's name, as errors show it.
    pub name: String,
    /// Its bytes.
    pub text: Vec<u8>,
    /// The headers that it includes, but for the built-in ones.
    pub headers: BTreeMap<String, Vec<u8>>,
    /// Those that are read before it.
    pub pre_includes: Vec<String>,
    /// The macros of the command line.
    pub defines: Vec<(String, String)>,
    /// Its edition of C++.
    pub standard: Standard,
    /// Whether `--use_fast_math` was given.
    pub fast_math: bool,
    /// Whether it is linked with the program's other such files.
    pub is_relocatable: bool,
    /// Whether it has variables, which its kernels then share by being one module.
    pub has_variables: bool,
    /// The entry of each kernel, by what its stub calls itself. In an image, by the name that a program asks for.
    pub entries: BTreeMap<String, String>,
    /// The modules that were compiled for the CPU, in the order of their functions in the object file.
    pub sealed: Vec<SealedModule>,
}

/// What describes code that is linked into the program.
#[derive(Debug, Serialize, Deserialize)]
pub struct SealedModule {
    /// The processors that it is for.
    pub target: String,
    /// Its kernels and variables.
    pub interface: Interface,
}

impl Unit {
    /// The source, which needs no file.
    pub fn source(&self) -> Source {
        let source = Source::new(&self.text).named(&self.name).standard(self.standard).fast_math(self.fast_math);
        let source = self.headers.iter().fold(source, |source, (name, text)| source.header(name, text));
        let source = self.defines.iter().fold(source, |source, (name, value)| source.define(name, value));
        self.pre_includes.iter().fold(source, Source::include)
    }

    /// The bytes for the object file.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("plain data can be serialised")
    }
}

/// Several files as one source, in which each has only its own macros.
pub(crate) fn link(units: &[&Unit]) -> Result<Source, String> {
    let mut source = Source::new("").named("program").fast_math(units.iter().all(|unit| unit.fast_math));
    let mut headers = BTreeMap::new();
    for (index, unit) in units.iter().enumerate() {
        let mut text = String::from_iter(unit.defines.iter().map(|(name, value)| format!("#define {name} {value}\n")));
        text.extend(unit.pre_includes.iter().map(|name| format!("#include \"{name}\"\n")));
        text += &format!("#line 1 {:?}\n", unit.name);
        let name = format!("linked_{index}.cu");
        source = source.header(&name, [text.as_bytes(), &unit.text].concat()).link(name).standard(unit.standard);
        for (name, text) in &unit.headers {
            if headers.insert(name, text).is_some_and(|other| other != text) {
                return Err(format!("two files that were compiled with -rdc include different headers named `{name}`"));
            }
            source = source.header(name, text);
        }
    }
    Ok(source)
}
