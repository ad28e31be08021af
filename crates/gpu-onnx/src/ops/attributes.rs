//! A node's attributes. One that its operator does not ask for is not supported.

use crate::error::Checked;
use crate::format::proto::{self, Kind};
use crate::format::{Attribute, Folder};
use crate::ir::Constant;
use crate::{CustomNode, DataType};

pub(crate) struct Attributes<'a> {
    pub(super) opset: i64,
    pub(super) outputs: usize,
    /// A number that no other node of the model has.
    pub(crate) place: usize,
    /// Whether each input, and each output, is given.
    pub(crate) given: [Vec<bool>; 2],
    unread: Vec<Attribute<'a>>,
    folder: &'a Folder,
    refused: Vec<String>,
    malformed: Option<String>,
}

impl<'a> Attributes<'a> {
    pub(crate) fn new(unread: Vec<Attribute<'a>>, opset: i64, outputs: usize, folder: &'a Folder) -> Self {
        Self {
            opset,
            outputs,
            place: 0,
            given: Default::default(),
            unread,
            folder,
            refused: Vec::new(),
            malformed: None,
        }
    }

    /// Returns what is not supported, each completing "Conv with ...".
    pub(crate) fn finish(mut self) -> Checked<Vec<String>> {
        self.refused.extend(self.unread.iter().map(|unread| format!("the attribute {:?}", unread.0)));
        self.malformed.filter(|_| self.refused.is_empty()).map_or(Ok(self.refused), Err)
    }

    pub(super) fn refuse(&mut self, what: impl Into<String>) {
        self.refused.push(what.into());
    }

    pub(super) fn required<T: Default>(&mut self, name: &str, read: fn(&mut Self, &str) -> Option<T>) -> T {
        read(self, name).unwrap_or_else(|| {
            self.malformed.get_or_insert(format!("it lacks the attribute {name}"));
            T::default()
        })
    }

    fn take(&mut self, name: &str, kind: Kind) -> Option<&'a proto::Attribute> {
        let (_, attribute) = self.unread.remove(self.unread.iter().position(|unread| unread.0 == name)?);
        if attribute.kind != kind as i32 {
            self.malformed.get_or_insert(format!("its attribute {name} has the wrong type"));
        }
        Some(attribute)
    }

    pub(super) fn float(&mut self, name: &str) -> Option<f32> {
        Some(self.take(name, Kind::Float)?.f)
    }

    pub(super) fn integer(&mut self, name: &str) -> Option<i64> {
        Some(self.take(name, Kind::Integer)?.i)
    }

    pub(super) fn flag(&mut self, name: &str, default: bool) -> bool {
        self.integer(name).map_or(default, |value| value != 0)
    }

    pub(super) fn text(&mut self, name: &str) -> Option<String> {
        Some(String::from_utf8_lossy(&self.take(name, Kind::Text)?.s).into_owned())
    }

    pub(super) fn floats(&mut self, name: &str) -> Option<Vec<f32>> {
        Some(self.take(name, Kind::Floats)?.floats.clone())
    }

    pub(super) fn integers(&mut self, name: &str) -> Option<Vec<i64>> {
        Some(self.take(name, Kind::Integers)?.ints.clone())
    }

    pub(super) fn texts(&mut self, name: &str) -> Option<Vec<String>> {
        Some(
            self.take(name, Kind::Texts)?
                .strings
                .iter()
                .map(|text| String::from_utf8_lossy(text).into_owned())
                .collect(),
        )
    }

    /// An integer that has to be over 0.
    pub(super) fn count(&mut self, name: &str) -> Option<usize> {
        let count = self.integer(name)?;
        let valid = usize::try_from(count).ok().filter(|count| (1..=crate::tensor::MAX_LEN).contains(count));
        valid.or_else(|| {
            self.malformed.get_or_insert(format!("its attribute {name} is {count}"));
            Some(1)
        })
    }

    pub(super) fn refuse_inputs(&mut self, indices: &[usize]) {
        self.refuse_given(0, "input", indices);
    }

    pub(super) fn refuse_outputs(&mut self, indices: &[usize]) {
        self.refuse_given(1, "output", indices);
    }

    fn refuse_given(&mut self, side: usize, name: &str, indices: &[usize]) {
        let given = indices.iter().filter(|&&index| self.given[side].get(index) == Some(&true));
        self.refused.extend(given.map(|index| format!("{name} {index}")));
    }

    /// Refuses any value of an integer but these.
    pub(super) fn only(&mut self, name: &str, supported: &[i64]) {
        if let Some(value) = self.integer(name).filter(|value| !supported.contains(value)) {
            self.refuse(format!("{name} {value}"));
        }
    }

    /// Accepts attributes that change nothing here, or that the loader reads.
    pub(super) fn ignore(&mut self, names: &[&str]) {
        self.unread.retain(|unread| !names.contains(&unread.0));
    }

    /// All attributes of the kinds that a user's rule can ask for.
    pub(super) fn for_custom_rule(&mut self) -> CustomNode {
        let mut node = CustomNode::default();
        for (name, attribute) in self.unread.clone() {
            let key = name.to_owned();
            let is = |kind: Kind| attribute.kind == kind as i32;
            if is(Kind::Float) || is(Kind::Floats) {
                node.floats.insert(key, if is(Kind::Float) { vec![attribute.f] } else { attribute.floats.clone() });
            } else if is(Kind::Integer) || is(Kind::Integers) {
                node.integers.insert(key, if is(Kind::Integer) { vec![attribute.i] } else { attribute.ints.clone() });
            } else if is(Kind::Text) {
                node.texts.insert(key, String::from_utf8_lossy(&attribute.s).into_owned());
            } else {
                continue;
            }
            self.ignore(&[name]);
        }
        node
    }

    /// A list that has a default, for which some exporters write an empty one.
    pub(super) fn integers_unless_empty(&mut self, name: &str) -> Option<Vec<i64>> {
        self.integers(name).filter(|list| !list.is_empty())
    }

    /// The first choice is the default, for which some exporters write an empty string.
    pub(super) fn choice<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> T {
        let Some(text) = self.text(name).filter(|text| !text.is_empty()) else { return choices[0].1 };
        let found = choices.iter().find(|choice| choice.0 == text);
        found
            .unwrap_or_else(|| {
                self.refuse(format!("{name} {text:?}"));
                &choices[0]
            })
            .1
    }

    pub(super) fn data_type(&mut self, code: i64) -> Option<DataType> {
        crate::tensor::data_type_of(code).map_err(|what| self.refuse(what)).ok()
    }

    /// An attribute that names a type, where 0 names none.
    pub(super) fn named_type(&mut self, name: &str) -> Option<DataType> {
        let code = self.integer(name).filter(|&code| code != 0)?;
        self.data_type(code)
    }

    pub(super) fn tensor(&mut self, name: &str) -> Option<Constant> {
        let tensor = self.take(name, Kind::Tensor)?.t.as_ref()?;
        Folder::data_type(tensor).map_err(|what| self.refuse(what)).ok()?;
        let read = self.folder.tensor(tensor).map(Constant::stored);
        read.map_err(|problem| self.malformed.get_or_insert(format!("its attribute {name}: {problem}"))).ok()
    }
}
