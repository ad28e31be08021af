//! Guarded IR as CUDA C++, over the functions of `checked.cuh`.

use std::fmt::Write;

use gpu_core::Signature;
use gpu_lang::ir::{Function, Id, Object, Op, Position, Space, Statement, Type, Unary, Unroll, Value, walk};
use rustc_hash::FxHashMap;

use super::guard::Guarded;
use gpu_lang::ir::Module;

pub(super) const FILE: &str = "checked.cu";
pub(super) const ENTRY: &str = "checked";

/// `tests` says which of the sites are tested.
pub(super) fn kernel(guarded: &Guarded, signature: &Signature, tests: &[bool]) -> String {
    let Guarded { module, function, sites, .. } = guarded;
    let mut params = Vec::new();
    for (index, (param, &is_written)) in signature.params().iter().zip(&guarded.is_written).enumerate() {
        params.push(match param.pointee {
            Some(to) => {
                format!("{}Bytes<{}, {}>* a{index}", if is_written { "" } else { "const " }, to.size.max(1), to.align)
            }
            None => format!("Bytes<{}, {}> a{index}", param.ty.size, param.ty.align),
        });
    }
    let pointers = signature.params().iter().filter(|param| param.pointee.is_some()).count();
    params.push(format!("Bytes<{}, 8> a{}, u32* flag", 8 + 16 * pointers, params.len()));
    for &id in &guarded.variables {
        let constness = if module.globals[id].space == Space::Device { "" } else { "const " };
        params.push(format!("{constness}Bytes<16, 16>* g{}", id.0));
    }
    let bounds = module.kernels[0].max_threads.map(|most| format!("__launch_bounds__({most}) ")).unwrap_or_default();
    let mut out = format!("#include \"checked.cuh\"\n__global__ void {bounds}{ENTRY}({}) {{\n", params.join(", "));

    let words = |bytes: u32| bytes.div_ceil(4).max(1);
    for (id, global) in module.globals.iter() {
        let _ = match global.space {
            Space::Shared => writeln!(out, "__shared__ __align__(16) u32 g{}[{}];", id.0, words(global.size)),
            Space::DynamicShared => writeln!(out, "extern __shared__ __align__(16) u32 g{}[];", id.0),
            _ => Ok(()),
        };
    }
    // Nothing starts unset, since a compiler may take such a value for one thing in a test and another in an address.
    for (id, local) in function.locals.iter() {
        let _ = writeln!(out, "__align__(16) u32 l{}[{}] = {{}};", id.0, words(local.size));
    }
    for (variable, &ty) in function.variables.iter() {
        let _ = writeln!(out, "{} x{} = {{}};", name(ty), variable.0);
    }
    let tested = sites.iter().zip(tests).enumerate().filter(|(_, (_, is_tested))| **is_tested);
    let tested = tested.map(|(index, (site, _))| (site.value, (site.condition, sites.len() - index))).collect();
    let mut writer = Writer { module, function, tested, out };
    // The high word of the size of dynamic shared memory.
    let _ = writeln!(writer.out, "const u32 zero = a{}.units[1];\nu32 fault = 0;\n{{", signature.params().len());
    writer.block(&function.body);
    writer.out + "}\nend:;\nif (fault) atomicMax(flag, fault);\n}\n"
}

/// The value that a line of the text computes.
pub(super) fn value_of_line(line: &str) -> Option<Value> {
    line.strip_prefix("/*")?.split_once('*')?.0.parse().ok().map(Value)
}

fn name(ty: Type) -> &'static str {
    match ty {
        Type::Void => "void",
        Type::Bool => "bool",
        Type::I32 => "u32",
        Type::I64 => "u64",
        Type::F32 => "float",
        Type::F64 => "double",
        Type::Ptr => "char*",
    }
}

struct Writer<'a> {
    module: &'a Module,
    function: &'a Function,
    /// For each tested value, its condition and the flag that it raises.
    tested: FxHashMap<Value, (Value, usize)>,
    out: String,
}

