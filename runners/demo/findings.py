"""Holds the demo's report against what its three edits really did."""

from warpwatch.baselines.results import AccuracyVerdict, Comparison, Row, Verdict


def findings(comparison: Comparison) -> list[str]:
    rows = [row for row in comparison.rows if not row.figure]
    strided = [row for row in rows if row.key.name.endswith("-strided")]
    gemm = [r for r in rows if r.key.suite == "skinny_gemm" and "-strided" not in r.key.name]
    layernorm = [row for row in rows if row.key.suite == "layernorm"]
    checks = [row for row in comparison.accuracy if row.key.suite == "layernorm"]
    failures = sum(row.verdict == AccuracyVerdict.NEW_FAILURE for row in checks)
    return [
        f"The simpler contiguous GEMM: {_count(gemm, Verdict.SLOWER)}",
        f"The tiled layernorm: {_count(layernorm, Verdict.FASTER)}",
        f"The approximate square root: {failures} of {len(checks)} shapes newly out of tolerance",
        f"The strided GEMM, which no edit touched: {_count(strided, Verdict.SLOWER)}",
    ]


def has_worked(comparison: Comparison) -> bool:
    return bool(comparison.rows) and all(row.verdict != Verdict.FAILED for row in comparison.rows)


def _count(rows: list[Row], verdict: Verdict) -> str:
    return f"{sum(row.verdict == verdict for row in rows)} of {len(rows)} shapes {verdict}"
