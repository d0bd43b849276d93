"""Turns the JSON of a benchmark run into Markdown tables on stdout, and into a chart."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from . import chart
from .results import Comparison, Run


def _table(corner: str, cells: Iterable[tuple[str, str, str]]) -> str:
    """From (row, column, text), with rows and columns in the order of their first mention."""
    texts = {(row, column): text for row, column, text in cells}
    rows, columns = (list(dict.fromkeys(key[axis] for key in texts)) for axis in (0, 1))
    lines = [[corner, *columns], ["---", *["---:"] * len(columns)]]
    lines += [[row, *(texts.get((row, column), "") for column in columns)] for row in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) if texts else ""


def _column(comparison: Comparison) -> str:
    return f"{comparison.results[0].kind} {comparison.results[0].layout}".strip()


def _summary(against: str, comparisons: list[Comparison]) -> str:
    corner = f"Speed-up over {against}" if comparisons[0].is_peer else f"Relative time with {against}"
    cells = (
        (chart.operation_name(each), _column(each), f"{each.mean:.2f}x ({each.worst.ratios[against]:.2f}x)")
        for each in comparisons
    )
    return _table(corner + " (worst case)", cells)


def _accuracy(comparisons: list[Comparison]) -> str:
    cells = []
    for each in comparisons:
        name = f"{chart.operation_name(each)} {each.results[0].layout}".strip()
        errors = [(result.error, result.peer_errors[each.against]) for result in each.results]
        cells += [
            (name, "Ours", f"{max(ours for ours, _ in errors):.1e}"),
            (name, "The peer's", f"{max(theirs for _, theirs in errors):.1e}"),
            (name, "Worst ratio on one case", f"{max(ours / theirs for ours, theirs in errors):.2f}"),
        ]
    return _table("Largest f32 error against float64", cells)


def _cases(section: str, comparisons: list[Comparison]) -> str:
    cells = (
        (
            result.case,
            f"{result.direction} {_column(each)}".strip(),
            f"{result.seconds * 1e6:.0f} ({result.ratios[each.against]:.2f}x)",
        )
        for each in comparisons
        for result in each.results
        if result.section == section
    )
    return _table(f"{chart.SECTION_NAMES[section]}: us (speed-up)", cells)


def headline(run: Run) -> list[Comparison]:
    """Each f32 group against its strongest peer."""
    strongest: dict[str, Comparison] = {}
    for each in run.comparisons():
        if each.is_peer and each.results[0].kind == "f32":
            strongest.setdefault(each.results[0].group, each)
    return list(strongest.values())


def markdown(run: Run) -> str:
    by_peer: dict[str, list[Comparison]] = {}
    for each in run.comparisons():
        by_peer.setdefault(each.against, []).append(each)
    blocks = [
        f"{run.device}, driver {run.driver}, copying at {run.copy_bandwidth / 1e9:.0f} GB/s: `{run.command}`\n",
        *(_summary(against, comparisons) for against, comparisons in by_peer.items()),
        _accuracy([each for each in headline(run) if each.results[0].flops]),
        *(_cases(section, headline(run)) for section in chart.SECTION_NAMES),
        _table(
            "Start-up and host cost", ((label, "Measured", f"{value:.4g}") for label, value in run.latencies.items())
        ),
        "".join(f"- {each.group} {each.case} failed: {each.failure}\n" for each in run.results if each.failure),
    ]
    return "\n".join(filter(None, blocks))


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m bench.publish", description=__doc__)
    parser.add_argument("json", type=Path, nargs="+", help="one run, or the parts of one")
    parser.add_argument("--chart", type=Path, metavar="SVG")
    options = parser.parse_args()
    run, *parts = map(Run.load, options.json)
    for part in parts:
        run.command += f"`, `{part.command}"
        run.results += part.results
        run.latencies |= part.latencies
    print(markdown(run), end="")
    if options.chart:
        peers = " and ".join(dict.fromkeys(each.against for each in headline(run)))
        options.chart.write_text(chart.draw(f"FP32 speed-up over {peers} on {run.device}", headline(run)))


if __name__ == "__main__":
    main()
