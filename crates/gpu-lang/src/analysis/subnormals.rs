//! Decides which kernels pay for subnormal floats, which a WebGPU adapter may flush to zero.

use gpu_core::Source;
use rustc_hash::FxHashSet;

use crate::ir::{Kernel, Module, Op};

/// The library's functions that tell a float's class.
const CLASSIFIERS: [&str; 13] = [
    "isnan",
    "isinf",
    "isfinite",
    "isnormal",
    "fpclassify",
    "__isnan",
    "__isnanf",
    "__isinf",
    "__isinff",
    "__finite",
    "__finitef",
    "__hisnan",
    "__hisinf",
];

/// Whether it is an intrinsic such as `__fadd_ru`. One such as `__float2int_rd` is only a quick floor.
fn rounds_outwards(name: &str) -> bool {
    let operation = name.strip_suffix("_rd").or_else(|| name.strip_suffix("_ru"));
    operation.is_some_and(|operation| operation.split_once('2').is_none_or(|(_, target)| target == "float"))
}

/// Whether `kernel`, as the front end gave it, is to keep subnormals.
///
/// Unless the caller says, it does if its own code classifies floats or rounds them up or down, and so
/// minds IEEE's edge cases.
pub fn keeps_subnormals(source: &Source, module: &Module, kernel: &Kernel) -> bool {
    !source.uses_fast_math() && source.wants_exact_subnormals().unwrap_or_else(|| minds_edges(module, kernel))
}

fn minds_edges(module: &Module, kernel: &Kernel) -> bool {
    let (mut pending, mut seen) = (vec![kernel.function], FxHashSet::default());
    while let Some(id) = pending.pop() {
        let function = &module.functions[id];
        if function.is_library {
            let unqualified = function.name.split('<').next().and_then(|name| name.rsplit("::").next());
            if unqualified.is_some_and(|name| CLASSIFIERS.contains(&name) || rounds_outwards(name)) {
                return true;
            }
            continue;
        }
        for (_, instruction) in function.values.iter() {
            match instruction.op {
                Op::Call(callee, _) if seen.insert(callee) => pending.push(callee),
                _ => {}
            }
        }
    }
    false
}
