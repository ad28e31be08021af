//! A language model with its cache, under the names that optimum and onnxruntime's model builder give its tensors.

use anyhow::{Context, Result, bail};
use gpu::Gpu;
use gpu_onnx::{DataType, Dimension, Model, Port, Session, Tensor, Value};
use half::f16;

pub struct Decoder {
    session: Session,
    model: Model,
    /// The output that has the scores.
    logits: usize,
    caches: Vec<Cache>,
    /// The tokens that the caches hold.
    len: usize,
}

/// The keys or the values of one layer.
struct Cache {
    input: String,
    output: usize,
    value: Value,
}

impl Decoder {
    pub fn new(gpu: &Gpu, model: &Model) -> Result<Self> {
        let output = |name: &str| {
            let index = model.outputs().iter().position(|port| port.name == name);
            index.with_context(|| format!("the model has no output {name:?}"))
        };
        let mut caches = Vec::new();
        for port in model.inputs() {
            if let Some(layer) = port.name.strip_prefix("past_key_values") {
                caches.push(Cache {
                    input: port.name.clone(),
                    output: output(&format!("present{layer}"))?,
                    value: empty(port)?,
                });
            }
        }
        if caches.is_empty() {
            bail!("the model has no cache; export it with the task text-generation-with-past");
        }
        Ok(Self { session: Session::new(gpu, model), model: model.clone(), logits: output("logits")?, caches, len: 0 })
    }

    /// Adds tokens to the text, and returns the likeliest one to follow.
    pub fn next_token(&mut self, tokens: &[u32]) -> Result<u32> {
        let total = self.len + tokens.len();
        let row = |values: Vec<i64>| Tensor::new(&[1, values.len()], &values).map(Value::from);
        let given = [
            ("input_ids", row(tokens.iter().map(|&token| token.into()).collect())?),
            ("attention_mask", row(vec![1; total])?),
            ("position_ids", row((self.len as i64..total as i64).collect())?),
            ("use_cache_branch", Tensor::new(&[1], &[self.len > 0])?.into()),
        ];
        let is_taken = |name: &str| self.model.inputs().iter().any(|port| port.name == name);
        let mut inputs =
            Vec::from_iter(given.iter().map(|(name, value)| (*name, value)).filter(|(name, _)| is_taken(name)));
        inputs.extend(self.caches.iter().map(|cache| (&*cache.input, &cache.value)));

        let outputs = self.session.run_values(&inputs)?;
        for cache in &mut self.caches {
            cache.value = outputs[cache.output].clone();
        }
        self.len = total;
        let scores = last_scores(&outputs[self.logits])?;
        let best = scores.iter().enumerate().reduce(|best, next| if next.1 > best.1 { next } else { best });
        Ok(best.context("the model gives no scores")?.0 as u32)
    }

    pub fn plans_made(&self) -> usize {
        self.session.plans_made()
    }
}

/// A cache for one text, with no tokens yet.
fn empty(port: &Port) -> Result<Value> {
    let size = |(axis, dimension): (usize, &Dimension)| match dimension {
        Dimension::Fixed(size) => *size,
        _ => usize::from(axis == 0),
    };
    let shape = Vec::from_iter(port.shape.iter().flatten().enumerate().map(size));
    Ok(Tensor::zeros(port.data_type, &shape)?.into())
}

/// Those after the last token. Only they are copied to the host.
fn last_scores(logits: &Value) -> Result<Vec<f32>> {
    let Value::Device(logits) = logits else { bail!("the model's logits do not depend on its input") };
    let len: usize = logits.shape().iter().product();
    let last_row = len - logits.shape().last().map_or(len, |&width| width.min(len))..;
    Ok(match logits.data_type() {
        DataType::F16 => logits.buffer::<f16>()?.slice(last_row)?.to_vec()?.into_iter().map(f32::from).collect(),
        _ => logits.buffer::<f32>()?.slice(last_row)?.to_vec()?,
    })
}
