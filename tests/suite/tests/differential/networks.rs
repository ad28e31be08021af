//! Random kernels that pass values round shared memory by strides that change at run time, as sorting networks and
//! butterflies do. Their blocks take different paths, and there are enough of them for a CPU to run them side by side.

use super::generate::OUTPUTS;
use super::shrink::replaceable;

const BLOCKS: u32 = 19;
const SHAPES: [[u32; 3]; 5] = [[32, 1, 1], [128, 1, 1], [8, 4, 1], [4, 4, 4], [8, 1, 1]];

/// `$d` is a stride, `$c` a number that all of a block agrees on, and `$v` one of a thread's own.
const STEPS: [&str; 8] = [
    "{ __syncthreads(); const unsigned other = s[(t ^ $d) % N]; __syncthreads(); s[t] = min(other, $v) + 1; }",
    "{ __syncthreads(); a += s[(t * $d + $c) % N]; __syncthreads(); s[(t + $d) % N] = $v; }",
    "{ __syncthreads(); if (t % (2 * $d) < $d && t + $d < N && $v & 1) { s[t + $d] += s[t]; odd = !odd; } }",
    "{ __syncthreads(); if (t < 3) w += s[N - 1 - t], a = 5; __syncthreads(); }",
    "{ __syncthreads(); common += s[$d % N] & 7; __syncthreads(); s[N - 1 - t] ^= $v; }",
    "{ w = w * 3 + $v; if (odd) a ^= $c; }",
    "{ out[g + 4] += $v; if ($c % 11 == 0) return; }",
    "{ if ($c % 13 == 1) return; }",
];
const NESTS: [&str; 5] = [
    "for (unsigned $n = 1; $n < N + n % 2; $n *= 2) {\n$b}",
    "for (unsigned $n = N >> $c % 3; $n > 0; $n /= 2) {\n$b}",
    "for (unsigned $n = 1; ; $n *= 4) {\n$bif ($n > $c % 20) break;\n}",
    "for (unsigned $n = 1; $n < n; $n *= 8) {\nif (($n + $c) % 3 == 0) continue;\n$b}",
    "{ const unsigned $n = 2; if ($c & 1) {\n$b} else {\n$b} }",
];

pub fn generate(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let [x, y, z] = SHAPES[random.usize(..SHAPES.len())];
    let start = include_str!("../../kernels/generated/networks.cuh");
    let body = nest(&mut random, 0) + &nest(&mut random, 0);
    let end = "__syncthreads();\nout[g] = a + odd, out[g + 1] = s[t], out[g + 2] = w >> 7, out[g + 3] = common;";
    format!(
        "// {x} {y} {z} {BLOCKS}\nconstexpr unsigned N = {}, OUTPUTS = {OUTPUTS};\n{start}{body}{end}\n}}\n",
        x * y * z
    )
}

/// A loop or a branch, which is inside `depth` others.
fn nest(random: &mut fastrand::Rng, depth: u32) -> String {
    let form = NESTS[random.usize(..NESTS.len())].replace("$n", &format!("d{depth}"));
    fill(random, &form, depth)
}

fn fill(random: &mut fastrand::Rng, form: &str, depth: u32) -> String {
    let stride = format!("d{}", random.u32(..=depth));
    let mut parts = form.split('$');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (letter, rest) = part.split_at(1);
        text += &match letter {
            "d" => stride.clone(),
            "c" => ["blockIdx.x", "common", "n", "in[blockIdx.x]"][random.usize(..4)].to_owned(),
            "v" => ["a", "t", "unsigned(w >> 3)", "(a + odd)"][random.usize(..4)].to_owned(),
            _ => (0..random.u32(2..5)).map(|_| statement(random, depth)).collect(),
        };
        text += rest;
    }
    replaceable(&(text + "\n"), "")
}

fn statement(random: &mut fastrand::Rng, depth: u32) -> String {
    if depth == 0 && random.u32(..3) == 0 {
        return nest(random, 1);
    }
    let form = STEPS[random.usize(..STEPS.len())];
    fill(random, form, depth)
}
