//! What WebGPU cannot do is refused at its line.

use gpu_core::Error;
use gpu_wgsl::Capabilities;

use crate::translate;

/// `body` is line 2 of a kernel with `params`.
#[track_caller]
fn assert_refused(params: &str, body: &str, reason: &str) {
    let outcome = translate(&format!("__global__ void k({params}) {{\n{body}\n}}"), &Capabilities::BASELINE);
    let Err(Error::Compile { diagnostics, .. }) = outcome else { panic!("not refused: {outcome:?}") };
    assert!(diagnostics[0].message.contains(reason), "{}", diagnostics[0]);
    assert_eq!(diagnostics[0].line, 2);
}

#[test]
fn strings_in_buffers() {
    assert_refused("const char* name", r#"printf("%d %s", 1, name);"#, "string literals");
    assert_refused("const char* format", "printf(format);", "string literals");
}

#[test]
fn wide_atomics_whose_result_matters() {
    assert_refused("unsigned long long* n, int* out", "out[atomicAdd(n, 1ull)] = 1;", "64-bit atomics");
    translate("__global__ void k(unsigned long long* n) { atomicAdd(n, 1ull); }", &Capabilities::BASELINE).unwrap();
}
