//! What becomes of the kernels in the `.cu` files here. The comments before each say what is expected:
//!
//! - `block X Y`: the shape to optimise it for.
//! - `lacks A, B` and `N of A`: text in its printed IR.
//! - `waits` or `runs freely`: whether it waits for another thread.
//! - `shapes R S, ..`: the run and stride of each value that it stores.
//! - `writes A, ..`: the roots that it writes.
//! - `refused TEXT`: part of its error, which is at the line that ends in `// here`.

use gpu_lang::analysis::{PointsTo, Root, Rules, Uniformity, find_wait};
use gpu_lang::ir::{Object, Op};

use crate::compile;

fn check(text: &str, entry: &str, claims: &[&str], line_of_error: usize) {
    let block = claims.iter().find_map(|claim| claim.strip_prefix("block ")?.split_once(' '));
    let block = block.map(|(x, y)| [x.parse().unwrap(), y.parse().unwrap(), 1]);
    let compiled = compile(text, entry, block);
    if let Some(reason) = claims.iter().find_map(|claim| claim.strip_prefix("refused ")) {
        let error = compiled.expect_err(entry).to_string();
        return assert!(error.contains(reason) && error.contains(&format!(":{line_of_error}")), "{entry}: {error}");
    }
    let (module, function) = compiled.unwrap_or_else(|error| panic!("{entry}: {error}"));
    let printed = function.display(&module).to_string();
    let pointers = PointsTo::new(&module, &module.kernels[0], &function);
    let body = printed.split_once('\n').unwrap().1;
    for claim in claims {
        let (verb, rest) = claim.split_once(' ').unwrap_or((claim, ""));
        let found: Vec<String> = match verb {
            "block" => continue,
            "lacks" => rest.split(", ").filter(|part| !body.contains(part)).map(str::to_owned).collect(),
            "waits" | "runs" => {
                assert_eq!(find_wait(&module, &function, &pointers, block).is_some(), verb == "waits", "{printed}");
                continue;
            }
            "shapes" => {
                let uniformity = Uniformity::new(&module, &function, block, Rules::Lockstep);
                let stored = function.values.iter().filter_map(|(_, found)| match found.op {
                    Op::Store { value, .. } => Some(uniformity.value(value)),
                    _ => None,
                });
                stored.map(|shape| format!("{} {}", shape.run.0, shape.stride)).collect()
            }
            "writes" => {
                let name = |root| match root {
                    Root::Object(Object::Global(id)) => module.globals[id].name.clone(),
                    Root::Object(Object::Local(id)) => function.locals[id].name.clone(),
                    Root::Buffer { argument, offset } => {
                        format!("{}+{offset}", module.kernels[0].params[argument as usize].name)
                    }
                    root => format!("{root:?}"),
                };
                pointers.used().filter(|(_, usage)| usage.written).map(|(root, _)| name(root)).collect()
            }
            count => {
                let part = rest.strip_prefix("of ").unwrap_or_else(|| panic!("unknown claim: {claim}"));
                assert_eq!(body.matches(part).count().to_string(), count, "{claim}\n{printed}");
                continue;
            }
        };
        assert_eq!(found.join(", "), rest, "{verb}\n{printed}");
    }
}

fn check_all(text: &str) {
    let lines: Vec<_> = text.lines().collect();
    let mut claims = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        claims.extend(line.strip_prefix("// "));
        if let Some((entry, _)) = line.strip_prefix("__global__ void ").and_then(|rest| rest.split_once('(')) {
            assert!(!claims.is_empty(), "nothing is expected of {entry}");
            let marked = lines[index..].iter().position(|line| line.ends_with("// here"));
            check(text, entry, &std::mem::take(&mut claims), marked.map_or(0, |after| index + after + 1));
        }
    }
}

#[test]
fn kernels_are_optimised() {
    check_all(include_str!("optimised.cu"));
}

#[test]
fn kernels_are_analysed() {
    check_all(include_str!("analysed.cu"));
}
