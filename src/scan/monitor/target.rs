//! All that a monitor knows of one target. Targets learn apart from each other, and so in parallel.

use serde::{Deserialize, Serialize};

use super::evidence::{RunningEvidence, SharedInputs, TrialLead, Work};
use super::forecaster::{Forecaster, Outlook, SourceOffer, sign};
use super::ledger::Ledger;
use super::sources::Bar;
use crate::conformal::Adaptive;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LiveTarget {
    pub evidence: RunningEvidence,
    pub forecaster: Forecaster,
    pub intervals: Adaptive,
}

/// What became of a target on one row.
pub struct Passage {
    /// What was expected before the row.
    pub outlook: Outlook,
    /// The move that this is judged by, if there was one.
    pub change: Option<f64>,
    /// If it stepped, the leads that could be links.
    pub shortlist: Option<Vec<TrialLead>>,
}

impl LiveTarget {
    #[inline(always)]
    pub fn pass(&mut self, bar: &Bar, context: SharedInputs, fdr: f64, work: &mut Work) -> Passage {
        let (SharedInputs { schedule, layout }, place) = (context, self.evidence.place);
        let (group, outlook) = (layout.group_at[place], self.forecaster.outlook);
        let Some(turn) = bar.turns.iter().find(|turn| turn.group == group) else {
            self.evidence.watch(bar, layout);
            return Passage { outlook, change: None, shortlist: None };
        };
        let outcome = &bar.outcomes[place];
        if let Some(change) = outcome.step.change {
            // It refuses only a move too large to square, which teaches nothing.
            self.intervals.update(outlook.expected, change).ok();
        }
        let surprises = self.forecaster.close(&outcome.step);
        self.evidence.remembers = self.forecaster.remembers();
        self.evidence.learn(bar, turn, surprises, context, work);

        let leads = &self.evidence.leads;
        let push = |lead: &TrialLead| lead.push(&turn.opened, sign(outcome.step.z), layout);
        let are_all_sources =
            layout.sources_of[group].len() == schedule.groups[group].members.len();
        let offer = SourceOffer {
            market: turn.opened.market,
            leads: leads.iter().map(push).sum(),
            uses_factors: are_all_sources && !schedule.sight(group, group).doubts_hour,
        };
        self.forecaster.open(outcome, offer);
        Passage {
            outlook,
            change: outcome.step.change,
            shortlist: Some(Ledger::shortlist(leads, fdr)),
        }
    }
}
