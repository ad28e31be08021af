//! Prints statements and expressions. A value with one use nearby is written where it is used.

use std::collections::BTreeSet;
use std::fmt::Write;

use gpu_lang::ir::{List, Type, Value, Variable};

use super::{Parameters, Structured};
use crate::code::{Class, Form, Step};
use crate::memory::RegionId;

/// The deepest that expressions nest.
const MAX_HEIGHT: u32 = 4;

pub(super) struct Body<'a> {
    shader: &'a Structured,
    names: &'a List<RegionId, String>,
    is_inline: List<Value, bool>,
    marked_line: Option<&'a str>,
    pub text: String,
    pub parameters: Parameters<'a>,
    pub calls: BTreeSet<&'static str>,
    pub touched: List<RegionId, bool>,
    pub read: List<Variable, bool>,
    pub deepest: usize,
}

/// Marks the values that can be written at their one use, because no effect lies in between.
struct Inliner<'a> {
    shader: &'a Structured,
    /// For a value, the stretch between two effects that it is in, and its height.
    found: List<Value, (u32, u32)>,
    stretch: u32,
    is_inline: List<Value, bool>,
}

impl Inliner<'_> {
    fn take(&mut self, operand: Value) -> u32 {
        let (stretch, height) = self.found[operand];
        self.is_inline[operand] = stretch == self.stretch && height < MAX_HEIGHT && self.shader.uses[operand] == 1;
        if self.is_inline[operand] { height } else { 0 }
    }

    fn steps(&mut self, steps: &[Step]) {
        self.stretch += 1;
        for step in steps {
            match step {
                Step::Eval(value) => {
                    let node = &self.shader.code.nodes[*value];
                    let height = node.operands().map(|operand| self.take(operand)).max().unwrap_or(0) + 1;
                    if node.class == Class::Passive {
                        self.found[*value] = (self.stretch, height);
                        continue;
                    }
                }
                Step::Set(_, value) => drop(self.take(*value)),
                Step::If { condition, then, otherwise } => {
                    self.take(*condition);
                    self.steps(then);
                    self.steps(otherwise);
                }
                Step::Loop(body) | Step::Breakable(body) => self.steps(body),
                _ => {}
            }
            self.stretch += 1;
        }
    }
}

impl<'a> Body<'a> {
    pub fn new(shader: &'a Structured, names: &'a List<RegionId, String>, parameters: Parameters<'a>) -> Self {
        let nodes = &shader.code.nodes;
        let mut inliner = Inliner { shader, found: nodes.table((0, 0)), stretch: 0, is_inline: nodes.table(false) };
        inliner.steps(&shader.steps);
        Self {
            shader,
            names,
            is_inline: inliner.is_inline,
            marked_line: None,
            text: String::new(),
            parameters,
            calls: BTreeSet::new(),
            touched: names.table(false),
            read: shader.code.variables.table(false),
            deepest: 0,
        }
    }

    fn put(&mut self, text: impl std::fmt::Display) {
        let _ = write!(self.text, "{text}");
    }

    fn indent(&mut self, depth: usize) {
        self.text.extend(std::iter::repeat_n("    ", depth));
    }

    /// Writes a comment with the source line that `value` comes from, unless the last one said the same.
    fn mark_line(&mut self, value: Value, depth: usize) {
        let code = &self.shader.code;
        let Some(line) = code.origins.line_of(value).filter(|_| code.nodes[value].class != Class::Leaf) else { return };
        if self.marked_line.replace(line) != Some(line) {
            self.indent(depth);
            self.put(format_args!("// {line}\n"));
        }
    }

    fn braced(&mut self, steps: &[Step], depth: usize) {
        self.text += "{\n";
        self.steps(steps, depth + 1);
        self.indent(depth);
        self.text += "}";
    }

    pub fn steps(&mut self, steps: &[Step], depth: usize) {
        self.deepest = self.deepest.max(depth);
        for step in steps {
            if matches!(step, Step::Eval(value) if self.is_inline[*value]) {
                continue;
            }
            if let Step::Eval(value) | Step::Set(_, value) | Step::If { condition: value, .. } = *step {
                self.mark_line(value, depth);
            }
            self.indent(depth);
            match step {
                Step::Eval(value) => self.statement(*value),
                Step::Set(variable, value) => {
                    self.read[*variable] = true;
                    self.put(format_args!("{} = ", self.shader.code.origins.variable(*variable)));
                    self.operand(*value, false);
                    self.text += ";";
                }
                Step::If { condition, then, otherwise } => {
                    let (first, second) = if then.is_empty() { (otherwise, then) } else { (then, otherwise) };
                    self.text += if then.is_empty() { "if !" } else { "if " };
                    self.operand(*condition, then.is_empty());
                    self.text += " ";
                    self.braced(first, depth);
                    if !second.is_empty() {
                        self.text += " else ";
                        self.braced(second, depth);
                    }
                }
                Step::Loop(body) => {
                    self.text += "loop ";
                    self.braced(body, depth);
                }
                Step::Breakable(body) => {
                    self.text += "switch 0 {\n";
                    self.indent(depth + 1);
                    self.text += "default ";
                    self.braced(body, depth + 1);
                    self.text += "\n";
                    self.indent(depth);
                    self.text += "}";
                }
                Step::Break => self.text += "break;",
                Step::Return => self.text += "return;",
                Step::DeclareFlag(label) => self.put(format_args!("var exit{} = false;", label.0)),
                Step::RaiseFlag(label) => self.put(format_args!("exit{} = true;", label.0)),
                Step::BreakIfRaised(label) => self.put(format_args!("if exit{} {{ break; }}", label.0)),
                Step::IdleBreak => self.text += "if false { break; }",
            }
            self.text += "\n";
        }
    }

