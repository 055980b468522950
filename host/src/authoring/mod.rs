//! Projects for other people to carry on: writing one, and building one into a pack.

pub mod building;
pub mod projects;
