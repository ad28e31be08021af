//! The IR as text.

use std::fmt::{self, Display, Formatter};

use super::{Access, Function, Module, Object, Op, Statement, Type, Unroll, Value};

impl Display for Module {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for (id, global) in self.globals.iter() {
            writeln!(out, "{} @{}.{}[{}] align {}", snake(global.space), global.name, id.0, global.size, global.align)?;
        }
        self.functions.iter().try_for_each(|(_, function)| write!(out, "\n{}", function.display(self)))
    }
}

impl Function {
    /// The function as text. Constants are shown where they are used.
    pub fn display<'f>(&'f self, module: &'f Module) -> impl Display + 'f {
        Printer { module, function: self }
    }
}

/// The name of an enum's variant in lower case.
fn snake(variant: impl fmt::Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars().take_while(char::is_ascii_alphanumeric) {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

struct Printer<'f> {
    module: &'f Module,
    function: &'f Function,
}

impl Display for Printer<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let function = self.function;
        let params: Vec<_> = function.params.iter().map(snake).collect();
        write!(out, "function {}({})", function.name, params.join(", "))?;
        if let Some(result) = function.result {
            write!(out, " -> ${}", result.0)?;
        }
        writeln!(out, " {{")?;
        for (id, local) in function.locals.iter() {
            writeln!(out, "  local &{}.{}[{}] align {}", local.name, id.0, local.size, local.align)?;
        }
        for (id, ty) in function.variables.iter() {
            writeln!(out, "  variable ${}: {}", id.0, snake(ty))?;
        }
        self.block(out, &function.body, 2)?;
        writeln!(out, "}}")
    }
}

impl Printer<'_> {
    fn block(&self, out: &mut Formatter<'_>, block: &[Statement], indent: usize) -> fmt::Result {
        for statement in block {
            if matches!(statement, Statement::Eval(value) if self.function.constant(*value).is_some()) {
                continue;
            }
            write!(out, "{:indent$}", "")?;
            let last = match statement {
                Statement::Eval(value) => self.instruction(out, *value).map(|()| None),
                Statement::Set(variable, value) => {
                    writeln!(out, "${} = {}", variable.0, self.operand(*value)).map(|()| None)
                }
                Statement::Exit(label) => writeln!(out, "exit L{}", label.0).map(|()| None),
                Statement::Scope { label, body } => writeln!(out, "L{}: {{", label.0).map(|()| Some(body)),
                Statement::Loop { body, unroll: Unroll::Auto } => writeln!(out, "loop {{").map(|()| Some(body)),
                Statement::Loop { body, unroll } => {
                    writeln!(out, "loop unroll {} {{", snake(unroll)).map(|()| Some(body))
                }
                Statement::If { condition, then, otherwise } => {
                    writeln!(out, "if {} {{", self.operand(*condition))?;
                    if otherwise.is_empty() {
                        Ok(Some(then))
                    } else {
                        self.block(out, then, indent + 2)?;
                        writeln!(out, "{:indent$}}} else {{", "").map(|()| Some(otherwise))
                    }
                }
            }?;
            if let Some(body) = last {
                self.block(out, body, indent + 2)?;
                writeln!(out, "{:indent$}}}", "")?;
            }
        }
        Ok(())
    }

    fn operand(&self, value: Value) -> String {
        match (self.function.constant(value), self.function.type_of(value)) {
            (None, _) => self.name(value),
            (Some(bits), Type::Bool) => (bits != 0).to_string(),
            (Some(bits), Type::I32) => (bits as i32).to_string(),
            (Some(bits), Type::F32) => format!("{:?}f", f32::from_bits(bits as u32)),
            (Some(bits), Type::F64) => format!("{:?}", f64::from_bits(bits)),
            (Some(0), Type::Ptr) => "null".into(),
            (Some(bits), _) => format!("{}L", bits as i64),
        }
    }

    fn name(&self, value: Value) -> String {
        match self.function.values[value].name {
            Some(name) => format!("%{}.{}", self.module.names[name], value.0),
            None => format!("%{}", value.0),
        }
    }

    fn instruction(&self, out: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let op = self.function.op(value);
        let ty = self.function.type_of(value);
        if ty != Type::Void {
            write!(out, "{}: {} = ", self.name(value), snake(ty))?;
        }
        let mut parts = Vec::new();
        op.for_each_operand(|operand| parts.push(self.operand(operand)));
        let mut name = snake(op);
        match op {
            Op::Unary(op, _) => name = snake(op),
            Op::Binary(op, ..) => name = snake(op),
            Op::Compare(op, ..) => name = snake(op),
            Op::Atomic { op, .. } => name = format!("atomic_{}", snake(op)),
            Op::Position(position, axis) => name = format!("{}.{}", snake(position), char::from(b'x' + axis)),
            Op::Get(variable) => name = format!("${}", variable.0),
            Op::AddressOf(Object::Local(id)) => name = format!("&{}.{}", self.function.locals[*id].name, id.0),
            Op::AddressOf(Object::Global(id)) => name = format!("@{}.{}", self.module.globals[*id].name, id.0),
            Op::AddressOf(Object::Argument(index)) => name = format!("argument {index}"),
            Op::Call(callee, _) => name = format!("call {}", self.module.functions[*callee].name),
            Op::MatrixProduct { sum, .. } => parts.push(format!("sum {sum}")),
            Op::Param(index) => parts.push(index.to_string()),
            Op::Offset(_, bytes) => parts.push(bytes.to_string()),
            Op::Element { stride, signed, .. } => {
                parts.push(format!("stride {stride}{}", if *signed { "" } else { " unsigned" }));
            }
            Op::Load { access, .. } => describe(*access, ty, &mut parts),
            Op::Store { access, value, .. } => describe(*access, self.function.type_of(*value), &mut parts),
            Op::AtomicLoad { bytes, .. } | Op::CompareExchange { bytes, .. } => parts.push(format!("bytes {bytes}")),
            Op::Fail(message) | Op::Refuse(message) => parts.push(format!("{message:?}")),
            _ => {}
        }
        writeln!(out, "{name}{}{}", if parts.is_empty() { "" } else { " " }, parts.join(", "))
    }
}

fn describe(access: Access, ty: Type, parts: &mut Vec<String>) {
    parts.extend((u32::from(access.bytes) != ty.size()).then(|| format!("bytes {}", access.bytes)));
    parts.extend((access.align != access.bytes).then(|| format!("align {}", access.align)));
    parts.extend(access.volatile.then(|| "volatile".into()));
}
