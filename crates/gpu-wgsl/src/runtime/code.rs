//! What the backend compiles a source to. None of this needs a device.

use gpu_core::backend::{Artifact, Compiler, Digest, Includes, Interface, canonical_name};
use gpu_core::{Cache, Diagnostic, Error, Launch, Result, Source};
use serde::{Deserialize, Serialize};

use super::device::SHARED_BYTES;
use super::handwritten::Handwritten;
use super::pipeline::dump;
use crate::{Capabilities, MAX_WORKGROUPS, Program, Variant};

/// The contents of an artifact.
#[derive(Serialize, Deserialize)]
pub(super) struct Code {
    /// Absent if every entry is written by hand.
    pub(super) program: Option<Program>,
    pub(super) handwritten: Vec<Handwritten>,
}

impl Code {
    fn compile(
        includes: &mut Includes<'_>,
        entries: &[String],
        capabilities: &Capabilities,
    ) -> Result<(Self, Interface)> {
        let source = includes.source();
        let mut handwritten = Vec::new();
        let mut translated = Vec::new();
        for entry in entries {
            match source.registered_wgsl(entry) {
                Some((params, text)) => handwritten.push(Handwritten::new(includes, entry, params, text)?),
                None => translated.push(entry.clone()),
            }
        }
        let (program, mut interface) = if translated.is_empty() {
            (None, Interface { route: "wgsl".to_owned(), ..Interface::default() })
        } else {
            Program::compile(includes, &translated, capabilities)
                .map(|(program, interface)| (Some(program), interface))?
        };
        interface.entries.extend(handwritten.iter().map(|kernel| kernel.entry.clone()));
        Ok((Self { program, handwritten }, interface))
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        postcard::from_bytes(bytes).map_err(|cause| Error::InvalidInput(format!("not a WebGPU program: {cause}")))
    }
}

pub(super) struct Translator(pub(super) Capabilities);

impl Compiler for Translator {
    fn identity(&self, _: &Cache) -> Result<Digest> {
        Ok(Digest::of_parts([env!("SOURCE_HASH"), gpu_lang::SOURCE_HASH, &format!("{:?}", self.0)]))
    }

    fn compile(&self, includes: &mut Includes<'_>, entries: &[String], _: &Cache) -> Result<Artifact> {
        let (code, interface) = Code::compile(includes, entries, &self.0)?;
        let code =
            postcard::to_stdvec(&code).map_err(|cause| Error::System(format!("cannot store the program: {cause}")))?;
        Ok(Artifact { interface, code })
    }
}

/// The WGSL for a launch whose pointers are each the start of a buffer of their own.
pub fn translate(source: &Source, entry: &str, launch: &Launch, capabilities: &Capabilities) -> Result<String> {
    let (code, _) = Code::compile(&mut Includes::new(source), &[canonical_name(entry)], capabilities)?;
    let block = <[u32; 3]>::from(launch.block);
    let invalid = |problem| Err(Error::InvalidLaunch { kernel: entry.to_owned(), problem });
    if !(1..=1024).contains(&block.into_iter().fold(1, u32::saturating_mul)) {
        return invalid(format!("a block has from 1 to 1024 threads, and {} does not", launch.block));
    }
    if launch.shared_bytes > SHARED_BYTES {
        return invalid(format!("a block has at most {SHARED_BYTES} bytes of dynamic shared memory"));
    }
    let Some(program) = code.program else { return code.handwritten[0].text_for(block) };
    let summary = program.summary(0);
    let shared = if summary.dynamic_shared { launch.shared_bytes } else { 0 };
    let mut variant = Variant::plain(summary, capabilities, block, shared);
    variant.wide_grid = launch.grid.x > MAX_WORKGROUPS;
    let text = program.translate(0, &variant, capabilities)?.text;
    dump(entry, &text)?;
    Ok(text)
}

/// Has naga parse and validate a whole shader.
pub fn check(text: &str) -> Result<()> {
    validate(text).map(drop).map_err(|Invalid { line, message }| {
        let mut diagnostic = Diagnostic::new("shader", line, message);
        diagnostic.excerpt = text.lines().nth((line as usize).wrapping_sub(1)).map(str::to_owned);
        Error::System(format!("the shader is not valid WGSL: {diagnostic}"))
    })
}

/// What naga has against a shader.
pub(super) struct Invalid {
    /// Counted from 1; 0 if it concerns no line.
    pub(super) line: u32,
    pub(super) message: String,
}

pub(super) fn validate(text: &str) -> Result<naga::Module, Invalid> {
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    let module = naga::front::wgsl::parse_str(text).map_err(|error| Invalid {
        line: error.location(text).map_or(0, |place| place.line_number),
        message: error.message().to_owned(),
    })?;
    Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).map_err(|error| {
        let causes = std::iter::successors(Some(error.as_inner() as &dyn std::error::Error), |error| error.source());
        Invalid {
            line: error.spans().last().map_or(0, |(span, _)| span.location(text).line_number),
            message: causes.map(ToString::to_string).collect::<Vec<_>>().join(": "),
        }
    })?;
    Ok(module)
}
