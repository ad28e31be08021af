use std::fs;

use crate::Sandbox;

const RUN: &str = "onnx encoder.onnx ids=ids.npy mask=mask.npy --backend cpu";

/// A sandbox with the encoder and its first case's inputs, and that case's first output.
fn with_encoder() -> (Sandbox, serde_json::Value) {
    let sandbox = Sandbox::new();
    let models = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/onnx/models");
    let read = |name: &str| fs::read(format!("{models}/{name}")).unwrap();
    sandbox.write("encoder.onnx", read("encoder.onnx"));
    sandbox.write("unsupported.onnx", read("unsupported.onnx"));
    let cases: serde_json::Value = serde_json::from_slice(&read("encoder.json")).unwrap();
    for input in cases[0]["inputs"].as_array().unwrap() {
        let values = input["values"].as_array().unwrap().iter().flat_map(|x| x.as_i64().unwrap().to_le_bytes());
        let name = input["name"].as_str().unwrap();
        let shape = format!("({}, {})", input["shape"][0], input["shape"][1]);
        sandbox.save_array(&format!("{name}.npy"), "'<i8'", &shape, &values.collect::<Vec<_>>());
    }
    (sandbox, cases[0]["outputs"][0].clone())
}

#[test]
fn a_model_is_run_saved_and_profiled() {
    let (sandbox, wanted) = with_encoder();
    let name = wanted["name"].as_str().unwrap();
    let report = sandbox.gpu(&format!("{RUN} --save {name}=out.npy --repeat 2 --profile --json")).json();
    assert!(report["run_ms"]["min"].as_f64() > Some(0.0) && report["cached"] == false, "{report}");
    assert!(report["profile"].to_string().contains("MatMul"), "{report}");
    let (ours, shape) = sandbox.load::<f32>("out.npy");
    assert_eq!(serde_json::json!(shape), wanted["shape"]);
    for (ours, theirs) in ours.iter().zip(wanted["values"].as_array().unwrap()) {
        assert!((f64::from(*ours) - theirs.as_f64().unwrap()).abs() < 1e-4, "{ours} is not {theirs}");
    }
    assert_eq!(sandbox.gpu(&format!("{RUN} --json")).json()["cached"], true);
}

#[test]
fn a_models_kernels_are_listed_and_its_mistakes_named() {
    let (sandbox, _) = with_encoder();
    sandbox.gpu(&RUN.replace("cpu", "cuda --list-kernels kernels.json")).prints("kernels for the cuda backend");
    assert!(fs::read_to_string(sandbox.path("kernels.json")).unwrap().contains("product_slices"));

    sandbox.write("cut.onnx", &fs::read(sandbox.path("encoder.onnx")).unwrap()[..999]);
    sandbox.save_array("floats.npy", "'<f4'", "(1, 1)", &[0; 4]);
    for (line, cause) in [
        (RUN.replace("encoder", "cut"), "malformed"),
        (RUN.replace("encoder", "unsupported"), "the operator Det"),
        (RUN.replace("mask=", "mast="), "no input \"mast\""),
        (RUN.replace("ids.npy", "floats.npy"), "float32[1, 1]"),
        (format!("{RUN} --save nothing=out.npy"), "no output \"nothing\""),
    ] {
        sandbox.gpu(&line).fails(1, cause);
    }
}

/// `y=z = a=b + w` for two floats, where `w` is in `w.bin`.
fn model_with_external_data() -> Vec<u8> {
    // In protobuf, a field of fewer than 128 bytes is its tag, its length and its bytes.
    let field = |number: u8, parts: &[&[u8]]| {
        let bytes = parts.concat();
        [&[number << 3 | 2, u8::try_from(bytes.len()).unwrap()], &bytes[..]].concat()
    };
    let one = |number: u8, value: u8| [number << 3, value];
    let text = |number, text: &str| field(number, &[text.as_bytes()]);
    let floats = field(2, &[&field(1, &[&one(1, 1)])]);
    let node = field(1, &[&text(1, "a=b"), &text(1, "w"), &text(2, "y=z"), &text(4, "Add")]);
    let location = field(13, &[&text(1, "location"), &text(2, "w.bin")]);
    let weight = field(5, &[&one(1, 2), &one(2, 1), &text(8, "w"), &location, &one(14, 1)]);
    let input = field(11, &[&text(1, "a=b"), &floats]);
    let output = field(12, &[&text(1, "y=z"), &floats]);
    [field(7, &[&node, &weight, &input, &output]), field(8, &[&one(2, 18)])].concat()
}

#[test]
fn a_name_may_have_an_equals_sign_and_no_save_destroys_the_model() {
    let sandbox = Sandbox::new();
    sandbox.write("add.onnx", model_with_external_data());
    sandbox.write("w.bin", crate::floats(&[10., 20.]));
    let run = |rest: &str| sandbox.gpu(&format!("onnx add.onnx --backend check a=b=[1,2] {rest}"));
    run("--save y=z=c=d.npy").succeeds();
    assert_eq!(sandbox.load::<f32>("c=d.npy").0, [11., 22.]);
    run("--save y=z=add.onnx").fails(1, "would destroy the model");
    run("--save y=z=w.bin").fails(1, "would destroy the model's external data");
    run("--list-kernels w.bin").fails(1, "would destroy the model's external data");
    run("--save y=z=y.npy --save y=z=./y.npy").fails(1, "the same file");
}
