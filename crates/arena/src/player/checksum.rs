use super::Player;

impl Player {
    /// The player with the checksum of a model that was not loaded from a file, so that a contest is never resumed
    /// with other weights.
    #[doc(hidden)]
    #[must_use]
    pub fn with_checksum(self, checksum: u32) -> Self {
        Self { checksum, ..self }
    }
}
