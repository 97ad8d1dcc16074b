//! Released paths that have moved.

/// Reports.
#[deprecated(note = "use the crate `lojfer-report`")]
#[allow(deprecated)]
pub mod report {
    use std::path::Path;

    use lojfer_arena::Table;

    use crate::RunError;

    /// What a directory of results has to show.
    pub struct Report(lojfer_report::Report);

    impl Report {
        /// The report's name in its directory.
        pub const FILE: &str = lojfer_report::Report::FILE;

        /// Reads the directory of a run, which may be under way, of a sweep, or of a comparison.
        pub fn of(root: &Path) -> Result<Self, RunError> {
            Ok(Self(lojfer_report::Report::of(root)?))
        }

        /// The names of its tables.
        pub fn tables(&self) -> Vec<&'static str> {
            self.0.tables()
        }

        /// The table of that name.
        pub fn table(&self, name: &str) -> Option<Table> {
            self.0.table(name)
        }

        /// The whole page.
        pub fn html(&self) -> String {
            self.0.html()
        }
    }
}