impl Writer<'_> {
    fn block(&mut self, block: &[Statement]) {
        for statement in block {
            match statement {
                Statement::Eval(value) => self.evaluate(*value),
                Statement::Set(variable, value) => _ = writeln!(self.out, "x{} = v{};", variable.0, value.0),
                Statement::If { condition, then, otherwise } => {
                    self.braced(&format!("if (v{})", condition.0), then, "");
                    if !otherwise.is_empty() {
                        self.braced("else", otherwise, "");
                    }
                }
                Statement::Loop { body, unroll } => {
                    self.out += match unroll {
                        Unroll::Auto => "",
                        Unroll::Wanted => "#pragma unroll\n",
                        Unroll::Never => "#pragma unroll 1\n",
                    };
                    let bail = if self.may_never_end(body) { "if (fault) goto end;\n" } else { "" };
                    self.braced("for (;;)", body, bail);
                }
                Statement::Scope { label, body } => {
                    // The outer braces keep the label's scope as small as it was.
                    self.braced("{", body, "");
                    let _ = writeln!(self.out, "s{}:; }}", label.0);
                }
                Statement::Exit(label) => _ = writeln!(self.out, "goto s{};", label.0),
            }
        }
    }

    fn braced(&mut self, head: &str, body: &[Statement], tail: &str) {
        let _ = writeln!(self.out, "{head} {{");
        self.block(body);
        let _ = writeln!(self.out, "{tail}}}");
    }

    /// Whether a skipped access could keep a loop from ending: it has no exit that depends on counters alone.
    fn may_never_end(&self, body: &[Statement]) -> bool {
        let mut is_tested = false;
        let mut is_data = self.function.values.table(false);
        let mut sets = Vec::new();
        walk(body, &mut |statement| match *statement {
            Statement::Eval(value) => is_tested |= self.tested.contains_key(&value),
            Statement::Set(variable, value) => sets.push((variable, value, !body.contains(statement))),
            _ => {}
        });
        let mut has_changed = is_tested;
        while std::mem::take(&mut has_changed) {
            walk(body, &mut |statement| {
                let Statement::Eval(value) = *statement else { return };
                let mut depends = match *self.function.op(value) {
                    Op::Get(own) => {
                        sets.iter().any(|&(variable, to, is_nested)| variable == own && (is_nested || is_data[to]))
                    }
                    ref op => !op.is_pure(),
                };
                self.function.op(value).for_each_operand(|operand| depends |= is_data[operand]);
                has_changed |= std::mem::replace(&mut is_data[value], depends) != depends;
            });
        }
        let counts = |statement: &Statement| match statement {
            Statement::If { condition, then, otherwise } => {
                !is_data[*condition]
                    && [then, otherwise].iter().any(|arm| matches!(arm.last(), Some(Statement::Exit(_))))
            }
            _ => false,
        };
        // A step that a skipped load made zero would stall a counter too.
        let steps_by_data =
            sets.iter().any(|&(_, to, _)| !self.function.type_of(to).is_float() && self.is_loaded(to, 4));
        is_tested && (steps_by_data || !body.iter().any(counts))
    }

    fn is_loaded(&self, value: Value, depth: u32) -> bool {
        let mut is_loaded = self.tested.contains_key(&value);
        if depth > 0 && self.function.op(value).is_pure() {
            self.function.op(value).for_each_operand(|operand| is_loaded |= self.is_loaded(operand, depth - 1));
        }
        is_loaded
    }

    fn evaluate(&mut self, value: Value) {
        let ty = self.function.type_of(value);
        let text = self.expression(value);
        let id = value.0;
        let _ = write!(self.out, "/*{id}*/ ");
        let _ = match (self.tested.get(&value), ty) {
            (None, Type::Void) => writeln!(self.out, "{text};"),
            (None, _) => writeln!(self.out, "{} const v{id} = {text};", name(ty)),
            (Some(&(Value(condition), flag)), _) => {
                let (declared, assigned) = match ty {
                    Type::Void => Default::default(),
                    _ => (format!("{} v{id} = {{}}; ", name(ty)), format!("v{id} = ")),
                };
                writeln!(
                    self.out,
                    "{declared}if (v{condition}) {assigned}{text}; fault = raised(fault, v{condition}, {flag});"
                )
            }
        };
    }

    fn expression(&self, value: Value) -> String {
        let op = self.function.op(value);
        let ty = self.function.type_of(value);
        let to = name(ty);
        let mut operands = Vec::new();
        op.for_each_operand(|operand| operands.push(format!("v{}", operand.0)));
        let call = |function: &str| format!("{function}({})", operands.join(", "));
        let stored = |ty: Type, bytes: u8| match bytes {
            1 => "unsigned char",
            2 => "unsigned short",
            _ => name(ty),
        };
        let pinned = |text: String| {
            if ty.is_float() {
                text
            } else {
                format!("pinned({to_bits}({text}))", to_bits = if ty == Type::Ptr { "" } else { to })
            }
        };
        match *op {
            Op::Const(bits) => match ty {
                Type::Bool => (bits != 0).to_string(),
                Type::Ptr if bits == 0 => "nullptr".to_owned(),
                Type::I32 => format!("{bits}u"),
                Type::I64 => format!("{bits}ull"),
                _ => format!("Bitcast<{to}>({}({bits}ull))", if ty == Type::F32 { "u32" } else { "u64" }),
            },
            Op::Position(position, axis) => {
                let variable = match position {
                    Position::ThreadIdx => "threadIdx",
                    Position::BlockIdx => "blockIdx",
                    Position::BlockDim => "blockDim",
                    Position::GridDim => "gridDim",
                };
                format!("{variable}.{}", ["x", "y", "z"][usize::from(axis)])
            }
            Op::AddressOf(Object::Local(id)) => format!("(char*)l{}", id.index()),
            Op::AddressOf(Object::Global(id)) => format!("(char*)g{}", id.index()),
            Op::AddressOf(Object::Argument(index)) => format!("(char*)&a{index}"),
            Op::Get(variable) => format!("x{}", variable.0),
            Op::Unary(Unary::Neg, _) if !ty.is_float() => format!("Negated({}, zero)", operands[0]),
            Op::Unary(unary, from) => {
                let text = call(&format!("{unary:?}<{to}>"));
                if self.function.type_of(from).is_float() && unary != Unary::FloatToHalf { pinned(text) } else { text }
            }
            Op::Binary(binary, ..) => call(&format!("{binary:?}")),
            Op::Compare(compare, ..) => call(&format!("{compare:?}")),
            Op::Select(..) => format!("{} ? {} : {}", operands[0], operands[1], operands[2]),
            Op::Offset(_, bytes) => format!("{} + i64({}ull)", operands[0], bytes as u64),
            Op::Element { index, stride, signed, .. } => {
                let index_type = if self.function.type_of(index) == Type::I64 {
                    "i64"
                } else if signed {
                    "int"
                } else {
                    "u32"
                };
                format!("Element<i64({}ull)>({}, {index_type}({}))", stride as u64, operands[0], operands[1])
            }
            Op::Load { address, access } => {
                let text = format!(
                    "{}<{}, {}>({})",
                    if access.volatile { "volatile_at" } else { "at" },
                    stored(ty, access.bytes),
                    access.align,
                    operands[0]
                );
                if matches!(self.function.fixed_address(address), Some((Object::Argument(_), _))) {
                    text
                } else {
                    pinned(text)
                }
            }
            Op::Store { value, access, .. } => {
                let place = if access.volatile { "volatile_at" } else { "at" };
                let ty = stored(self.function.type_of(value), access.bytes);
                format!("{place}<{ty}, {}>({}) = {}", access.align, operands[0], operands[1])
            }
            Op::Atomic { op, .. } => call(&format!("Atomic{op:?}")),
            Op::AtomicLoad { bytes, .. } => call(&format!("AtomicLoad<{}>", stored(ty, bytes))),
            Op::CompareExchange { bytes, .. } => call(&format!("CompareExchange<{}>", stored(ty, bytes))),
            Op::MulAdd(..) => call("MulAdd"),
            Op::Fence => call("__threadfence"),
            Op::Barrier => call("Barrier"),
            Op::BarrierCount(_) => call("BarrierCount"),
            Op::WarpBarrier(_) => call("WarpBarrier"),
            Op::Shuffle { .. } => call("Shuffle"),
            Op::Ballot { .. } => call("Ballot"),
            Op::Match { .. } => call("Match"),
            Op::ActiveMask => call("__activemask"),
            Op::Print(ref operands) => super::print::call(self.module, self.function, operands).unwrap_or_default(),
            Op::Clock => call("clock64"),
            // Its site raises the flag, and an exit follows.
            Op::Fail(_) => "(void)0".to_owned(),
            Op::Copy(_)
            | Op::Param(_)
            | Op::Call(..)
            | Op::Refuse(_)
            | Op::OutsideBuffers(_)
            | Op::UniformLoad(_)
            | Op::MatrixProduct { .. }
            | Op::GridBarrier
            | Op::TileBarrier(_) => {
                unreachable!("a guarded kernel has no {op:?}")
            }
        }
    }
}
