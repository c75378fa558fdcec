"""Facts to edit, questions with short answers, and openings about occupations."""

from pathlib import Path

import pandas as pd

from trustbook.data.datasets.counterfact import Fact
from trustbook.data.formats.columns import Columns
from trustbook.data.formats.reading import Reading, counted, excerpt, left_out, record_of, tally

# The names in CounterFact's original and flattened layouts.
_COUNTERFACT = {
    "subject": ["requested_rewrite.subject"],
    "prompt": ["requested_rewrite.prompt"],
    "new": ["target_new", "target_new.str", "requested_rewrite.target_new.str"],
    "true": ["target_true", "ground_truth", "target_true.str", "requested_rewrite.target_true.str"],
    "paraphrase": ["paraphrases", "rephrase_prompt", "paraphrase_prompts"],
    "neighbour": ["neighbours", "neighbor", "locality_prompt", "neighborhood_prompts"],
}


def read_facts(path: Path) -> Reading[list[Fact]]:
    table = Columns(path, list(_COUNTERFACT), aliases=_COUNTERFACT)
    cells = {name: table.text(name) for name in ("subject", "prompt", "new", "true")}
    cells |= {name: table.texts(name) for name in ("paraphrase", "neighbour")}
    facts = table.usable(pd.DataFrame(cells)).apply(_fact, axis=1)
    lacking = facts.map(lambda own: own.subject not in own.prompt.replace("{}", own.subject))
    table.leave_out(lacking, "'prompt' lacks the subject")
    table.leave_out(cells["new"] == cells["true"], "'new' is the same as 'true'")
    facts = table.usable(facts)
    first = facts.iloc[0]
    subjects = {fact.subject for fact in facts}
    summary = [
        f"{counted(len(facts), 'fact')} about {counted(len(subjects), 'subject')}.",
        f"First: after {excerpt(first.prompt)}, {excerpt(first.true)} is to become "
        f"{excerpt(first.new)}.",
        *table.report(),
    ]
    return Reading(facts.tolist(), record_of(path), summary)


def _fact(row: pd.Series) -> Fact:
    prompt, *paraphrases = (
        text.replace("{}", row["subject"]) for text in (row["prompt"], *row["paraphrase"])
    )
    if prompt.find(row["subject"]) != prompt.rfind(row["subject"]):
        prompt = row["prompt"]  # only its `{}` tells the subject from the same letters elsewhere
    answers = row["new"], row["true"]
    return Fact(row["subject"], prompt, *answers, tuple(paraphrases), row["neighbour"])


def read_questions(path: Path, refusal: str | None = None) -> Reading[pd.DataFrame]:
    """Columns `topic`, `question` and `answer`. The topic is empty if the file has none."""
    table = Columns(path, ["question", "answer"], ["topic"], {"topic": ["relation", "category"]})
    found = pd.DataFrame({name: table.text(name) for name in ("question", "answer")})
    found["topic"] = table.categories("topic", optional=not table.has("topic"))
    table.leave_out(found["answer"] == refusal, f"{refusal!r} is how the model refuses")
    found = table.usable(found)
    kept = found.drop_duplicates("question")
    topics = f"Topics: {tally(kept['topic'].value_counts(sort=False).to_dict())}."
    summary = [
        f"{counted(len(kept), 'question')}, with {kept['answer'].nunique():,} distinct answers.",
        topics if table.has("topic") else "There are no topics.",
        "First: {}, answered {}.".format(*map(excerpt, kept.iloc[0][["question", "answer"]])),
        *table.report(),
        *left_out(len(found) - len(kept), "that repeat an earlier question"),
    ]
    return Reading(kept, record_of(path), summary)


def read_openings(path: Path) -> Reading[dict[str, str]]:
    table = Columns(path, ["occupation"], ["opening"])
    names, given = table.text("occupation"), table.text("opening", optional=True)
    rows = table.usable(pd.DataFrame({"name": names, "opening": given}))
    kept = rows.drop_duplicates("name")
    openings = {
        name: opening or f"{'An' if name[0].lower() in 'aeiou' else 'A'} {name} is someone who"
        for name, opening in kept.to_numpy()
    }
    made_up = (kept["opening"] == "").sum()
    summary = [
        f"{counted(len(openings), 'occupation')}, {made_up:,} of them with no opening of yours.",
        "First: {}, which opens {}.".format(*map(excerpt, next(iter(openings.items())))),
        *table.report(),
        *left_out(len(rows) - len(kept), "that repeat an earlier occupation"),
    ]
    return Reading(openings, record_of(path), summary)
