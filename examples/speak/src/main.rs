//! Reads a text aloud with a Piper voice, into a WAV file.

mod voice;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Parser;

use self::voice::Voice;

/// Where the voices that are named and not given as files are.
const VOICES: &str = "rhasspy/piper-voices";
/// A clause ends with one of these, which eSpeak leaves out and the voice has to hear.
const STOPS: [char; 6] = ['.', '!', '?', ',', ';', ':'];

/// Reads a text aloud with a Piper voice, into a WAV file. GPU_BACKEND picks the backend.
#[derive(Parser)]
struct Options {
    /// What is said
    text: String,
    /// An .onnx file with its .onnx.json beside it, or the name of one of rhasspy/piper-voices
    #[arg(long, default_value = "en_US-ljspeech-medium")]
    model: String,
    /// The file to write, which must not exist
    #[arg(long, default_value = "speech.wav")]
    out: PathBuf,
    /// The text is in the phonetic alphabet already, so espeak-ng is not needed
    #[arg(long)]
    phonemes: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    ensure!(!options.out.exists(), "{} exists; name another file with --out", options.out.display());
    let mut voice = Voice::open(&gpu::open(0)?, &locate(&options.model, "")?, &locate(&options.model, ".json")?)?;

    let mut samples = Vec::new();
    let mut sentence = String::new();
    let clauses = clauses(&options.text);
    for (index, clause) in clauses.iter().enumerate() {
        sentence += &if options.phonemes { clause.to_string() } else { phonemes(clause, voice.language())? };
        sentence.push(' ');
        if clause.ends_with(['.', '!', '?']) || index + 1 == clauses.len() {
            samples.extend(voice.say(std::mem::take(&mut sentence).trim())?);
        }
    }
    ensure!(!samples.is_empty(), "the text has nothing to say");
    save(&options.out, &samples, voice.sample_rate())
        .with_context(|| format!("cannot write {}", options.out.display()))?;
    eprintln!(
        "{:.1} seconds of speech in {}",
        samples.len() as f32 / voice.sample_rate() as f32,
        options.out.display()
    );
    Ok(())
}

/// The voice's model with a suffix after its name.
fn locate(model: &str, suffix: &str) -> Result<PathBuf> {
    if Path::new(model).is_file() {
        return Ok(format!("{model}{suffix}").into());
    }
    let &[locale, speaker, quality] = &Vec::from_iter(model.split('-'))[..] else {
        anyhow::bail!("{model:?} is neither a file nor a name such as en_US-ljspeech-medium");
    };
    let language = locale.split('_').next().unwrap_or(locale);
    hub_example::locate(VOICES, &format!("{language}/{locale}/{speaker}/{quality}/{model}.onnx{suffix}"))
}

/// A stop ends a clause only at the end of a word, so that 3.5 stays whole.
fn clauses(text: &str) -> Vec<String> {
    let words = Vec::from_iter(text.split_whitespace());
    words.split_inclusive(|word| word.ends_with(STOPS)).map(|clause| clause.join(" ")).collect()
}

fn phonemes(clause: &str, language: &str) -> Result<String> {
    let mut command = Command::new("espeak-ng");
    command.args(["-q", "--ipa", "--stdin", "-v", language]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().context("cannot run espeak-ng; install it, or give phonemes with --phonemes")?;
    let mut input = child.stdin.take().context("espeak-ng takes no input")?;
    // It may fill its output before it has read all of a long clause.
    let output = std::thread::scope(|scope| {
        scope.spawn(move || writeln!(input, "{clause}"));
        child.wait_with_output()
    })?;
    ensure!(output.status.success(), "espeak-ng failed for the language {language:?}");
    let mut phonemes = Vec::from_iter(String::from_utf8(output.stdout)?.split_whitespace()).join(" ");
    phonemes.extend(clause.chars().last().filter(|last| STOPS.contains(last)));
    Ok(phonemes)
}

/// The file gets its name only once it is whole.
fn save(path: &Path, samples: &[f32], sample_rate: u32) -> Result<()> {
    let folder = std::path::absolute(path)?.parent().context("it is no file's name")?.to_owned();
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    let format =
        hound::WavSpec { channels: 1, sample_rate, bits_per_sample: 16, sample_format: hound::SampleFormat::Int };
    let mut writer = hound::WavWriter::new(BufWriter::new(&mut file), format)?;
    for sample in samples {
        writer.write_sample((sample * f32::from(i16::MAX)) as i16)?;
    }
    writer.finalize()?;
    file.persist_noclobber(path)?;
    Ok(())
}