    fn statement(&mut self, value: Value) {
        let is_needed = |name: &str| matches!(name, "subgroupShuffle" | "subgroupBallot" | "workgroupUniformLoad");
        match self.shader.code.nodes[value].form {
            _ if self.shader.uses[value] > 0 => {
                self.put(format_args!("let {} = ", self.shader.code.origins.value(value)))
            }
            Form::Call(name) | Form::CallOn(name, _) if is_needed(name) => self.text += "_ = ",
            _ => {}
        }
        self.expression(value);
        self.text += ";";
    }

    /// Writes a use of `value`, which has to bind tightly if it is `nested` in an operator.
    fn operand(&mut self, value: Value, nested: bool) {
        let node = &self.shader.code.nodes[value];
        if node.class != Class::Leaf && !self.is_inline[value] {
            return self.put(self.shader.code.origins.value(value));
        }
        let needs_brackets = nested && matches!(node.form, Form::Infix(_) | Form::Prefix(_));
        self.text += if needs_brackets { "(" } else { "" };
        self.expression(value);
        self.text += if needs_brackets { ")" } else { "" };
    }

    fn arguments(&mut self, values: impl Iterator<Item = Value>, mut separator: &'static str) {
        for value in values {
            self.text += separator;
            // `a < b, c >> d` would read as a template's arguments.
            self.operand(value, matches!(self.shader.code.nodes[value].form, Form::Infix("<")));
            separator = ", ";
        }
        self.text += ")";
    }

    fn element(&mut self, region: RegionId, indices: impl Iterator<Item = Value>) {
        self.touched[region] = true;
        self.text += &self.names[region];
        for index in indices {
            self.text += "[";
            self.operand(index, false);
            self.text += "]";
        }
    }

    fn expression(&mut self, value: Value) {
        let node = self.shader.code.nodes[value];
        let mut operands = node.operands();
        match node.form {
            Form::Const(bits) => self.constant(node.ty, bits),
            Form::Input(name) => self.text += name,
            Form::Parameter(word) => {
                self.text += "parameters.";
                self.text += self.parameters.member(word);
            }
            Form::Get(variable) => {
                self.read[variable] = true;
                self.put(self.shader.code.origins.variable(variable));
            }
            Form::Prefix(operator) => {
                self.text += operator;
                for operand in operands {
                    self.operand(operand, true);
                }
            }
            Form::Infix(operator) => {
                for left in operands.by_ref().take(1) {
                    self.operand(left, true);
                }
                self.put(format_args!(" {operator} "));
                for right in operands {
                    self.operand(right, true);
                }
            }
            Form::Call(function) => {
                self.calls.insert(function);
                self.put(format_args!("{function}("));
                self.arguments(operands, "");
            }
            Form::Member(member) => {
                for operand in operands {
                    self.operand(operand, true);
                }
                self.put(format_args!(".{member}"));
            }
            Form::Element(region) => self.element(region, operands),
            Form::Assign(region) => {
                self.element(region, operands.by_ref().take(1));
                self.text += " = ";
                for operand in operands {
                    self.operand(operand, false);
                }
            }
            Form::CallOn(function, region) => {
                self.put(format_args!("{function}(&"));
                self.element(region, operands.by_ref().take(1));
                self.arguments(operands, ", ");
            }
        }
    }

    fn constant(&mut self, ty: Type, bits: u64) {
        let single = f32::from_bits(bits as u32);
        let double = f64::from_bits(bits);
        match ty {
            Type::Bool => self.put(bits != 0),
            Type::I32 | Type::Ptr if bits < 1 << 16 => self.put(format_args!("{bits}u")),
            Type::I32 | Type::Ptr => self.put(format_args!("{bits:#x}u")),
            Type::I64 => self.put(format_args!("vec2({:#x}u, {:#x}u)", bits as u32, bits >> 32)),
            Type::Void if bits as i32 >= 0 => self.put(format_args!("{bits}i")),
            Type::Void => self.put(format_args!("i32({})", bits as i32)),
            // A call is no constant expression, which may not be infinite or NaN, and may be flushed.
            Type::F32 if !single.is_finite() || single.is_subnormal() => {
                self.calls.insert("float_of_bits");
                self.put(format_args!("float_of_bits({bits:#x}u)"));
            }
            Type::F64 if !double.is_finite() || double.is_subnormal() => {
                self.calls.insert("double_of_bits");
                self.text += "double_of_bits(";
                self.constant(Type::I64, bits);
                self.text += ")";
            }
            Type::F32 => self.put(format_args!("{}f", decimal(single))),
            Type::F64 => self.put(format_args!("{double:?}lf")),
        }
    }
}

/// Digits that give `value` even to a compiler that reads them as a double first.
fn decimal(value: f32) -> String {
    let short = format!("{value:?}");
    let is_safe = short.parse::<f64>().is_ok_and(|read| read as f32 == value && read.abs() <= f32::MAX.into());
    if is_safe { short } else { format!("{:?}", f64::from(value)) }
}
