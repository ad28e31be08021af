//! Products and attention in half precision. `benches/torch_peers.py` times PyTorch on the same problems.

use anyhow::{Result, ensure};
use gpu::{GpuBuffer, Stream};
use gpu_algo::{Attention, Gemm};
use half::f16;

use super::{Row, Setup, fractions, noise};

/// Rows, columns and depth: a cube, the layers of BERT-base on 4,096 tokens, and those of a decoder of a billion
/// weights on 2,048 tokens and on 16.
const PRODUCTS: [[usize; 3]; 11] = [
    [4096, 4096, 4096],
    [4096, 2304, 768],
    [4096, 768, 768],
    [4096, 3072, 768],
    [4096, 768, 3072],
    [2048, 3072, 2048],
    [2048, 8192, 2048],
    [2048, 2048, 8192],
    [16, 3072, 2048],
    [16, 8192, 2048],
    [16, 2048, 8192],
];

/// The batch, the heads, the tokens and a head's width.
const ATTENTIONS: [[usize; 4]; 4] = [[8, 12, 512, 64], [8, 16, 512, 128], [1, 32, 4096, 64], [1, 16, 4096, 128]];

/// What sizes are divided by on a GPU, elsewhere and in a quick run.
const DIVISORS: [usize; 3] = [1, 4, 64];
/// The results that are checked of each problem.
const SAMPLES: usize = 64;
/// Of a result's size plus one. A half has 11 bits.
const TOLERANCE: f64 = 2e-3;

/// Operands on the device, and the same on the host.
type Operands<const N: usize> = (Vec<GpuBuffer<f16>>, [Vec<f16>; N]);

fn operands<const N: usize>(setup: &Setup, lengths: [usize; N]) -> Result<Operands<N>> {
    let mut all = fractions(lengths.iter().sum()).into_iter().map(f16::from_f32);
    let on_host = lengths.map(|len| Vec::from_iter(all.by_ref().take(len)));
    let on_device = on_host.iter().map(|values| setup.gpu.upload(values)).collect::<gpu::Result<_>>()?;
    Ok((on_device, on_host))
}

/// The seconds of one run, among several in a graph, so that launching does not count.
fn time_in_graph(setup: &Setup, work: impl Fn(&Stream) -> gpu::Result<()>) -> Result<f64> {
    let count = setup.size([20, 1, 1]);
    let builder = setup.gpu.graph();
    (0..count).try_for_each(|_| work(&builder))?;
    let graph = builder.finish()?;
    Ok(setup.time(7, || graph.replay())? / count as f64)
}

fn dot(a: &[f16], b: &[f16]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a.to_f64() * b.to_f64()).sum()
}

fn check(out: &GpuBuffer<f16>, expected_at: impl Fn(usize) -> f64) -> Result<()> {
    let found = out.to_vec()?;
    for index in (0..SAMPLES).map(|sample| noise(sample) as usize % found.len()) {
        let expected = expected_at(index);
        let is_close = (found[index].to_f64() - expected).abs() <= TOLERANCE * (expected.abs() + 1.0);
        ensure!(is_close, "result {index} is {}, and should be {expected}", found[index]);
    }
    Ok(())
}

pub(super) fn products(setup: &Setup) -> Result<Vec<Row>> {
    let row = |sizes: [usize; 3]| {
        let [m, n, k] = sizes.map(|size| size.div_ceil(setup.size(DIVISORS)));
        let (on_device, [a, b]) = operands(setup, [m * k, n * k])?;
        let c = setup.gpu.zeros(m * n)?;
        let gemm = Gemm::new(m, n, k).transpose_b();
        let time = time_in_graph(setup, |stream| gemm.run(stream, &c, &on_device[0], &on_device[1]))?;
        check(&c, |index| dot(&a[index / n * k..][..k], &b[index % n * k..][..k]))?;
        Ok(Row::new(format!("f16, {m} by {n} by {k}"), time))
    };
    PRODUCTS.into_iter().map(row).collect()
}

pub(super) fn attention(setup: &Setup) -> Result<Vec<Row>> {
    let row = |[batch, heads, tokens, width]: [usize; 4], is_causal: bool| {
        let [heads, tokens] = [heads, tokens].map(|size| size.div_ceil(setup.size(DIVISORS)));
        let len = batch * heads * tokens * width;
        let (on_device, [queries, keys, values]) = operands(setup, [len; 3])?;
        let out = setup.gpu.zeros(len)?;
        let attention = Attention::new(batch, heads, [tokens; 2], width);
        let attention = if is_causal { attention.causal() } else { attention };
        let time = time_in_graph(setup, |stream| attention.run(stream, &out, [0, 1, 2].map(|at| &on_device[at])))?;
        check(&out, |index| {
            let row = index / width;
            let first = row - row % tokens;
            let seen = first..if is_causal { row + 1 } else { first + tokens };
            let score = |key: usize| dot(&queries[row * width..][..width], &keys[key * width..][..width]);
            let weight = |key: usize| (score(key) / (width as f64).sqrt()).exp();
            let weighted = seen.clone().map(|key| weight(key) * values[key * width + index % width].to_f64());
            weighted.sum::<f64>() / seen.map(weight).sum::<f64>()
        })?;
        let kind = if is_causal { "causal" } else { "full" };
        Ok(Row::new(format!("{kind}, {batch} by {heads} by {tokens} by {width}"), time))
    };
    ATTENTIONS.into_iter().flat_map(|shape| [row(shape, false), row(shape, true)]).collect()
}
