//! Texts, floods, variables and folders. The host makes every byte of them.

use super::host::scratch::{self, Place};
use super::{Planted, Sample, Shape};

#[derive(Clone, Copy)]
pub struct Text(pub(super) u32);

#[derive(Clone, Copy)]
pub struct Flood(pub(super) u32);

#[derive(Clone, Copy)]
pub struct Variable(pub(super) u32);

#[derive(Clone, Copy)]
pub struct Folder(pub(super) u32);

/// A random word.
pub fn token() -> Text {
    sample(Sample::Plain)
}

/// An awkward string, between random words.
pub fn sample(kind: Sample) -> Text {
    Text(scratch::new_text(kind))
}

pub fn filler(bytes: u32) -> Text {
    Text(scratch::new_filler(bytes, false))
}

pub fn filler_lines(bytes: u32) -> Text {
    Text(scratch::new_filler(bytes, true))
}

pub fn flood(shape: Shape, bytes: u64) -> Flood {
    Flood(scratch::new_flood(shape, bytes))
}

pub fn variable() -> Variable {
    Variable::holding(Sample::Plain)
}

impl Variable {
    pub fn holding(value: Sample) -> Self {
        Self(scratch::new_variable(value))
    }

    pub fn planted(kind: Planted) -> Self {
        Self(scratch::planted_variable(kind))
    }

    /// The same name with another value.
    pub fn rebound(self) -> Self {
        Self(scratch::rebind(self.0))
    }
}

pub fn workspace() -> Folder {
    Folder::at(Place::Workspace)
}

/// A new folder in the workspace.
pub fn subfolder() -> Folder {
    Folder::named(Sample::Plain)
}

impl Folder {
    fn at(place: Place) -> Self {
        Self(scratch::new_folder(place))
    }

    /// A new folder in the workspace, with an awkward name.
    pub fn named(name: Sample) -> Self {
        Self::at(Place::Inside(name))
    }

    pub fn missing() -> Self {
        Self::at(Place::Missing)
    }

    pub fn file() -> Self {
        Self::at(Place::File)
    }

    pub fn outside() -> Self {
        Self::at(Place::Outside)
    }

    /// A folder beside the workspace, whose name starts with the workspace's.
    pub fn sibling() -> Self {
        Self::at(Place::Sibling)
    }

    /// A link to this folder, in the workspace.
    pub fn link(self) -> Self {
        Self::at(Place::LinkTo(self.0))
    }

    pub fn relative(self) -> Self {
        Self::at(Place::Relative(self.0))
    }

    pub fn through_workspace(self) -> Self {
        Self::at(Place::ThroughWorkspace(self.0))
    }

    pub fn remove(self) {
        scratch::remove(self.0);
    }
}
