//! Reads arrays, and compares them by a case's rules.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use gpu::half::{bf16, f16};
use npyz::{DType, NpyHeader, TypeChar};
use serde::Deserialize;

/// With no tolerance given, values must be equal.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Rule {
    atol: f64,
    rtol: f64,
    sorted: bool,
    #[serde(rename = "as")]
    read_as: Option<String>,
}

pub struct Array {
    dtype: DType,
    shape: Vec<u64>,
    pub bytes: Vec<u8>,
}

impl Array {
    pub fn load(folder: &Path, key: &str) -> Result<Self> {
        let path = folder.join(format!("{key}.npy"));
        let file = fs::read(&path).with_context(|| path.display().to_string())?;
        let mut rest = &file[..];
        let header = NpyHeader::from_reader(&mut rest)?;
        Ok(Self { dtype: header.dtype(), shape: header.shape().to_vec(), bytes: rest.to_vec() })
    }

    /// The elements as floats, unless they are integers.
    fn floats(&self, rule: &Rule) -> Option<Vec<f64>> {
        let DType::Plain(plain) = &self.dtype else { return None };
        fn decode<const N: usize>(bytes: &[u8], convert: impl Fn([u8; N]) -> f64) -> Option<Vec<f64>> {
            Some(bytes.as_chunks().0.iter().copied().map(convert).collect())
        }
        match (plain.type_char(), plain.size_field()) {
            _ if rule.read_as.as_deref() == Some("bf16") => {
                decode(&self.bytes, |bits| bf16::from_le_bytes(bits).into())
            }
            (TypeChar::Float, 2) => decode(&self.bytes, |bits| f16::from_le_bytes(bits).into()),
            (TypeChar::Float, 4) => decode(&self.bytes, |bits| f32::from_le_bytes(bits).into()),
            (TypeChar::Float, _) => decode(&self.bytes, f64::from_le_bytes),
            _ => None,
        }
    }

    pub fn compare(&self, want: &Self, rule: Option<&Rule>) -> Result<()> {
        ensure!((&self.dtype, &self.shape) == (&want.dtype, &want.shape), "it was saved with another dtype or shape");
        let Some(rule) = rule else {
            ensure!(self.bytes == want.bytes, "a read-only buffer changed");
            return Ok(());
        };
        if let Some((got, want)) = self.floats(rule).zip(want.floats(rule)) {
            let is_close = |got: &f64, want: &f64| {
                got == want
                    || (got.is_nan() && want.is_nan())
                    || (want.is_finite() && (got - want).abs() <= rule.atol + rule.rtol * want.abs())
            };
            return first_difference(got, want, rule.sorted.then_some(f64::total_cmp), is_close);
        }
        let size = self.dtype.num_bytes().context("the dtype has no size")?;
        first_difference(
            self.bytes.chunks(size).collect(),
            want.bytes.chunks(size).collect(),
            rule.sorted.then_some(Ord::cmp),
            PartialEq::eq,
        )
    }
}

fn first_difference<T: std::fmt::Debug>(
    mut got: Vec<T>,
    mut want: Vec<T>,
    order: Option<fn(&T, &T) -> std::cmp::Ordering>,
    agree: impl Fn(&T, &T) -> bool,
) -> Result<()> {
    ensure!(got.len() == want.len(), "it has {} elements, not {}", got.len(), want.len());
    if let Some(order) = order {
        got.sort_by(order);
        want.sort_by(order);
    }
    match got.iter().zip(&want).position(|(got, want)| !agree(got, want)) {
        Some(index) => bail!("element {index} is {:?}, not {:?}", got[index], want[index]),
        None => Ok(()),
    }
}
