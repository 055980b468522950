//! Handles. Each is an index into one of a case's own tables, so it cannot name another case's things.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use super::verdict::{Flow, misuse};

pub trait Handle: Copy {
    const NOUN: &str;
    fn at(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! handles {
    ($($name:ident $noun:literal),+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl Handle for $name {
            const NOUN: &str = $noun;

            fn at(index: usize) -> Self {
                Self(index as u32)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<$name> for u32 {
            fn from(handle: $name) -> Self {
                handle.0
            }
        }
    )+};
}

handles!(
    TextId "text", FloodId "flood", VariableId "variable", FolderId "folder",
    CommandId "command", ProbeId "probe", SessionId "session", CallId "call"
);

/// The id of a request to the runner. No guest sees one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RequestId(pub u64);

pub struct Table<H, T> {
    items: Vec<T>,
    handle: PhantomData<H>,
}

impl<H, T> Default for Table<H, T> {
    fn default() -> Self {
        Self { items: Vec::new(), handle: PhantomData }
    }
}

impl<H: Handle, T> Table<H, T> {
    pub fn add(&mut self, item: T) -> H {
        self.items.push(item);
        H::at(self.items.len() - 1)
    }

    /// The only way from a guest's number to a handle. After it, indexing is safe.
    pub fn check(&self, number: u32) -> Flow<H> {
        if number as usize >= self.items.len() {
            return misuse(format!("used a {} handle that is not this case's", H::NOUN));
        }
        Ok(H::at(number as usize))
    }

    /// The item that a guest's number names.
    pub fn get(&self, number: u32) -> Flow<&T> {
        Ok(&self[self.check(number)?])
    }

    pub fn count(&self) -> usize {
        self.items.len()
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = H> + use<H, T> {
        (0..self.items.len()).map(H::at)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        self.items.iter()
    }

    pub fn iter_mut(&mut self) -> std::slice::IterMut<'_, T> {
        self.items.iter_mut()
    }
}

impl<H: Handle, T> Index<H> for Table<H, T> {
    type Output = T;

    fn index(&self, handle: H) -> &T {
        &self.items[handle.index()]
    }
}

impl<H: Handle, T> IndexMut<H> for Table<H, T> {
    fn index_mut(&mut self, handle: H) -> &mut T {
        &mut self.items[handle.index()]
    }
}
