//! Prints a shader.

mod body;
mod library;
mod parameters;

use std::fmt::Write;

use gpu_core::{Error, Result};
use gpu_lang::ir::{Id, List, Type, Value};

use self::body::Body;
use self::parameters::Parameters;
use crate::code::{Code, Form, Step};
use crate::memory::{Element, Home, Memory, Region, RegionId};
use crate::specialised::Specialised;
use crate::{Binding, Capabilities, ENTRY_POINT, Flavour, Word};

/// A body, with how often each node is used.
pub(crate) struct Structured {
    pub code: Code,
    pub uses: List<Value, u32>,
    pub steps: Vec<Step>,
}

pub(crate) struct Written {
    pub text: String,
    pub bindings: Vec<Binding>,
    pub parameters: Vec<Word>,
}

/// An identifier that recalls `name`. No keyword and no name of ours ends in `_` and a number.
fn identifier(name: &str, number: usize) -> String {
    let letters =
        name.chars().skip_while(|c| !c.is_ascii_alphabetic()).filter(|c| c.is_ascii_alphanumeric() || *c == '_');
    let stem: String = letters.take(32).collect();
    format!("{}_{number}", if stem.is_empty() { "unnamed" } else { stem.trim_end_matches('_') })
}

fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::F32 => "f32",
        Type::F64 => "f64",
        Type::I64 => "vec2<u32>",
        Type::I32 | Type::Ptr | Type::Void => "u32",
    }
}

fn array_type(region: &Region, element: Element) -> String {
    let name = match element {
        Element::Plain(ty, 1) => type_name(ty).to_owned(),
        Element::Plain(ty, lanes) => format!("vec{lanes}<{}>", type_name(ty)),
        Element::Short => "u16".to_owned(),
        Element::Atomic(Type::I64) => "atomic<u64>".to_owned(),
        Element::Atomic(ty) => format!("atomic<{}>", type_name(ty)),
    };
    match region.home.is_buffer() {
        true => format!("array<{name}>"),
        false => format!("array<{name}, {}>", region.bytes.div_ceil(element.bytes()).max(1)),
    }
}

