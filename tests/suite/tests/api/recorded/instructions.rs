//! Inline PTX, and the conversions and intrinsics that stand for instructions, on edge and random operands.
//!
//! A case is `OUTPUTS:INPUTS TEXT`, with a letter for each operand. The text is PTX or, after `=`, an expression of the
//! inputs `a`, `b` and so on. The letters are those of [`operand`], and `G` and `S` for the address of the thread's own
//! global and shared memory.

use std::fmt::Write;

use anyhow::{Context, Result};
use gpu::half::{bf16, f16};
use gpu::{Backend, Gpu, Launch, Source, args};

use super::{Case, SplitMix, cases, compare};
use crate::{compile, launch};

crate::tests! {
    &[Backend::Cuda, Backend::Cpu, Backend::Wgsl, Backend::Check] => instructions_give_the_gpus_bits;
    &[Backend::Cpu] => the_hosts_compiler_gives_them_too in [("GPU_CPU_ROUTE", "shim")];
}

const THREADS: usize = 1024;
const BLOCK: usize = 128;
/// The first threads take every pair of this many edge values.
const EDGES: usize = 24;
const CASES_IN_A_KERNEL: usize = 24;

fn integer_edge(index: usize, bits: u32) -> u64 {
    let top = 1u64 << (bits - 1);
    let sizes = [0, 1, 2, 127, 128, 255, 256, 0x7fff, 0x8000, 0x0100_0001, top - 1, top];
    // The negatives of 0 and of the top bit would be themselves.
    let negative = [0x5555_5555_5555_5555, 0xff00_ff00_ff00_ff80][usize::from(index == EDGES - 1)];
    match sizes[index / 2] {
        size if index.is_multiple_of(2) => size,
        size if size == 0 || size == top => negative,
        size => size.wrapping_neg(),
    }
}

/// The bits of a float with these fields' widths.
fn float(edge: Option<usize>, exponent: u32, fraction: u32, random: &mut SplitMix) -> u64 {
    let unit = 1u64 << fraction;
    let one = ((1 << (exponent - 1)) - 1) * unit;
    let infinity = ((1 << exponent) - 1) * unit;
    let (size, is_negative) = match edge {
        Some(index) => {
            let specials = [0, 1, unit - 1, unit, infinity - 1, infinity, infinity + unit / 2];
            let plain = [one - unit, one, one + 1, one + unit / 2, one + unit + unit / 4];
            ([&specials[..], &plain].concat()[index / 2], index as u64 % 2)
        }
        None => {
            // Most are near 1 or near the integers' limits, and many end in zeros, which makes ties.
            let reach = [3, 12, 40, 70, 2000][random.below(5) as usize].min(one / unit);
            let size = one - reach * unit + random.below((2 * reach + 1) * unit);
            let zeros = random.below(2) * random.below(fraction.into());
            (size >> zeros << zeros, random.below(2))
        }
    };
    is_negative << (exponent + fraction) | size
}

/// An operand's bits. Small whole numbers are for sums whose order is not defined.
fn operand(letter: char, edge: Option<usize>, random: &mut SplitMix) -> u64 {
    let small = random.below(9) as f32 - 4.0;
    let mut pair = |letter| operand(letter, edge, random) | operand(letter, None, random) << 16;
    match letter {
        // Pairs of halves and of bfloat16, and the same of small numbers.
        'P' => pair('H'),
        'Q' => pair('B'),
        'p' => pair('i'),
        'q' => pair('j'),
        // Integers of 16, 32 and 64 bits, and a count.
        'h' | 'r' | 'l' => {
            let bits = if letter == 'h' {
                16
            } else if letter == 'r' {
                32
            } else {
                64
            };
            let shortened = (random.next() as i64 >> (random.below(2) * random.below(64))) as u64;
            edge.map_or(shortened, |index| integer_edge(index, bits))
        }
        's' => [random.below(34), random.below(71), random.below(300), 32][random.below(13) as usize / 4],
        // Half, bfloat16, float and double.
        'H' => float(edge, 5, 10, random),
        'B' => float(edge, 8, 7, random),
        'f' => float(edge, 8, 23, random),
        'd' => float(edge, 11, 52, random),
        // The same as small numbers, then as a float in an integer's register, and four each of e4m3 and e5m2.
        'i' => f16::from_f32(small).to_bits().into(),
        'j' => bf16::from_f32(small).to_bits().into(),
        'g' | 't' => small.to_bits().into(),
        'e' => f64::from(small).to_bits(),
        '4' => random.next() & 0x8c8c_8c8c | 0x3030_3030,
        '5' => random.next() & 0x8686_8686 | 0x3838_3838,
        _ => 0,
    }
}

/// An operand's type, and its constraint.
fn register(letter: char) -> (&'static str, char) {
    match letter {
        'h' | 'H' | 'B' | 'i' | 'j' => ("u16", 'h'),
        'l' | 'G' => ("u64", 'l'),
        'f' | 'g' => ("float", 'f'),
        'd' | 'e' => ("double", 'd'),
        _ => ("u32", 'r'),
    }
}

