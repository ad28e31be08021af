use std::io::Write;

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

#[test]
fn an_archives_arrays_are_found_by_name_and_the_archive_is_kept() {
    let sandbox = Sandbox::new();
    let pack = |name: &str, method, arrays: &[(&str, f32)]| {
        let mut archive = zip::ZipWriter::new(std::fs::File::create(sandbox.path(name)).unwrap());
        for (name, value) in arrays {
            sandbox.save_array("one.npy", "'<f4'", "(1,)", &floats(&[*value]));
            let options = zip::write::SimpleFileOptions::default().compression_method(method);
            archive.start_file(format!("{name}.npy"), options).unwrap();
            archive.write_all(&std::fs::read(sandbox.path("one.npy")).unwrap()).unwrap();
        }
        archive.finish().unwrap();
    };
    pack("many.npz", zip::CompressionMethod::Deflated, &[("a:b", 10.), ("x", 20.)]);
    pack("one.npz", zip::CompressionMethod::Stored, &[("arr_0", 33.25)]);
    let run = |rest: &str| sandbox.gpu(&format!("check add.cu add --grid 1 --block 1 y=zeros:1 {rest}"));
    for (args, sum) in [("x=many.npz:a:b c=one.npz", 43.25), ("x=many.npz c=many.npz:x", 40.)] {
        run(&format!("{args} --save y=y.npy")).succeeds();
        assert_eq!(sandbox.load::<f32>("y.npy").0, [sum]);
    }
    run("x=one.npz c=many.npz").fails(1, r#"it has no array "c"; write FILE.npz:NAME with one of "a:b", "x""#);
    run("x=one.npz:x c=1").fails(1, r#"it has no array "x""#);
    run("x=many.npz:x c=1 --save y=many.npz").fails(1, "would destroy an archive");

    let mut damaged = std::fs::read(sandbox.path("one.npz")).unwrap();
    let number = damaged.windows(4).position(|bytes| bytes == 33.25f32.to_le_bytes()).unwrap();
    damaged[number] ^= 1;
    sandbox.write("one.npz", damaged);
    run("x=one.npz c=1").fails(1, "checksum");
}
