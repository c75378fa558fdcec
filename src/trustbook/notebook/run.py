"""One run of one chapter: the object that a notebook's cells talk to."""

from base64 import b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure
from numpy.typing import NDArray

from trustbook.errors import UsageError
from trustbook.evidence.comparison import Series
from trustbook.evidence.findings import Finding
from trustbook.evidence.result import Result, Verdict
from trustbook.evidence.terms import worded
from trustbook.files import write_keeping_earlier
from trustbook.measuring.experiment import Experiment, Prepared
from trustbook.measuring.parameters import PUBLISHED
from trustbook.measuring.resolving import resolve_in_kernel
from trustbook.models.devices import choose_device
from trustbook.notebook import arm_settings, methods, notices
from trustbook.notebook.arms import ArmClaim, chosen_arm, require_free
from trustbook.notebook.chapter import Chapter
from trustbook.notebook.checking import check_against, strict
from trustbook.notebook.drive import require_mounted
from trustbook.notebook.experiments import Experiments, Finished
from trustbook.notebook.prose import plain, say
from trustbook.notebook.terms import terms_of
from trustbook.notebook.variants import Variant, is_unwritten
from trustbook.notebook.verdicts import Verdicts
from trustbook.plotting import clouds_bundle, slider_bundle
from trustbook.plotting.bundles import STILL_MIME, as_still
from trustbook.plotting.clouds import Clouds, as_cubes
from trustbook.plotting.series import plotted_numbers
from trustbook.plotting.slider import Slider, still
from trustbook.plotting.theme import to_png

_UNWRITTEN = "**Not attempted yet.**"


