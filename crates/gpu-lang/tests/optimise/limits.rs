//! Sources that inlining would make huge are refused, and long ones are not.

use crate::compile;

/// A kernel that calls `depth` functions in turn, each with this body, in which `@` names the next.
fn chain(depth: usize, body: &str) -> String {
    let callers = (1..=depth).map(|level| {
        format!("__device__ void f{level}(int* p) {{ {} }}\n", body.replace('@', &format!("f{}", level - 1)))
    });
    let callers: String = callers.collect();
    format!("__device__ void f0(int* p) {{ atomicAdd(p, 1); }}\n{callers}__global__ void k(int* p) {{ f{depth}(p); }}")
}

#[test]
fn inlining_is_bounded() {
    for (depth, body, reason) in [
        (12, "@(p); @(p); @(p); @(p); @(p); @(p); @(p); @(p);", "too big"),
        (60, "while (p[1]) while (p[2]) while (p[3]) while (p[4]) @(p);", "too big"),
        (300, "@(p);", "nested more than"),
    ] {
        let error = compile(&chain(depth, body), "k", None).expect_err(body).to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn many_early_returns_do_not_nest_deeply() {
    let (module, function) = compile(&chain(1, &"if (*p++) return; @(p);".repeat(500)), "k", None).unwrap();
    let printed = function.display(&module).to_string();
    assert_eq!(printed.matches("atomic_add").count(), 500);
    assert!(printed.lines().all(|line| line.len() - line.trim_start().len() < 100));
}
