use crate::Sandbox;

#[test]
fn check_fails_with_its_findings_and_is_quiet_without() {
    let sandbox = Sandbox::new();
    let line = "check add.cu add x=zeros:3 y=zeros:3 c=2 --save y=y.npy --grid 1 --block";
    assert!(sandbox.gpu(&format!("{line} 3 --backend cuda")).succeeds().stderr.contains("no bugs"));
    assert_eq!(sandbox.load::<f32>("y.npy").0, [2.0; 3]);
    let finding = "add.cu:1: out of bounds: thread (3,0,0) of block (0,0,0) writes 4 bytes at y[3] in global memory, outside its 3 elements (2 times in all)";
    sandbox.gpu(&format!("{line} 5")).fails(1, finding);

    sandbox
        .write("deep.cu", "__device__ int f(int n) { return n ? f(n - 1) : 0; }\n__global__ void k(int n) { f(n); }");
    sandbox
        .gpu("check deep.cu k n=1 --grid 1 --block 1")
        .fails(1, "deep.cu:1: error: the checker cannot follow recursion");
    sandbox.gpu("check deep.cu k n=0 --grid 65535,65535 --block 2").fails(1, "at most 4294967295 threads");
}

#[test]
fn a_checked_run_explains_its_guards_and_fails_at_a_violation() {
    let sandbox = Sandbox::new();
    let line = "run add.cu add x=zeros:4 y=zeros:3 c=2 --checked --explain --backend cpu --grid 1 --block";
    assert!(sandbox.gpu(&format!("{line} 3")).succeeds().stderr.contains("every access is proven"));
    sandbox
        .gpu(&format!("{line} 4"))
        .fails(1, "add.cu:1: an access is guarded\nerror: kernel fault: a write to `y` at add.cu:1");
}
