use crate::{Outcome, Sandbox};

const POINTERS: [&str; 12] = ["h", "b", "h2", "d", "c", "f", "s", "v", "body", "point", "shape", "any"];
const BODY: &str = "[('id', '<i2'), ('', '|V2'), ('mass', '<f4')]";
const SWAPPED_POINT: &str = "[('y', '<f4'), ('x', '<f4')]";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("types.cu", include_str!("types.cu"));
    sandbox
}

/// Saves `count` zeros of a dtype. A plain one is written without its quotes.
fn save_zeros(sandbox: &Sandbox, name: &str, dtype: &str, count: usize) {
    let descr = if dtype.starts_with('[') { dtype.to_owned() } else { format!("'{dtype}'") };
    let size = npyz::DType::parse(&descr).unwrap().num_bytes().unwrap();
    sandbox.save_array(name, &descr, &format!("({count},)"), &vec![0; size * count]);
}

/// Runs the kernel `all` with an array of one item for each `(parameter, dtype)`.
fn pass(sandbox: &Sandbox, arrays: &[(&str, &str)]) -> Outcome {
    let mut line = "check types.cu all --grid 1 --block 1".to_owned();
    for param in POINTERS.into_iter().chain(["value"]) {
        match arrays.iter().find(|(name, _)| *name == param) {
            Some((_, dtype)) => {
                save_zeros(sandbox, &format!("{param}.npy"), dtype, 1);
                line += &format!(" {param}={param}.npy");
            }
            None if param == "value" => line += " value=[0,0]",
            None => line += &format!(" {param}=null"),
        }
    }
    sandbox.gpu(&line)
}

#[test]
fn dtypes_that_fit_are_accepted() {
    let sandbox = sandbox();
    let shape = "[('bits', '<u4'), ('corners', [('x', '>f4'), ('y', '<f4')], (2,)), ('count', '<i4')]";
    let flat_shape = "[('a', '<u2'), ('unused', '<u2'), ('b', '<f4', (5,))]";
    let dtypes = [
        ["<f2", "<u2", "<f2", ">f8", "|i1", "|b1", "<u2", "<f4", BODY, "<c8", shape, "<f8", "<c8"],
        ["<u2", "|V2", "<u2", "<c16", "|S5", "|u1", "<i2", "|u1", "<i2", "|V8", flat_shape, BODY, "|V8"],
    ];
    for dtypes in dtypes {
        let arrays: Vec<_> = POINTERS.into_iter().chain(["value"]).zip(dtypes).collect();
        assert!(!pass(&sandbox, &arrays).succeeds().stderr.contains("warning"));
    }
}

#[test]
fn a_dtype_that_contradicts_the_parameter_is_named_with_it() {
    let sandbox = sandbox();
    for (param, dtype, cause) in [
        ("h", "<f4", "h.npy holds float32, but the kernel reads __half (float16)"),
        ("b", "<f2", "holds float16, but the kernel reads __nv_bfloat16 (uint16)"),
        ("h2", "<f4", "holds float32, but the kernel reads __half2"),
        ("d", "|V2", "reads real, which is double (float64)"),
        ("d", "[('a', '<f8'), ('b', '<i8')]", "the field `b` is int64"),
        ("c", "<i8", "holds int64, but the kernel reads unsigned char (uint8)"),
        ("f", "<i4", "holds int32, but the kernel reads bool"),
        ("s", "<f2", "holds float16, but the kernel reads short (int16)"),
        ("v", "<f8", "holds float64, but the kernel reads float4"),
        ("body", "[('id', '<i2'), ('mass', '<f4')]", "reads Body: a record has 6 bytes, and the struct has 8"),
        ("body", "[('id', '<i4'), ('mass', '<f4')]", "`id` is short (int16) at byte 0, but the field `id` is int32"),
        ("body", "[('a', '<i2'), ('b', '<f4'), ('', '|V2')]", "but the field `b` is float32 at byte 2"),
        ("point", "[('x', '<f4'), ('', '|V4')]", "`y` is float (float32) at byte 4, where a record has no field"),
        ("shape", "[('a', '<u4'), ('b', '<f4', (3,)), ('c', '<i4', (2,))]", "`corners[1].y` is float"),
        ("value", SWAPPED_POINT, "`x` is at byte 0 of the struct, and at byte 4 of a record"),
        ("value", "<f8", "holds float64, but the kernel reads Point"),
    ] {
        pass(&sandbox, &[(param, dtype)]).fails(1, cause);
    }
}

#[test]
fn variables_and_templates_are_checked_too() {
    let sandbox = sandbox();
    save_zeros(&sandbox, "swapped.npy", SWAPPED_POINT, 1);
    save_zeros(&sandbox, "bodies.npy", BODY, 2);
    let run = |rest: &str| sandbox.gpu(&format!("check types.cu generic<Body> --grid 1 --block 1 {rest}"));
    run("items=bodies.npy --set bodies=bodies.npy").succeeds();
    run("items=swapped.npy").fails(1, "but the kernel reads T: `id` is short (int16) at byte 0");
    run("items=null --set origin=swapped.npy").fails(1, "--set origin: swapped.npy holds records (y: float32, x: ");
}

#[test]
fn a_kernel_that_only_a_real_compiler_takes_is_checked_where_the_layout_is_known() {
    let sandbox = sandbox();
    save_zeros(&sandbox, "ints.npy", "<i8", 2);
    let run = |rest: &str| sandbox.gpu(&format!("run types.cu beyond --grid 1 --block 1 --backend cpu {rest}"));
    run("point=ints.npy wide=null").fails(1, "holds int64, but the kernel reads Point");
    let said = run("point=[0,0] wide=ints.npy").succeeds().stderr;
    assert!(said.contains("shim route") && said.contains("the members of `wide` are not known"), "{said}");
}

#[test]
fn small_arrays_are_written_inline() {
    let sandbox = sandbox();
    let line = "check types.cu show --grid 1 --block 1 n=[[1,-2],[0x3,4,]] v=[1,2,3,4,5,6] body=[[1,2],[3,4.5]] \
                value=[7,8] h=1.00048828125001 --set origin=[0,9] --set bodies=[0,0,10,0] --set limit=11";
    sandbox.gpu(&format!("{line} --save n=n.npy --save v=v.npy")).prints("1 4|3 4|3 4.5|7 8|9 10 11|1.0009765625\n");
    assert_eq!(sandbox.load::<i32>("n.npy"), (vec![1, -2, 3, 4], vec![2, 2]));
    assert_eq!(sandbox.load::<f32>("v.npy"), (vec![1., 2., 3., 4., 5., 6.], vec![2, 3]));
    for (right, wrong, cause) in [
        ("[1,-2]", "[1]", "rows of the array differ"),
        ("[1,-2]", "[1,2.5]", "`2.5` is not an integer"),
        ("[1,-2]", "[1,,2]", "a number is missing"),
        ("4,]]", "4]", "lacks a `]`"),
        ("[1,2,3,4,5,6]", "[[1,2],[3,4],[5,6]]", "each float3 takes 3 numbers"),
        ("[7,8]", "[7,8,9,10]", "holds 16 bytes, but the variable has 8"),
    ] {
        sandbox.gpu(&line.replace(right, wrong)).fails(1, cause);
    }
}
