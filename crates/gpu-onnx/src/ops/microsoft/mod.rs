//! The operators of the domain `com.microsoft` that onnxruntime's optimiser, quantizer and model builder write.

mod attention;
mod cached;
mod fused;
mod quantized;

use super::{Attributes, Hosting, Operator};

pub(crate) fn find(op_type: &str, attributes: &mut Attributes) -> Option<Operator> {
    let families = [attention::find, cached::find, fused::find, quantized::find];
    Some(families.into_iter().find_map(|find| find(op_type, attributes))?.hosted(Hosting::Never))
}
