//! What needs no device.

use gpu::inspect::{self, Profile};
use serde_json::json;
use wasm_bindgen::prelude::*;

use crate::{Launch, Result, to_js};

#[wasm_bindgen(typescript_custom_section)]
const PARAM: &str =
    "export interface Param { name: string, type: string, element?: string, size: number, writable: boolean }";

/// CUDA source and its options.
#[wasm_bindgen]
pub struct Source(pub(crate) gpu::Source);

#[wasm_bindgen]
impl Source {
    /// `name` is the file that errors show.
    #[wasm_bindgen(constructor)]
    pub fn new(name: &str, text: &[u8], doubles_as_floats: bool) -> Self {
        Self(gpu::Source::new(text).named(name).doubles_as_floats(doubles_as_floats))
    }

    /// Defines a macro.
    pub fn define(&mut self, name: &str, value: &str) {
        self.0 = self.0.clone().define(name, value);
    }

    /// The names of its kernels.
    pub fn entries(&self) -> Result<Vec<String>> {
        Ok(inspect::entries(&self.0)?.into_iter().map(|entry| entry.name).collect())
    }

    /// A kernel's parameters. The size of a pointer is that of its element.
    #[wasm_bindgen(unchecked_return_type = "Param[]")]
    pub fn params(&self, entry: &str) -> Result<JsValue> {
        // SAFETY: in a browser nothing is loaded to answer this.
        let signature = unsafe { inspect::signature(&self.0, entry) }?;
        let describe = |param: &gpu::Param| {
            let mut described = json!({
                "name": param.name,
                "type": param.type_name(),
                "size": param.pointee.unwrap_or(param.ty).size.max(1),
                "writable": param.pointee.is_some_and(|pointee| !pointee.is_const),
            });
            param.pointee.inspect(|pointee| described["element"] = pointee.to_string().into());
            described
        };
        Ok(to_js(&signature.params().iter().map(describe).collect()))
    }

    /// The WGSL for a launch.
    pub fn wgsl(&self, entry: &str, launch: &Launch) -> Result<String> {
        Ok(inspect::wgsl(&self.0, entry, launch.0, Profile::Baseline)?)
    }
}
