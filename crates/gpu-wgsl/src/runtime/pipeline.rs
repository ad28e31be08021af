//! Compiles WGSL for the device.

use std::path::PathBuf;

use gpu_core::backend::Digest;
use gpu_core::internal::io_error;
use gpu_core::{Error, Result};
use wgpu::BufferBindingType;

use super::context::Context;
use super::memory::Range;
use super::platform;

#[derive(Clone)]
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

/// How a shader is compiled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// With all of WebGPU's guarantees.
    Checked,
    /// Natively, loops are not bounded, accesses and divisions are not guarded, and workgroup memory is not zeroed.
    Unchecked,
    /// Unchecked, and with the driver told to be [strict](crate::Floats::strict) about floats.
    Strict,
}

impl Pipeline {
    /// `ranges` has one for each storage binding. A parameter block that is not immediate lies in `parameters`.
    pub(super) fn bind(
        &self,
        context: &Context,
        ranges: &[Range],
        parameters: &wgpu::Buffer,
    ) -> Result<wgpu::BindGroup> {
        let mut bindings: Vec<_> = ranges.iter().map(Range::binding).collect();
        if let Parameters::Uniform { binding, bytes } = self.parameters {
            let size = wgpu::BufferSize::new(bytes.into());
            bindings.insert(binding as usize, wgpu::BufferBinding { buffer: parameters, offset: 0, size });
        }
        let entry =
            |(binding, buffer)| wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(buffer) };
        let entries: Vec<_> = (0..).zip(bindings).map(entry).collect();
        let wishes = wgpu::BindGroupDescriptor { label: None, layout: &self.layout, entries: &entries };
        let group = context.guarded(|| context.device.create_bind_group(&wishes));
        group.map_err(|cause| Error::System(format!("cannot bind the buffers: {cause}")))
    }

    /// Compiles with all of WebGPU's guarantees.
    pub(super) fn checked(context: &Context, blueprint: &Blueprint<'_>) -> Result<Self> {
        // SAFETY: no check is off.
        unsafe { Self::new(context, blueprint, Mode::Checked) }
    }

    /// # Safety
    /// Whoever dispatches the pipeline vouches that it needs none of the checks that `mode` leaves out.
    pub(super) unsafe fn new(context: &Context, blueprint: &Blueprint<'_>, mode: Mode) -> Result<Self> {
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
        let entries: Vec<_> = (0..).zip(types).map(|(binding, ty)| layout_entry(binding, ty, parameters)).collect();
        let device = &context.device;
        let label = Some(name);
        let mut complaints = String::new();
        let pipeline = context.guarded(|| {
            // SAFETY: the caller vouches for what the checks would ensure.
            let (module, entry_point) = unsafe { module(context, name, text, mode) };
            complaints = platform::complaints(&module);
            let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
            let groups = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&layout)], immediate_size };
            let raw = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&device.create_pipeline_layout(&groups)),
                module: &module,
                entry_point,
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[],
                    zero_initialize_workgroup_memory: mode == Mode::Checked,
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

/// One of the runtime's own shaders, which is compiled when it is first needed.
#[derive(Default)]
pub(super) struct Lazy(std::sync::OnceLock<Pipeline>);

impl Lazy {
    pub(super) fn get(&self, context: &Context, blueprint: &Blueprint<'_>) -> Result<&Pipeline> {
        if let Some(pipeline) = self.0.get() {
            return Ok(pipeline);
        }
        let pipeline = Pipeline::checked(context, blueprint)?;
        Ok(self.0.get_or_init(|| pipeline))
    }
}

/// Also returns the entry point's name, where wgpu cannot find it.
///
/// # Safety
/// As for [`Pipeline::new`].
unsafe fn module(context: &Context, name: &str, text: &str, mode: Mode) -> (wgpu::ShaderModule, Option<&'static str>) {
    let device = &context.device;
    let label = Some(name);
    let source = wgpu::ShaderSource::Wgsl(text.into());
    #[cfg(vulkan)]
    let source = if device.adapter_info().backend == wgpu::Backend::Vulkan {
        if let Some(words) = as_spirv(context, text, mode) {
            // Only Metal is told the workgroup's size.
            let entry =
                wgpu::PassthroughShaderEntryPoint { name: crate::ENTRY_POINT.into(), workgroup_size: (0, 0, 0) };
            let wishes = wgpu::ShaderModuleDescriptorPassthrough {
                label,
                entry_points: vec![entry].into(),
                spirv: Some(words.into()),
                ..Default::default()
            };
            // SAFETY: naga validated the shader, and its bindings are numbered as those of its layout are.
            return (unsafe { device.create_shader_module_passthrough(wishes) }, Some(crate::ENTRY_POINT));
        }
        crate::order_warp_barriers(text)
            .map_or(source, |module| wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(module)))
    } else {
        source
    };
    let wishes = wgpu::ShaderModuleDescriptor { label, source };
    let checks = wgpu::ShaderRuntimeChecks::all(mode == Mode::Checked);
    // SAFETY: the caller vouches for what the checks would ensure.
    (unsafe { device.create_shader_module_trusted(wishes, checks) }, None)
}

/// The shader as SPIR-V, if it has to say more than wgpu would. wgpu explains one that does not compile.
#[cfg(vulkan)]
fn as_spirv(context: &Context, text: &str, mode: Mode) -> Option<Vec<u32>> {
    match mode {
        Mode::Strict => {
            let controls = gpu_core::internal::lock(&context.controls).clone();
            crate::spirv::compile(text, controls.as_ref())
        }
        Mode::Unchecked if super::controls::takes_spirv(&context.device) => {
            let says_more = crate::spirv::has_wide_barriers(text) || crate::spirv::has_matrix_products(text);
            says_more.then(|| crate::spirv::compile(text, None))?
        }
        _ => None,
    }
}

fn layout_entry(binding: u32, ty: BufferBindingType, parameters: Parameters) -> wgpu::BindGroupLayoutEntry {
    let has_dynamic_offset = ty == BufferBindingType::Uniform;
    // wgpu merges layouts that are alike, and bind groups are cached by layout, so it has to hold the block's size.
    let min_binding_size = match parameters {
        Parameters::Uniform { bytes, .. } if has_dynamic_offset => wgpu::BufferSize::new(bytes.into()),
        _ => None,
    };
    let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset, min_binding_size };
    wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
}

/// Writes a shader into the folder that `GPU_WGSL_DUMP` names, if it is set.
pub(super) fn dump(name: &str, text: &str) -> Result<()> {
    let Some(folder) = std::env::var_os("GPU_WGSL_DUMP").filter(|folder| !folder.is_empty()) else { return Ok(()) };
    let name: String = name.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let path = PathBuf::from(&folder).join(format!("{name}-{:.8}.wgsl", Digest::of(text)));
    std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, text)).map_err(|cause| io_error(&path, cause))
}
