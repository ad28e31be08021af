//! Writes the instructions of one `asm` statement as C++.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::forms::{self, Match};
use super::parse::{self, Instruction, Line, split_list};
use super::statement::Statement;

/// The most registers that `name<count>` may declare.
const MOST_NUMBERED_REGISTERS: u32 = 4096;

type Operand<'t> = &'t [&'t str];

/// The declarations come first, so that a branch jumps over none.
#[derive(Default)]
pub(super) struct Code {
    pub declarations: String,
    pub instructions: String,
}

/// The variable that holds `%number`.
pub(super) fn operand_register(number: usize) -> String {
    format!("__ptx_operand_{number}")
}

/// `id` is unique in the source, and keeps the statement's labels apart from those of others.
pub(super) fn emit(statement: &Statement, id: usize) -> Result<Code, String> {
    let text = statement.text.replace("%%", "%").replace("%=", "0");
    let tokens = parse::lex(&text);
    let lines = parse::lines(&tokens)?;
    let operands = (0..statement.operands.len()).map(|number| (format!("%{number}"), operand_register(number)));
    let mut emitter = Emitter { code: Code::default(), scopes: vec![operands.collect()], labels: Vec::new(), id };
    for line in &lines {
        if let Line::Label(name) = line {
            if emitter.labels.contains(name) {
                return Err(format!("this PTX has two labels named `{name}`"));
            }
            emitter.labels.push(name);
        }
    }
    for line in &lines {
        emitter.line(line)?;
    }
    Ok(emitter.code)
}

struct Emitter<'t> {
    code: Code,
    /// The variable of each register, for each open brace.
    scopes: Vec<FxHashMap<String, String>>,
    labels: Vec<&'t str>,
    id: usize,
}

/// A call of the prelude, and what is done with its result.
#[derive(Default)]
struct Call {
    template_arguments: Vec<String>,
    arguments: Vec<String>,
    /// Each register that is written, and the part of the result that it takes.
    results: Vec<(String, String)>,
}

