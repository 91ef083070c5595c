//! A session, and what is written of it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::limit::LimitWatch;
use crate::oom::OomReporter;
use crate::output::Files;
use crate::session::Session;

pub struct Run {
    pub session: Arc<Session>,
    pub files: Arc<Files>,
    pub oom: Option<Arc<OomReporter>>,
    pub limit: LimitWatch,
    /// Set once the half of the start that needs a running JVM has been taken on.
    pub is_activated: AtomicBool,
    pub has_collected_for_exit: AtomicBool,
}

impl Run {
    pub fn new(session: Session) -> Self {
        let options = session.options();
        Self {
            session: Arc::new(session),
            files: Files::new(&options),
            oom: options.oom_file.map(OomReporter::new),
            limit: LimitWatch::new(options.limit),
            is_activated: AtomicBool::new(false),
            has_collected_for_exit: AtomicBool::new(false),
        }
    }

    /// Ends it at the JVM's exit, if that takes no writing and no waiting. Says whether it did.
    pub fn try_end(&self, reason: &str) -> bool {
        let is_idle = self.session.options().files.is_empty()
            && self.session.native.has_never_run()
            && self.oom.as_ref().is_none_or(|oom| oom.try_close());
        is_idle.then(|| self.session.finish(reason)).is_some()
    }

    /// It needs a deep stack, and takes as long as the disk does.
    pub fn write_last(&self) {
        self.files.stop_period();
        self.files.write_last(|| self.session.profile());
    }
}
