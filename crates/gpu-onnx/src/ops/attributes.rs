//! A node's attributes. One that its operator does not ask for is not supported.

use crate::error::Checked;
use crate::format::proto::{self, Kind};
use crate::format::{Attribute, Folder};
use crate::{DataType, Tensor};

pub(crate) struct Attributes<'a> {
    pub(super) opset: i64,
    pub(super) outputs: usize,
    unread: Vec<Attribute<'a>>,
    folder: &'a Folder,
    refused: Vec<String>,
    malformed: Option<String>,
}

impl<'a> Attributes<'a> {
    pub(crate) fn new(unread: Vec<Attribute<'a>>, opset: i64, outputs: usize, folder: &'a Folder) -> Self {
        Self { opset, outputs, unread, folder, refused: Vec::new(), malformed: None }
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

    pub(super) fn tensor(&mut self, name: &str) -> Option<Tensor> {
        let tensor = self.take(name, Kind::Tensor)?.t.as_ref()?;
        let read = self.folder.tensor(tensor, self.data_type(tensor.data_type.into())?);
        read.map_err(|problem| self.malformed.get_or_insert(format!("its attribute {name}: {problem}"))).ok()
    }
}