impl Emitter<'_> {
    fn line(&mut self, line: &Line<'_>) -> Result<(), String> {
        match line {
            Line::Open => self.scopes.push(FxHashMap::default()),
            Line::Close => self.scopes.truncate((self.scopes.len() - 1).max(1)),
            Line::Label(name) => self.code.instructions += &format!("{}:;", self.label(name)?),
            Line::Registers { ty, names } => {
                let ty =
                    register_type(ty).ok_or_else(|| format!("PTX registers of type `{ty}` are not supported here"))?;
                for &(name, count) in names {
                    match count {
                        None => self.declare(name.to_owned(), ty),
                        Some(count @ ..=MOST_NUMBERED_REGISTERS) => {
                            (0..count).for_each(|index| self.declare(format!("{name}{index}"), ty));
                        }
                        Some(_) => return Err(format!("`{name}` is more than {MOST_NUMBERED_REGISTERS} registers")),
                    }
                }
            }
            Line::Instruction(instruction) => {
                if let Some(guard) = instruction.guard {
                    self.code.instructions += &format!("if ({})", self.source(guard, "pred")?);
                }
                self.code.instructions += &self.instruction(instruction)?;
            }
        }
        Ok(())
    }

    fn declare(&mut self, name: String, ty: &str) {
        let variable = format!("__ptx_register_{}", self.code.declarations.len());
        _ = write!(self.code.declarations, "{ty} {variable} = 0;");
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(name, variable);
        }
    }

    fn label(&self, name: &str) -> Result<String, String> {
        let index = self.labels.iter().position(|label| *label == name);
        let index = index.ok_or_else(|| format!("the PTX label `{name}` is not in this `asm` statement"))?;
        Ok(format!("__ptx_label_{}_{index}", self.id))
    }

    fn instruction(&self, instruction: &Instruction<'_>) -> Result<String, String> {
        let name = instruction.name;
        let mut operands = &instruction.operands[..];
        if let ("bra" | "bra.uni", [[label]]) = (name, operands) {
            return Ok(format!("goto {};", self.label(label)?));
        }
        if name.contains(".L2::cache_hint") {
            operands.split_off_last();
        }
        let mut problem = format!("the PTX instruction `{name}` runs only on the cuda backend");
        for found in forms::matches(name) {
            let roles: Vec<_> = found.form.operands.split_whitespace().collect();
            let least = roles.iter().filter(|role| !role.ends_with('?')).count();
            let fits = |(role, operand): (&&str, &Operand<'_>)| role.starts_with('{') || operand[0] != "{";
            if (least..=roles.len()).contains(&operands.len()) && roles.iter().zip(operands).all(fits) {
                return self.call(name, &found, &roles, operands);
            }
            problem = format!("the PTX instruction `{name}` is not supported here with these operands");
        }
        Err(problem)
    }

    fn call(&self, name: &str, found: &Match<'_>, roles: &[&str], operands: &[Operand<'_>]) -> Result<String, String> {
        let mut call =
            Call { template_arguments: found.types.iter().map(|ty| cpp_type(ty)).collect(), ..Call::default() };
        if let Some(flags) = &found.flags {
            let flags: String = flags.iter().map(|flag| format!(" | __PTX_{}", flag.to_uppercase())).collect();
            call.template_arguments.push(format!("(0{flags})"));
        }
        let is_shared = name.contains(".shared");
        for (role, &operand) in roles.iter().zip(operands) {
            match role.trim_end_matches('?') {
                "d" => self.add_result(&mut call, operand, "")?,
                "d|p" => {
                    for (part, member) in operand.split(|&token| token == "|").zip([".value", ".predicate"]) {
                        self.add_result(&mut call, part, member)?;
                    }
                }
                "{d}" => {
                    let parts = list(operand);
                    call.template_arguments.push(parts.len().to_string());
                    for (index, part) in parts.into_iter().enumerate() {
                        self.add_result(&mut call, part, &format!(".at[{index}]"))?;
                    }
                }
                "[number]" => call.arguments.push(self.address(operand, "__ptx_shared_number")?),
                "[shared]" => call.arguments.push(self.address(operand, "__ptx_shared_pointer")?),
                "[a]" if is_shared => call.arguments.push(self.address(operand, "__ptx_shared_pointer")?),
                "[a]" | "[global]" => call.arguments.push(self.address(operand, "__ptx_pointer")?),
                "any" => call.arguments.push(self.value(operand)?),
                role => call.arguments.push(self.typed_source(operand, role, &found.types)?),
            }
        }

        let mut text = format!("__ptx_{}", found.function);
        if !call.template_arguments.is_empty() {
            _ = write!(text, "<{}>", call.template_arguments.join(", "));
        }
        _ = write!(text, "({});", call.arguments.join(", "));
        if call.results.is_empty() {
            return Ok(text);
        }
        let write = |(register, part): &(String, String)| format!("__ptx_write({register}, __ptx_result{part});");
        Ok(format!("{{ const auto __ptx_result = {text}{} }}", call.results.iter().map(write).collect::<String>()))
    }

    fn add_result(&self, call: &mut Call, operand: Operand<'_>, part: &str) -> Result<(), String> {
        match operand {
            ["_"] => {}
            [name] => call.results.push((self.register(name)?, part.to_owned())),
            _ => return Err(format!("`{}` cannot take the result of a PTX instruction", operand.concat())),
        }
        Ok(())
    }

    /// An operand whose role is a type, or a list of one.
    fn typed_source(&self, operand: Operand<'_>, role: &str, types: &[&str]) -> Result<String, String> {
        let parts = list(operand);
        let width = || types[0][1..].parse::<usize>().unwrap_or(0);
        let ty = match role.trim_matches(['{', '}']) {
            "T" => types[0].to_owned(),
            "U" => types[1].to_owned(),
            "2T" => format!("{}{}", &types[0][..1], 2 * width()),
            "T/n" => format!("b{}", width() / parts.len().max(1)),
            named => named.to_owned(),
        };
        if !role.starts_with('{') {
            return self.source(operand, &ty);
        }
        let parts: Vec<_> = parts.into_iter().map(|part| self.source(part, &ty)).collect::<Result<_, _>>()?;
        Ok(format!("__ptx_vector<{}, {}>{{{{{}}}}}", cpp_type(&ty), parts.len(), parts.join(", ")))
    }

    fn source(&self, operand: Operand<'_>, ty: &str) -> Result<String, String> {
        let value = self.value(operand)?;
        // A float's bits are spelt with a letter, so these are numbers.
        let is_number = operand.iter().all(|&token| token == "-" || is_decimal(token));
        Ok(match ty {
            "f32" | "f64" if is_number => format!("{}({value})", cpp_type(ty)),
            _ => format!("__ptx_read<{}>({value})", cpp_type(ty)),
        })
    }

    /// `[base + offset]`, as a call of `function` with the two.
    fn address(&self, operand: Operand<'_>, function: &str) -> Result<String, String> {
        let ["[", base, offset @ .., "]"] = operand else {
            return Err(format!("`{}` is not an address in PTX", operand.concat()));
        };
        Ok(format!("{function}({}, 0 {})", self.value(&[base])?, self.value(offset)?))
    }

    /// A register, a constant, or an expression of those.
    fn value(&self, operand: Operand<'_>) -> Result<String, String> {
        let mut depth = 0usize;
        let mut text = String::new();
        for &token in operand {
            let unbalanced = || format!("the brackets of `{}` do not pair up", operand.concat());
            match token {
                "(" => depth += 1,
                ")" => depth = depth.checked_sub(1).ok_or_else(unbalanced)?,
                _ => {}
            }
            let is_operator =
                matches!(token, "(" | ")" | "+" | "-" | "*" | "/" | "&" | "|" | "^" | "~" | "!" | "<<" | ">>");
            let known = is_operator.then(|| token.to_owned()).or_else(|| constant(token));
            text += &known.map_or_else(|| self.readable_register(token), Ok)?;
            text.push(' ');
        }
        if depth == 0 { Ok(text) } else { Err(format!("the brackets of `{}` do not pair up", operand.concat())) }
    }

    fn register(&self, name: &str) -> Result<String, String> {
        let found = self.scopes.iter().rev().find_map(|scope| scope.get(name)).cloned();
        found.ok_or_else(|| format!("`{name}` is not a PTX register that this `asm` statement can use here"))
    }

    fn readable_register(&self, name: &str) -> Result<String, String> {
        self.register(name).or_else(|problem| special_register(name).ok_or(problem))
    }
}

