//! Numbers on the command line, as the bytes of a parameter's type.

use anyhow::{Context, Result, bail, ensure};
use gpu::half::{bf16, f16};
use gpu::{Kind, Type};

pub fn parse(text: &str, ty: Type) -> Result<Vec<u8>> {
    match ty.kind {
        Kind::Bool => match text.to_ascii_lowercase().as_str() {
            "true" | "1" => Ok(vec![1]),
            "false" | "0" => Ok(vec![0]),
            _ => bail!("`{text}` is not true or false"),
        },
        Kind::Signed | Kind::Unsigned => {
            let value = integer(text).with_context(|| format!("`{text}` is not an integer, which {ty} needs"))?;
            let half_range = 1i128 << (8 * ty.size.min(8) - 1);
            let range = if ty.kind == Kind::Signed { -half_range..half_range } else { 0..2 * half_range };
            ensure!(
                range.contains(&value),
                "{text} is outside the range of {ty}, {} to {}",
                range.start,
                range.end - 1
            );
            Ok(value.to_le_bytes()[..ty.size].to_vec())
        }
        Kind::Float | Kind::BFloat => float(text, ty),
        _ => bail!("a {ty} cannot be written as a number"),
    }
}

/// Also takes `0x10`, `true`, and `1e6` or `5.0` where that is exactly an integer.
fn integer(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    if let Some(hex) = digits.strip_prefix("0x").filter(|hex| !hex.starts_with(['-', '+'])) {
        return i128::from_str_radix(hex, 16).ok().map(|value| sign * value);
    }
    let exact = || text.parse::<f64>().ok().filter(|value| value.fract() == 0.0 && value.abs() < 2f64.powi(53));
    text.parse()
        .ok()
        .or_else(|| text.parse::<bool>().ok().map(i128::from))
        .or_else(|| exact().map(|value| value as i128))
}

fn float(text: &str, ty: Type) -> Result<Vec<u8>> {
    let digits = text
        .strip_suffix('f')
        .filter(|digits| digits.ends_with(|c: char| c.is_ascii_digit() || c == '.'))
        .unwrap_or(text);
    let wide: f64 = digits.parse().ok().with_context(|| format!("`{text}` is not a number"))?;
    let odd = round_to_odd(wide);
    let (bytes, is_infinite) = match (ty.kind, ty.size) {
        (Kind::BFloat, _) => (bf16::from_f32(odd).to_le_bytes().to_vec(), bf16::from_f32(odd).is_infinite()),
        (_, 2) => (f16::from_f32(odd).to_le_bytes().to_vec(), f16::from_f32(odd).is_infinite()),
        // Parsed anew, since rounding through a double can land one step off.
        (_, 4) => digits.parse::<f32>().map(|narrow| (narrow.to_le_bytes().to_vec(), narrow.is_infinite()))?,
        _ => (wide.to_le_bytes().to_vec(), wide.is_infinite()),
    };
    ensure!(!is_infinite || digits.to_ascii_lowercase().contains("inf"), "{text} is outside the range of {ty}");
    Ok(bytes)
}

/// Narrows a double so that rounding the result to 16 bits gives what rounding the double would.
fn round_to_odd(wide: f64) -> f32 {
    let nearest = wide as f32;
    if !nearest.is_finite() || f64::from(nearest) == wide || nearest.to_bits() % 2 == 1 {
        return nearest;
    }
    if f64::from(nearest) < wide { nearest.next_up() } else { nearest.next_down() }
}
