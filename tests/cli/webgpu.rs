//! What the command does for WebGPU with no adapter.

use crate::{Sandbox, outcome};

#[test]
fn emit_prints_ir_and_wgsl_for_a_block_shape() {
    let sandbox = Sandbox::new();
    sandbox.gpu("emit add.cu add --to ir").prints("function add");
    sandbox.gpu("emit add.cu add --to wgsl --block 96 --validate").prints("@workgroup_size(96");
    sandbox.gpu("emit add.cu add --to wgsl --block 1024 --profile baseline --validate").prints("@workgroup_size(256");
    sandbox.gpu("emit add.cu add --to wgsl --block 1024 --profile full --validate").prints("@workgroup_size(1024");
    for block in ["0", "1025", "65536,65536"] {
        sandbox.gpu(&format!("emit add.cu add --to wgsl --block {block}")).fails(1, "from 1 to 1024 threads");
    }
    sandbox.gpu("emit add.cu add --to wgsl --shared 4294967295").fails(1, "dynamic shared memory");
}

#[test]
fn doubles_are_native_or_in_software_or_floats() {
    let sandbox = Sandbox::new();
    sandbox.write("wide.cu", "\n__global__ void third(double* x) { *x /= 3; }");
    let emit = "emit wide.cu third --to wgsl --validate";
    sandbox.gpu(&format!("{emit} --profile full")).prints("f64");
    sandbox.gpu(emit).prints("soft_div");
    outcome(sandbox.command(emit).env("GPU_WGSL_BASELINE", "1")).prints("soft_div");
    outcome(sandbox.command(emit).env("GPU_WGSL_BASELINE", "yes")).fails(1, "must be 0 or 1");
    assert!(!sandbox.gpu(&format!("{emit} --doubles-as-floats")).succeeds().stdout.contains("soft_div"));

    sandbox.write("wide.cu", format!("__global__ void third(double* x) {{ {} }}", "*x = *x / 3 + 1;".repeat(1001)));
    assert!(sandbox.gpu(emit).prints("f64").stderr.contains("needs optional features"));
    sandbox.gpu(&format!("{emit} --profile baseline")).fails(1, "may have 2000 operations");
}

#[cfg(target_os = "linux")]
#[test]
fn a_host_with_no_adapter_is_told_how_to_get_one() {
    let sandbox = Sandbox::new();
    let mut demo = sandbox.command("--backend wgsl");
    outcome(demo.env("VK_DRIVER_FILES", sandbox.path("absent.json"))).fails(1, "install the GPU's driver");
}
