//! An ONNX model on a device.

use gpu_onnx::{Session, Tensor};
use wasm_bindgen::prelude::*;

use crate::device::Device;

/// A model and its inputs, which are passed one by one.
#[wasm_bindgen]
pub struct Model {
    session: Session,
    inputs: Vec<(String, Tensor)>,
}

#[wasm_bindgen]
impl Model {
    /// Reads the bytes of an `.onnx` file.
    #[wasm_bindgen(constructor)]
    pub fn new(device: &Device, bytes: Vec<u8>) -> Result<Self, JsError> {
        Ok(Self { session: Session::new(&device.gpu, &gpu_onnx::Model::from_bytes(bytes)?), inputs: Vec::new() })
    }

    /// Passes an `int64` tensor to the next run.
    #[wasm_bindgen(js_name = passIntegers)]
    pub fn pass_integers(&mut self, name: String, shape: &[usize], values: &[i64]) -> Result<(), JsError> {
        self.inputs.push((name, Tensor::new(shape, values)?));
        Ok(())
    }

    /// Runs it, and gives the floats of its first output.
    pub async fn run(&mut self) -> Result<Vec<f32>, JsError> {
        let inputs = std::mem::take(&mut self.inputs);
        let outputs = self.session.run_async(&Vec::from_iter(inputs.iter().map(|(name, x)| (&**name, x)))).await?;
        Ok(outputs.first().map(Tensor::values).transpose()?.unwrap_or_default().to_vec())
    }
}
