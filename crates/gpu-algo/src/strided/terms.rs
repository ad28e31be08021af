//! The fused functions of an operation, as a graph of terms and as C++.

use std::fmt::Write;

use gpu_core::ScalarType;

use super::Function;

/// A value that an [`Operation`](super::Operation) has at each place of its domain.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Term(usize);

pub(super) enum Origin {
    /// The family's own result.
    Result,
    /// The operand with this index.
    Load(usize),
    /// The offset of this operand, which has no memory.
    Index(usize),
    /// The scalar that starts at this word of the kernel's argument.
    Scalar(usize),
    Apply(Function),
    /// [`Function::Check`], with the index of its flag.
    Check(usize),
    /// An element of this operand. It takes what stands for one outside it, and then an index, a size and a stride
    /// for each axis that is picked.
    Gather(usize),
    /// How far some picks move an offset, or -1 if an index is out of range. It takes what a gather does for them.
    Shift,
}

struct Definition {
    origin: Origin,
    ty: ScalarType,
    arguments: Vec<Term>,
}

/// Each term comes after its arguments.
#[derive(Default)]
pub(super) struct Terms(Vec<Definition>);

impl Terms {
    pub(super) fn add(&mut self, origin: Origin, ty: ScalarType, arguments: Vec<Term>) -> Term {
        self.0.push(Definition { origin, ty, arguments });
        Term(self.0.len() - 1)
    }

    pub(super) fn type_of(&self, term: Term) -> ScalarType {
        self.0[term.0].ty
    }

    pub(super) fn types(&self) -> impl Iterator<Item = ScalarType> {
        self.0.iter().map(|definition| definition.ty)
    }

    /// Prints `element`, which gives what the family works on.
    pub(super) fn print_element(&self, root: Term) -> String {
        self.print("element(", root)
    }

    /// Prints `finish`, which gives what is stored for a result of the family.
    pub(super) fn print_finish(&self, root: Term, result: ScalarType) -> String {
        self.print(&format!("finish({} result, ", result.cpp_name()), root)
    }

    /// Prints `finish` as that does, and again for one of four places whose operands `load_for_finish` has loaded together.
    pub(super) fn print_finish_of_quads(&self, root: Term, result: ScalarType) -> String {
        let mut fields = String::new();
        let mut loads = Vec::new();
        for index in self.needed_for(root) {
            if let Definition { origin: Origin::Load(operand), ty, .. } = &self.0[index] {
                _ = writeln!(fields, "    RawQuad<{}> of_{operand};", ty.cpp_name());
                loads.push(format!("load_four(p{operand}, places, {operand})"));
            }
        }
        let mut text = self.print_finish(root, result);
        _ = writeln!(text, "struct Loaded {{\n{fields}}};");
        _ = writeln!(
            text,
            "template <class Places> __device__ Loaded load_for_finish(const Places& places, PARAMETERS) {{"
        );
        _ = writeln!(text, "    return {{{}}};\n}}", loads.join(", "));
        let head = format!("finish({} result, const Loaded& loaded, unsigned index, ", result.cpp_name());
        text + &self.print_with(&head, root, |operand| format!("loaded.of_{operand}[index]"))
    }

    pub(super) fn print(&self, head: &str, root: Term) -> String {
        self.print_with(head, root, |operand| format!("load(p{operand}, offsets.at[{operand}])"))
    }

    /// `load` spells the element of an operand.
    fn print_with(&self, head: &str, root: Term, load: fn(usize) -> String) -> String {
        let mut text = String::new();
        let result = self.type_of(root).cpp_name();
        _ = writeln!(
            text,
            "__device__ inline {result} {head}const Offsets& offsets, const Words& words, PARAMETERS) {{"
        );
        for index in self.needed_for(root) {
            let definition = &self.0[index];
            _ = writeln!(text, "    const {} v{index} = {};", definition.ty.cpp_name(), definition.print(load));
        }
        _ = writeln!(text, "    return v{};\n}}", root.0);
        text
    }

    /// The indices of a term and of all that it depends on, in order.
    fn needed_for(&self, root: Term) -> Vec<usize> {
        let mut is_needed = vec![false; root.0 + 1];
        is_needed[root.0] = true;
        for index in (0..=root.0).rev() {
            if is_needed[index] {
                for argument in &self.0[index].arguments {
                    is_needed[argument.0] = true;
                }
            }
        }
        (0..=root.0).filter(|&index| is_needed[index]).collect()
    }
}

impl Definition {
    fn print(&self, load: fn(usize) -> String) -> String {
        let ty = self.ty.cpp_name();
        let arguments: Vec<String> = self.arguments.iter().map(|argument| format!("v{}", argument.0)).collect();
        let picks = |arguments: &[String]| {
            Vec::from_iter(arguments.chunks(3).map(|pick| format!("Pick{{{}}}", pick.join(", ")))).join(", ")
        };
        match self.origin {
            Origin::Result => "result".to_owned(),
            Origin::Load(operand) => load(operand),
            Origin::Index(operand) => format!("offsets.at[{operand}]"),
            Origin::Scalar(word) => format!("word<{ty}>(words, {word})"),
            Origin::Apply(function) => format!("{}({})", function.cpp_name(), arguments.join(", ")),
            Origin::Check(flag) => format!("check({}, faults + {flag})", arguments.join(", ")),
            Origin::Gather(operand) => {
                format!("gather(p{operand}, offsets.at[{operand}], {}, {})", arguments[0], picks(&arguments[1..]))
            }
            Origin::Shift => format!("shift_of({})", picks(&arguments)),
        }
    }
}
