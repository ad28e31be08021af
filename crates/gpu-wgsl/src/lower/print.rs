//! `printf` and failures, as records in the report buffer.

use gpu_lang::Place;
use gpu_lang::ir::{Binary, Compare, Statement, Type, Value};

use super::Lowering;
use crate::code::Form;
use crate::report::{Kind, MAX_VALUES, failure};

impl Lowering<'_> {
    /// Appends a record, and gives the number of arguments as `printf` does.
    pub(super) fn print(&mut self, arguments: &[Value]) -> Value {
        let mut kinds = Vec::new();
        let mut words = Vec::new();
        for &argument in arguments.iter().take(MAX_VALUES) {
            let value = self.scalar(argument);
            let ty = self.out.type_of(value);
            if ty.size() == 8 {
                let bits = self.out.bitcast(value, Type::I64);
                let is_double = self.kernel.function.type_of(argument) == Type::F64;
                kinds.push(if is_double { Kind::Double } else { Kind::Wide });
                words.extend([self.out.low(bits), self.out.high(bits)]);
            } else if ty == Type::F32 {
                kinds.push(Kind::Float);
                words.push(self.out.bitcast(value, Type::I32));
            } else {
                kinds.push(Kind::Word);
                words.push(self.out.extend(value, Type::I32));
            }
        }
        let mut record: Vec<Value> = Kind::header(&kinds).into_iter().map(|word| self.out.word(word)).collect();
        record.extend(words);
        let length = self.out.word(record.len() as u32);
        let zero = self.out.word(0);
        let start = self.out.effect(Type::I32, Form::Call("report_reserve"), &[length]);
        let condition = self.out.compare(Compare::NotEqual, start, zero);
        self.out.open();
        for (position, word) in record.into_iter().enumerate() {
            let index = self.out.with(start, Binary::Add, position as u32);
            self.out.effect(Type::Void, Form::Call("report_write"), &[index, word]);
        }
        let then = self.out.close();
        self.out.push(Statement::If { condition, then, otherwise: Vec::new() });
        self.out.word(arguments.len().saturating_sub(1) as u32)
    }

    pub(super) fn fail(&mut self, place: Place, message: &str) -> Value {
        let message = failure(&self.kernel.module, place, message);
        let index = self.kernel.failures.binary_search(&message).unwrap_or(self.kernel.failures.len());
        let number = self.out.word(index as u32 + 1);
        self.out.effect(Type::Void, Form::Call("report_failure"), &[number])
    }
}
