"""A run's verdicts and the chapter's findings, as its notebook shows them."""

import inspect
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from trustbook.errors import UsageError
from trustbook.evidence.claims import Claim
from trustbook.evidence.findings import Finding
from trustbook.evidence.judging import judge
from trustbook.evidence.result import ClaimResult, Contrast, Verdict
from trustbook.evidence.wording import ORIGINS
from trustbook.measuring.resolving import Resolved
from trustbook.notebook import tables
from trustbook.notebook.chapter import Chapter
from trustbook.notebook.experiments import Experiments
from trustbook.notebook.prose import plain
from trustbook.notebook.published_runs import PublishedRuns, published_runs
from trustbook.notebook.verdict_box import verdict_box

OUT_OF_DATE = "This finding is out of date."
_FROM_ONLY_RUN = "These findings, and their numbers, come from our published run."
_FROM_SECOND_RUN = (
    "These findings come from our second run, which has fresh seeds, and more of them where the "
    "first needed more. So their numbers can differ a little from those above."
)
_STATES = {
    "holds": "holds",
    "fails": "fails",
    "inconclusive": "is inconclusive",
    "untested": "is untested",
}


class Verdicts:
    """Each method that returns text returns Markdown."""

    def __init__(
        self,
        chapter: Chapter,
        resolved: Resolved,
        terms: Mapping[str, Any],
        experiments: Experiments,
    ) -> None:
        self._chapter, self._config, self._own_data = chapter, resolved.config, resolved.own_data
        self._terms, self._experiments = terms, experiments
        self._claims: dict[str, Claim] = {own.id: own for own in chapter.module("claims").CLAIMS}
        self._readers: dict[str, ClaimResult] = {}

    def all(self) -> list[ClaimResult]:
        """The chapter's, and then the reader's."""
        readers = [own for own in self._readers.values() if own.id in self._experiments.finished]
        return [*map(self._judge, self._claims), *readers]

    def box(self, claim_id: str) -> str:
        claim = self._judge(claim_id)
        label = f"Claim {self._number(claim_id)}, {ORIGINS[claim.origin]}."
        return verdict_box(claim, label, self._second_run.get(claim_id))

    def add_readers(self, claim: Claim, contrast: Contrast) -> str:
        judged = claim.judge(self._experiments.rows, self._config.parameters)
        judged.contrast = contrast
        self._readers[claim.id] = judged
        return verdict_box(judged, "Your claim.")

    def table(self) -> str:
        basis = "a reconstruction" if self._chapter.reconstruction else "our own implementation"
        stored, edited = self._experiments.stored, self._experiments.edited
        here = [name for name in self._experiments.finished if name not in stored]
        whose = f" Your edits: {plain(', '.join(edited))}." if edited else ""
        if stored:
            but = f", except those of {plain(', '.join(here))}" if here else ""
            whose = f" They are judged on stored rows{but}.{whose}"
        return (
            f"These verdicts come from the `{self._config.profile}` profile, from seed "
            f"{self._config.seed}, and from {basis} of the method. They are about that set-up, and "
            f"are no ruling on the paper. Brackets hold 95% intervals, and an empirical claim "
            f"holds when its whole interval is above its threshold.{whose}\n\n"
            + tables.verdict_table(self._chapter.number, self.all(), self._second_run)
        )

    def passage(self, finding: Finding) -> str:
        """One that has this run's numbers."""
        text = inspect.cleandoc(finding.text)
        if differences := self._differences(finding):
            return (
                "> **Your run differs from ours.** The next passage has your numbers, in words "
                f"that were written for our runs. {differences}\n\n{text}"
            )
        return self._if_out_of_date(finding) + text

    def findings(self) -> str:
        if self._own_data:
            return "Our findings are about our own data. The table below has the verdicts on yours."
        if (published := self._published) is None:
            return "The findings appear here once a `book` run of this code is published."
        items = [_FROM_SECOND_RUN if published.second else _FROM_ONLY_RUN]
        for finding in published.findings:
            numbers = [self._number(own) for own in self._claims if own in finding.rests_on]
            claims = f"Claim{'s' * (len(numbers) > 1)} {_listed(numbers)}."
            text = " ".join(finding.text.split())
            if differences := self._differences(finding):
                claims += f" **Your run differs.** {differences}"
            items.append(f"- {self._if_out_of_date(finding)}{text} <small>{claims}</small>")
        return "\n\n".join(items)

    def _differences(self, finding: Finding) -> str:
        """A verdict that either of our runs gave is no difference."""
        here = {name: self._judge(name).verdict for name in finding.rests_on}
        first = _by_id(self._published.first.claims) if self._published else {}
        return " ".join(
            f"Claim {self._number(name)} {_STATES[finding.rests_on[name]]} for us, and "
            f"{_STATES[here[name]]} for you."
            for name in finding.contradicted_by(here)
            if here[name] != first.get(name)
        )

    def _if_out_of_date(self, finding: Finding) -> str:
        if self._published and finding.contradicted_by(_by_id(self._published.counted.claims)):
            return f"**{OUT_OF_DATE}** "
        return ""

    @cached_property
    def _published(self) -> PublishedRuns | None:
        return published_runs(self._chapter)

    @cached_property
    def _second_run(self) -> dict[str, ClaimResult]:
        """Only beside a run with the published parameters, of which it is a repeat."""
        if self._own_data or not (self._published and self._published.second):
            return {}
        if self._config.differences(self._published.first.parameters):
            return {}
        return {own.id: own for own in self._published.second.claims}

    def _number(self, claim_id: str) -> str:
        return f"{self._chapter.number}.{list(self._claims).index(claim_id) + 1}"

    def _judge(self, claim_id: str) -> ClaimResult:
        if (claim := self._claims.get(claim_id)) is None:
            raise UsageError(f"No claim {claim_id!r}. Choose from: {', '.join(self._claims)}.")
        done = self._experiments.finished.get(claim.experiment)
        edited = done.measurement.provenance.edited if done else []
        return judge(claim, self._experiments.rows, self._config.parameters, self._terms, edited)


def _by_id(claims: Iterable[ClaimResult]) -> dict[str, Verdict]:
    return {own.id: own.verdict for own in claims}


def _listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
