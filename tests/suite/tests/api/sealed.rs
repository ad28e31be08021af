use anyhow::Result;
use gpu::{Backend, Bundle, Cache, Error, Gpu, Launch, Manifest, Origin, Source, args};

use crate::{HOST, assert_error, compile, kernel, launch, source, tests};

const STATIC: &[Backend] = &[Backend::Static];

tests! {
    HOST => kernels_are_found_by_name_alone;
    STATIC => a_request_that_differs_says_how_and_lists_the_set;
    &[Backend::Cpu] => each_device_has_its_own_sealed_variables in [];
    &[Backend::Cpu] => the_shim_routes_sealed_variables_belong_to_one_device_at_a_time in [];
    STATIC => a_manifest_from_the_first_release_is_sealed_whole;
    STATIC => coverage_is_checked_in_both_directions;
    &[Backend::Cpu] => a_compiling_backend_consults_the_bundle_first;
}

fn kernels_are_found_by_name_alone(gpu: Gpu) -> Result<()> {
    let kernel = gpu.kernel("tile8")?;
    let out = gpu.zeros::<i32>(8)?;
    launch(&kernel, Launch::new(1, 8), args![&out])?;
    assert_eq!((out.to_vec()?[0], kernel.name()), (107, "configured<int>"));
    assert_error!(
        gpu.kernel("absent"),
        Error::NotSealed { .. },
        "no kernel has that name",
        "tile16 (configured<int> with TILE=16)"
    );
    assert_error!(gpu.kernel("configured<int>"), Error::NotSealed { .. }, "by that name alone");
    Ok(())
}

fn a_request_that_differs_says_how_and_lists_the_set(gpu: Gpu) -> Result<()> {
    let text = include_str!("../../kernels/configured.cu");
    let sealed = || Source::new(text).define("TILE", 8);
    // The headers need not be on this host.
    assert_eq!(compile(&gpu, sealed(), "configured<int>")?.module().origin(), Origin::Sealed);
    for (source, entry, cause) in [
        (Source::new(format!("{text} ")).define("TILE", 8), "configured<int>", "source differs"),
        (sealed().define("TILE", 32), "configured<int>", "not [TILE=32]"),
        (sealed().fast_math(true), "configured<int>", "fast math off"),
        (sealed().header("parts/base.h", "#define BASE 0"), "configured<int>", "`parts/base.h` differs"),
        (sealed(), "configured<float>", "no kernel has that name"),
        (source("variables.cu")?, "accumulate", "a module of [accumulate, report_total]"),
    ] {
        assert_error!(compile(&gpu, source, entry), Error::NotSealed { .. }, cause, "slow_fill");
    }
    Ok(())
}

/// `GPU_RECORD` wrote the file at commit 3c851f3. It must never be written again.
fn a_manifest_from_the_first_release_is_sealed_whole(gpu: Gpu) -> Result<()> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/manifest_format_1.json");
    let stored: serde_json::Value = serde_json::from_slice(&std::fs::read(path)?)?;
    let manifest = Manifest::load(path)?;
    assert_eq!(serde_json::from_str::<serde_json::Value>(&manifest.to_json())?, stored);

    let out = gpu.zeros::<i32>(4)?;
    let mut results = Vec::new();
    for (source, entries) in manifest.modules() {
        let kernel = compile(&gpu, source, &entries[0])?;
        launch(&kernel, Launch::new(1, 4), args![&out])?;
        results.push(out.to_vec()?);
    }
    assert_eq!(results, [[10, 13, 16, 19], [0, 1, 4, 9]]);
    Ok(())
}

fn coverage_is_checked_in_both_directions(gpu: Gpu) -> Result<()> {
    gpu.start_recording();
    kernel(&gpu, "add")?;
    gpu.kernel("tile8")?;
    assert!(compile(&gpu, "__global__ void extra() {}", "extra").is_err());
    let mut by_hand = Manifest::new();
    by_hand.add(source("api.cu")?, &["add"]);
    by_hand.add_name("tile8");
    by_hand.add("__global__ void extra() {}", &["extra"]);
    assert_eq!(gpu.finish_recording(), by_hand);

    let Err(Error::BundleMismatch { missing, unused }) = Bundle::linked().check_covers(&by_hand) else {
        panic!("the sets differ")
    };
    assert_eq!(missing, ["extra (no kernel has that name)"]);
    assert_eq!(unused.len(), Bundle::linked().kernels().len() - 2);
    assert!(unused.contains(&"echo".to_owned()) && !unused.contains(&"add".to_owned()));
    Ok(())
}

fn a_compiling_backend_consults_the_bundle_first(gpu: Gpu) -> Result<()> {
    let folder = tempfile::tempdir()?;
    gpu.set_cache(Cache::at(folder.path()));
    assert_eq!(kernel(&gpu, "add")?.module().origin(), Origin::Sealed);
    assert_eq!(compile(&gpu, source("api.cu")?.define("OTHER", 1), "add")?.module().origin(), Origin::Compiled);
    // Sealed variables exist once, so this backend makes its own.
    // SAFETY: the source is our own.
    let stateful = unsafe { gpu.compile_module(source("variables.cu")?, &["accumulate", "report_total"]) }?;
    assert_eq!(stateful.origin(), Origin::Compiled);
    Ok(())
}

fn each_device_has_its_own_sealed_variables(gpu: Gpu) -> Result<()> {
    let total = gpu.kernel("accumulate")?.module().symbol::<i32>("total")?;
    total.fill(5)?;
    let other = gpu::open_on(Backend::Static, 0)?;
    assert_eq!(other.kernel("accumulate")?.module().symbol::<i32>("total")?.to_vec()?, [100]);
    assert_eq!(total.to_vec()?, [5]);
    Ok(())
}

fn the_shim_routes_sealed_variables_belong_to_one_device_at_a_time(gpu: Gpu) -> Result<()> {
    gpu.kernel("count_down")?.module().symbol("calls")?.fill(5)?;
    let other = gpu::open_on(Backend::Static, 0)?;
    assert_error!(other.kernel("count_down"), Error::System(_), "another open device");
    drop(gpu);
    assert_eq!(other.kernel("count_down")?.module().symbol::<i32>("calls")?.to_vec()?, [100]);
    Ok(())
}
