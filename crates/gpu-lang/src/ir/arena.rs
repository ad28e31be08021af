//! Lists that are indexed by a type of their own.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

/// The name of an item in a [`List`].
pub trait Id: Copy {
    /// The name of the item at `index`.
    fn at(index: usize) -> Self;
    /// The item's position.
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($(#[$doc:meta])* $visibility:vis $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        $visibility struct $name(pub u32);

        impl $crate::ir::Id for $name {
            fn at(index: usize) -> Self {
                Self(index as u32)
            }
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}
pub(crate) use ids;

/// Items that are only ever added, and are named by `I`. It also serves as a table beside another list.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct List<I, T>(Vec<T>, PhantomData<I>);

impl<I, T> Default for List<I, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<I: Id, T> List<I, T> {
    /// Adds an item and returns its name.
    pub fn push(&mut self, item: T) -> I {
        self.0.push(item);
        I::at(self.0.len() - 1)
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has no items.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The item named `id`, if there is one.
    pub fn get(&self, id: I) -> Option<&T> {
        self.0.get(id.index())
    }

    /// The items with their names, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (I, &T)> {
        self.0.iter().enumerate().map(|(index, item)| (I::at(index), item))
    }

    /// The items alone, to be changed.
    pub fn items_mut(&mut self) -> &mut [T] {
        &mut self.0
    }

    /// A table with `entry` for each item.
    pub fn table<U: Clone>(&self, entry: U) -> List<I, U> {
        List(vec![entry; self.0.len()], PhantomData)
    }
}

impl<I: Id, T> Index<I> for List<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for List<I, T> {
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.index()]
    }
}
