//! Continues a text with a language model, and prints each token as it comes.

mod decoder;

use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, ensure};
use clap::Parser;
use gpu_onnx::Model;
use hub_example::locate;
use serde_json::json;
use tokenizers::Tokenizer;

use self::decoder::Decoder;

/// Continues a text with a language model, taking the likeliest token each time. GPU_BACKEND picks the backend.
#[derive(Parser)]
struct Options {
    /// The text to continue
    prompt: String,
    /// A folder, or OWNER/NAME on Hugging Face
    #[arg(long, default_value = "HuggingFaceTB/SmolLM2-135M-Instruct")]
    model: String,
    /// The model's file there [default: onnx/model.onnx or model.onnx]
    #[arg(long)]
    file: Option<String>,
    /// The most tokens to add
    #[arg(long, default_value_t = 128)]
    tokens: usize,
    /// Go on past the model's last token, and end with one line of JSON that has the tokens and the timings
    #[arg(long)]
    measure: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let vocabulary = locate(&options.model, "tokenizer.json")?;
    let tokenizer = Tokenizer::from_file(&vocabulary).map_err(Error::from_boxed);
    let tokenizer = tokenizer.with_context(|| format!("cannot read {}", vocabulary.display()))?;
    let encoding = tokenizer.encode(&*options.prompt, true).map_err(Error::from_boxed)?;
    let prompt = encoding.get_ids();
    ensure!(!prompt.is_empty(), "the prompt is empty");
    let ends = if options.measure { Vec::new() } else { end_tokens(&options.model)? };
    let mut decoder = Decoder::new(&gpu::open(0)?, &load(&options)?)?;

    // Where a token starts depends on those before it, so the prompt is decoded too.
    let mut text = tokenizer.decode_stream(true);
    let mut show = |token: u32| {
        let piece = text.step(token).map_err(Error::from_boxed)?;
        write!(io::stdout(), "{}", piece.unwrap_or_default())?;
        anyhow::Ok(io::stdout().flush()?)
    };
    prompt.iter().try_for_each(|&token| show(token))?;
    let mut tokens = Vec::new();
    let mut times = Vec::new();
    while tokens.len() < options.tokens {
        let start = Instant::now();
        let token = decoder.next_token(tokens.last().map_or(prompt, std::slice::from_ref))?;
        times.push(start.elapsed());
        if ends.contains(&token.into()) {
            break;
        }
        show(token)?;
        tokens.push(token);
    }
    writeln!(io::stdout())?;

    // The first two runs plan and compile.
    let mut steady = times.split_off(times.len().min(2));
    steady.sort();
    let median_ms = steady.get(steady.len() / 2).map(|time: &Duration| 1e3 * time.as_secs_f64());
    if options.measure {
        let report =
            json!({ "prompt": prompt, "tokens": tokens, "median_ms": median_ms, "plans": decoder.plans_made() });
        writeln!(io::stdout(), "{report}")?;
    } else if let Some(ms) = median_ms {
        eprintln!("{:.1} tokens a second", 1e3 / ms);
    }
    Ok(())
}

fn load(options: &Options) -> Result<Model> {
    let files = options.file.as_deref().map_or(vec!["onnx/model.onnx", "model.onnx"], |file| vec![file]);
    let mut found = files.iter().map(|file| anyhow::Ok((file, locate(&options.model, file)?)));
    let first = found.next().context("no file is named")?;
    let (file, path) = first.or_else(|error| found.find_map(Result::ok).ok_or(error))?;
    Model::load(&path).or_else(|error| {
        // A large model has its weights in a second file.
        locate(&options.model, &format!("{file}_data")).map_err(|_| error)?;
        Ok(Model::load(&path)?)
    })
}

/// The tokens with which the model ends a text.
fn end_tokens(model: &str) -> Result<Vec<u64>> {
    let path = locate(model, "generation_config.json").or_else(|_| locate(model, "config.json"))?;
    let config: serde_json::Value =
        serde_json::from_slice(&std::fs::read(&path)?).with_context(|| format!("cannot read {}", path.display()))?;
    let ends = &config["eos_token_id"];
    Ok(ends
        .as_array()
        .map_or(std::slice::from_ref(ends), Vec::as_slice)
        .iter()
        .filter_map(|end| end.as_u64())
        .collect())
}
