use std::fs;

use anyhow::Result;
use gpu::{Backend, Gpu, Manifest};
use gpu_onnx::{Error, Model, Session};

use super::{cases, path};
use crate::tests;

/// These need no device, so once is enough.
const ONCE: &[Backend] = &[Backend::Cpu];

tests! {
    ONCE => all_that_is_unsupported_is_listed_at_once;
    ONCE => a_damaged_model_is_refused_or_planned_and_never_panics;
    ONCE => external_data_has_to_be_whole_and_in_the_models_folder;
    ONCE => a_file_that_changes_under_a_model_is_an_error;
}

fn all_that_is_unsupported_is_listed_at_once(_: Gpu) -> Result<()> {
    let Err(Error::Unsupported(list)) = Model::load(path("unsupported.onnx")) else { panic!("it should be refused") };
    let causes =
        ["Det, in the node \"det0\" and 1 more", "Multinomial", "RMSNormalization with output 1", "flavour", "string"];
    assert!(list.len() == 5 && causes.iter().all(|cause| list.iter().any(|line| line.contains(cause))), "{list:#?}");
    Ok(())
}

fn a_damaged_model_is_refused_or_planned_and_never_panics(_: Gpu) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut random = fastrand::Rng::with_seed(1);
    let damaged = folder.path().join("damaged.onnx");
    fs::copy(path("vision.data"), folder.path().join("vision.data"))?;
    for name in ["encoder", "vision", "pieces", "decoder_quantized", "operators_of_microsoft"] {
        let whole = fs::read(path(&format!("{name}.onnx")))?;
        let case = cases(name)?.remove(0);
        // A file ends with a list of operator sets, and a shorter list is a whole one too.
        const LIST_BYTES: usize = 32;
        for len in (0..whole.len() - LIST_BYTES).step_by(whole.len() / 50) {
            assert!(matches!(Model::from_bytes(&whole[..len]), Err(Error::Malformed(_))), "{name} cut at {len}");
        }
        let mut planned = 0;
        for _ in 0..if crate::is_long_run() { 50_000 } else { 300 } {
            let mut bytes = whole.clone();
            let at = random.usize(..whole.len().min(3000));
            bytes[at] = [0, 1, 127, 255, random.u8(..), bytes[at] ^ 1][random.usize(..6)];
            fs::write(&damaged, bytes)?;
            let backend = [Backend::Cpu, Backend::Cuda][random.usize(..2)];
            let plan = |model: Model| model.list_kernels(backend, &case.inputs(), &mut Manifest::new());
            planned += usize::from(Model::load(&damaged).and_then(plan).is_ok());
        }
        assert!(planned > 0);
    }
    Ok(())
}

fn external_data_has_to_be_whole_and_in_the_models_folder(_: Gpu) -> Result<()> {
    let outer = tempfile::tempdir()?;
    let folder = outer.path().join("model");
    let data = fs::read(path("vision.data"))?;
    let model = folder.join("vision.onnx");
    let bytes = fs::read(path("vision.onnx"))?;
    fs::create_dir(&folder)?;
    fs::write(&model, &bytes)?;
    fs::write(outer.path().join("sio.data"), &data)?;
    let refuses = |loaded: gpu_onnx::Result<Model>, cause: &str| {
        assert!(matches!(&loaded, Err(Error::Malformed(problem)) if problem.contains(cause)), "{cause}: {loaded:?}");
    };
    refuses(Model::from_bytes(&*bytes), "load it by path");
    refuses(Model::load(&model), "\"vision.data\" cannot be read");
    fs::write(folder.join("vision.data"), &data[..data.len() - 1])?;
    refuses(Model::load(&model), "truncated");
    #[cfg(unix)]
    {
        fs::remove_file(folder.join("vision.data"))?;
        std::os::unix::fs::symlink("../sio.data", folder.join("vision.data"))?;
        refuses(Model::load(&model), "a link to outside");
    }
    let mut escaping = bytes.clone();
    for at in (0..bytes.len()).filter(|&at| bytes[at..].starts_with(b"vision.data")) {
        escaping[at..at + 11].copy_from_slice(b"../sio.data");
    }
    fs::write(&model, escaping)?;
    refuses(Model::load(&model), "is outside the model's folder");
    Ok(())
}

fn a_file_that_changes_under_a_model_is_an_error(gpu: Gpu) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("encoder.onnx");
    fs::copy(path("encoder.onnx"), &file)?;
    let mut session = Session::new(&gpu, &Model::load(&file)?);
    fs::write(&file, "")?;
    let error = session.run(&cases("encoder")?[0].inputs()).expect_err("its weights are gone");
    assert!(error.to_string().contains("has changed since it was loaded"), "{error}");
    Ok(())
}
