use crate::{RUN_ADD, Sandbox, floats};

fn add_one(sandbox: &Sandbox) -> crate::Outcome {
    sandbox.gpu(&format!("{RUN_ADD} x=x.npy y=zeros:3 c=1 --save y=y.npy --save x=same.npy"))
}

#[test]
fn byte_order_and_fortran_order_are_undone_and_the_dtype_is_kept() {
    let sandbox = Sandbox::new();
    let column_major: Vec<_> = [1f32, 4., 2., 5., 3., 6.].iter().flat_map(|value| value.to_be_bytes()).collect();
    sandbox.save_npy("x.npy", "{\"shape\": (2L, 3L), 'fortran_order': True, 'descr': '>f4', }  \n", &column_major);
    add_one(&sandbox).succeeds();
    assert_eq!(sandbox.load::<f32>("y.npy"), (vec![2., 3., 4.], vec![3]));
    assert_eq!(sandbox.load::<f32>("same.npy"), (vec![1., 2., 3., 4., 5., 6.], vec![2, 3]));
    assert!(String::from_utf8_lossy(&std::fs::read(sandbox.path("same.npy")).unwrap()).contains("'>f4'"));
}

#[test]
fn later_versions_and_structured_dtypes_are_read() {
    let sandbox = Sandbox::new();
    let header = "{'descr': [('é', '>f4', (2,)), ('b', '<f4'), ('', '|V4')], 'fortran_order': False, 'shape': ()}\n";
    let data = [1f32.to_be_bytes(), 2f32.to_be_bytes(), 3f32.to_le_bytes(), [9; 4]].concat();
    sandbox.write(
        "x.npy",
        [b"\x93NUMPY\x03\x00", &(header.len() as u32).to_le_bytes()[..], header.as_bytes(), &data].concat(),
    );
    add_one(&sandbox).succeeds();
    assert_eq!(sandbox.load::<f32>("y.npy").0, [2., 3., 4.]);
    assert!(std::fs::read(sandbox.path("same.npy")).unwrap().ends_with(&data));
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    let sandbox = Sandbox::new();
    let deep = format!("{}'<f4'{}", "[('a', ".repeat(500), ")]".repeat(500));
    for (descr, shape, bytes, cause) in [
        ("'<f8'", "(3,)", 24, "x.npy holds float64, but the kernel reads float (float32)"),
        ("'<i4'", "(3,)", 12, "holds int32"),
        ("'<f4'", "(3,)", 11, "promises 12 bytes of data, but it holds 11"),
        ("'<f4'", "(1099511627776,)", 4, "truncated"),
        ("'<f4'", "(4294967296, 4294967296, 4)", 4, "overflows"),
        ("'<f4'", "(-3,)", 12, "malformed"),
        ("'|O'", "(3,)", 24, "Python objects"),
        ("'<q9'", "(3,)", 12, "malformed"),
        (&deep, "(3,)", 12, "nests deeper"),
    ] {
        sandbox.save_array("x.npy", descr, shape, &vec![0; bytes]);
        add_one(&sandbox).fails(1, cause);
    }
    for (contents, cause) in [
        (&b""[..], "not a .npy file"),
        (b"1,2,3\n", "not a .npy file"),
        (b"PK\x03\x04", ".npz"),
        (b"\x93NUMPY\x01\x00\x76\x00{'de", "inside its header"),
    ] {
        sandbox.write("x.npy", contents);
        add_one(&sandbox).fails(1, cause);
    }
}

#[test]
fn a_failed_run_leaves_the_file_it_would_have_saved() {
    let sandbox = Sandbox::new();
    sandbox.save_array("y.npy", "'<f4'", "(3,)", &floats(&[1., 2., 3.]));
    sandbox.gpu(&format!("{RUN_ADD} x=null y=y.npy c=1 --save y=y.npy")).fails(1, "fault");
    sandbox.gpu(&format!("{RUN_ADD} x=@y y=y.npy c=1 --save y=y.npy")).succeeds();
    assert_eq!(sandbox.load::<f32>("y.npy").0, [2., 3., 4.]);
}