/// The members of `{a, b}`, or else the operand alone.
fn list(operand: Operand<'_>) -> Vec<Operand<'_>> {
    if let ["{", members @ .., "}"] = operand { split_list(members) } else { vec![operand] }
}

fn cpp_type(ty: &str) -> String {
    format!("__ptx_{ty}")
}

fn register_type(ty: &str) -> Option<&'static str> {
    Some(match ty {
        "pred" => "bool",
        "b8" | "u8" | "s8" => "unsigned char",
        "b16" | "u16" | "s16" | "f16" => "unsigned short",
        "b32" | "u32" | "s32" | "f16x2" => "unsigned",
        "b64" | "u64" | "s64" => "unsigned long long",
        "f32" => "float",
        "f64" => "double",
        _ => return None,
    })
}

fn is_decimal(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_digit()) && token.parse::<f64>().is_ok()
}

fn constant(token: &str) -> Option<String> {
    let token = token.to_ascii_lowercase();
    let (digits, radix) = match token.split_at_checked(2) {
        Some(("0f", bits)) => return Some(format!("__gpu_bits<float>({}u)", u32::from_str_radix(bits, 16).ok()?)),
        Some(("0d", bits)) => return Some(format!("__gpu_bits<double>({}ull)", u64::from_str_radix(bits, 16).ok()?)),
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ if is_decimal(&token) && token.contains(['.', 'e']) => return Some(token),
        _ => (token.as_str(), if token.starts_with('0') { 8 } else { 10 }),
    };
    Some(format!("(long long){}ull", u64::from_str_radix(digits.trim_end_matches('u'), radix).ok()?))
}

fn special_register(name: &str) -> Option<String> {
    if let Some((vector, axis @ ("x" | "y" | "z"))) = name.split_once('.') {
        let vectors = [("%tid", "threadIdx"), ("%ntid", "blockDim"), ("%ctaid", "blockIdx"), ("%nctaid", "gridDim")];
        return vectors.iter().find(|(ptx, _)| *ptx == vector).map(|(_, cuda)| format!("{cuda}.{axis}"));
    }
    let value = match name {
        "WARP_SZ" => "32ll",
        "%laneid" => "__gpu_lane()",
        "%warpid" => "(__gpu_rank() / 32)",
        "%nwarpid" => "64u",
        // The device is one multiprocessor.
        "%smid" => "0u",
        "%nsmid" => "1u",
        "%lanemask_eq" => "(1u << __gpu_lane())",
        "%lanemask_lt" => "~(~0u << __gpu_lane())",
        "%lanemask_le" => "~(~1u << __gpu_lane())",
        "%lanemask_gt" => "(~1u << __gpu_lane())",
        "%lanemask_ge" => "(~0u << __gpu_lane())",
        "%clock" => "unsigned(clock())",
        "%clock64" | "%globaltimer" => "clock64()",
        _ => return None,
    };
    Some(value.to_owned())
}
