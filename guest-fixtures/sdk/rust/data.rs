//! Texts, floods, variables and folders. The host makes every byte of them.
//!
//! ```no_run
//! let folder = Folder::named(Sample::Spaces);
//! let visitor = probe("visitor");
//! run(cd(folder).then(visitor)).finish();
//! expect(visitor.starts_in(folder));
//! ```

use super::host::scratch::{self, Place};
use super::{Planted, Sample, Shape};

/// Text that the host made, which cannot appear by chance.
#[derive(Clone, Copy)]
pub struct Text(pub(super) u32);

/// A large amount of output.
#[derive(Clone, Copy)]
pub struct Flood(pub(super) u32);

/// An environment variable.
#[derive(Clone, Copy)]
pub struct Variable(pub(super) u32);

/// A place in the case's scratch folder.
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

/// Padding of this many bytes.
pub fn filler(bytes: u32) -> Text {
    Text(scratch::new_filler(bytes, false))
}

/// Padding of this many bytes, on many lines.
pub fn filler_lines(bytes: u32) -> Text {
    Text(scratch::new_filler(bytes, true))
}

/// Output of this shape and this many bytes.
pub fn flood(shape: Shape, bytes: u64) -> Flood {
    Flood(scratch::new_flood(shape, bytes))
}

/// A variable with a new name and value.
pub fn variable() -> Variable {
    Variable::holding(Sample::Plain)
}

impl Variable {
    /// A variable with a new name, and a value of this kind.
    pub fn holding(value: Sample) -> Self {
        Self(scratch::new_variable(value))
    }

    /// A variable that every runner is started with.
    pub fn planted(kind: Planted) -> Self {
        Self(scratch::planted_variable(kind))
    }

    /// The same name with another value.
    pub fn rebound(self) -> Self {
        Self(scratch::rebind(self.0))
    }
}

/// The folder that sessions open in by default.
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

    /// A name in the workspace that does not exist.
    pub fn missing() -> Self {
        Self::at(Place::Missing)
    }

    /// A file in the workspace, to give where a folder is wanted.
    pub fn file() -> Self {
        Self::at(Place::File)
    }

    /// A new folder outside the workspace.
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

    /// This folder, named by a path from the workspace.
    pub fn relative(self) -> Self {
        Self::at(Place::Relative(self.0))
    }

    /// This folder, named by an absolute path that goes through the workspace first.
    pub fn through_workspace(self) -> Self {
        Self::at(Place::ThroughWorkspace(self.0))
    }

    /// Deletes the folder.
    pub fn remove(self) {
        scratch::remove(self.0);
    }
}
