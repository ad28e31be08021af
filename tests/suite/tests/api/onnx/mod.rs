//! gpu-onnx against onnxruntime's stored outputs, for the models that `tests/onnx/make_models.py` writes.

pub mod decoding;
pub mod loading;
pub mod operators;
pub mod running;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use gpu_onnx::{DataType, Session, Tensor};
use serde::Deserialize;

pub fn path(file: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../onnx/models").join(file)
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    r#type: String,
    shape: Vec<usize>,
    values: Vec<f64>,
}

impl Listed {
    fn tensor(&self) -> Result<Tensor> {
        let data_type = DataType::from_numpy_name(&self.r#type).context("a case holds an unknown type")?;
        Ok(Tensor::new(&self.shape, &self.values)?.cast(data_type)?)
    }
}

pub struct Case {
    inputs: Vec<(String, Tensor)>,
    outputs: Vec<Listed>,
}

pub fn cases(model: &str) -> Result<Vec<Case>> {
    #[derive(Deserialize)]
    struct Stored {
        inputs: Vec<Listed>,
        outputs: Vec<Listed>,
    }
    let case = |Stored { inputs, outputs }| {
        let inputs = inputs.iter().map(|input| Ok((input.name.clone(), input.tensor()?)));
        Ok(Case { inputs: inputs.collect::<Result<_>>()?, outputs })
    };
    serde_json::from_slice::<Vec<_>>(&std::fs::read(path(&format!("{model}.json")))?)?.into_iter().map(case).collect()
}

impl Case {
    pub fn inputs(&self) -> Vec<(&str, &Tensor)> {
        self.inputs.iter().map(|(name, tensor)| (&**name, tensor)).collect()
    }

    /// Its inputs, but for one.
    fn with<'a>(&'a self, name: &str, tensor: &'a Tensor) -> Vec<(&'a str, &'a Tensor)> {
        self.inputs().into_iter().map(|input| if input.0 == name { (input.0, tensor) } else { input }).collect()
    }

    fn check(&self, session: &mut Session) -> Result<()> {
        self.compare(&session.run(&self.inputs())?)
    }

    fn compare(&self, outputs: &[Tensor]) -> Result<()> {
        assert_eq!(outputs.len(), self.outputs.len());
        for (ours, listed) in outputs.iter().zip(&self.outputs) {
            let theirs = listed.tensor()?;
            let name = &listed.name;
            if !theirs.data_type().is_float() {
                ensure!(
                    *ours == theirs,
                    "{name} is {:?}, not {:?}",
                    ours.cast(DataType::F64)?.values::<f64>()?,
                    listed.values
                );
                continue;
            }
            ensure!((ours.data_type(), ours.shape()) == (theirs.data_type(), theirs.shape()), "{name} is {ours:?}");
            // A half has 11 bits, and onnxruntime rounds to them at other places.
            let precision = if ours.data_type() == DataType::F16 { 2e-3 } else { 1e-4 };
            let [ours, theirs] = [ours.cast(DataType::F32)?, theirs.cast(DataType::F32)?];
            let ours = ours.values::<f32>()?;
            let theirs = theirs.values::<f32>()?;
            let tolerance = precision * theirs.iter().fold(0.0, |most, x| x.abs().max(most));
            for (index, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
                ensure!((ours - theirs).abs() <= tolerance, "{name}[{index}] is {ours}, not {theirs}");
            }
        }
        Ok(())
    }
}
