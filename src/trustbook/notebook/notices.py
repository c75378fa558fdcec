"""What a notebook says at its top: what it costs, and whose data and results it shows."""

from collections.abc import Iterable

from trustbook.evidence.result import Result
from trustbook.evidence.wording import machines_text
from trustbook.measuring.parameters import PUBLISHED
from trustbook.notebook.prose import plain


def stored_box(record: Result, results: str) -> str:
    source = f"the published `{record.profile}` record" if results == PUBLISHED else plain(results)
    return (
        f"> **Stored results.** The experiments below are drawn from {source}, measured on "
        f"{plain(machines_text(record))}. An experiment is measured again only if you edit the "
        'method that it uses. With `results = "rerun"`, all of them are.'
    )


def own_data_box(name: str, facts: Iterable[str]) -> str:
    lines = [f"**Your data:** {plain(name)}", "", *(f"- {plain(fact)}" for fact in facts), ""]
    lines.append(
        "The outputs below are about your data. The text between the cells describes ours, and the "
        "settings were tuned on it."
    )
    return "\n".join(f"> {line}" for line in lines)


def cost_text(published: Result | None) -> str:
    if published is None:
        return "This chapter has no published run to quote a time from."
    data = sum(record.megabytes for record in published.data)
    models = sum(record.megabytes for record in published.models)
    sizes = {"data": data, "models": models}
    downloads = " and ".join(
        f"{'under 1' if size < 1 else round(size)} MB of {kind}"
        for kind, size in sizes.items()
        if size
    )
    return (
        f"**Cost.** The published `{published.profile}` run took {published.seconds / 60:.1f} "
        f"minutes and {published.peak_memory_mb / 1000:.1f} GB of memory on "
        f"{plain(machines_text(published))} (stored measurement). To skip that, set "
        '`results = "published"` in the parameters cell. '
        f"A first rerun downloads {downloads or 'nothing'}."
    )
