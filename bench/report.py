"""Prints a run as plain text."""

from .results import Result, Run

_WORST_SHOWN = 25


def line(result: Result, copy_bandwidth: float) -> str:
    head = f"{result.group:24} {result.case:22}"
    if result.failure:
        return f"{head} FAILED: {result.failure}"
    cells = [f"{head} {result.seconds * 1e6:9.1f} us"]
    if result.flops:
        cells.append(f"{result.flops / result.seconds / 1e12:7.3f} TFLOP/s")
    cells.append(f"{result.bytes / result.seconds / copy_bandwidth:4.0%} of copy")
    cells += [f"{result.ratios[name]:5.2f}x {name} ({time * 1e6:.1f} us)" for name, time in result.peer_seconds.items()]
    cells += [f"{name} takes {result.ratios[name]:.2f}x" for name in result.other_seconds]
    if result.kind == "f32" and result.flops:
        errors = [f"error {result.error:.1e}", *(f"{name}'s {error:.1e}" for name, error in result.peer_errors.items())]
        cells.append(", ".join(errors))
    return "  ".join(cells)


def print_worst_first(run: Run) -> None:
    compared = [result for result in run.results if result.peer_seconds and not result.failure]
    print("\nWorst first:")
    for result in sorted(compared, key=lambda result: min(result.peer_seconds.values()) / result.seconds)[
        :_WORST_SHOWN
    ]:
        print(line(result, run.copy_bandwidth))


def print_summary(run: Run) -> None:
    print(f"\n{run.device}: others' times over ours, as geometric means")
    for each in run.comparisons():
        worst = each.worst
        cells = [
            f"{worst.group:24} {each.against:12} {each.mean:6.2f}x",
            f"worst {worst.ratios[each.against]:5.2f}x {worst.case:22}",
        ]
        if each.is_peer and worst.kind == "f32" and worst.flops:
            excess = max(result.error / result.peer_errors[each.against] for result in each.results)
            cells.append(f"error at most {excess:.2f}x theirs")
        if each.is_peer and not worst.flops:
            slowest = min(result.bytes / result.seconds for result in each.results)
            cells.append(f"at least {slowest / run.copy_bandwidth:.0%} of copy")
        print("  ".join(cells).rstrip())
    for label, value in run.latencies.items():
        print(f"{label:62} {value:8.4g}")
    for result in run.results:
        if result.failure:
            print(line(result, run.copy_bandwidth))
