use gpu_lang::Doubles;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::compile;

/// Most of the language, with a space between any two tokens.
const SAMPLE: &str = include_str!("sample.cu");

fn is_bracket(word: &str) -> bool {
    matches!(word, "(" | ")" | "[" | "]" | "{" | "}")
}

/// Words of one class can often stand in for each other, which takes the damage past the parser.
fn class(word: &str) -> (bool, bool) {
    (word.starts_with(|c: char| c.is_alphanumeric() || "_\"".contains(c)), word.contains([';', ',', ':']))
}

#[test]
fn the_sample_is_whole() {
    compile(SAMPLE, Doubles::Native).unwrap();
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_source_gives_valid_ir_or_an_error(edits in prop::collection::vec((any::<Index>(), any::<Index>(), 0..6), 1..3)) {
        let mut words: Vec<_> = SAMPLE.split(' ').collect();
        for (at, from, how) in edits {
            let places: Vec<_> = (0..words.len()).filter(|&index| !is_bracket(words[index].trim())).collect();
            let at = *at.get(&places);
            let others = places.iter().map(|&index| words[index]).filter(|word| how < 2 || class(word) == class(words[at]));
            let other = *from.get(&others.collect::<Vec<_>>());
            match how {
                0 => words[at] = "",
                1 => words.insert(at, other),
                _ => words[at] = other,
            }
        }
        if let Err(error) = compile(&words.join(" "), Doubles::Native) {
            prop_assert!(!error.to_string().is_empty());
        }
    }
}
