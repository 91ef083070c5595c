//! What `/debug/pprof/` answers.

use std::sync::Arc;

use heapmon_model::channel::ANSWER_TIMEOUT;
use heapmon_model::format::Format;
use heapmon_model::profile::{Profile, View};
use heapmon_reports::formats::{self, Served};
use heapmon_reports::report::{OtherRun, is_same_run};
use heapmon_reports::scrape::{Ledger, Memory};

use super::fleet::{self, Addends};
use super::ledgers::{Ledgers, unix_millis};
use super::target::{Answer, Target};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// For a profile store.
    Scrape,
    /// As a saved profile.
    Full,
    /// The table of `heapmon top`.
    Text,
}

pub struct Question {
    pub jvms: Vec<Arc<Target>>,
    /// Whether the same address may stand for other JVMs next time.
    pub is_open_set: bool,
    /// The one to open on.
    pub view: Option<View>,
    pub form: Form,
}

/// One answer from each JVM.
pub struct Round {
    answers: Vec<Answer>,
    unix_millis: u64,
}

impl Round {
    pub async fn ask(jvms: &[Arc<Target>], gc: bool) -> Self {
        let answers = fleet::ask_all(jvms, gc, ANSWER_TIMEOUT).await;
        Self { answers, unix_millis: unix_millis() }
    }

    pub fn has_answers(&self) -> bool {
        self.answers.iter().any(Result::is_ok)
    }
}

impl Question {
    /// With an `earlier` round, it is the change since then.
    pub fn answer(&self, earlier: Option<Round>, round: Round, ledgers: &Ledgers) -> Result<Vec<u8>, String> {
        let served = Served {
            unix_millis: round.unix_millis,
            duration_millis: earlier
                .as_ref()
                .map_or(0, |earlier| round.unix_millis.saturating_sub(earlier.unix_millis)),
            is_native: self.memory() == Memory::Native,
            is_full: self.form == Form::Full,
        };
        let lacks_native = round.answers.iter().flatten().all(|profile| profile.meta.native.is_none());
        if served.is_native && round.has_answers() && lacks_native {
            return Err("native memory is not tracked; turn it on with `heapmon set PID --native detail`".to_owned());
        }
        let profile = match (self.form, earlier) {
            (Form::Scrape, None) => self.scrape(round.answers, ledgers)?,
            (Form::Scrape, Some(earlier)) => self.scrape_of_change(earlier.answers, round.answers, ledgers)?,
            (_, None) => fleet::add_up(&self.jvms, round.answers)?,
            (_, Some(earlier)) => fleet::add_up(&self.jvms, fleet::changes(earlier.answers, round.answers))?,
        };
        Ok(match self.form {
            Form::Text => formats::render(&profile, Format::Text, self.view),
            _ => formats::render_served(&profile, self.view, served),
        })
    }

    fn memory(&self) -> Memory {
        if self.view.is_some_and(View::is_native) { Memory::Native } else { Memory::Heap }
    }

    fn scrape(&self, answers: Vec<Answer>, ledgers: &Ledgers) -> Answer {
        let Addends { profiles, notes } = fleet::addends(&self.jvms, answers)?;
        let mut scrape = ledgers.scrape(if self.is_open_set { &[] } else { &self.jvms }, &profiles, self.memory());
        scrape.meta.notes.extend(notes);
        Ok(Arc::new(scrape))
    }

    fn scrape_of_change(&self, earlier: Vec<Answer>, later: Vec<Answer>, ledgers: &Ledgers) -> Answer {
        let mut starts: Vec<Arc<Profile>> = Vec::new();
        let ends = earlier.into_iter().zip(later).map(|(start, end)| {
            let (start, end) = (start?, end?);
            if !is_same_run(&start.meta, &end.meta) {
                return Err(OtherRun.to_string());
            }
            starts.push(start);
            Ok(end)
        });
        let Addends { profiles, notes } = fleet::addends(&self.jvms, ends.collect())?;
        let mut scrape = Ledger::change(&starts, &profiles, ledgers.settings(self.memory()));
        scrape.meta.notes.extend(notes);
        Ok(Arc::new(scrape))
    }
}
