//! Writes the Rust that `include_bundle!` includes. Users' text enters it only as string literals.

use std::fmt::Write;
use std::path::Path;

use gpu_core::backend::{Digest, Interface, SealedRecord};
use gpu_core::internal::io_error;
use gpu_core::{Error, Result};

pub(super) struct Module {
    pub(super) record: SealedRecord,
    pub(super) images: Vec<Image>,
}

pub(super) struct Image {
    pub(super) target: String,
    pub(super) interface: Interface,
    pub(super) code: Code,
}

pub(super) enum Code {
    /// A function in the static library.
    Symbol(String),
    Bytes(Vec<u8>),
}

impl Module {
    pub(super) fn symbols(&self) -> impl Iterator<Item = &str> {
        self.images
            .iter()
            .filter_map(|image| if let Code::Symbol(symbol) = &image.code { Some(symbol.as_str()) } else { None })
    }
}

pub(super) fn write(out_dir: &Path, modules: &[Module], library: Option<&str>) -> Result<()> {
    let save = |name: &str, bytes: &[u8]| {
        std::fs::write(out_dir.join(name), bytes).map_err(|cause| io_error(&out_dir.join(name), cause))
    };
    let unserialisable = |cause: serde_json::Error| Error::System(cause.to_string());
    let mut rust = String::new();
    if let Some(library) = library {
        // The C++ runtime is kept only if some kernel uses `new` or a virtual destructor.
        let runtime = if std::env::var("CARGO_CFG_TARGET_VENDOR").is_ok_and(|vendor| vendor == "apple") {
            "c++"
        } else {
            "stdc++"
        };
        let _ = writeln!(
            rust,
            "#[link(name = {library:?}, kind = \"static\")]\n#[link(name = {runtime:?})]\nunsafe extern \"C\" {{"
        );
        rust.extend(
            modules
                .iter()
                .flat_map(Module::symbols)
                .map(|symbol| format!("    fn {symbol}() -> *const ::core::ffi::c_void;\n")),
        );
        rust += "}\n";
    }
    rust += "#[linkme::distributed_slice(SEALED)]\n#[linkme(crate = linkme)]\nstatic MODULES: &[SealedModule] = &[\n";
    for module in modules {
        let mut images = String::new();
        for Image { target, interface, code } in &module.images {
            let code = match code {
                Code::Symbol(symbol) => format!("Linked({symbol})"),
                Code::Bytes(bytes) => {
                    let file = format!("gpu-objects/{:.24}.image", Digest::of(bytes));
                    save(&file, bytes)?;
                    format!("Bytes(include_bytes!({file:?}))")
                }
            };
            let interface = postcard::to_stdvec(interface).map_err(|cause| Error::System(cause.to_string()))?;
            let interface = interface.escape_ascii();
            let _ = writeln!(
                images,
                "    SealedImage {{ target: {target:?}, interface: b\"{interface}\", code: SealedCode::{code} }},"
            );
        }
        let record = serde_json::to_string(&module.record).map_err(unserialisable)?;
        let _ = writeln!(
            rust,
            "// SAFETY: gpu-static compiled these images from this record.\nunsafe {{ SealedModule::new({record:?}, &[\n{images}]) }},"
        );
    }
    save("gpu_bundle.rs", (rust + "];\n").as_bytes())
}
