"""What the published runs found. Each finding names the verdicts that make its words true."""

from trustbook.evidence.findings import Finding, Rows


def findings(rows: Rows) -> list[Finding]:
    return [Finding("x", {"grounded": "holds"})]
