"""What the published runs found. Write five to eight, once you have the verdicts."""

from trustbook.evidence.findings import Finding, Rows
from trustbook.evidence.pairing import paired
from trustbook.notebook.prose import gap
from trustbook.papers.new_chapter.claims import at_the_end

HEADLINE = Finding("mixup protects a network from wrong labels.", {"resists-corruption": "holds"})


def findings(rows: Rows) -> list[Finding]:
    lead = paired(at_the_end(rows["corrupted_labels"]), "accuracy", "mixup", "plain")
    return [
        Finding("**Blending two labels is blending two losses.**", {"two-losses": "holds"}),
        Finding(
            f"""**mixup protects a network from wrong labels.** After long training, it leads plain
            training by {gap(lead, "percentage points")}.""",
            {"resists-corruption": "holds"},
        ),
    ]
