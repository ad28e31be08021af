//! Language models: caches that stay on the device, plans that outlast lengths, and narrow weights.

use anyhow::{Result, ensure};
use gpu::Gpu;
use gpu_onnx::{DataType, Model, Session, Tensor, Value};

use super::{cases, path};
use crate::{COMPILING, tests};

tests! {
    COMPILING => decoding_token_by_token_gives_what_one_pass_does;
    COMPILING => quantized_weights_agree_with_onnxruntime;
    COMPILING => halves_agree_with_onnxruntime;
}

const WORDS: usize = 11;

/// Returns the last token's logits, and the caches.
fn step(session: &mut Session, ids: &[i64], caches: &[Value]) -> Result<(Vec<f32>, Vec<Value>)> {
    let ids = Tensor::new(&[1, ids.len()], ids)?.into();
    let mut outputs = session.run_values(&[("ids", &ids), ("past_keys", &caches[0]), ("past_values", &caches[1])])?;
    let logits = outputs.remove(0).to_host()?;
    Ok((logits.values::<f32>()?.rchunks(WORDS).next().unwrap_or_default().to_vec(), outputs))
}

fn check_near(ours: &[f32], wanted: &[f32]) -> Result<()> {
    ensure!(ours.iter().zip(wanted).all(|(a, b)| (a - b).abs() < 1e-4), "{ours:?} is not {wanted:?}");
    Ok(())
}

fn decoding_token_by_token_gives_what_one_pass_does(gpu: Gpu) -> Result<()> {
    const PROMPT: usize = 6;
    /// Enough to outgrow the cache's first room, and for attention to take several rounds of keys on the CPU.
    const TOKENS: usize = 80;
    let model = Model::load(path("decoder.onnx"))?;
    let mut session = Session::new(&gpu, &model);
    let text = Vec::from_iter((0..TOKENS).map(|index| (index * index % WORDS) as i64));
    let empty = vec![Value::from(Tensor::zeros(DataType::F32, &[1, 2, 0, 12])?); 2];

    let (_, mut caches) = step(&mut session, &text[..PROMPT], &empty)?;
    let mut logits = Vec::new();
    let mut kept = Vec::new();
    let mut counts = Vec::new();
    for token in text[PROMPT..].chunks(1) {
        (logits, caches) = step(&mut session, token, &caches)?;
        kept.push((caches.clone(), caches[0].to_host()?));
        gpu.sync()?;
        counts.push((session.plans_made(), session.modules().count(), gpu.stats().live_bytes));
    }
    assert!(counts.iter().all(|count| (count.0, count.1) == (2, counts[0].1)), "it planned or compiled again");
    // A GPU records a graph at the second of these tokens.
    assert_eq!(counts[1].2, counts[40].2, "the caches grow in place");

    // Another text goes on from an earlier cache, which longer ones share their memory with.
    let (other_logits, _) = step(&mut session, &[7], &kept[9].0)?;
    for (caches, keys) in &kept {
        assert!(caches[0].to_host()? == *keys, "a cache of shape {:?} has changed", keys.shape());
    }
    check_near(&logits, &step(&mut session, &text, &empty)?.0)?;
    check_near(&other_logits, &step(&mut session, &[&text[..PROMPT + 10], &[7]].concat(), &empty)?.0)?;
    cases("decoder")?.iter().try_for_each(|case| case.check(&mut session))
}

fn check_model(gpu: &Gpu, name: &str, most_bytes_for_each_in_file: f64) -> Result<()> {
    let file = path(&format!("{name}.onnx"));
    let mut session = Session::new(gpu, &Model::load(&file)?);
    cases(name)?.iter().try_for_each(|case| case.check(&mut session))?;
    gpu.sync()?;
    let ratio = gpu.stats().live_bytes as f64 / std::fs::metadata(file)?.len() as f64;
    ensure!(ratio < most_bytes_for_each_in_file, "the weights take {ratio} times their file");
    Ok(())
}

fn quantized_weights_agree_with_onnxruntime(gpu: Gpu) -> Result<()> {
    // As floats they would take over three times.
    check_model(&gpu, "decoder_quantized", 2.0)
}

fn halves_agree_with_onnxruntime(gpu: Gpu) -> Result<()> {
    check_model(&gpu, "decoder_half", 1.6)
}
