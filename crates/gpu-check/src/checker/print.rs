//! `printf`, and whether its arguments are what its format asks for.

use std::io::Write;

use gpu_core::FindingKind;
use gpu_lang::ir::{Type, Value};
use gpu_lang::printf::{self, Argument, Wanted};

use super::heap::{offset_of, space_of};
use super::machine::Machine;

fn describe(ty: Type) -> &'static str {
    match ty {
        Type::F32 | Type::F64 => "a float",
        Type::I64 => "a 64-bit integer",
        Type::Ptr => "a pointer",
        _ => "an int",
    }
}

/// The first way in which arguments of these types do not suit `format`. Spare ones do no harm.
fn mismatch(format: &[u8], given: &[Type]) -> Option<String> {
    let wanted = printf::wanted_arguments(format);
    let wrong = wanted.iter().zip(given).enumerate().find_map(|(index, (wanted, &given))| {
        let (fits, name) = match wanted {
            Wanted::Int => (matches!(given, Type::I32 | Type::Bool), "an int"),
            Wanted::Wide => (matches!(given, Type::I64 | Type::Ptr), "a 64-bit integer or a pointer"),
            Wanted::Float => (given.is_float(), "a float"),
            Wanted::String => (given == Type::Ptr, "a string"),
        };
        (!fits).then(|| {
            format!("gives printf {} as value {}, where the format asks for {name}", describe(given), index + 1)
        })
    });
    let too_few = || format!("gives printf {} of the {} values that the format asks for", given.len(), wanted.len());
    wrong.or_else(|| (given.len() < wanted.len()).then(too_few))
}

impl Machine<'_> {
    pub(super) fn print(&mut self, rank: usize, values: &[Value]) {
        let argument = |&value: &Value| match (self.used(rank, value, "is printed"), self.word(rank, value).ty) {
            (bits, Type::F32) => Argument::Float(f32::from_bits(bits as u32).into()),
            (bits, Type::F64) => Argument::Float(f64::from_bits(bits)),
            (bits, _) => Argument::Integer(bits),
        };
        let arguments = Vec::from_iter(values.iter().map(argument));
        let string =
            |address| self.space(rank, space_of(address))?.get(offset_of(address)..)?.split(|&byte| byte == 0).next();
        let format = string(arguments[0].bits()).unwrap_or_default();
        let types = Vec::from_iter(values[1..].iter().map(|&value| self.word(rank, value).ty));
        if let Some(problem) = mismatch(format, &types) {
            return self.report(rank, FindingKind::Format, None, |_| problem);
        }
        let mut text = Vec::new();
        printf::format(format, &arguments[1..], string, &mut text);
        // A reader that has gone is no fault of the kernel's.
        let _ = std::io::stdout().write_all(&text);
    }
}
