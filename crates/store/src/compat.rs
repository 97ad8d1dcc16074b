//! Earlier names.

/// One start or resumption of a run.
#[deprecated(note = "use `Launch`")]
pub type Sitting = crate::provenance::Launch;