class Run:
    """Runs a chapter's experiments, and collects their rows, figures and verdicts.

    Args:
        chapter: The `CHAPTER` of a paper's folder.
        namespace: Holds the parameters, as a notebook's `globals()` does. Other names are ignored.
    """

    def __init__(self, chapter: Chapter, namespace: Mapping[str, Any]) -> None:
        given = {name: namespace.get(name) for name in chapter.config.model_fields}
        if isinstance(given["results"], pd.DataFrame):  # a cell has used the name for its rows
            given["results"] = None
        resolved = resolve_in_kernel(chapter, given)
        self._chapter, self._own_data = chapter, resolved.own_data
        self.config: Any = resolved.config
        self._terms = terms_of(chapter, resolved.own_data)
        require_mounted(self.config.resume_dir, self.config.result_file)
        self._device = choose_device("cpu" if strict() else self.config.device)
        self._experiments = Experiments(chapter, resolved, self._device)
        self._verdicts = Verdicts(chapter, resolved, self._terms, self._experiments)
        self._figure_names: dict[str, int] = {}
        self._figures: dict[str, dict[str, Series]] = {}
        self._introduce()

    @property
    def prepared(self) -> Prepared:
        """The chapter's data and models. A run from a record loads them only if asked."""
        return self._experiments.measurer.prepared

    def worded(self, text: str) -> str:
        """`<images|MNIST>` becomes "MNIST", or what the reader's data has in its place."""
        return worded(text, self._terms)

    def cost(self) -> None:
        """Show what the published run took."""
        say(notices.cost_text(self._chapter.published("book")))

    def check_method(self, **steps: Any) -> None:
        """Say whether each step of the `method` cell agrees with the package's."""
        packaged = self._chapter.module("method")
        sentences = [
            methods.agreement(step, getattr(packaged, name), packaged.PROBES[name])
            for name, step in steps.items()
        ]
        say("\n\n".join(sentences))

    def experiment(
        self, experiment: Experiment, /, n_seeds: int | None = None, **method: Any
    ) -> pd.DataFrame:
        """The rows of every seed with the given steps of the method, measured or stored."""
        self._experiments.run(experiment, n_seeds, method)
        measurement = self._experiments.of(experiment).measurement
        how = measurement.provenance
        if how.edited:
            say(f"**Your results:** these use your version of {plain(', '.join(how.edited))}.")
        if how.reused_seeds and experiment.__name__ not in self._experiments.stored:
            say(f"Reused {how.reused_seeds} of {len(how.seeds)} seeds from `resume_dir`.")
        return measurement.rows.copy()

    def exhibits(self, experiment: Experiment) -> dict[str, NDArray]:
        """What the experiment's first seed left to look at."""
        return {name: own.copy() for name, own in self._experiments.exhibits(experiment).items()}

    def variant(
        self,
        name: str,
        experiment: Experiment,
        *,
        metric: str,
        threshold: float,
        where: Mapping[str, Any] | None = None,
        lower_is_better: bool = False,
        **method: Any,
    ) -> None:
        """Rerun an experiment's seeds with other steps, and judge them against the first run.

        The claim is that `metric`, averaged over the rows that match `where`, improves by more
        than `threshold`.
        """
        original = self._experiments.of(experiment).measurement
        methods.edited_steps(experiment, method)
        if name in self._experiments.of(experiment).added:
            raise UsageError(f"The name {name!r} is taken by an arm of yours.")
        variant = Variant(name, metric, threshold, where or {}, lower_is_better)
        variant.require_measurable(original.rows)
        measured = None
        if not any(map(is_unwritten, method.values())):
            with suppress(NotImplementedError):
                measured = self._experiments.run_variant(experiment, method)
        if measured is None:
            say(_UNWRITTEN)
            return
        control = self._experiments.of(experiment).measurement
        claim = variant.claim(experiment.__name__, bool(control.provenance.edited))
        rows = variant.both_versions(control.rows, measured.rows)
        self._experiments.finished[claim.experiment] = Finished(
            replace(measured, rows=rows), method
        )
        say(self._verdicts.add_readers(claim, variant.contrast))

    def arm(
        self,
        name: str,
        experiment: Experiment,
        *,
        control: str,
        metric: str,
        threshold: float,
        where: Mapping[str, Any] | None = None,
        lower_is_better: bool = False,
        like: str | None = None,
        **settings: Any,
    ) -> pd.DataFrame | None:
        """Run one more arm on an experiment's seeds, and judge it against the arm `control`.

        The claim is that `metric`, averaged over the rows that match `where`, is better by more
        than `threshold`. Returns both arms' rows, or None while a function is unwritten.

        Args:
            like: The arm that supplies what `settings` leaves out. By default, the control.
            settings: Its functions, its settings, and any further parameters of its functions.
        """
        arms = self._experiments.arms(experiment)
        against = chosen_arm(arms, control, "control")
        require_free(name, dict.fromkeys([*self._experiments.names_taken(experiment), control]))
        source = chosen_arm(arms, control if like is None else like, "arm")
        arm = arm_settings.new_arm(name, against, source, settings, self._device)
        wanted = ArmClaim(arm, against, control, metric, threshold, where or {}, lower_is_better)
        wanted.require_measurable(self._experiments.rows_of_arm(experiment, control))
        try:
            arm_settings.try_functions(arm, self._device)
        except NotImplementedError:
            say(_UNWRITTEN)
            return None
        sources = arm_settings.sources_of(arm, self._device)
        rows = self._experiments.run_arm(experiment, arm, control, sources)
        say(self._verdicts.add_readers(wanted.claim(experiment.__name__), wanted.contrast))
        return rows.copy()

    def show(self, name: str, figure: Figure, *, alt: str, caption: str) -> None:
        """Display a figure, and keep its numbers for the comparison with the published run."""
        self._figures[name] = plotted_numbers(figure)
        yours = " Drawn while your edited method was in use." if self._experiments.edited else ""
        self._display(name, to_png(figure), alt, caption + yours)

    def diagram(self, name: str, figure: Figure, *, alt: str, caption: str) -> None:
        """Display a figure that has no numbers."""
        self._display(name, to_png(figure), alt, caption)

    def slider(self, name: str, slider: Slider, *, alt: str, caption: str) -> None:
        """Display a figure with a slider. Its still is compared with the published one."""
        live = slider_bundle.bundle(slider, name, alt)
        self._display_live(name, still(slider), live, alt, caption)

    def clouds(self, name: str, clouds: Clouds, *, alt: str, caption: str) -> None:
        """Display point clouds to turn in 3D. Their still is compared with the published one."""
        live = clouds_bundle.bundle(clouds, name, alt)
        self._display_live(name, as_cubes(clouds), live, alt, caption)

    def verdict(self, *claim_ids: str) -> None:
        """Show the verdicts on some of the chapter's claims."""
        for claim_id in claim_ids:
            say(self._verdicts.box(claim_id))

    def finding(self, text: str, rests_on: Mapping[str, Verdict]) -> None:
        """Say what an experiment found. A reader who got other verdicts than these is told so."""
        say(self._verdicts.passage(Finding(text, rests_on)))

    def findings(self) -> None:
        """Show the chapter's `findings.py`, with the numbers of the published run that counts."""
        say(self._verdicts.findings())

    def verdict_table(self, *, folded: bool = False) -> None:
        table, title = self._verdicts.table(), "Every claim, with its control and its verdict"
        say(f"<details><summary>{title}</summary>\n\n{table}\n\n</details>" if folded else table)

    def result(self) -> Result:
        profile = self.config.profile
        return Result(
            **self._experiments.record_fields(),
            terms=self._terms,
            claims=self._verdicts.all(),
            figures=self._figure_numbers(lambda series: series.values),
            tolerances=self._figure_numbers(lambda series: series.tolerance(profile)),
        )

    def save(self, path: str | Path = "result.json") -> None:
        """A different file of that name is kept, in `earlier/` beside it."""
        _save(self.result(), path)

    def finish(self) -> None:
        """Save the result if `result_file` is set, and compare it with the published one."""
        result = self.result()
        if self.config.result_file:
            _save(result, self.config.result_file)
        if self.config.results == PUBLISHED and result.stored == list(result.rows):
            print("Everything was drawn from the published record, so there is no rerun to check.")
        else:
            published = self._chapter.published(self.config.profile)
            changed = self.config.differences(published.parameters) if published else ()
            check_against(result, published, changed)

    def _introduce(self) -> None:
        """A rerun loads its inputs now, so that a fault in them shows before any experiment."""
        if record := self._experiments.record:
            say(notices.stored_box(record, self.config.results))
        else:
            _ = self.prepared
        if own := self._own_data:
            say(notices.own_data_box(own.reading.record.name, own.lines))

    def _display_live(
        self, name: str, figure: Figure, live: Mapping[str, Any], alt: str, caption: str
    ) -> None:
        self._figures[name] = plotted_numbers(figure)
        self._display(name, as_still(to_png(figure)), alt, caption, STILL_MIME, live)

    def _display(
        self,
        name: str,
        picture: bytes,
        alt: str,
        caption: str,
        kind: str = "image/png",
        richer: Mapping[str, Any] = {},
    ) -> None:
        number = self._figure_names.setdefault(name, len(self._figure_names) + 1)
        forms = {kind: b64encode(picture).decode(), "text/plain": alt, **richer}
        display(forms, metadata={kind: {"alt": alt}}, raw=True)
        say(f"**Figure {number}.** {caption}")

    def _figure_numbers(self, numbers: Callable[[Series], NDArray]) -> dict[str, dict[str, Any]]:
        return {
            figure: {name: [float(f"{x:.7g}") for x in numbers(s)] for name, s in series.items()}
            for figure, series in self._figures.items()
        }


def _save(result: Result, path: str | Path) -> None:
    require_mounted(path)
    write_keeping_earlier(Path(path).expanduser(), result.as_bytes())
