//! The vocabulary that every other module speaks: data, and no behaviour with side effects.

pub mod contract;
pub mod declares;
pub mod limits;
pub mod protocol;
pub mod report;
pub mod text;
