//! The `gpu` library, as the playground's JavaScript sees it.
//!
//! A failure throws an `Error`. Its `diagnostics` are the compiler's, each with a `line` and a
//! `message`, and its `lost` says whether the device has to be opened again.
#![cfg(target_family = "wasm")]

mod device;
mod model;
#[path = "../../src/scalar.rs"]
mod scalar;
mod source;

use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| web_sys::console::error_1(&panic.to_string().into())));
}

/// An error on its way to JavaScript.
pub struct Thrown(gpu::Error);

type Result<T> = std::result::Result<T, Thrown>;

impl From<gpu::Error> for Thrown {
    fn from(error: gpu::Error) -> Self {
        Self(error)
    }
}

impl From<Thrown> for JsValue {
    fn from(Thrown(error): Thrown) -> Self {
        let diagnostics = match &error {
            gpu::Error::Compile { diagnostics, .. } => &diagnostics[..],
            gpu::Error::SourceLimit(diagnostic) => std::slice::from_ref(diagnostic),
            _ => &[],
        };
        let placed = |at: &gpu::Diagnostic| json!({ "file": at.file, "line": at.line, "message": at.message });
        let details = json!({
            "diagnostics": diagnostics.iter().map(placed).collect::<Value>(),
            "lost": matches!(error, gpu::Error::DeviceLost(_)),
        });
        js_sys::Object::assign(&js_sys::Error::new(&error.to_string()), &to_js(&details).into()).into()
    }
}

fn to_js(value: &Value) -> JsValue {
    js_sys::JSON::parse(&value.to_string()).unwrap_or(JsValue::NULL)
}

/// The shape of a launch.
#[wasm_bindgen]
pub struct Launch(gpu::Launch);

#[wasm_bindgen]
impl Launch {
    /// An extent that is left out is 1.
    #[wasm_bindgen(constructor)]
    pub fn new(grid: &[u32], block: &[u32], shared: u32) -> Self {
        let extents = |given: &[u32]| std::array::from_fn::<u32, 3, _>(|axis| given.get(axis).copied().unwrap_or(1));
        Self(gpu::Launch::new(extents(grid), extents(block)).shared(shared))
    }
}
