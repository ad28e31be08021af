//! `gpu bench`, and the timeline that `GPU_TRACE` writes.

use serde_json::Value;

use crate::{RUN_ADD, Sandbox, outcome};

fn texts<'a>(items: impl IntoIterator<Item = &'a Value>, field: &str) -> Vec<&'a str> {
    let mut texts: Vec<_> = items.into_iter().filter_map(|item| item[field].as_str()).collect();
    texts.dedup();
    texts
}

#[test]
fn benchmarks_check_themselves_and_report_in_order() {
    let sandbox = Sandbox::new();
    let report: Value =
        serde_json::from_str(&sandbox.gpu("bench upload launch graph alloc --quick --json --backend static").stdout)
            .unwrap();
    let results = report["results"].as_array().unwrap();
    assert_eq!(
        (texts(results, "benchmark"), &report["backend"]),
        (vec!["upload", "launch", "graph", "alloc"], &"static".into())
    );
    assert!(results.iter().all(|result| result["ms"].as_f64() > Some(0.0) && result["peer"].is_null()));
    sandbox.gpu("bench launch --quick --backend cpu").prints("1000 launches and a wait");
    sandbox
        .gpu("bench reduce scan sort spmv gemm halves attention cg --quick --backend cpu")
        .prints("par_sort_unstable")
        .prints("900 unknowns");
    sandbox.gpu("bench lunch").fails(2, "launch");
}

#[test]
fn a_trace_has_compiles_copies_and_kernels() {
    let sandbox = Sandbox::new();
    let traced = |line: &str, file: &str| outcome(sandbox.command(line).env("GPU_TRACE", file));
    let slices = |line: &str| {
        assert_eq!(traced(line, "trace.json").code, Some(0));
        let events: Vec<Value> = serde_json::from_slice(&std::fs::read(sandbox.path("trace.json")).unwrap()).unwrap();
        events.into_iter().filter(|event| event["ph"] == "X").collect::<Vec<_>>()
    };
    let run = slices(&format!("{RUN_ADD} x=zeros:3 y=zeros:3 c=1 --repeat 2 --save y=y.npy"));
    let kernels: Vec<_> = run.iter().filter(|slice| slice["cat"] == "kernel").collect();
    assert_eq!((kernels.len(), texts(kernels.iter().copied(), "name")), (3, vec!["add"]));
    assert_eq!((&run[0]["cat"], &run[run.len() - 1]["name"]), (&"compile".into(), &"download 12 bytes".into()));
    let end = |slice: &Value| slice["ts"].as_f64().unwrap() + slice["dur"].as_f64().unwrap();
    assert!(kernels.windows(2).all(|pair| end(pair[0]) <= pair[1]["ts"].as_f64().unwrap() + 1e-3));

    // Two measures replay a graph of a thousand twice each.
    assert_eq!(
        slices("bench graph --quick --backend static").iter().filter(|slice| slice["cat"] == "kernel").count(),
        4000
    );
    traced("bench alloc --backend cpu", "absent/trace.json").fails(1, "cannot write GPU_TRACE");
}
