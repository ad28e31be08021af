//! A Piper voice: a model from phonemes to samples, and the settings that come with it.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use gpu::Gpu;
use gpu_onnx::{Model, Session, Tensor};
use serde::Deserialize;

/// What the model is given before a sentence, after it, and after each phoneme.
const START: char = '^';
const END: char = '$';
const PAD: char = '_';

#[derive(Deserialize)]
struct Settings {
    audio: Audio,
    espeak: Espeak,
    inference: Inference,
    phoneme_id_map: HashMap<String, Vec<i64>>,
}

#[derive(Deserialize)]
struct Audio {
    sample_rate: u32,
}

#[derive(Deserialize)]
struct Espeak {
    voice: String,
}

#[derive(Deserialize)]
struct Inference {
    noise_scale: f32,
    length_scale: f32,
    noise_w: f32,
}

pub struct Voice {
    session: Session,
    settings: Settings,
    has_speakers: bool,
}

impl Voice {
    pub fn open(gpu: &Gpu, model: &Path, settings: &Path) -> Result<Self> {
        let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(settings)?)?);
        let settings = read().with_context(|| format!("cannot read {}", settings.display()))?;
        let model = Model::load(model)?;
        let has_speakers = model.inputs().iter().any(|port| port.name == "sid");
        Ok(Self { session: Session::new(gpu, &model), settings, has_speakers })
    }

    /// eSpeak's name for it.
    pub fn language(&self) -> &str {
        &self.settings.espeak.voice
    }

    pub fn sample_rate(&self) -> u32 {
        self.settings.audio.sample_rate
    }

    /// The samples of one sentence, by the first speaker. Phonemes that the voice lacks are left out.
    pub fn say(&mut self, phonemes: &str) -> Result<Vec<f32>> {
        let ids_of = |phoneme: char| self.settings.phoneme_id_map.get(&phoneme.to_string());
        let padded = [START].into_iter().chain(phonemes.chars()).filter(|&phoneme| ids_of(phoneme).is_some());
        let ids = Vec::from_iter(
            padded.flat_map(|phoneme| [phoneme, PAD]).chain([END]).filter_map(ids_of).flatten().copied(),
        );

        let Inference { noise_scale, length_scale, noise_w } = self.settings.inference;
        let input = Tensor::new(&[1, ids.len()], &ids)?;
        let lengths = Tensor::new(&[1], &[ids.len() as i64])?;
        let scales = Tensor::new(&[3], &[noise_scale, length_scale, noise_w])?;
        let speaker = Tensor::new(&[1], &[0i64])?;
        let mut inputs = vec![("input", &input), ("input_lengths", &lengths), ("scales", &scales)];
        inputs.extend(self.has_speakers.then_some(("sid", &speaker)));
        Ok(self.session.run(&inputs)?[0].values()?.to_vec())
    }
}
