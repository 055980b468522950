//! The bugs that a run has confirmed so far. A case that runs into one of them is blocked whatever happens next, so it
//! need not sit out its bound, or be tried again.

use crate::model::kind::Kind;

/// A finding that fails the rule which owns its kind, in every attempt.
#[derive(Clone, Debug)]
pub struct Lesson {
    /// The name of the rule's pack. A finding explains nothing in another.
    pub pack: String,
    pub kind: Kind,
    pub is_late: bool,
}

/// The lessons that explain this kind of finding in a rule of `pack`. None does if the rule `owns` the kind itself.
pub fn explaining<'a>(
    lessons: &'a [Lesson],
    (pack, owns): (&'a str, &[Kind]),
    kind: &'a Kind,
) -> impl Iterator<Item = &'a Lesson> + use<'a> {
    let is_own = owns.iter().any(|owned| owned.covers(kind));
    lessons.iter().filter(move |lesson| !is_own && lesson.pack == pack && lesson.kind.covers(kind))
}
