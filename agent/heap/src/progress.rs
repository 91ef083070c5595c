//! How far the analysis has come.

/// Is told what is going on, and how much of the whole analysis is done, from 0 to 1.
pub type Progress<'a> = &'a (dyn Fn(&'static str, f64) + Sync);

#[derive(Clone, Copy)]
pub enum Stage {
    Unpacking,
    Indexing,
    Linking,
    Marking,
    Dominating,
    Reporting,
}

impl Stage {
    pub fn tell(self, progress: Progress, done: u64, of: u64) {
        // The shares of the time on a typical heap. Unpacking, which most dumps skip, fills a bar of its own.
        let (name, start, end) = match self {
            Self::Unpacking => ("Unpacking", 0.0, 1.0),
            Self::Indexing => ("Reading objects", 0.0, 0.15),
            Self::Linking => ("Reading references", 0.15, 0.3),
            Self::Marking => ("Following references", 0.3, 0.55),
            Self::Dominating => ("Finding dominators", 0.55, 0.75),
            Self::Reporting => ("Finding holders", 0.75, 1.0),
        };
        progress(name, start + (end - start) * (done as f64 / of.max(1) as f64).min(1.0));
    }
}
