//! Compiles WGSL for the device.

use std::path::PathBuf;

use gpu_core::backend::Digest;
use gpu_core::{Error, Result};
use wgpu::BufferBindingType;

use super::context::Context;
use super::platform;

pub(super) struct Pipeline {
    pub(super) raw: wgpu::ComputePipeline,
    pub(super) layout: wgpu::BindGroupLayout,
    pub(super) parameters: Parameters,
}

/// How a shader gets its parameter block.
#[derive(Clone, Copy)]
pub(super) enum Parameters {
    Immediate { bytes: u32 },
    Uniform { binding: u32, bytes: u32 },
}

/// A shader with one entry point.
pub(super) struct Blueprint<'a> {
    pub(super) name: &'a str,
    pub(super) text: &'a str,
    /// Whether each storage binding is writable. They fill group 0 in order, around the parameters.
    pub(super) storage: &'a [bool],
    pub(super) parameters: Parameters,
}

impl Pipeline {
    /// Compiles with all of WebGPU's guarantees.
    pub(super) fn checked(context: &Context, blueprint: &Blueprint<'_>) -> Result<Self> {
        // SAFETY: no check is off.
        unsafe { Self::new(context, blueprint, true) }
    }

    /// Without `checks`, and natively, loops are not bounded, accesses and divisions are not
    /// guarded, and workgroup memory is not zeroed.
    ///
    /// # Safety
    /// Whoever dispatches the pipeline vouches that it needs none of that.
    pub(super) unsafe fn new(context: &Context, blueprint: &Blueprint<'_>, checks: bool) -> Result<Self> {
        let Blueprint { name, text, storage, parameters } = *blueprint;
        dump(name, text)?;
        let mut types: Vec<_> =
            storage.iter().map(|writable| BufferBindingType::Storage { read_only: !writable }).collect();
        let immediate_size = match parameters {
            Parameters::Immediate { bytes } => bytes,
            Parameters::Uniform { binding, .. } => {
                types.insert(binding as usize, BufferBindingType::Uniform);
                0
            }
        };
        let entries: Vec<_> = (0..).zip(types).map(|(binding, ty)| layout_entry(binding, ty)).collect();
        let (device, label) = (&context.device, Some(name));
        let mut complaints = String::new();
        let pipeline = context.guarded(|| {
            let source = wgpu::ShaderModuleDescriptor { label, source: source(device, text) };
            // SAFETY: the caller vouches for what the checks would ensure.
            let module = unsafe { device.create_shader_module_trusted(source, wgpu::ShaderRuntimeChecks::all(checks)) };
            complaints = platform::complaints(&module);
            let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
            let groups = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&layout)], immediate_size };
            let raw = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&device.create_pipeline_layout(&groups)),
                module: &module,
                entry_point: None,
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[],
                    zero_initialize_workgroup_memory: checks,
                },
                cache: None,
            });
            Self { raw, layout, parameters }
        });
        context.loss.check()?;
        pipeline
            .map_err(|cause| Error::System(format!("the device refused the shader of `{name}`: {cause}{complaints}")))
    }
}

#[cfg_attr(target_family = "wasm", expect(unused_variables, reason = "a browser takes only text"))]
fn source<'a>(device: &wgpu::Device, text: &'a str) -> wgpu::ShaderSource<'a> {
    #[cfg(not(target_family = "wasm"))]
    if device.adapter_info().backend == wgpu::Backend::Vulkan
        && let Some(module) = crate::order_warp_barriers(text)
    {
        return wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(module));
    }
    wgpu::ShaderSource::Wgsl(text.into())
}

fn layout_entry(binding: u32, ty: BufferBindingType) -> wgpu::BindGroupLayoutEntry {
    let has_dynamic_offset = ty == BufferBindingType::Uniform;
    let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: None };
    wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
}

/// Writes a shader into the folder that `GPU_WGSL_DUMP` names, if it is set.
pub(super) fn dump(name: &str, text: &str) -> Result<()> {
    let Some(folder) = std::env::var_os("GPU_WGSL_DUMP").filter(|folder| !folder.is_empty()) else { return Ok(()) };
    let name: String = name.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let path = PathBuf::from(&folder).join(format!("{name}-{:.8}.wgsl", Digest::of(text)));
    std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, text)).map_err(|cause| Error::io(&path, cause))
}