/// A result with every NaN made the same, since the instruction set leaves their bits open.
fn without_payloads(letter: char, bits: u64) -> u64 {
    let halves = |letter| without_payloads(letter, bits & 0xffff) ^ without_payloads(letter, bits >> 16) << 16;
    let (is_nan, nan) = match letter {
        'P' => return halves('H'),
        'Q' => return halves('B'),
        'H' => (f16::from_bits(bits as u16).is_nan(), 0x7fff),
        'B' => (bf16::from_bits(bits as u16).is_nan(), 0x7fff),
        '4' => (bits & 0x7f == 0x7f, 0x7f),
        '5' => (bits & 0x7f > 0x7c, 0x7f),
        'f' | 't' => (f32::from_bits(bits as u32).is_nan(), 0x7fff_ffff),
        'd' => (f64::from_bits(bits).is_nan(), u64::MAX),
        _ => (false, 0),
    };
    if is_nan { nan } else { bits }
}

/// One kernel for several cases, which reads and writes a row of words for each operand.
#[derive(Default)]
struct Batch<'c> {
    body: String,
    inputs: Vec<u64>,
    /// Each case's letters.
    outputs: Vec<&'c str>,
}

impl<'c> Batch<'c> {
    fn output_rows(&self) -> usize {
        self.outputs.iter().map(|letters| letters.len()).sum()
    }

    fn add(&mut self, case: &'c Case) -> Result<()> {
        let (letters, text) = case.text.split_once(' ').context("a case starts with its operands")?;
        let (outputs, inputs) = letters.split_once(':').context("a colon ends the outputs")?;
        let mut random = SplitMix(0);
        let mut constraints = [Vec::new(), Vec::new()];
        self.body += "{\n";
        for ((position, letter), name) in inputs.chars().enumerate().zip('a'..) {
            let (ty, constraint) = register(letter);
            let row = self.inputs.len() / THREADS;
            match letter {
                'G' => writeln!(self.body, "u64* {name} = refilled(global + own_words * thread, thread);")?,
                'S' => writeln!(
                    self.body,
                    "u32 {name} = __cvta_generic_to_shared(refilled(shared[threadIdx.x], thread));"
                )?,
                _ => writeln!(self.body, "{ty} {name} = from_word<{ty}>(inputs[{row} * {THREADS} + thread]);")?,
            }
            constraints[1].push(format!("\"{constraint}\"({name})"));
            for thread in 0..THREADS {
                let edge = [thread, thread / EDGES, random.next() as usize][position.min(2)] % EDGES;
                self.inputs.push(operand(letter, (thread < EDGES * EDGES).then_some(edge), &mut random));
            }
        }
        for (position, (ty, constraint)) in outputs.chars().map(register).enumerate() {
            writeln!(self.body, "{ty} out{position};")?;
            constraints[0].push(format!("\"={constraint}\"(out{position})"));
        }
        let [written, read] = constraints.map(|list| list.join(", "));
        match text.strip_prefix('=') {
            Some(expression) => writeln!(self.body, "out0 = {expression};")?,
            None => writeln!(self.body, "asm volatile(\"{text}\" : {written} : {read} : \"memory\");")?,
        }
        for (position, row) in (self.output_rows()..).take(outputs.len()).enumerate() {
            writeln!(self.body, "outputs[{row} * {THREADS} + thread] = to_word(out{position});")?;
        }
        self.body += "}\n";
        self.outputs.push(outputs);
        Ok(())
    }

    /// Each case's results.
    fn run(&self, gpu: &Gpu) -> Result<Vec<Vec<u8>>> {
        let text = format!(
            "#include \"instructions.h\"
            __global__ void run(const u64* inputs, u64* outputs, u64* global) {{
            __shared__ __align__(16) u64 shared[{BLOCK}][own_words];
            const u32 thread = blockIdx.x * {BLOCK} + threadIdx.x;\n{}}}",
            self.body
        );
        let source =
            Source::new(text).header("instructions.h", include_str!("../../../kernels/recorded/instructions.h"));
        let outputs = gpu.zeros::<u64>(self.output_rows() * THREADS)?;
        let own = gpu.zeros::<u64>(4 * THREADS)?;
        let shape = Launch::new((THREADS / BLOCK) as u32, BLOCK as u32);
        launch(&compile(gpu, source, "run")?, shape, args![&gpu.upload(&self.inputs)?, &outputs, &own])?;

        let words = outputs.to_vec()?;
        let mut rows = words.chunks(THREADS);
        let bytes = |(letter, row): (char, &[u64])| {
            Vec::from_iter(row.iter().flat_map(|&bits| without_payloads(letter, bits).to_le_bytes()))
        };
        Ok(self.outputs.iter().map(|letters| letters.chars().zip(&mut rows).flat_map(bytes).collect()).collect())
    }
}

fn instructions_give_the_gpus_bits(gpu: Gpu) -> Result<()> {
    let mut cases = cases("instructions", 61)?;
    if gpu.info().backend == Backend::Wgsl && !gpu.info().features.contains(&"i64-atomics") {
        cases.retain(|case| !(case.text.contains("atom.") && case.text.contains("64 %0")));
    }
    let mut results = Vec::new();
    for cases in cases.chunks(CASES_IN_A_KERNEL) {
        let mut batch = Batch::default();
        cases.iter().try_for_each(|case| batch.add(case))?;
        results.extend(batch.run(&gpu).with_context(|| format!("in the cases from `{}`", cases[0].text))?);
    }
    compare(&gpu, "instructions", &cases, &results)
}

fn the_hosts_compiler_gives_them_too(gpu: Gpu) -> Result<()> {
    instructions_give_the_gpus_bits(gpu)
}
