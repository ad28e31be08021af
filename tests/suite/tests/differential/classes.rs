//! Random classes with host members, bases, bit-fields and packing, and a kernel that reports how they are laid out.
//!
//! `measure` also runs on the host, where a compiler sees the classes with nothing left out.

use std::fmt::Write;
use std::process::Command;

use anyhow::{Result, ensure};

use super::generate::OUTPUTS;
use super::shrink::replaceable;

const CLASSES: usize = 6;
/// A class with more scalars than this is made part of no other.
const MOST_SCALARS: usize = 16;
const KERNEL: &str = "__global__ void k(const unsigned* in, unsigned* out, unsigned* sums, unsigned n) {
measure(out + 12 * (blockIdx.x * 4 + threadIdx.x));\n}\n";

/// Each with its bits.
const INTEGERS: [(&str, u32); 4] = [("unsigned char", 8), ("short", 16), ("unsigned", 32), ("long long", 64)];
/// `@` is the class's name. A constructor is only declared, since its body would need others of the class's parts.
const HOST_MEMBERS: [&str; 10] = [
    "@();",
    "explicit @(float*);",
    "~@() {}",
    "@(const @&);",
    "void operator=(const @&) {}",
    "void operator=(int) {}",
    "virtual void describe_@() {}",
    "static int count() { return 0; }",
    "int size() const { return 1; }",
    "__host__ __device__ int both() const { return 2; }",
];

#[derive(Default)]
struct Class {
    /// A bit for itself and for each of its ancestors.
    family: u32,
    scalars: usize,
    /// Whether it may have `[[no_unique_address]]`. Our front end refuses that beside packing or bit-fields.
    may_overlap: bool,
    /// Whether it or one of its parts has a bit-field. g++ may count too few bytes for such a class under
    /// `[[no_unique_address]]`.
    has_bit_fields: bool,
    /// Whether it may be empty, or hold an object that is.
    has_empty_parts: bool,
    /// How many of its bases and fields have empty parts. Two may collide, and in a packed class g++ then moves the
    /// second further than nvcc does.
    parts_with_empties: usize,
}

impl Class {
    fn add_part(&mut self, part: &Self) {
        self.scalars += part.scalars;
        self.has_bit_fields |= part.has_bit_fields;
        self.has_empty_parts |= part.has_empty_parts;
        self.parts_with_empties += usize::from(part.has_empty_parts);
    }
}

struct Generator {
    random: fastrand::Rng,
    /// Whether it writes `#pragma pack`, `[[no_unique_address]]` and second bases.
    packs: bool,
    classes: Vec<Class>,
    definitions: String,
    /// The statements of `measure`.
    measurements: Vec<String>,
}

/// The text of a kernel called `k`, with marks for shrinking. Its first line gives the block's shape.
pub fn generate(seed: u64) -> String {
    kernel(seed, false)
}

/// The same with packed classes and second bases, some of which NVIDIA's compiler lays out otherwise than the host's does.
pub fn generate_packed(seed: u64) -> String {
    kernel(seed, true)
}

fn kernel(seed: u64, packs: bool) -> String {
    let random = fastrand::Rng::with_seed(seed);
    let (classes, definitions, measurements) = Default::default();
    let mut generator = Generator { random, packs, classes, definitions, measurements };
    (0..CLASSES).for_each(|_| generator.class());
    let measure = |(index, value)| replaceable(&format!("own[{0}] = own[{0}] * 31 + {value};\n", index % OUTPUTS), "");
    let body: String = generator.measurements.into_iter().enumerate().map(measure).collect();
    let helpers = include_str!("../../kernels/generated/classes.cuh");
    format!(
        "// 4 1 1\n{helpers}{}__host__ __device__ void measure(unsigned* own) {{\n{body}}}\n{KERNEL}",
        generator.definitions
    )
}

impl Generator {
    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    /// An earlier class that is small enough to use.
    fn earlier(&mut self) -> Option<usize> {
        self.random.choice(0..self.classes.len()).filter(|&index| self.classes[index].scalars <= MOST_SCALARS)
    }