pub(crate) fn write(
    kernel: &Specialised<'_>,
    memory: &Memory,
    shader: &Structured,
    workgroup_size: [u32; 3],
    capabilities: &Capabilities,
) -> Result<Written> {
    let regions = &memory.layout.regions;
    let mut names: List<RegionId, String> = List::default();
    for (id, region) in regions.iter() {
        let holder = if matches!(region.home, Home::Argument(_)) { "parameters." } else { "" };
        names.push(format!("{holder}{}", identifier(&region.name, id.index())));
    }
    let mut body = Body::new(shader, &names, Parameters::new(kernel.params, regions.len()));
    body.steps(&shader.steps, 1);
    // Chromium counts a statement and its block apart.
    let max_depth = if capabilities.flavour == Flavour::Browser { 60 } else { 120 };
    if body.deepest > max_depth {
        let problem = format!("its branches and loops nest {} deep, and WebGPU allows {max_depth}", body.deepest);
        return Err(kernel.module.error(kernel.function.place, problem));
    }

    let mut globals = String::new();
    let mut locals = String::new();
    let mut bindings = Vec::new();
    let mut declare = |globals: &mut String, binding: Binding, declaration: &str| {
        let _ = writeln!(globals, "@group(0) @binding({}) {declaration};", bindings.len());
        bindings.push(binding);
    };
    let mut has_shorts = false;
    for (id, region) in regions.iter().filter(|(id, _)| body.touched[*id]) {
        let name = &names[id];
        let ty = array_type(region, memory.elements[id]);
        has_shorts |= memory.elements[id] == Element::Short;
        let binding = match region.home {
            Home::Window(window) => {
                let is_forced =
                    kernel.variant.views.iter().flatten().any(|view| view.window == window && view.writable);
                Binding::Window { window, writable: region.written || is_forced }
            }
            Home::Scratch => Binding::Scratch {
                bytes: memory.layout.scratch_stride * memory.layout.blocks_in_scratch().unwrap_or(1),
            },
            Home::Workgroup => {
                let _ = writeln!(globals, "var<workgroup> {name}: {ty};");
                continue;
            }
            Home::Function => {
                let _ = writeln!(locals, "    var {name}: {ty};");
                continue;
            }
            Home::Argument(param) => {
                body.parameters.add_whole(param, name.trim_start_matches("parameters."), &ty);
                continue;
            }
        };
        let access = if matches!(binding, Binding::Window { writable: false, .. }) { "read" } else { "read_write" };
        declare(&mut globals, binding, &format!("var<storage, {access}> {name}: {ty}"));
    }
    let calls = |prefix: &str| body.calls.iter().any(|name| name.starts_with(prefix));
    if calls("report_") {
        declare(&mut globals, Binding::Report, "var<storage, read_write> report: array<atomic<u32>>");
    }
    if calls("heap_") {
        declare(&mut globals, Binding::Directory, "var<storage, read> directory: array<vec2<u32>>");
    }
    let functions = Vec::from_iter(library::definitions(&body.calls, capabilities.i64));
    if functions.iter().any(|function| function.contains("parameters.zero")) {
        body.parameters.member(Word::Zero);
    }
    let (members, parameters) = body.parameters.finish();
    let is_immediate = !body.parameters.has_arrays() && 4 * parameters.len() <= capabilities.immediate_bytes as usize;
    if !parameters.is_empty() {
        globals = format!("struct Parameters {{\n{members}}}\n\n{globals}");
        if is_immediate {
            globals += "var<immediate> parameters: Parameters;\n";
        } else {
            declare(&mut globals, Binding::Parameters, "var<uniform> parameters: Parameters");
        }
    }
    let buffers = bindings.iter().filter(|binding| **binding != Binding::Parameters).count();
    if buffers > capabilities.storage_buffers as usize {
        let problem =
            format!("it needs {buffers} storage buffers, and the adapter binds {}", capabilities.storage_buffers);
        return Err(Error::InvalidLaunch { kernel: kernel.name.to_owned(), problem });
    }

    for (variable, &ty) in shader.code.variables.iter().filter(|(variable, _)| body.read[*variable]) {
        let _ = writeln!(locals, "    var {}: {};", shader.code.origins.variable(variable), type_name(ty));
    }
    let is_live = |value: Value| shader.uses[value] > 0;
    let has_doubles = shader.code.nodes.iter().any(|(value, node)| is_live(value) && node.ty == Type::F64);
    let has_warps = calls("subgroup");
    let in_browser = capabilities.flavour == Flavour::Browser;
    let directives = [
        (has_doubles, "enable wgpu_f64;\n"),
        (has_shorts, "enable wgpu_int16;\n"),
        (has_warps && in_browser, "enable subgroups;\ndiagnostic(off, subgroup_uniformity);\n"),
        (is_immediate && in_browser && !parameters.is_empty(), "requires immediate_address_space;\n"),
    ];
    let uses_input =
        |name: &str| {
            shader.code.nodes.iter().any(|(value, node)| {
                is_live(value) && matches!(node.form, Form::Input(input) if input.starts_with(name))
            })
        };
    let inputs = [
        (uses_input("thread"), "@builtin(local_invocation_id) thread: vec3<u32>"),
        (uses_input("group"), "@builtin(workgroup_id) group: vec3<u32>"),
    ];
    let wanted = |options: &[(bool, &'static str)]| {
        options.iter().filter(|option| option.0).map(|option| option.1).collect::<Vec<_>>()
    };
    let [x, y, z] = workgroup_size;
    let entry = format!(
        "@compute @workgroup_size({x}, {y}, {z})\nfn {ENTRY_POINT}({}) {{\n{locals}{}}}\n",
        wanted(&inputs).join(", "),
        body.text
    );
    let mut sections = vec![wanted(&directives).concat(), globals, entry];
    sections.extend(functions.iter().map(|function| format!("{function}\n")));
    sections.retain(|section| !section.is_empty());
    Ok(Written { text: sections.join("\n"), bindings, parameters })
}
