//! The files that everyday commands find in their folder, and those that they make.

/// How the name of every file that a command makes begins.
pub const OWN: &str = "_sc7k2q9-";
pub const NOTES_FILE: &str = "_sc7k2q9.txt";
pub const SUBFOLDER: &str = "_sc7k2q9.sub";
/// What a call with `stdin` is given, and what the file of notes holds.
pub const NOTES: &str = "alpha one\n  beta two\n\ngamma, three\n";