    fn class(&mut self) {
        let name = format!("C{}", self.classes.len());
        let may_overlap = self.packs && self.one_in(4);
        let mut class = Class { family: 1 << self.classes.len(), may_overlap, ..Class::default() };
        let mut bases = Vec::new();
        for _ in 0..self.random.u32(..3).min(if self.packs { 2 } else { 1 }) {
            // A base that is there twice could not be named.
            if let Some(base) = self.earlier().filter(|&base| self.classes[base].family & class.family == 0) {
                class.family |= self.classes[base].family;
                class.add_part(&self.classes[base]);
                bases.push(format!("C{base}"));
                self.measurements.push(format!("base_offset<{name}, C{base}>()"));
            }
        }
        let mut members = String::new();
        for index in 0..self.random.u32(..5) {
            members += &self.field(&name, &format!("f{index}"), &mut class);
        }
        class.has_empty_parts |= members.is_empty() && bases.is_empty();
        for member in HOST_MEMBERS {
            if self.one_in(9) {
                members += &replaceable(&format!("{}\n", member.replace('@', &name)), "");
            }
        }
        if self.one_in(8) {
            members += "private: char hidden;\n";
        }
        let alignment = if self.one_in(12) { "alignas(32) " } else { "" };
        let bases = if bases.is_empty() { String::new() } else { format!(" : {}", bases.join(", ")) };
        let mut definition = format!("struct {alignment}{name}{bases} {{\n{members}}};\n");
        if self.packs && !class.may_overlap && self.one_in(3) && class.parts_with_empties < 2 {
            definition = format!("#pragma pack(push, {})\n{definition}#pragma pack(pop)\n", 1 << self.random.u32(..3));
        }
        self.definitions += &definition;
        self.measurements.extend([format!("sizeof({name})"), format!("alignof({name})")]);
        self.classes.push(class);
    }

    fn field(&mut self, owner: &str, name: &str, class: &mut Class) -> String {
        let (integer, bits) = INTEGERS[self.random.usize(..INTEGERS.len())];
        let is_bit_field = !class.may_overlap && self.one_in(3);
        class.scalars += 1;
        if is_bit_field {
            class.has_bit_fields = true;
            self.measurements.push(format!("bytes_after<{owner}>([]({owner}* p) {{ p->{name} = -3; }})"));
            let gap = if self.one_in(6) { "int : 0; " } else { "" };
            return format!("{gap}{integer} {name} : {};\n", self.random.u32(3..=bits));
        }
        self.measurements.push(format!("offset_of<{owner}>([]({owner}* p) {{ return (char*)&p->{name}; }})"));
        match (self.random.u32(..8), self.earlier()) {
            (0..3, Some(inner)) => {
                class.add_part(&self.classes[inner]);
                let overlaps = class.may_overlap && !self.classes[inner].has_bit_fields;
                format!("{}C{inner} {name};\n", if overlaps { "[[no_unique_address]] " } else { "" })
            }
            (3, _) => format!("{integer} {name}[3];\n"),
            (4, _) => format!("{integer} {name} = 1;\n"),
            _ => format!("{integer} {name};\n"),
        }
    }
}

/// What the host's compiler makes of the whole text of each kernel: the outputs of one thread.
pub fn measure_on_host(kernels: &[String]) -> Result<Vec<Vec<u32>>> {
    let mut program = String::from("#include <cstdio>\n#define __host__\n#define __device__\n");
    let mut calls = String::new();
    for (index, kernel) in kernels.iter().enumerate() {
        writeln!(program, "namespace n{index} {{\n{}}}", kernel.replace(KERNEL, ""))?;
        write!(calls, "n{index}::measure, ")?;
    }
    writeln!(program, "void (*const all[])(unsigned*) = {{{calls}}};")?;
    writeln!(program, "int main() {{ for (auto measure : all) {{ unsigned own[{OUTPUTS}] = {{}}; measure(own);")?;
    writeln!(program, "for (unsigned word : own) std::printf(\"%u \", word); }} }}")?;

    let folder = tempfile::tempdir()?;
    let source = folder.path().join("classes.cpp");
    let binary = folder.path().join("classes");
    std::fs::write(&source, program)?;
    let built = Command::new("g++").args(["-std=c++17", "-w", "-o"]).args([&binary, &source]).output()?;
    ensure!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let printed = String::from_utf8(Command::new(binary).output()?.stdout)?;
    let words: Vec<u32> = printed.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    Ok(words.chunks(OUTPUTS).map(<[u32]>::to_vec).collect())
}
