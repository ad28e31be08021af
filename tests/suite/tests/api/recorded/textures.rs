//! Reads of textures, at points in and around them.
//!
//! A case is `FUNCTION RESULT_TYPE DTYPE SHAPE OPTIONS`.

use anyhow::{Context, Result, bail};
use gpu::half::f16;
use gpu::{Backend, Gpu, Launch, ScalarType, Texture, TextureOptions, args};

use super::{SplitMix, cases, compare};
use crate::{compile, launch, source};

crate::tests! {
    &[Backend::Cuda, Backend::Cpu, Backend::Wgsl, Backend::Check] => reads_give_the_gpus_bits;
}

const POINTS: usize = 2048;

/// Floats are small whole numbers, so that a blend of them is exact and shows only its weights.
fn texels(element: ScalarType, count: usize, random: &mut SplitMix) -> Vec<u8> {
    let texel = |_| match element {
        ScalarType::F32 => (random.below(64) as f32).to_le_bytes().to_vec(),
        ScalarType::F16 => f16::from_f32(random.below(4) as f32).to_le_bytes().to_vec(),
        _ => random.next().to_le_bytes()[..element.size()].to_vec(),
    };
    (0..count).flat_map(texel).collect()
}

/// Coordinates for x, y and z, and then a layer. Half lie on the edges and centres of texels.
fn points(shape: &[usize], options: &TextureOptions, random: &mut SplitMix) -> Vec<f32> {
    let mut sizes = Vec::from_iter(shape.iter().rev().skip(options.has_channels.into()).map(|&size| size as u64));
    sizes.resize(3, 4);
    let coordinate = |index: usize| {
        let Some(&size) = sizes.get(index % 4) else { return random.below(shape[0] as u64 + 2) as f32 };
        let steps = if index / 4 < POINTS / 2 { 2 } else { 4096 };
        let texels = random.below(4 * size * steps) as f32 / steps as f32 - 1.5 * size as f32;
        if options.has_normalized_coords { texels / size as f32 } else { texels / 2.0 + (size / 4) as f32 }
    };
    (0..4 * POINTS).map(coordinate).collect()
}

fn run(gpu: &Gpu, case: &str) -> Result<Vec<u8>> {
    let [function, result, dtype, shape, options] = case.split(' ').collect::<Vec<_>>()[..] else {
        bail!("a case has five words")
    };
    let element = ScalarType::from_numpy_name(dtype).context("the dtype is unknown")?;
    let shape = shape.split('x').map(str::parse).collect::<Result<Vec<usize>, _>>()?;
    let options = options.parse()?;
    let mut random = SplitMix(0);
    let texture = Texture::new(gpu, element, &shape, options)?;
    texture.write(&texels(element, shape.iter().product(), &mut random))?;

    let coordinates = match function {
        "tex1Dfetch" => "int(x)",
        "tex1D" => "x",
        "tex2D" => "x, y",
        "tex1DLayered" => "x, layer",
        "tex2DLayered" => "x, y, layer",
        "tex2Dgather" => "x, y, 1",
        _ => "x, y, z",
    };
    let source = source("recorded/textures.cu")?.define("READ", format!("{function}<T>(texture, {coordinates})"));
    let kernel = compile(gpu, source, &format!("sample<{result}>"))?;
    let results = gpu.zeros::<u8>(16 * POINTS)?;
    let points = gpu.upload(&points(&shape, &options, &mut random))?;
    launch(&kernel, Launch::new(POINTS as u32 / 64, 64), args![&texture, &points, &results])?;
    Ok(results.to_vec()?)
}

fn reads_give_the_gpus_bits(gpu: Gpu) -> Result<()> {
    let cases = cases("textures", 23)?;
    let results = cases.iter().map(|case| run(&gpu, &case.text).with_context(|| case.text.clone()));
    compare(&gpu, "textures", &cases, &results.collect::<Result<Vec<_>>>()?)
}
