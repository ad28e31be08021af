//! An ONNX model on a device.

use gpu_onnx::{DataType, Dimension, Port, Session, Tensor, Value};
use serde_json::json;
use wasm_bindgen::prelude::*;

use crate::device::Device;
use crate::to_js;

/// A model, with inputs that are passed one by one and outputs that stay on the device.
#[wasm_bindgen]
pub struct Model {
    model: gpu_onnx::Model,
    session: Session,
    inputs: Vec<(String, Value)>,
    outputs: Vec<Value>,
}

#[wasm_bindgen]
impl Model {
    /// Reads the bytes of an `.onnx` file.
    #[wasm_bindgen(constructor)]
    pub fn new(device: &Device, bytes: Vec<u8>) -> Result<Self, JsError> {
        let model = gpu_onnx::Model::from_bytes(bytes)?;
        Ok(Self { session: Session::new(&device.gpu, &model), model, inputs: Vec::new(), outputs: Vec::new() })
    }

    /// What it takes. An axis of any size has its name, which may be empty.
    #[wasm_bindgen(getter, unchecked_return_type = "{ name: string, type: string, shape: (number | string)[] }[]")]
    pub fn inputs(&self) -> JsValue {
        let axis = |axis: &Dimension| match axis {
            Dimension::Fixed(size) => json!(size),
            Dimension::Named(name) => json!(name),
            _ => json!(""),
        };
        let describe = |port: &Port| {
            let shape = Vec::from_iter(port.shape.iter().flatten().map(axis));
            json!({ "name": port.name, "type": port.data_type.to_string(), "shape": shape })
        };
        to_js(&self.model.inputs().iter().map(describe).collect())
    }

    /// Passes a tensor to the next run. The numbers are cast to the input's type.
    pub fn pass(&mut self, name: String, shape: &[usize], numbers: &[f64]) -> Result<(), JsError> {
        let port = self.model.inputs().iter().find(|port| port.name == name);
        let tensor = Tensor::new(shape, numbers)?.cast(port.map_or(DataType::F32, |port| port.data_type))?;
        self.inputs.push((name, tensor.into()));
        Ok(())
    }

    /// Passes an output of the last run to the next, with no copy.
    #[wasm_bindgen(js_name = passOutput)]
    pub fn pass_output(&mut self, name: String, index: usize) -> Result<(), JsError> {
        self.inputs.push((name, self.output(index)?.clone()));
        Ok(())
    }

    /// Forgets what has been passed since the last run.
    pub fn clear(&mut self) {
        self.inputs.clear();
    }

    /// Runs it, and describes its outputs.
    #[wasm_bindgen(unchecked_return_type = "{ name: string, type: string, shape: number[] }[]")]
    pub async fn run(&mut self) -> Result<JsValue, JsError> {
        let inputs = std::mem::take(&mut self.inputs);
        let named = Vec::from_iter(inputs.iter().map(|(name, value)| (&**name, value)));
        self.outputs = self.session.run_values_async(&named).await?;
        let describe = |(port, value): (&Port, &Value)| {
            let shape = value.tensor_type().map_or(&[][..], |(_, shape)| shape);
            json!({ "name": port.name, "type": port.data_type.to_string(), "shape": shape })
        };
        Ok(to_js(&self.model.outputs().iter().zip(&self.outputs).map(describe).collect()))
    }

    /// Copies an output of the last run from the device.
    pub async fn read(&self, index: usize) -> Result<Vec<f64>, JsError> {
        Ok(self.output(index)?.to_host_async().await?.cast(DataType::F64)?.values()?.to_vec())
    }

    fn output(&self, index: usize) -> Result<&Value, JsError> {
        self.outputs.get(index).ok_or_else(|| JsError::new("the last run has no such output"))
    }
}
