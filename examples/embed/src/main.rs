//! `embed [--model FOLDER|OWNER/NAME] SENTENCE...` prints how alike each pair of sentences is.

use anyhow::{Context, Error, Result, ensure};
use gpu_onnx::{Model, Session, Tensor};
use hub_example::locate;
use tokenizers::Tokenizer;

/// The length that the model was trained on.
const MOST_TOKENS: usize = 256;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (name, sentences) = match &arguments[..] {
        [flag, name, sentences @ ..] if flag == "--model" => (&**name, sentences),
        sentences => ("Xenova/all-MiniLM-L6-v2", sentences),
    };
    ensure!(sentences.len() >= 2, "usage: embed [--model FOLDER|OWNER/NAME] SENTENCE SENTENCE...");

    let vocabulary = locate(name, "tokenizer.json")?;
    let tokenizer = Tokenizer::from_file(&vocabulary).map_err(Error::from_boxed);
    let mut tokenizer = tokenizer.with_context(|| format!("cannot read {}", vocabulary.display()))?;
    tokenizer.with_padding(None).with_truncation(None).map_err(Error::from_boxed)?;
    let model = Model::load(locate(name, "onnx/model.onnx")?)?;
    let mut session = Session::new(&gpu::open(0)?, &model);

    let embeddings = sentences.iter().map(|sentence| embed(&mut session, &tokenize(&tokenizer, sentence)?));
    let embeddings = embeddings.collect::<Result<Vec<_>>>()?;
    for (sentence, own) in sentences.iter().zip(&embeddings) {
        for other in &embeddings {
            print!("{:6.3} ", dot(own, other));
        }
        println!(" {sentence}");
    }
    Ok(())
}

fn tokenize(tokenizer: &Tokenizer, sentence: &str) -> Result<Vec<i64>> {
    let encoding = tokenizer.encode(sentence, true).map_err(Error::from_boxed)?;
    let ids: Vec<_> = encoding.get_ids().iter().map(|&id| id.into()).collect();
    ensure!(ids.len() <= MOST_TOKENS, "a sentence has {} tokens, and the most is {MOST_TOKENS}", ids.len());
    Ok(ids)
}

/// The mean of the tokens' vectors, scaled to a length of 1.
fn embed(session: &mut Session, ids: &[i64]) -> Result<Vec<f32>> {
    let row = |values: &[i64]| Tensor::new(&[1, ids.len()], values);
    let mask = row(&vec![1; ids.len()])?;
    let types = row(&vec![0; ids.len()])?;
    let outputs = session.run(&[("input_ids", &row(ids)?), ("attention_mask", &mask), ("token_type_ids", &types)])?;
    let states: &[f32] = outputs[0].values()?;
    let width = states.len() / ids.len();
    let sums: Vec<f32> = (0..width).map(|column| states[column..].iter().step_by(width).sum()).collect();
    let length = dot(&sums, &sums).sqrt();
    Ok(sums.iter().map(|sum| sum / length).collect())
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
