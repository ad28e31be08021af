//! `gpu devices`

use std::io::Write;

use anyhow::Result;
use gpu::{Backend, Bundle, DeviceInfo, Error, Gpu, MemoryInfo};
use serde_json::{Value, json};

struct Found {
    info: DeviceInfo,
    memory: Option<MemoryInfo>,
    /// Why a device that should have a compiler has none.
    no_compiler: Option<String>,
}

fn reason(error: Error) -> String {
    match error {
        Error::Unavailable { reason, .. } => reason,
        other => other.to_string(),
    }
}

fn describe(gpu: Gpu) -> Found {
    let no_compiler = gpu.check_compiler().err().filter(|_| gpu.info().backend != Backend::Static).map(reason);
    Found { info: gpu.info().clone(), memory: gpu.memory().ok(), no_compiler }
}

/// A backend's devices, each of which may fail to open on its own.
fn survey(backend: Backend) -> Result<Vec<Result<Found, String>>, String> {
    let count = gpu::device_count(backend).map_err(reason)?;
    Ok((0..count).map(|ordinal| gpu::open_on(backend, ordinal).map(describe).map_err(reason)).collect())
}

pub fn devices(out: &mut impl Write, as_json: bool) -> Result<()> {
    if as_json {
        let backends: Vec<_> = Backend::ALL.iter().map(|&backend| backend_json(backend)).collect();
        return Ok(writeln!(out, "{}", json!({ "backends": backends }))?);
    }
    for &backend in Backend::ALL {
        match survey(backend) {
            Err(reason) => writeln!(out, "{backend:<8} absent: {reason}")?,
            Ok(devices) => {
                for (ordinal, device) in devices.into_iter().enumerate() {
                    let label = format!("{backend} {ordinal}");
                    match device {
                        Ok(found) => write_device(out, &label, &found)?,
                        Err(reason) => writeln!(out, "{label:<8} cannot be opened: {reason}")?,
                    }
                }
            }
        }
    }
    Ok(())
}

fn write_device(out: &mut impl Write, label: &str, Found { info, memory, no_compiler }: &Found) -> Result<()> {
    let gib = |bytes: u64| bytes as f64 / f64::from(1 << 30);
    let size = match info.backend {
        Backend::Cuda => format!("{} multiprocessors", info.compute_units),
        Backend::Wgsl if info.features.is_empty() => "no optional feature".to_owned(),
        Backend::Wgsl => format!("with {}", info.features.join(" ")),
        _ => format!("{} threads", info.compute_units),
    };
    let memory = memory
        .map(|memory| format!(", {:.1} of {:.1} GiB free", gib(memory.free), gib(memory.total)))
        .unwrap_or_default();
    writeln!(out, "{label:<8} {} ({}), {size}{memory}", info.name, info.architecture)?;
    let limits = info.limits;
    let indent = " ".repeat(9);
    let block = gpu::Dim3::from(limits.block);
    let grid = gpu::Dim3::from(limits.grid);
    writeln!(
        out,
        "{indent}blocks to {} threads ({block}) and {} KiB shared, grids to {grid}",
        limits.threads_per_block,
        limits.shared_bytes >> 10
    )?;
    if let Some(reason) = no_compiler {
        writeln!(out, "{indent}cannot compile: {reason}")?;
    }
    if info.backend == Backend::Static {
        writeln!(out, "{indent}sealed: {}", Bundle::linked().kernels().join(", "))?;
    }
    Ok(())
}

fn backend_json(backend: Backend) -> Value {
    let device_json = |(ordinal, device): (usize, Result<Found, String>)| match device {
        Err(reason) => json!({ "ordinal": ordinal, "error": reason }),
        Ok(Found { info, memory, no_compiler }) => json!({
            "ordinal": ordinal,
            "name": info.name,
            "architecture": info.architecture,
            "compute_units": info.compute_units,
            "features": info.features,
            "free_bytes": memory.map(|memory| memory.free),
            "total_bytes": memory.map(|memory| memory.total),
            "cannot_compile": no_compiler,
            "limits": {
                "threads_per_block": info.limits.threads_per_block,
                "block": info.limits.block,
                "grid": info.limits.grid,
                "shared_bytes": info.limits.shared_bytes,
            },
        }),
    };
    let (devices, reason) = survey(backend).map_or_else(|reason| (Vec::new(), Some(reason)), |devices| (devices, None));
    let devices: Vec<_> = devices.into_iter().enumerate().map(device_json).collect();
    json!({ "backend": backend.name(), "available": reason.is_none(), "reason": reason, "devices": devices })
}
